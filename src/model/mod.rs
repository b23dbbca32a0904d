//! Trained models, with their parts and their files.

mod built_in;
pub(crate) mod classifiers;
pub(crate) mod columns;
#[cfg(feature = "nn")]
mod encoder;
mod essentia;
mod file;
pub(crate) mod front_ends;
pub(crate) mod onnx;
pub(crate) mod registry;
mod shortcuts;
pub(crate) mod trained;
