//! The running mean and variance of a series.

use fearless_simd::Simd;
use fearless_simd_macros::simd;

use crate::simd::{run, sum_by};

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Moments {
    count: f64,
    mean: f64,
    /// The sum of squared deviations from the mean.
    squared_deviations: f64,
}

impl Moments {
    /// Adds a short run of values. Each run is centred on its own mean and merged in double
    /// precision, so a large mean does not cancel a small variance.
    pub fn add(&mut self, values: &[f32]) {
        if values.is_empty() {
            return;
        }
        let (mean, squared_deviations) = run!(mean_and_squared_deviations(values));
        let (count, shift) = (values.len() as f64, f64::from(mean) - self.mean);
        let fraction = count / (self.count + count);
        self.squared_deviations +=
            f64::from(squared_deviations) + shift * shift * self.count * fraction;
        self.mean += shift * fraction;
        self.count += count;
    }

    /// The mean and the population variance.
    pub fn summary(&self) -> [f32; 2] {
        [self.mean as f32, (self.squared_deviations / self.count) as f32]
    }
}

#[simd]
fn mean_and_squared_deviations<S: Simd>(simd: S, values: &[f32]) -> (f32, f32) {
    let mean = sum_by(simd, values, 0.0, |x| x) / values.len() as f32;
    (mean, sum_by(simd, values, mean, |x| (x - mean) * (x - mean)))
}
