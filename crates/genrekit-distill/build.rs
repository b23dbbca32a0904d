//! Links the program to libtorch.

fn main() {
    genrekit_link::libtorch();
}
