//! Tells sound that is far from the training data.

use genrekit_core::split::{Fold, Groups};
use genrekit_core::{Dataset, Result};
use ndarray::{Array1, Array2, ArrayView2, Axis};
use serde::{Deserialize, Serialize};

use crate::loudness::LevelFree;
use crate::math::check_parts;
use crate::scaling::{Scaler, Scaling};
use crate::whitening::whitening;

const FOLDS: usize = 5;
/// With fewer tracks, a limit would be a guess.
const LEAST_TRACKS: usize = 50;
/// The ending of each measure's columns, and its limit as a multiple of the distance that 99% of
/// held-out rows keep within. Noise and steady tones do not vary in time as music does. The means
/// get more room, since they also set apart music that was merely stored with little treble.
const MEASURES: [(&str, f64); 2] = [("_var", 1.5), ("", 2.5)];

/// Limits on the Mahalanobis distance of the level-free features from the training data: one on
/// their variances, and a wider one on all.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Familiarity {
    level_free: LevelFree,
    limits: Vec<(Measure, f64)>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Measure {
    columns: Vec<usize>,
    scaler: Scaler,
    #[serde(with = "genrekit_core::tensor")]
    whitening: Array2<f64>,
}

impl Familiarity {
    /// Sets the limits on tracks and artists that are held out in turn. Returns `None` for fewer
    /// than 50 tracks or five artists, and for columns that hold no level.
    pub fn fit(raw: &Dataset) -> Result<Option<Self>> {
        let folds = Groups::of(raw).folds(raw, FOLDS, 0);
        let (Some(level_free), Ok(folds), LEAST_TRACKS..) =
            (LevelFree::fit(raw), folds, raw.tracks().len())
        else {
            return Ok(None);
        };
        let (data, mut limits) =
            (raw.with_columns(level_free.columns(), level_free.apply(raw.rows())?)?, Vec::new());
        for (ending, margin) in MEASURES {
            let columns = Vec::from_iter(
                (0..data.columns().len())
                    .filter(|&column| data.columns()[column].ends_with(ending)),
            );
            if columns.is_empty() {
                continue;
            }
            let mut held_out = Vec::new();
            for Fold { train, test } in &folds {
                held_out.extend(
                    Measure::fit(&data.subset(train), &columns)?
                        .distances(data.subset(test).rows())?,
                );
            }
            held_out.sort_by(f64::total_cmp);
            limits.push((
                Measure::fit(&data, &columns)?,
                margin * held_out[held_out.len() * 99 / 100],
            ));
        }
        Ok(Some(Self { level_free, limits }))
    }

    /// How many of the rows, which have the training data's columns, are past a limit.
    pub fn count_unfamiliar(&self, rows: ArrayView2<f32>) -> Result<usize> {
        let (rows, mut is_far) = (self.level_free.apply(rows)?, Array1::default(rows.nrows()));
        for (measure, limit) in &self.limits {
            is_far |= &measure.distances(rows.view())?.mapv(|distance| distance > *limit);
        }
        Ok(is_far.into_iter().filter(|&is_far: &bool| is_far).count())
    }
}

impl Measure {
    fn fit(data: &Dataset, columns: &[usize]) -> Result<Self> {
        let rows = data.rows().select(Axis(1), columns);
        let scaler = Scaling::Standard.fit(rows.view());
        let whitening =
            whitening(&scaler.apply(rows.view())?.mapv(f64::from), data.tracks().len())?;
        Ok(Self { columns: columns.to_vec(), scaler, whitening })
    }

    fn distances(&self, rows: ArrayView2<f32>) -> Result<Array1<f64>> {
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
