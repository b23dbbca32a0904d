//! L-BFGS with a weak Wolfe line search, which also suits the kinks of ReLU.

use lbfgs::Lbfgs;
use ndarray::ArrayView1;

const MEMORY: usize = 10;
/// The Armijo condition: the fraction of the predicted decrease that a step must achieve.
const SUFFICIENT_DECREASE: f64 = 1e-4;
/// The curvature condition: the fraction of the slope that may remain after a step.
const CURVATURE: f64 = 0.9;
const MAX_TRIALS: usize = 40;
/// The smallest relative decrease of the loss that is worth a step in single precision.
const RESOLUTION: f64 = 1e-9;

/// Moves `point` downhill until no component of the gradient exceeds `tolerance`, no step helps, or
/// `max_iterations` have passed. `objective` returns the loss at a point, and writes its gradient.
pub(super) fn minimize(
    point: &mut Vec<f32>,
    max_iterations: usize,
    tolerance: f32,
    mut objective: impl FnMut(&[f32], &mut [f32]) -> f64,
) {
    let dot = |a: &[f32], b: &[f32]| f64::from(ArrayView1::from(a).dot(&ArrayView1::from(b)));
    let mut history = Lbfgs::<f32>::new(point.len(), MEMORY).with_sy_epsilon(f32::MIN_POSITIVE);
    let [mut gradient, mut ascent, mut trial] = [(); 3].map(|()| point.clone());
    let mut loss = objective(point, &mut gradient);
    for iteration in 0..max_iterations {
        if gradient.iter().all(|slope| slope.abs() <= tolerance) {
            return;
        }
        history.update_hessian(&gradient, point);
        ascent.copy_from_slice(&gradient);
        history.apply_hessian(&mut ascent);
        let slope = dot(&gradient, &ascent);

        let mut step = if iteration == 0 { slope.sqrt().recip() } else { 1.0 };
        let (mut too_short, mut too_long) = (0.0, f64::INFINITY);
        let mut trials = 0;
        loss = loop {
            trials += 1;
            let is_promising = step * slope > RESOLUTION * loss;
            if trials > MAX_TRIALS || !is_promising {
                return;
            }
            for ((trial, start), ascent) in trial.iter_mut().zip(&*point).zip(&ascent) {
                *trial = start - step as f32 * ascent;
            }
            let trial_loss = objective(&trial, &mut gradient);
            if trial_loss.is_nan() || trial_loss > loss - SUFFICIENT_DECREASE * step * slope {
                too_long = step;
            } else if dot(&gradient, &ascent) > CURVATURE * slope && trials < MAX_TRIALS / 2 {
                too_short = step;
            } else {
                break trial_loss;
            }
            step = if too_long.is_finite() { too_short.midpoint(too_long) } else { 4.0 * step };
        };
        std::mem::swap(point, &mut trial);
    }
}

/// As [`minimize`], with each coordinate measured in units of its scale, which evens out the curvature.
/// With scales of at least 1, the tolerance is only stricter.
pub(super) fn minimize_scaled(
    point: &mut [f32],
    scales: &[f32],
    max_iterations: usize,
    tolerance: f32,
    mut objective: impl FnMut(&[f32], &mut [f32]) -> f64,
) {
    let multiply =
        |values: &mut [f32]| values.iter_mut().zip(scales).for_each(|(x, scale)| *x *= scale);
    let mut scaled = Vec::from_iter(point.iter().zip(scales).map(|(x, scale)| x / scale));
    minimize(&mut scaled, max_iterations, tolerance, |scaled, gradient| {
        point.copy_from_slice(scaled);
        multiply(point);
        let loss = objective(point, gradient);
        multiply(gradient);
        loss
    });
    point.copy_from_slice(&scaled);
    multiply(point);
}
