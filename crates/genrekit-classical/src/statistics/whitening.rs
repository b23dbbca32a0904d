//! Whitening and linear discriminant analysis, which make Euclidean distances meaningful.

use faer::{Mat, Side};
use genrekit_core::{Dataset, Error, Result};
use ndarray::{Array1, Array2, ArrayView2, Axis};
use ndarray_stats::CorrelationExt;

use crate::math::{Product, check_rows, multiply};
use crate::scaling::{Scaler, Scaling};

/// The weight of the directions along which no two genres differ.
const OTHER_DIRECTIONS_WEIGHT: f64 = 0.02;

/// A whitening matrix, which gives the standardized `residuals` a covariance near the identity.
/// With few degrees of `freedom`, the covariance estimate is shrunk towards the identity.
pub(crate) fn whitening(residuals: &Array2<f64>, freedom: usize) -> Result<Array2<f64>> {
    let width = residuals.ncols();
    let sample_weight = freedom as f64 / (freedom + width) as f64;
    let (variances, directions) = eigen(
        &(covariance(residuals)? * sample_weight
            + Array2::<f64>::eye(width) * (1.0 - sample_weight)),
    )?;
    Ok(directions / variances.sqrt())
}

/// The population covariance of the columns.
pub(crate) fn covariance(rows: &Array2<f64>) -> Result<Array2<f64>> {
    // ndarray-stats panics where there are no rows.
    let rows = Some(rows).filter(|rows| !rows.is_empty());
    rows.and_then(|rows| rows.t().cov(0.0).ok())
        .ok_or_else(|| Error::Empty("there are no rows".into()))
}

/// The eigenvalues of a symmetric matrix, in ascending order, and its eigenvectors as columns.
pub(crate) fn eigen(matrix: &Array2<f64>) -> Result<(Array1<f64>, Array2<f64>)> {
    let size = matrix.nrows();
    let parts = Mat::from_fn(size, size, |i, j| matrix[(i, j)]).self_adjoint_eigen(Side::Lower);
    let parts = parts.map_err(|_| {
        Error::Unsuitable("the features' covariance matrix cannot be decomposed".into())
    })?;
    let values = Array1::from_shape_fn(size, |i| parts.S()[i]);
    Ok((values, Array2::from_shape_fn((size, size), |(i, j)| parts.U()[(i, j)])))
}

/// Linear discriminant analysis: a space in which tracks of one genre lie close together.
///
/// The directions that do not separate genres keep a small weight, so it also works with two
/// genres, or one.
#[derive(Clone, Debug)]
pub struct Discriminant {
    scaler: Scaler,
    matrix: Array2<f32>,
}

impl Discriminant {
    /// Learns from the rows and their genres. With one genre, it only standardizes. Fails if the
    /// features' covariance matrix cannot be decomposed.
    pub fn fit(data: &Dataset) -> Result<Self> {
        let scaler = Scaling::Standard.fit(data.rows());
        let (rows, classes) = (scaler.apply(data.rows())?.mapv(f64::from), data.classes());
        let mut means = Array2::zeros((data.labels().len(), rows.ncols()));
        let mut counts = Array1::<f64>::zeros(means.nrows());
        for (row, &class) in rows.rows().into_iter().zip(classes) {
            means.row_mut(class).scaled_add(1.0, &row);
            counts[class] += 1.0;
        }
        let genres = counts.iter().filter(|&&count| count > 0.0).count();
        if genres < 2 {
            return Ok(Self { scaler, matrix: Array2::eye(rows.ncols()) });
        }
        let centres = (means / counts.mapv(|count| count.max(1.0)).insert_axis(Axis(1)))
            .select(Axis(0), classes);
        let within = whitening(&(rows - &centres), data.len() - genres)?;
        let centres = centres.dot(&within);
        let (variances, directions) = eigen(&covariance(&centres)?)?;
        let weights = variances
            .mapv(|variance| if variance > 1e-6 { 1.0 } else { OTHER_DIRECTIONS_WEIGHT.sqrt() });
        Ok(Self { scaler, matrix: within.dot(&(directions * weights)).mapv(|x| x as f32) })
    }

    /// Projects each row into the discriminant space. Fails if `rows` has the wrong number of
    /// columns or a value that is not finite.
    pub fn apply(&self, rows: ArrayView2<f32>) -> Result<Array2<f32>> {
        check_rows(&rows, self.matrix.nrows())?;
        let mut projected = Array2::zeros((rows.nrows(), self.matrix.ncols()));
        multiply(
            projected.view_mut(),
            Product::Replace,
            self.scaler.apply(rows)?.view(),
            self.matrix.view(),
        );
        Ok(projected)
    }
}
