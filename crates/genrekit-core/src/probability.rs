//! What every classifier needs, and the way from the probabilities of examples to the genres of a track.

use ndarray::{Array2, ArrayView1, ArrayView2};

use crate::{Classifier, Error, Result};

/// The least probability that any class is given.
pub const FLOOR: f32 = 1e-6;

/// Scales each row of weights to a sum of 1, with no class at exactly 0.
pub fn from_weights(mut weights: Array2<f32>) -> Result<Array2<f32>> {
    let free = 1.0 - FLOOR * weights.ncols() as f32;
    for mut row in weights.rows_mut() {
        let sum = row.sum();
        if !(sum.is_normal() && row.iter().all(|&weight| weight >= 0.0)) {
            return Err(Error::Unsuitable(
                "the model overflows or underflows on these values; scale them".into(),
            ));
        }
        row.mapv_inplace(|weight| FLOOR + free * weight / sum);
    }
    Ok(weights)
}

/// Asks a classifier about `rows`, and refuses anything but a probability for each of `classes`.
pub fn checked(
    classifier: &(impl Classifier + ?Sized),
    rows: ArrayView2<f32>,
    classes: usize,
) -> Result<Array2<f32>> {
    let (found, shape) = (classifier.probabilities(rows)?, (rows.nrows(), classes));
    let is_unsound = |row: &ArrayView1<f32>| {
        !row.iter().all(|p| (0.0..=1.0).contains(p)) || (row.sum() - 1.0).abs() > 1e-3
    };
    let fault = match found.outer_iter().find(is_unsound) {
        _ if found.dim() != shape => format!("its shape is {:?}, not {shape:?}", found.dim()),
        Some(row) => format!("{row} are not shares that sum to 1"),
        None => return Ok(found),
    };
    let cause = format!("the classifier does not give a probability for each genre: {fault}");
    Err(Error::Unsuitable(cause))
}

/// Refuses rows that a model of `width` columns cannot take.
pub fn check_rows(rows: &ArrayView2<f32>, width: usize) -> Result<()> {
    if rows.ncols() != width {
        let reason = format!("they have {} columns, and the model takes {width}", rows.ncols());
        return Err(Error::parameter("rows", reason));
    }
    if !rows.fold(true, |finite, value| finite & value.is_finite()) {
        return Err(Error::Malformed("a feature is NaN or infinite".into()));
    }
    Ok(())
}

/// A track's class probabilities: the mean of those of its examples.
#[derive(Clone, Debug, Default)]
pub struct TrackMean {
    sums: Vec<f64>,
    examples: usize,
}

impl TrackMean {
    /// Takes in more examples, one a row.
    pub fn add(&mut self, probabilities: ArrayView2<f32>) {
        self.sums.resize(probabilities.ncols(), 0.0);
        for row in probabilities.rows() {
            self.sums.iter_mut().zip(row).for_each(|(sum, &p)| *sum += f64::from(p));
        }
        self.examples += probabilities.nrows();
    }

    /// Takes in all the examples that `other` has.
    pub fn merge(&mut self, other: &Self) {
        self.sums.resize(self.sums.len().max(other.sums.len()), 0.0);
        self.sums.iter_mut().zip(&other.sums).for_each(|(sum, more)| *sum += more);
        self.examples += other.examples;
    }

    /// The mean, or `None` before any example.
    pub fn probabilities(&self) -> Option<Vec<f32>> {
        let mean = |sum: &f64| (sum / self.examples as f64) as f32;
        (self.examples > 0).then(|| self.sums.iter().map(mean).collect())
    }
}

/// The classes from the likeliest down. Of equals, the earlier class comes first.
pub fn ranking<'a>(probabilities: impl IntoIterator<Item = &'a f32>) -> Vec<usize> {
    let mut classes = Vec::from_iter(probabilities.into_iter().enumerate());
    classes.sort_by(|a, b| b.1.total_cmp(a.1));
    classes.into_iter().map(|(class, _)| class).collect()
}
