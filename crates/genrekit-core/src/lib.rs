//! The types and traits that the genrekit crates share.
//!
//! Data flows one way: a [`Signal`] is cut into windows, a [`FrontEnd`] turns each window into
//! [`Examples`], and a [`Classifier`], fitted by a [`Learner`], turns those into probabilities. An
//! [`AudioModel`] covers all the steps from a window to its scores.
//!
//! ```
//! use genrekit_core::Windows;
//!
//! // 75 seconds of audio, cut into 30-second windows. The last one ends with the song.
//! let mut windows = Windows::new(30.0, 8000)?;
//! let mut starts = Vec::new();
//! let mut record = |window: genrekit_core::Window| {
//!     starts.push(window.start_seconds);
//!     Ok(())
//! };
//! windows.push(&vec![0.0; 75 * 8000], &mut record)?;
//! windows.finish(&mut record)?;
//! assert_eq!(starts, [0.0, 30.0, 45.0]);
//! # Ok::<(), genrekit_core::Error>(())
//! ```

mod audio_model;
pub mod calibration;
mod clock;
mod dataset;
mod device;
mod error;
mod feature;
mod layout;
mod names;
pub mod probability;
mod scores;
#[cfg(feature = "settings")]
mod settings;
mod signal;
#[cfg(feature = "simd")]
pub mod simd;
pub mod split;
mod traits;
mod windows;

pub use audio_model::{AudioModel, LabelKind, Patches, WithStep, split_style};
pub use clock::clock;
pub use dataset::{Dataset, DatasetBuilder, Track};
pub use device::Device;
pub use error::{Error, Result};
pub use feature::{Feature, WithFeature};
pub use layout::Layout;
pub use names::{ends_in_counting_word, fold_name, split_number};
pub use ndarray;
pub use scores::{Scores, Sound};
#[cfg(feature = "settings")]
pub use settings::{Settings, check_range};
pub use signal::{MAX_AMPLITUDE, SAMPLE_RATES, SILENCE_RMS, Signal, check_rate, check_samples};
pub use traits::{Classifier, Epoch, Examples, FrontEnd, Learner};
pub use windows::{EXCERPT_SECONDS, MAX_WINDOW_SECONDS, Window, Windows};
