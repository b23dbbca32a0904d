//! Tells sound that is far from the training data.

use genrekit_core::split::Groups;
use genrekit_core::{Dataset, Result};
use ndarray::{Array1, Array2, ArrayView2, Axis};
use serde::{Deserialize, Serialize};

use crate::loudness::LevelFree;
use crate::math::check_parts;
use crate::scaling::{Scaler, Scaling};
use crate::whitening::whitening;

const FOLDS: usize = 5;
/// With fewer recordings or artists, the limit would be a guess.
const LEAST_TRACKS: usize = 50;
/// The limit, as a multiple of the distance that 99% of held-out rows keep within.
const MARGIN: f64 = 1.5;

/// The Mahalanobis distance of rows of the 57 features from the training data, with a limit.
///
/// It looks at the level-free variances alone. Noise and tones do not vary in time as music does,
/// whereas the means would also set apart music that was merely stored with little treble.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Familiarity {
    level_free: LevelFree,
    scaler: Scaler,
    #[serde(with = "genrekit_core::tensor")]
    whitening: Array2<f64>,
    limit: f64,
}

impl Familiarity {
    /// Sets the limit on tracks and artists that are held out in turn. Returns `None` for fewer
    /// than 50 tracks, or for columns that hold no level or no variance.
    pub fn fit(data: &Dataset) -> Result<Option<Self>> {
        let level_free = LevelFree::fit(data).filter(|step| !variances(step).is_empty());
        let folds = Groups::of(data).folds(data, FOLDS, 0);
        let (Some(level_free), Ok(folds), LEAST_TRACKS..) =
            (level_free, folds, data.tracks().len())
        else {
            return Ok(None);
        };
        let mut held_out = Vec::new();
        for fold in folds {
            let rest = Self::unlimited(&level_free, &data.subset(&fold.train))?;
            held_out.extend(rest.distances(data.subset(&fold.test).rows())?);
        }
        held_out.sort_by(f64::total_cmp);
        let limit = MARGIN * held_out[held_out.len() * 99 / 100];
        Ok(Some(Self { limit, ..Self::unlimited(&level_free, data)? }))
    }

    fn unlimited(level_free: &LevelFree, data: &Dataset) -> Result<Self> {
        let rows = level_free.apply(data.rows())?.select(Axis(1), &variances(level_free));
        let scaler = Scaling::Standard.fit(rows.view());
        let whitening =
            whitening(&scaler.apply(rows.view())?.mapv(f64::from), data.tracks().len())?;
        Ok(Self { level_free: level_free.clone(), scaler, whitening, limit: f64::MAX })
    }

    /// The distance past which a row is unfamiliar.
    pub fn limit(&self) -> f64 {
        self.limit
    }

    /// The distance of each row, which has the training data's columns.
    pub fn distances(&self, rows: ArrayView2<f32>) -> Result<Array1<f64>> {
        let rows = self.level_free.apply(rows)?.select(Axis(1), &variances(&self.level_free));
        check_parts(rows.ncols() == self.whitening.nrows())?;
        let whitened = self.scaler.apply(rows.view())?.mapv(f64::from).dot(&self.whitening);
        Ok(whitened.pow2().sum_axis(Axis(1)).sqrt())
    }

    /// How many of the rows are past the limit.
    pub fn count_unfamiliar(&self, rows: ArrayView2<f32>) -> Result<usize> {
        Ok(self.distances(rows)?.iter().filter(|&&distance| distance > self.limit).count())
    }
}

fn variances(step: &LevelFree) -> Vec<usize> {
    let columns = step.columns().into_iter().enumerate();
    columns.filter_map(|(index, name)| name.ends_with("_var").then_some(index)).collect()
}
