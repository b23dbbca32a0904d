//! Brings columns to a common scale.

use fearless_simd::Simd;
use fearless_simd_macros::simd;
use genrekit_core::Result;
use ndarray::{Array1, Array2, ArrayView2, Axis, Zip};
use serde::{Deserialize, Serialize};

use crate::math::{accumulate, check_parts, check_rows, run};

/// Scaled values are clamped to this magnitude, so that squared distances stay finite.
const LIMIT: f64 = 1e15;

/// How to scale each column. A constant column becomes zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Scaling {
    /// Scales to a mean of 0 and a standard deviation of 1: scikit-learn's `StandardScaler`.
    #[default]
    Standard,
    /// Scales to a range of 0 to 1: scikit-learn's `MinMaxScaler`.
    #[serde(alias = "minmax")]
    MinMax,
    /// Leaves the values unchanged.
    None,
}

/// A fitted [`Scaling`]: `(x - offset) / scale` for each column.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Scaler {
    #[serde(with = "genrekit_support::tensor")]
    offsets: Array1<f64>,
    #[serde(rename = "spreads", with = "genrekit_support::tensor")]
    scales: Array1<f64>,
}

impl Scaling {
    /// Computes the offset and scale of each column of `rows`.
    pub fn fit(self, rows: ArrayView2<f32>) -> Scaler {
        fn fold(
            rows: ArrayView2<f32>,
            mut totals: Array1<f64>,
            update: impl Fn(f64, f64) -> f64,
            centres: &Array1<f64>,
        ) -> Array1<f64> {
            let lines =
                (totals.view_mut().insert_axis(Axis(0)), centres.view().insert_axis(Axis(0)));
            run!(accumulate(rows, |_| 0, lines, update));
            totals
        }
        let (zeros, count) = (Array1::zeros(rows.ncols()), rows.nrows().max(1) as f64);
        let (offsets, scales) = match self {
            Self::Standard => {
                let means = fold(rows, zeros.clone(), |sum, x| sum + x, &zeros) / count;
                let variances = fold(rows, zeros, |sum, x| sum + x * x, &means) / count;
                (means, variances.sqrt())
            }
            Self::MinMax => {
                let minima = fold(rows, &zeros + f64::from(f32::MAX), f64::min, &zeros);
                let ranges = fold(rows, zeros, f64::max, &minima);
                (minima, ranges)
            }
            Self::None => (zeros.clone(), zeros),
        };
        // A scale far below the values' precision is only the rounding error of a constant column.
        let or_one =
            |&scale: &f64, offset: &f64| if scale > 1e-10 * offset.abs() { scale } else { 1.0 };
        Scaler { scales: Zip::from(&scales).and(&offsets).map_collect(or_one), offsets }
    }
}

impl Scaler {
    /// Scales rows that have the columns that it was fitted on. Fails if `rows` has the wrong
    /// number of columns or a value that is not finite, or if a deserialized value is inconsistent.
    pub fn apply(&self, rows: ArrayView2<f32>) -> Result<Array2<f32>> {
        check_parts(self.offsets.len() == self.scales.len())?;
        check_rows(&rows, self.offsets.len())?;
        let mut scaled = rows.as_standard_layout().into_owned();
        let values = scaled.as_slice_mut().expect("it has the standard layout");
        run!(scale(values, &self.offsets.to_vec(), &self.scales.to_vec()));
        Ok(scaled)
    }
}

#[simd]
fn scale<S: Simd>(_: S, rows: &mut [f32], offsets: &[f64], scales: &[f64]) {
    for row in rows.chunks_exact_mut(offsets.len().max(1)) {
        for ((x, offset), scale) in row.iter_mut().zip(offsets).zip(scales) {
            *x = ((f64::from(*x) - offset) / scale).clamp(-LIMIT, LIMIT) as f32;
        }
    }
}

#[cfg(test)]
mod tests {
    use ndarray::array;

    use super::*;

    #[test]
    fn each_scaling_and_a_constant_column() {
        let rows = array![[1.0, 0.1], [1.0, 0.1], [5.0, 0.1], [5.0, 0.1]];
        let scale = |scaling: Scaling| scaling.fit(rows.view()).apply(array![[7.0, 0.1]].view());
        assert_eq!(scale(Scaling::Standard).unwrap(), array![[2.0, 0.0]]);
        assert_eq!(scale(Scaling::MinMax).unwrap(), array![[1.5, 0.0]]);
        assert_eq!(scale(Scaling::None).unwrap(), array![[7.0, 0.1]]);
    }
}
