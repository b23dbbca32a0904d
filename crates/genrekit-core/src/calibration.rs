//! Temperature scaling, which makes a model as sure as it has reason to be.

use ndarray::{Array1, Array2};

use crate::Result;
use crate::probability::{FLOOR, from_weights};

/// The range of the exponent.
const EXPONENTS: (f64, f64) = (0.01, 20.0);

/// The exponent for a model's probabilities with the least log loss on held-out tracks, among those
/// that leave it no more sure than it is right. It is 1 if there are no tracks. Each track is its class, and a row of probabilities for each of its examples.
///
/// What is fitted is the mean over a track's examples, since that is the answer that users get.
pub fn fit_exponent(tracks: &[(usize, Array2<f32>)]) -> f32 {
    if tracks.is_empty() {
        return 1.0;
    }
    // As in Platt's method, the target is a little short of certain, so that a few tracks that
    // are all right do not make the model sure of everything.
    let doubt = 1.0 / (tracks.len() + 2) as f64;
    let logs = Vec::from_iter(
        tracks.iter().map(|(class, rows)| (*class, rows.mapv(|p| f64::from(ln(p))))),
    );
    let is_too_sure = |exponent: f64| {
        let (mut slope_of_loss, mut excess) = (0.0, 0.0);
        for (class, logs) in &logs {
            let (probabilities, slopes) = track_mean(logs, exponent);
            let first = (0..logs.ncols())
                .rev()
                .max_by(|&a, &b| probabilities[a].total_cmp(&probabilities[b]));
            excess += first.map_or(0.0, |first| probabilities[first] - f64::from(first == *class));
            let relative = slopes / probabilities;
            slope_of_loss -=
                (1.0 - doubt) * relative[*class] + doubt * relative.mean().unwrap_or_default();
        }
        slope_of_loss > 0.0 || excess > 0.0
    };
    // Both the slope of the loss and the excess of confidence rise with the exponent.
    let (mut low, mut high) = EXPONENTS;
    for _ in 0..14 {
        let middle = (low * high).sqrt();
        *if is_too_sure(middle) { &mut high } else { &mut low } = middle;
    }
    (low * high).sqrt() as f32
}

/// A track's probabilities under `exponent`, given its examples' logarithms, and their derivatives.
fn track_mean(logs: &Array2<f64>, exponent: f64) -> (Array1<f64>, Array1<f64>) {
    let [mut means, mut slopes] = [(); 2].map(|()| Array1::<f64>::zeros(logs.ncols()));
    for row in logs.outer_iter() {
        let mut weights = row.mapv(|log| (exponent * log).exp());
        weights /= weights.sum();
        let expected = weights.dot(&row);
        weights /= logs.nrows() as f64;
        means += &weights;
        slopes += &(weights * (&row - expected));
    }
    (means, slopes)
}

/// Raises each row of probabilities to a power, which keeps their order, and scales it to a sum of
/// 1. It fails if the exponent is not finite.
pub fn apply_exponent(mut probabilities: Array2<f32>, exponent: f32) -> Result<Array2<f32>> {
    for mut row in probabilities.rows_mut() {
        row.mapv_inplace(|probability| exponent * ln(probability));
        let top = row.fold(f32::MIN, |top, &score| top.max(score));
        row.mapv_inplace(|score| (score - top).exp());
    }
    from_weights(probabilities)
}

/// A classifier of the user's own may give a class exactly 0.
fn ln(probability: f32) -> f32 {
    probability.clamp(FLOOR, f32::INFINITY).ln()
}
