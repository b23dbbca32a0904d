//! Classical learners that agree with scikit-learn, with the steps that prepare their input.
//!
//! Each learner is a struct of settings, with Lau and Ajoodha's as its defaults, and fits a model
//! that serializes with serde. A [`Recipe`] puts loudness removal, feature selection, scaling and
//! calibration around any of them.
//!
//! ```
//! use genrekit_classical::{Classifier, Dataset, Learner, Recipe, Svm, Track, ndarray::array};
//!
//! let mut data = Dataset::builder(["tempo", "brightness"]);
//! for n in 0..10 {
//!     let offset = n as f32;
//!     data.push(Track::new(format!("slow {n}"), "blues"), &[70.0 + offset, 900.0 - offset])?;
//!     data.push(Track::new(format!("fast {n}"), "metal"), &[170.0 + offset, 3000.0 + offset])?;
//! }
//! let recipe = Recipe::new(Svm { c: 10.0, ..Svm::default() });
//! let data = data.build()?;
//! let model = recipe.fit(&data, 0)?;
//!
//! let song = array![[165.0, 2800.0]];
//! assert_eq!(model.predict(song.view(), data.labels())?, ["metal"]);
//! assert!(model.probabilities(song.view())?[[0, 1]] > 0.8); // In the order of those labels.
//! # Ok::<(), genrekit_classical::Error>(())
//! ```

mod calibration;
mod learners;
mod loudness;
mod math;
mod outliers;
mod recipe;
mod scaling;
mod selection;
#[cfg(feature = "statistics")]
mod statistics;

pub use genrekit_core::{
    Classifier, Dataset, Error, LabelKind, Layout, Learner, Result, Settings, Track, ndarray,
    probability, split,
};
pub use genrekit_support::tensor;
pub use learners::*;
pub use loudness::LevelFree;
pub use outliers::OutlierDetector;
pub use recipe::{Pipeline, Recipe};
pub use scaling::{Scaler, Scaling};
pub use selection::{Gain, information_gain};
#[cfg(feature = "smartcore")]
pub use smartcore;
#[cfg(feature = "statistics")]
pub use statistics::{CopyFinder, Discriminant, Position};
