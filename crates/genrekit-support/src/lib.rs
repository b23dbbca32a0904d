//! Shared utilities of the genrekit crates: files, threads, memory, FFTs and the model format.
//!
//! Nothing here knows about music. Programs reach these modules through the crate `genrekit`.

#[cfg(feature = "archive")]
pub mod archive;
#[cfg(feature = "fft")]
pub mod fft;
#[cfg(feature = "files")]
pub mod files;
mod memory;
#[cfg(feature = "parallel")]
pub mod parallel;
pub mod tensor;

pub use memory::with_huge_pages;
