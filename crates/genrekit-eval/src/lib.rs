//! Evaluates a learner on held-out tracks and artists.
//!
//! A [`Plan`] fixes the folds, so that every [`Learner`] is tested on the same ones. Each
//! [`Evaluation`] serializes, and a [`Report`] shows several on one HTML page.
//!
//! ```
//! use genrekit_eval::ndarray::{Array2, ArrayView2};
//! use genrekit_eval::{Classifier, Dataset, Learner, Plan, Protocol, Result, Track};
//!
//! /// Predicts metal for any tempo above the mean.
//! struct Threshold(f32);
//!
//! impl Learner for Threshold {
//!     type Classifier = Self;
//!     fn fit(&self, data: &Dataset, _seed: u64) -> Result<Self> {
//!         Ok(Self(data.rows().mean().unwrap_or(self.0)))
//!     }
//! }
//!
//! impl Classifier for Threshold {
//!     fn probabilities(&self, rows: ArrayView2<f32>) -> Result<Array2<f32>> {
//!         let is_chosen = |row, class| (rows[[row, 0]] > self.0) == (class == 1);
//!         let probability = |(row, class)| if is_chosen(row, class) { 0.9 } else { 0.1 };
//!         Ok(Array2::from_shape_fn((rows.nrows(), 2), probability))
//!     }
//! }
//!
//! let mut data = Dataset::builder(["tempo"]);
//! for n in 0..20 {
//!     data.push(Track::new(format!("slow {n}"), "blues"), &[70.0 + n as f32])?;
//!     data.push(Track::new(format!("fast {n}"), "metal"), &[170.0 + n as f32])?;
//! }
//! let data = data.build()?;
//! let plan = Plan::new(&data, Protocol::default(), 0)?;
//! let evaluation = plan.evaluate("threshold", &Threshold(120.0), |_| {})?;
//! assert_eq!(evaluation.metrics.accuracy, 1.0);
//! # Ok::<(), genrekit_eval::Error>(())
//! ```

mod comparison;
mod map;
mod metrics;
mod plan;
mod plots;
mod proportion;
mod protocol;
mod ranking;
mod report;
mod search;
mod summary_table;
mod trial;
mod tsne;

pub use comparison::Comparison;
pub use genrekit_core::{
    Classifier, Dataset, Epoch, Error, LabelKind, Layout, Learner, Result, Track, ndarray,
    probability, split,
};
pub use metrics::{ClassMetrics, ConfidenceBin, HeldOut, Metrics};
pub use plan::{Evaluation, Plan};
pub use protocol::Protocol;
pub use report::Report;
pub use search::Search;
pub use summary_table::SummaryTable;
