//! Trained models, with their parts and their files.

pub(crate) mod classifiers;
pub(crate) mod columns;
#[cfg(feature = "nn")]
mod encoder;
#[cfg(feature = "onnx")]
mod essentia;
mod file;
pub(crate) mod front_ends;
#[cfg(feature = "onnx")]
pub(crate) mod onnx;
pub(crate) mod registry;
mod shortcuts;
pub(crate) mod trained;
