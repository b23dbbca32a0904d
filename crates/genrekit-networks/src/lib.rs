//! The architectures of genrekit's networks, and prediction with them in pure Rust.
//!
//! Each [`Architecture`] is described once, in terms of the trait [`Layers`](layers::Layers). This
//! crate implements that trait to write an ONNX graph, which a [`TrainedNetwork`] predicts with.
//! `genrekit-nn` implements it on libtorch, to train.

mod architectures;
mod channels;
mod images;
pub mod layers;
mod onnx_layers;
mod trained;
mod weights;

pub use architectures::{Architecture, BLOCKS, Block, NAMES, Preset, Size};
pub use genrekit_core::{Classifier, Device, Error, Result, ndarray};
pub use images::Images;
pub use trained::{Parts, TrainedNetwork};
pub use weights::Weights;
