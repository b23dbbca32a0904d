//! Arithmetic and checks that the learners share.

use std::f32::consts::LOG2_E;

pub(crate) use genrekit_core::run;
use genrekit_core::{Error, Result};
use ndarray::{Array2, ArrayView2, ArrayViewMut1};

/// The least probability that any class is given.
const FLOOR: f32 = 1e-6;

/// `e^-x` for `x >= 0`, without branches or calls, so that a loop over it is vectorized. It stops
/// at `e^-60`, which keeps later products clear of slow subnormal numbers.
#[inline(always)]
pub(crate) fn exp_negative(x: f32) -> f32 {
    // Adding this rounds to a whole number, and leaves it in the low bits.
    const ROUNDER: f32 = 12_582_912.0;
    const LN_2_HIGH: f32 = 355.0 / 512.0;
    const LN_2_LOW: f32 = -2.121_944_4e-4;
    let x = if x < 60.0 { -x } else { -60.0 };
    let rounded = x * LOG2_E + ROUNDER;
    let octaves = rounded - ROUNDER;
    let r = x - octaves * LN_2_HIGH - octaves * LN_2_LOW;
    let terms = [1.0 / 720.0, 1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0];
    let series = terms.into_iter().fold(1.0 / 5040.0, |sum: f32, term| sum * r + term);
    f32::from_bits(series.to_bits().wrapping_add(rounded.to_bits() << 23))
}

/// Turns scores into weights for [`into_probabilities`], in proportion to `e^score`.
pub(crate) fn exponentiate(mut scores: ArrayViewMut1<f32>) {
    let top = scores.fold(f32::MIN, |top, &score| top.max(score));
    scores.mapv_inplace(|score| (score - top).exp());
}

/// Scales each row of weights to a sum of 1, with no class at exactly 0.
pub(crate) fn into_probabilities(mut weights: Array2<f32>) -> Result<Array2<f32>> {
    let free = 1.0 - FLOOR * weights.ncols() as f32;
    for mut row in weights.rows_mut() {
        let sum = row.sum();
        if !(sum.is_normal() && row.iter().all(|&weight| weight >= 0.0)) {
            return Err(Error::Unsuitable(
                "the model overflows on these values; scale them".into(),
            ));
        }
        row.mapv_inplace(|weight| FLOOR + free * weight / sum);
    }
    Ok(weights)
}

/// Refuses rows that a model of `width` columns cannot take.
pub(crate) fn check_rows(rows: &ArrayView2<f32>, width: usize) -> Result<()> {
    if rows.ncols() != width {
        let reason = format!("they have {} columns, and the model takes {width}", rows.ncols());
        return Err(Error::parameter("rows", reason));
    }
    if !rows.fold(true, |finite, value| finite & value.is_finite()) {
        return Err(Error::Malformed("a feature is NaN or infinite".into()));
    }
    Ok(())
}

/// Refuses a deserialized model whose parts do not fit together.
pub(crate) fn check_parts(fit_together: bool) -> Result<()> {
    fit_together.then_some(()).ok_or_else(inconsistent)
}

pub(crate) fn inconsistent() -> Error {
    Error::Malformed("the model's parts do not fit together".into())
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_exponential_is_as_good_as_the_standard_one() {
        for x in (0..6000).map(|step| step as f32 / 100.0) {
            let ratio = f64::from(super::exp_negative(x)) / f64::from(-x).exp();
            assert!((ratio - 1.0).abs() < 2e-7, "{x}");
        }
    }
}
