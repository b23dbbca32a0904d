//! Links a program to libtorch so that it finds the library, and CUDA, when it runs.
//!
//! Cargo passes no linker argument from a library to the programs that use it, so each program
//! with networks names this crate under `[build-dependencies]`, and has this `build.rs`:
//!
//! ```no_run
//! # #![allow(clippy::needless_doctest_main)]
//! fn main() {
//!     genrekit_link::libtorch();
//! }
//! ```

use std::env;
use std::path::Path;

/// Makes this package's programs, tests and examples load libtorch from the folder that the
/// variable `LIBTORCH` names at build time. They need no variable at run time.
///
/// It also keeps `libtorch_cuda` linked. None of its symbols is used, so the linker would silently
/// drop it, and no GPU would be found.
pub fn libtorch() {
    println!("cargo::rerun-if-env-changed=LIBTORCH");
    let system = env::var("CARGO_CFG_TARGET_OS").unwrap_or_default();
    if let Some(folder) = env::var_os("LIBTORCH").filter(|_| system != "windows") {
        println!("cargo::rustc-link-arg=-Wl,-rpath,{}", Path::new(&folder).join("lib").display());
    }
    if system == "linux" {
        println!("cargo::rustc-link-arg=-Wl,--no-as-needed,-ltorch,--as-needed");
    }
}
