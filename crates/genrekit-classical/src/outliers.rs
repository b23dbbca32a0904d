//! Tells sound that is far from the training data.

use genrekit_core::Result;
use ndarray::{Array1, Array2, ArrayView2, Axis};
use serde::{Deserialize, Serialize};

use crate::loudness::LevelFree;
use crate::math::check_parts;
use crate::scaling::Scaler;

/// Limits on the Mahalanobis distance of the level-free features from the training data: one on
/// their variances, and a wider one on all.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OutlierDetector {
    pub(crate) level_free: LevelFree,
    pub(crate) limits: Vec<(Measure, f64)>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Measure {
    pub(crate) columns: Vec<usize>,
    pub(crate) scaler: Scaler,
    #[serde(with = "genrekit_support::tensor")]
    pub(crate) whitening: Array2<f64>,
}

impl OutlierDetector {
    /// How many of the rows, which have the training data's columns, are past a limit.
    pub fn count_outliers(&self, rows: ArrayView2<f32>) -> Result<usize> {
        let (rows, mut is_far) = (self.level_free.apply(rows)?, Array1::default(rows.nrows()));
        for (measure, limit) in &self.limits {
            is_far |= &measure.distances(rows.view())?.mapv(|distance| distance > *limit);
        }
        Ok(is_far.into_iter().filter(|&is_far: &bool| is_far).count())
    }
}

impl Measure {
    pub(crate) fn distances(&self, rows: ArrayView2<f32>) -> Result<Array1<f64>> {
        let Self { columns, scaler, whitening } = self;
        check_parts(
            columns.len() == whitening.nrows()
                && columns.iter().all(|&column| column < rows.ncols()),
        )?;
        let whitened =
            scaler.apply(rows.select(Axis(1), columns).view())?.mapv(f64::from).dot(whitening);
        Ok(whitened.pow2().sum_axis(Axis(1)).sqrt())
    }
}
