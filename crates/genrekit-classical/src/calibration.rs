//! Calibrates a learner on folds within its training data.

use genrekit_core::calibration::fit_exponent;
use genrekit_core::probability::checked;
use genrekit_core::split::{Fold, Groups};
use genrekit_core::{Dataset, Learner, Result};
use genrekit_support::parallel;
use ndarray::{Array2, s};

const FOLDS: usize = 5;

/// Fits the temperature-scaling exponent of `learner`'s probabilities by cross-validation, on
/// held-out tracks and artists. Returns 1 if nothing can be held out.
pub(crate) fn cross_validate_exponent(
    learner: &impl Learner,
    data: &Dataset,
    seed: u64,
) -> Result<f32> {
    let groups = Groups::of(data);
    let folds = groups.folds(data, FOLDS.min(groups.count()), seed).unwrap_or_default();
    let held_out = |fold: &Fold| -> Result<Vec<(usize, Array2<f32>)>> {
        let (train, test) = (data.subset(&fold.train), data.subset(&fold.test));
        let is_learnable = train.learnable_classes();
        if !is_learnable.contains(&true) {
            return Ok(Vec::new());
        }
        let rows = checked(&learner.fit_roughly(&train, seed)?, test.rows(), data.labels().len())?;
        let tracks = (0..fold.test.len()).filter(|&track| is_learnable[test.class_of(track)]);
        Ok(tracks
            .map(|track| (test.class_of(track), rows.slice(s![test.rows_of(track), ..]).to_owned()))
            .collect())
    };
    Ok(fit_exponent(
        &parallel::map(&folds, held_out).into_iter().collect::<Result<Vec<_>>>()?.concat(),
    ))
}
