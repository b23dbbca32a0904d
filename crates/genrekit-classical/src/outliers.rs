//! Detects audio that is far from the training data.

use genrekit_core::Result;
use ndarray::{Array1, Array2, ArrayView2, Axis};
use serde::{Deserialize, Serialize};

use crate::loudness::LevelFree;
use crate::math::check_parts;
use crate::scaling::Scaler;

/// Detects outliers by the Mahalanobis distance of their [level-free](LevelFree) features from the
/// training data. There is one limit for the variance features, and a wider one for all features.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OutlierDetector {
    pub(crate) level_free: LevelFree,
    pub(crate) limits: Vec<(Mahalanobis, f64)>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Mahalanobis {
    pub(crate) columns: Vec<usize>,
    pub(crate) scaler: Scaler,
    #[serde(with = "genrekit_support::tensor")]
    pub(crate) whitening: Array2<f64>,
}

impl OutlierDetector {
    /// Counts the rows that are beyond a limit. They must have the training data's columns. Fails
    /// if `rows` has the wrong number of columns or a value that is not finite, or if a
    /// deserialized value is inconsistent.
    pub fn count_outliers(&self, rows: ArrayView2<f32>) -> Result<usize> {
        let (rows, mut is_outlier) = (self.level_free.apply(rows)?, Array1::default(rows.nrows()));
        for (metric, limit) in &self.limits {
            is_outlier |= &metric.distances(rows.view())?.mapv(|distance| distance > *limit);
        }
        Ok(is_outlier.into_iter().filter(|&is_outlier: &bool| is_outlier).count())
    }
}

impl Mahalanobis {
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
