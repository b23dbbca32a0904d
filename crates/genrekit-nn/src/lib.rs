//! Networks and pretrained encoders on libtorch, for CPU and CUDA.
//!
//! A [`Network`] is a [`Learner`] of images, such as spectrogram slices: the CNN of Lau and
//! Ajoodha, a network of El Achkar et al., or a compact residual network. An [`Encoder`] is a
//! [`FrontEnd`] for any classical learner; the feature `hub` lets it download weights. Building
//! this crate needs libtorch 2.11 in the folder that `LIBTORCH` names, and a program that uses it
//! calls `genrekit_link::libtorch()` in its build script.
//!
//! ```
//! use genrekit_nn::{Classifier, Dataset, Layout, Learner, Network, Track};
//!
//! // Images of 8 × 8 pixels, with stripes that run one way or the other.
//! let mut data = Dataset::builder(Layout::Image([8, 8]));
//! for (label, period) in [("across", 8), ("down", 1)] {
//!     let pixels: Vec<f32> = (0..64).map(|pixel| (pixel / period % 2) as f32).collect();
//!     data.push(Track::new(label, label), &pixels)?;
//! }
//! let data = data.build()?;
//!
//! let mut cnn = Network { epochs: Some(60), ..Network::cnn() };
//! cnn.architecture.blocks = 2;
//! let probabilities = cnn.fit(&data, 0)?.probabilities(data.rows())?;
//! assert!(probabilities[[0, 0]] > 0.5 && probabilities[[1, 1]] > 0.5);
//! # Ok::<(), genrekit_nn::Error>(())
//! ```

mod augment;
mod batch;
mod checkpoint;
mod encoder;
mod model;
mod network;
mod schedule;
mod torch;
mod trainer;

pub use encoder::Encoder;
pub use genrekit_core::{
    Classifier, Dataset, Device, Epoch, Error, Examples, FrontEnd, LabelKind, Layout, Learner,
    Result, Settings, Signal, Track, ndarray,
};
pub use genrekit_networks::{Architecture, Block, Weights};
pub use model::NetworkModel;
pub use network::{Network, Precision, Progress};
pub use tch;
pub use torch::adam::Adam;
pub use torch::device::resolve_device;
pub use torch::net::Net;
