//! Brings columns to a common scale.

use genrekit_core::Result;
use ndarray::{Array1, Array2, ArrayView2, Zip};
use serde::{Deserialize, Serialize};

use crate::math::{check_parts, check_rows};

/// Scaled values are held within this, so that squared distances stay finite.
const LIMIT: f64 = 1e15;

/// How to scale each column. A constant column becomes zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Scaling {
    /// To a mean of 0 and a standard deviation of 1: scikit-learn's `StandardScaler`.
    #[default]
    Standard,
    /// To a range of 0 to 1: `MinMaxScaler`.
    #[serde(alias = "minmax")]
    MinMax,
    /// Not at all.
    None,
}

/// A fitted [`Scaling`]: `(x - offset) / spread` for each column.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Scaler {
    #[serde(with = "genrekit_support::tensor")]
    offsets: Array1<f64>,
    #[serde(with = "genrekit_support::tensor")]
    spreads: Array1<f64>,
}

impl Scaling {
    /// Measures each column of `rows`.
    pub fn fit(self, rows: ArrayView2<f32>) -> Scaler {
        let fold = |start: Array1<f64>, step: fn(f64, f64) -> f64, centres: &Array1<f64>| {
            rows.rows().into_iter().fold(start, |mut totals, row| {
                let columns = Zip::from(&mut totals).and(row).and(centres);
                columns.for_each(|total, &x, centre| *total = step(*total, f64::from(x) - centre));
                totals
            })
        };
        let (zeros, count) = (Array1::zeros(rows.ncols()), rows.nrows().max(1) as f64);
        let (offsets, spreads) = match self {
            Self::Standard => {
                let means = fold(zeros.clone(), |sum, x| sum + x, &zeros) / count;
                let variances = fold(zeros, |sum, x| sum + x * x, &means) / count;
                (means, variances.sqrt())
            }
            Self::MinMax => {
                let minima = fold(&zeros + f64::from(f32::MAX), f64::min, &zeros);
                let ranges = fold(zeros, f64::max, &minima);
                (minima, ranges)
            }
            Self::None => (zeros.clone(), zeros),
        };
        // A spread far under the values' own precision is the rounding error of a constant.
        let or_one =
            |&spread: &f64, offset: &f64| if spread > 1e-10 * offset.abs() { spread } else { 1.0 };
        Scaler { spreads: Zip::from(&spreads).and(&offsets).map_collect(or_one), offsets }
    }
}

impl Scaler {
    /// Scales rows that have the columns that it was fitted on.
    pub fn apply(&self, rows: ArrayView2<f32>) -> Result<Array2<f32>> {
        check_parts(self.offsets.len() == self.spreads.len())?;
        check_rows(&rows, self.offsets.len())?;
        let columns = Zip::from(rows).and_broadcast(&self.offsets).and_broadcast(&self.spreads);
        Ok(columns.map_collect(|&x, offset, spread| {
            ((f64::from(x) - offset) / spread).clamp(-LIMIT, LIMIT) as f32
        }))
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
