//! Arithmetic and checks that the learners share.

use std::f32::consts::LOG2_E;

use fearless_simd::Simd;
use fearless_simd_macros::simd;
pub(crate) use genrekit_core::probability::{check_rows, from_weights};
pub(crate) use genrekit_core::run;
use genrekit_core::{Error, Result};
use ndarray::{ArrayView2, ArrayViewMut1, ArrayViewMut2};

/// Whether a product replaces its destination, or is added to it.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Product {
    Replace,
    Add,
}

/// Multiplies two matrices into `out`. faer is faster than ndarray, but slow to compile, so a
/// program that only predicts goes without it.
#[inline]
pub(crate) fn multiply(
    out: ArrayViewMut2<f32>,
    mode: Product,
    left: ArrayView2<f32>,
    right: ArrayView2<f32>,
) {
    #[cfg(feature = "faer")]
    {
        use faer::{Accum, Par, linalg::matmul::matmul};
        use faer_ext::IntoFaer;
        let mode = if mode == Product::Add { Accum::Add } else { Accum::Replace };
        // faer is fastest on columns, and the rows of an array are the columns of its transpose.
        let out = out.reversed_axes().into_faer();
        matmul(out, mode, right.t().into_faer(), left.t().into_faer(), 1.0, Par::Seq);
    }
    #[cfg(not(feature = "faer"))]
    ndarray::linalg::general_mat_mul(1.0, &left, &right, (mode == Product::Add).into(), &mut {
        out
    });
}

/// `e^-x` for `x >= 0`, without branches or calls, so that a loop over it is vectorized. The result
/// is at least `e^-60`, which keeps later products clear of slow subnormal numbers.
#[inline(always)]
pub(crate) fn exp_negative(x: f32) -> f32 {
    // Adding this rounds to a whole number, and leaves it in the low bits.
    const ROUNDER: f32 = 12_582_912.0;
    const LN_2_HIGH: f32 = 355.0 / 512.0;
    const LN_2_LOW: f32 = -2.121_944_4e-4;
    let x = if x < 60.0 { -x } else { -60.0 };
    let rounded = x * LOG2_E + ROUNDER;
    let exponent = rounded - ROUNDER;
    let r = x - exponent * LN_2_HIGH - exponent * LN_2_LOW;
    let terms = [1.0 / 720.0, 1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0];
    let series = terms.into_iter().fold(1.0 / 5040.0, |sum: f32, term| sum * r + term);
    f32::from_bits(series.to_bits().wrapping_add(rounded.to_bits() << 23))
}

/// Updates each column's total with each of its values, from which its centre is subtracted first.
/// `line_of` says which line of `totals` and `centres` a row belongs to. Both must be contiguous.
#[simd]
pub(crate) fn accumulate<S: Simd>(
    _: S,
    rows: ArrayView2<f32>,
    line_of: impl Fn(usize) -> usize,
    (mut totals, centres): (ArrayViewMut2<f64>, ArrayView2<f64>),
    update: impl Fn(f64, f64) -> f64,
) {
    let rows = rows.as_standard_layout();
    let (width, rows) = (rows.ncols().max(1), rows.as_slice().unwrap_or_default());
    let (totals, centres) =
        totals.as_slice_mut().zip(centres.as_slice()).expect("they are contiguous");
    for (index, row) in rows.chunks_exact(width).enumerate() {
        let start = line_of(index) * width;
        for ((total, centre), &x) in
            totals[start..][..width].iter_mut().zip(&centres[start..]).zip(row)
        {
            *total = update(*total, f64::from(x) - centre);
        }
    }
}

/// Turns scores into weights for [`from_weights`], in proportion to `e^score`.
pub(crate) fn exponentiate(mut scores: ArrayViewMut1<f32>) {
    let top = scores.fold(f32::MIN, |top, &score| top.max(score));
    scores.mapv_inplace(|score| (score - top).exp());
}

/// Fails unless `is_consistent`, which says whether the sizes and indices in a deserialized model
/// agree.
pub(crate) fn check_parts(is_consistent: bool) -> Result<()> {
    is_consistent.then_some(()).ok_or_else(inconsistent)
}

pub(crate) fn inconsistent() -> Error {
    Error::Malformed("the model has inconsistent sizes or indices".into())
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
