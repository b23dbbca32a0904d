//! Links the tests to libtorch.

fn main() {
    genrekit_link::libtorch();
}
