//! Networks and pretrained encoders on libtorch, for CPU and CUDA.
//!
//! A [`Network`] is a [`Learner`] of images, such as spectrogram slices: one of Lau and Ajoodha or
//! of El Achkar et al., or a compact one. An [`Encoder`] is a [`FrontEnd`] for any classical
//! learner; the feature `hub` lets it download weights. Building this crate needs
//! libtorch 2.11 in the folder that `LIBTORCH` names, and a program that uses it calls
//! `genrekit_link::libtorch()` in its build script.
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

mod adam;
mod architecture;
mod augment;
mod checkpoint;
mod device;
mod encoder;
#[cfg(target_os = "linux")]
mod huge_pages;
mod images;
mod layers;
mod model;
mod net;
mod network;
mod schedule;
mod stack;
mod trainer;
mod weights;

pub use adam::Adam;
pub use architecture::{Architecture, Block};
pub use device::{Device, Precision};
pub use encoder::Encoder;
pub use genrekit_core::{
    Classifier, Dataset, Epoch, Error, Examples, FrontEnd, Layout, Learner, Result, Settings,
    Signal, Track, ndarray,
};
pub use model::NetworkModel;
pub use net::Net;
pub use network::{Network, Progress};
pub use tch;

/// The result of a call into libtorch. Only tch's `f_` methods give one; the others panic.
type Torch<T> = std::result::Result<T, tch::TchError>;

/// Runs calls into libtorch, and keeps the first line of a failure: the rest is a C++ backtrace.
fn torch<T>(work: impl FnOnce() -> Torch<T>) -> Result<T> {
    work().map_err(|error| {
        let message = match error {
            tch::TchError::Torch(message) => message,
            other => other.to_string(),
        };
        let cause = message.lines().next().unwrap_or_default();
        if cause.contains("out of memory") || cause.contains("allocate memory") {
            Error::Limit(format!("the network does not fit in memory; lower its batch: {cause}"))
        } else {
            Error::Unsuitable(format!("the network cannot run: {cause}"))
        }
    })
}
