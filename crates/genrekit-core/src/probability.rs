//! Helpers for classifiers: normalizing, checking, averaging and ranking class probabilities.

use ndarray::{Array2, ArrayView1, ArrayView2};

use crate::{Classifier, Dataset, Error, LabelKind, Result};

/// The lowest probability that any class is given.
pub const FLOOR: f32 = 1e-6;

/// Scales each row of weights to a sum of 1, with no class at exactly 0. Fails if a weight is
/// negative or NaN, or if a row's sum overflows or is too close to 0.
pub fn from_weights(mut weights: Array2<f32>) -> Result<Array2<f32>> {
    let above_floor = 1.0 - FLOOR * weights.ncols() as f32;
    for mut row in weights.rows_mut() {
        let sum = row.sum();
        if !(sum.is_normal() && row.iter().all(|&weight| weight >= 0.0)) {
            return Err(overflow());
        }
        row.mapv_inplace(|weight| FLOOR + above_floor * weight / sum);
    }
    Ok(weights)
}

/// Makes a model's outputs into probabilities of which none is exactly 0 or 1. Exclusive ones are
/// weights, as for [`from_weights`], and fail as there. Independent ones fail if they are NaN.
pub fn from_outputs(outputs: Array2<f32>, kind: LabelKind) -> Result<Array2<f32>> {
    match kind {
        LabelKind::Exclusive => from_weights(outputs),
        _ if outputs.iter().any(|output| output.is_nan()) => Err(overflow()),
        _ => Ok(outputs.mapv_into(|output| FLOOR + (1.0 - 2.0 * FLOOR) * output.clamp(0.0, 1.0))),
    }
}

fn overflow() -> Error {
    Error::Unsuitable("the model overflows or underflows on these values; scale them".into())
}

/// Fails if a classifier that was fitted on multi-label `data` gives one genre for each track.
pub fn check_label_kind(classifier: &impl Classifier, data: &Dataset) -> Result<()> {
    let fits = data.label_kind().is_exclusive() || !classifier.label_kind().is_exclusive();
    fits.then_some(()).ok_or(Error::SeveralLabels)
}

/// Computes a classifier's probabilities for `rows`, and validates them. Fails if the classifier
/// fails, or unless each row has `classes` probabilities, which sum to 1 if they are exclusive.
pub fn checked(
    classifier: &(impl Classifier + ?Sized),
    rows: ArrayView2<f32>,
    classes: usize,
) -> Result<Array2<f32>> {
    let (found, shape) = (classifier.probabilities(rows)?, (rows.nrows(), classes));
    let is_invalid = |row: &ArrayView1<f32>| {
        !row.iter().all(|p| (0.0..=1.0).contains(p))
            || (classifier.label_kind().is_exclusive() && (row.sum() - 1.0).abs() > 1e-3)
    };
    let fault = match found.outer_iter().find(is_invalid) {
        _ if found.dim() != shape => format!("its shape is {:?}, not {shape:?}", found.dim()),
        Some(row) => format!("{row} are not probabilities that sum to 1"),
        None => return Ok(found),
    };
    let cause = format!("the classifier does not give a probability for each genre: {fault}");
    Err(Error::Unsuitable(cause))
}

/// Fails unless `rows` has `width` columns and only finite values.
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
    /// Adds the probabilities of more examples, one per row.
    pub fn add(&mut self, probabilities: ArrayView2<f32>) {
        self.sums.resize(probabilities.ncols(), 0.0);
        for row in probabilities.rows() {
            self.sums.iter_mut().zip(row).for_each(|(sum, &p)| *sum += f64::from(p));
        }
        self.examples += probabilities.nrows();
    }

    /// Adds all the examples in `other`.
    pub fn merge(&mut self, other: &Self) {
        self.sums.resize(self.sums.len().max(other.sums.len()), 0.0);
        self.sums.iter_mut().zip(&other.sums).for_each(|(sum, more)| *sum += more);
        self.examples += other.examples;
    }

    /// The mean probabilities, or `None` if no example was added.
    pub fn probabilities(&self) -> Option<Vec<f32>> {
        let mean = |sum: &f64| (sum / self.examples as f64) as f32;
        (self.examples > 0).then(|| self.sums.iter().map(mean).collect())
    }
}

/// The classes, sorted from most to least probable. In a tie, the lower class comes first.
pub fn ranking<'a>(probabilities: impl IntoIterator<Item = &'a f32>) -> Vec<usize> {
    let mut classes = Vec::from_iter(probabilities.into_iter().enumerate());
    classes.sort_by(|a, b| b.1.total_cmp(a.1));
    classes.into_iter().map(|(class, _)| class).collect()
}

/// The first class of the [`ranking`].
pub fn most_probable<'a>(probabilities: impl IntoIterator<Item = &'a f32>) -> usize {
    probabilities
        .into_iter()
        .enumerate()
        .min_by(|a, b| b.1.total_cmp(a.1))
        .map_or(0, |(class, _)| class)
}
