//! Power to decibels.

use std::f32::consts::{FRAC_1_SQRT_2, LOG10_2, LOG10_E};

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, i32x16};
use fearless_simd_macros::simd;
use ndarray::{Array, ArrayRef, Dimension};

use crate::simd::{LANES, Row, lane_max, run};

/// Converts power to decibels, `10 log10(power)`, as `librosa.power_to_db` does by default: no
/// value lies under -100 dB, or more than 80 dB under the largest.
///
/// ```
/// use genrekit_dsp::{ndarray::array, power_to_db};
///
/// let decibels = power_to_db(&array![100.0, 1.0, 0.0]);
/// assert_eq!(decibels.round(), array![20.0, 0.0, -60.0]);
/// ```
pub fn power_to_db<D: Dimension>(power: &ArrayRef<f32, D>) -> Array<f32, D> {
    let mut rows = vec![Row::ZERO; power.len().div_ceil(LANES)];
    let values: &mut [f32] = bytemuck::cast_slice_mut(&mut rows);
    values.iter_mut().zip(power).for_each(|(value, power)| *value = *power);
    let mut scale = DecibelScale::default();
    scale.observe(&rows);
    scale.convert(&mut rows);
    let values = bytemuck::cast_slice(&rows)[..power.len()].to_vec();
    Array::from_shape_vec(power.raw_dim(), values).expect("the length is the input's")
}

/// Converts one signal to decibels. The floor depends on the peak, so every block must be observed
/// before any is converted.
#[derive(Default)]
pub(crate) struct DecibelScale {
    peak: f32,
}

impl DecibelScale {
    pub fn observe(&mut self, power: &[Row]) {
        self.peak = self.peak.max(run!(peak(power)));
    }

    pub fn convert(&self, power: &mut [Row]) {
        run!(decibels(power, (self.peak * 1e-8).max(1e-10)));
    }
}

#[simd]
fn peak<S: Simd>(simd: S, power: &[Row]) -> f32 {
    lane_max(simd, power).reduce_max()
}

/// Writes `x` as `m 2^e` with `m` near 1, where `ln m = 2 atanh((m - 1) / (m + 1))` converges to
/// full precision in five terms.
#[simd]
fn decibels<S: Simd>(simd: S, power: &mut [Row], floor: f32) {
    for row in power {
        let bits: i32x16<S> = row.load(simd).max(floor).bitcast();
        let exponent = (bits - FRAC_1_SQRT_2.to_bits() as i32) >> 23;
        let m: f32x16<S> = (bits - (exponent << 23)).bitcast();
        let z = (m - 1.0) / (m + 1.0);
        let mut series = f32x16::splat(simd, 1.0 / 9.0);
        for odd in [7.0, 5.0, 3.0, 1.0] {
            series = series.mul_add(z * z, 1.0 / odd);
        }
        let float_exponent: f32x16<S> = exponent.to_float();
        row.store(float_exponent.mul_add(10.0 * LOG10_2, z * series * (20.0 * LOG10_E)));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_logarithm_is_as_good_as_the_standard_one() {
        for exponent in -1000..3000 {
            let power = 10f32.powf(exponent as f32 / 100.0 + 0.003);
            let exact = 10.0 * f64::from(power).log10();
            let found = f64::from(power_to_db(&ndarray::array![power])[0]);
            assert!((found - exact).abs() < 1e-6 + 2e-7 * exact.abs(), "{power}: {found}");
        }
    }
}
