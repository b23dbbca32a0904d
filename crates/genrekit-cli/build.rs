//! Links to libtorch, in a build with networks.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if cfg!(feature = "nn") {
        genrekit_link::libtorch();
    }
}
