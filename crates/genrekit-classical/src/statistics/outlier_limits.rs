//! Fits an [`OutlierDetector`].

use genrekit_core::split::{Fold, Groups};
use genrekit_core::{Dataset, Error, Result};
use ndarray::{Array1, Axis};
use ndarray_stats::QuantileExt;
use ndarray_stats::interpolate::Higher;

use super::whitening::whitening;
use crate::loudness::LevelFree;
use crate::outliers::{Mahalanobis, OutlierDetector};
use crate::scaling::Scaling;

const FOLDS: usize = 5;
/// With fewer tracks, a limit would be a guess.
const MIN_TRACKS: usize = 50;
/// For each distance: the suffix of its columns' names, and its limit as a multiple of the 99th
/// percentile over held-out rows. The variances catch noise and steady tones, which do not vary
/// over time as music does. The distance that includes the means gets a wider limit, since it is
/// also large for music that was only stored with little treble.
const DISTANCES: [(&str, f64); 2] = [("_var", 1.5), ("", 2.5)];

impl OutlierDetector {
    /// The built-in detector, for training data that is too small to fit one on. It was fitted on
    /// GTZAN's table of the 57 features, by the example `gtzan_model`.
    pub fn of_common_music() -> Self {
        serde_json::from_str(include_str!("common_music.json"))
            .expect("the stored detector is tested")
    }

    /// Fits a detector, and sets its limits by cross-validation over tracks and artists. Returns
    /// `None` for fewer than 50 tracks or five artists, or if [`LevelFree::fit`] does. Fails if the
    /// features' covariance matrix cannot be decomposed.
    pub fn fit(raw: &Dataset) -> Result<Option<Self>> {
        let folds = Groups::of(raw).folds(raw, FOLDS, 0);
        let (Some(level_free), Ok(folds), MIN_TRACKS..) =
            (LevelFree::fit(raw), folds, raw.tracks().len())
        else {
            return Ok(None);
        };
        let (data, mut limits) =
            (raw.with_columns(level_free.columns(), level_free.apply(raw.rows())?)?, Vec::new());
        for (suffix, margin) in DISTANCES {
            let columns = Vec::from_iter(
                (0..data.columns().len())
                    .filter(|&column| data.columns()[column].ends_with(suffix)),
            );
            if columns.is_empty() {
                continue;
            }
            let mut held_out = Vec::new();
            for Fold { train, test } in &folds {
                held_out.extend(
                    Mahalanobis::fit(&data.subset(train), &columns)?
                        .distances(data.subset(test).rows())?,
                );
            }
            let percentile_99 = Array1::from(held_out).quantile_axis_skipnan_mut(
                Axis(0),
                0.99.try_into().map_err(Error::other)?,
                &Higher,
            );
            limits.push((
                Mahalanobis::fit(&data, &columns)?,
                margin * percentile_99.map_err(Error::other)?.into_scalar(),
            ));
        }
        Ok(Some(Self { level_free, limits }))
    }
}

impl Mahalanobis {
    fn fit(data: &Dataset, columns: &[usize]) -> Result<Self> {
        let rows = data.rows().select(Axis(1), columns);
        let scaler = Scaling::Standard.fit(rows.view());
        let whitening =
            whitening(&scaler.apply(rows.view())?.mapv(f64::from), data.tracks().len())?;
        Ok(Self { columns: columns.to_vec(), scaler, whitening })
    }
}
