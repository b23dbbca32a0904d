//! Makes a model as sure as it has reason to be, by temperature scaling.

use genrekit_core::probability::{FLOOR, checked};
use genrekit_core::split::{Fold, Groups};
use genrekit_core::{Dataset, Learner, Result, parallel};
use ndarray::Array2;

use crate::math::{exponentiate, from_weights};

const FOLDS: usize = 5;
/// The range of the exponent.
const SHARPNESS: (f64, f64) = (0.01, 20.0);

/// The exponent for `learner`'s probabilities that best predicts tracks and artists that it was
/// not fitted on, found on folds within `data`. It is 1 if nothing can be held out.
pub(crate) fn fit_sharpness(learner: &impl Learner, data: &Dataset, seed: u64) -> Result<f32> {
    let groups = Groups::of(data);
    let folds = groups.folds(data, FOLDS.min(groups.count()), seed).unwrap_or_default();
    let held_out = |fold: &Fold| -> Result<Vec<(Vec<f32>, usize)>> {
        let (train, test) = (data.subset(&fold.train), data.subset(&fold.test));
        let is_learnable = train.learnable_classes();
        if !is_learnable.contains(&true) {
            return Ok(Vec::new());
        }
        let logs = checked(&learner.fit(&train, seed)?, test.rows(), data.labels().len())?.mapv(ln);
        let rows = logs.rows().into_iter().zip(test.classes());
        Ok(rows
            .filter(|(_, class)| is_learnable[**class])
            .map(|(row, &class)| (row.to_vec(), class))
            .collect())
    };
    let rows: Vec<_> =
        parallel::map(&folds, held_out).into_iter().collect::<Result<Vec<_>>>()?.concat();
    if rows.is_empty() {
        return Ok(1.0);
    }

    // As in Platt's method, the target is a little short of certain, so that a few tracks that
    // are all right do not make the model sure of everything.
    let doubt = 1.0 / (rows.len() + 2) as f32;
    let slope_of_loss = |sharpness: f32| {
        let slope = |(logs, class): &(Vec<f32>, usize)| {
            let top = logs.iter().copied().fold(f32::MIN, f32::max);
            let weighted = logs.iter().map(|log| ((sharpness * (log - top)).exp(), log));
            let (total, sum) = weighted.fold((0.0, 0.0), |(t, s), (w, log)| (t + w, s + w * log));
            let mean = logs.iter().sum::<f32>() / logs.len() as f32;
            f64::from(sum / total - (1.0 - doubt) * logs[*class] - doubt * mean)
        };
        rows.iter().map(slope).sum::<f64>()
    };
    // The log loss is convex in the exponent, so its slope has one zero.
    let (mut low, mut high) = SHARPNESS;
    for _ in 0..14 {
        let middle = (low * high).sqrt();
        *if slope_of_loss(middle as f32) > 0.0 { &mut high } else { &mut low } = middle;
    }
    Ok((low * high).sqrt() as f32)
}

/// Raises probabilities to the power `sharpness`, which keeps their order.
pub(crate) fn sharpen(mut probabilities: Array2<f32>, sharpness: f32) -> Result<Array2<f32>> {
    probabilities.mapv_inplace(|probability| sharpness * ln(probability));
    probabilities.rows_mut().into_iter().for_each(exponentiate);
    from_weights(probabilities)
}

/// A classifier from outside this crate may give a class exactly 0.
fn ln(probability: f32) -> f32 {
    probability.clamp(FLOOR, f32::INFINITY).ln()
}
