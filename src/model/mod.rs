//! Trained models, with their parts and their files.

pub(crate) mod analysis;
mod built_in;
pub(crate) mod classifiers;
pub(crate) mod columns;
#[cfg(any(feature = "library", feature = "train"))]
pub(crate) mod embedder;
#[cfg(feature = "nn")]
mod encoder;
mod essentia;
mod file;
pub(crate) mod front_ends;
pub(crate) mod onnx;
pub(crate) mod registry;
mod shortcuts;
mod spelling;
pub(crate) mod summary;
pub(crate) mod trained;
