//! Temperature scaling, which matches a model's confidence to its accuracy.
//!
//! The probabilities are raised to an exponent, which is one over the temperature.

use ndarray::Array2;

use crate::Result;
use crate::probability::{FLOOR, from_weights};

/// The range of the exponent.
const EXPONENTS: (f64, f64) = (0.01, 20.0);

/// Finds the exponent that gives the lowest log loss on held-out tracks, without letting the mean
/// confidence exceed the accuracy. Returns 1 if there are no tracks.
///
/// Each of `tracks` is a true class, with a row of probabilities for each of the track's examples.
///
/// The loss is computed on the mean over a track's examples, since that is the prediction that
/// users get.
pub fn fit_exponent(tracks: &[(usize, Array2<f32>)]) -> f32 {
    if tracks.is_empty() {
        return 1.0;
    }
    // As in Platt scaling, the targets are smoothed, so that a few tracks that are all correct do
    // not make the model overconfident.
    let smoothing = 1.0 / (tracks.len() + 2) as f64;
    let logs = Vec::from_iter(tracks.iter().map(|(class, rows)| {
        (*class, rows.ncols(), Vec::from_iter(rows.iter().map(|&p| f64::from(ln(p)))))
    }));
    let mut mean = TrackMean::default();
    let mut is_overconfident = |exponent: f64| {
        let (mut slope_of_loss, mut overconfidence) = (0.0, 0.0);
        for (class, classes, logs) in &logs {
            let TrackMean { probabilities, slopes, .. } = mean.compute(logs, *classes, exponent);
            let predicted =
                (0..*classes).rev().max_by(|&a, &b| probabilities[a].total_cmp(&probabilities[b]));
            overconfidence += predicted
                .map_or(0.0, |predicted| probabilities[predicted] - f64::from(predicted == *class));
            let relative = |class: usize| slopes[class] / probabilities[class];
            slope_of_loss -= (1.0 - smoothing) * relative(*class)
                + smoothing * (0..*classes).map(relative).sum::<f64>() / *classes as f64;
        }
        slope_of_loss > 0.0 || overconfidence > 0.0
    };
    // Bisection works, since the slope of the loss and the overconfidence both rise with the
    // exponent.
    let (mut low, mut high) = EXPONENTS;
    for _ in 0..14 {
        let middle = (low * high).sqrt();
        *if is_overconfident(middle) { &mut high } else { &mut low } = middle;
    }
    (low * high).sqrt() as f32
}

/// A track's mean probabilities, and their derivatives with respect to the exponent.
#[derive(Default)]
struct TrackMean {
    probabilities: Vec<f64>,
    slopes: Vec<f64>,
    /// Scratch space for one example.
    weights: Vec<f64>,
}

impl TrackMean {
    /// `logs` holds the log probabilities of the track's examples, one after another.
    fn compute(&mut self, logs: &[f64], classes: usize, exponent: f64) -> &Self {
        for values in [&mut self.probabilities, &mut self.slopes, &mut self.weights] {
            values.clear();
            values.resize(classes, 0.0);
        }
        for row in logs.chunks_exact(classes) {
            self.weights
                .iter_mut()
                .zip(row)
                .for_each(|(weight, log)| *weight = (exponent * log).exp());
            let sum: f64 = self.weights.iter().sum();
            let expected = self.weights.iter().zip(row).map(|(w, log)| w * log).sum::<f64>() / sum;
            let scale = classes as f64 / (sum * logs.len() as f64);
            for (class, (weight, log)) in self.weights.iter().zip(row).enumerate() {
                self.probabilities[class] += scale * weight;
                self.slopes[class] += scale * weight * (log - expected);
            }
        }
        self
    }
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

/// The logarithm, clamped because a custom classifier may give a probability of exactly 0.
fn ln(probability: f32) -> f32 {
    probability.clamp(FLOOR, f32::INFINITY).ln()
}
