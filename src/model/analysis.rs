//! What a front end computes from a window, in the form that the cache stores.
//!
//! An analysis is the number of rows, the rows, and then the window's 57 features, by which outliers
//! and copies are recognized. Every model on one front end shares it, and so does training.

use genrekit_core::{Error, FrontEnd, Result, Signal};
use genrekit_dsp::FEATURE_COUNT;
use ndarray::{Array2, ArrayView2};

use super::columns::StandardFeatures;
use crate::predict::windows::checked_examples;

pub(crate) fn analyse(
    front_end: &impl FrontEnd,
    window: &Signal,
    width: usize,
    standard: &StandardFeatures,
) -> Result<Vec<f32>> {
    let rows = checked_examples(front_end, window, width)?.rows;
    let features =
        if rows.is_empty() { Array2::zeros((0, 0)) } else { standard.of(window, rows.view())? };
    Ok([rows.nrows() as f32].into_iter().chain(rows).chain(features).collect())
}

/// The rows and the 57 features of an analysis.
pub(crate) fn split(analysis: &[f32], width: usize) -> Result<[ArrayView2<'_, f32>; 2]> {
    let split = || {
        let (&count, values) = analysis.split_first()?;
        let (rows, features) = values.split_at_checked((count as usize).checked_mul(width)?)?;
        let shape = (features.len() / FEATURE_COUNT, FEATURE_COUNT);
        Some([
            ArrayView2::from_shape((count as usize, width), rows).ok()?,
            ArrayView2::from_shape(shape, features).ok()?,
        ])
    };
    split().ok_or_else(|| Error::parameter("analysis", "it is from another model"))
}
