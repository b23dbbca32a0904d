//! [Essentia's models](https://essentia.upf.edu/models.html) in pure Rust: musicnn, Discogs-EffNet,
//! and the classification heads on their embeddings.
//!
//! Each is an ONNX file with a JSON file of the same name beside it, as they are downloaded. Their
//! licence is non-commercial. An [`EssentiaModel`] gives a model's own labels, and an
//! [`EssentiaEncoder`] gives its embeddings to a learner.
//!
//! ```no_run
//! use genrekit_essentia::{AudioModel, EssentiaModel, Signal};
//!
//! let model = EssentiaModel::open("msd-musicnn-1.onnx")?;
//! let samples = (0..160_000).map(|n| (n as f32 * 0.1).sin()).collect();
//! let scores = model.score(&Signal { samples, sample_rate: 16_000 })?;
//! assert_eq!(scores.probabilities.dim(), (5, 50));
//! # Ok::<(), genrekit_essentia::Error>(())
//! ```

mod audio_network;
mod encoder;
mod labels;
mod metadata;
mod model;

pub use encoder::EssentiaEncoder;
pub use genrekit_core::{AudioModel, Error, FrontEnd, LabelKind, Result, Signal, ndarray};
pub use model::EssentiaModel;
