//! Removes the effect of loudness from the 57 features.

use genrekit_core::{Dataset, Result};
use ndarray::{Array2, ArrayView2};
use serde::{Deserialize, Serialize};

use crate::math::{check_parts, check_rows};

const LEVEL: &str = "rms_mean";
/// Columns that grow with the level and say little else.
const DROPPED: [&str; 3] = [LEVEL, "harmony_mean", "perceptr_mean"];
/// Columns that grow with the square of the level.
const POWERS: [&str; 3] = ["rms_var", "harmony_var", "perceptr_var"];
/// The first MFCC is the sum of 128 bands in decibels, over `sqrt(128)`.
const BANDS: f64 = 128.0;
/// The lower limit of a variance or a level, so that its logarithm is finite.
const FLOOR: f64 = 1e-12;

/// Makes rows of the 57 features the same at any playback level.
///
/// With `L` for `rms_mean`, it divides `rms_var`, `harmony_var` and `perceptr_var` by `L²`,
/// subtracts `20 log10(L) sqrt(128)` from `mfcc1_mean`, and drops `L`, `harmony_mean` and
/// `perceptr_mean`. It also takes the logarithm of every variance, since they span orders of
/// magnitude.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LevelFree {
    columns: Vec<String>,
}

impl LevelFree {
    /// Prepares for `data`'s columns, which may be any of the 57 among others. Returns `None` if
    /// the level cannot be removed: if `rms_mean` is missing, if no column would remain, or if
    /// `rms_mean` or a variance is negative, as in a table that is already standardized.
    pub fn fit(data: &Dataset) -> Option<Self> {
        let step = Self { columns: data.columns().to_vec() };
        step.level().and(step.kept().next())?;
        let is_power = |&column: &usize| {
            step.columns[column] == LEVEL || step.columns[column].ends_with("_var")
        };
        let powers = Vec::from_iter((0..step.columns.len()).filter(is_power));
        let is_raw =
            data.rows().outer_iter().all(|row| powers.iter().all(|&column| row[column] >= 0.0));
        is_raw.then_some(step)
    }

    /// The names of the columns that [`LevelFree::apply`] gives.
    pub fn columns(&self) -> Vec<String> {
        self.kept().map(|(_, name)| name.to_owned()).collect()
    }

    /// Removes the effect of loudness from each row. Fails if `rows` has the wrong number of
    /// columns or a value that is not finite, or if a deserialized value is inconsistent.
    pub fn apply(&self, rows: ArrayView2<f32>) -> Result<Array2<f32>> {
        check_parts(self.level().is_some())?;
        check_rows(&rows, self.columns.len())?;
        let ln = |value: f32| f64::from(value).max(FLOOR).ln();
        let step = |(source, name): (usize, &str)| {
            let growth = match name {
                "mfcc1_mean" => 20.0 * std::f64::consts::LOG10_E * BANDS.sqrt(),
                _ if POWERS.contains(&name) => 2.0,
                _ => 0.0,
            };
            (source, name.ends_with("_var"), growth)
        };
        let (steps, level) =
            (Vec::from_iter(self.kept().map(step)), self.level().unwrap_or_default());
        let mut out = Array2::zeros((rows.nrows(), steps.len()));
        for (row, mut out) in rows.outer_iter().zip(out.outer_iter_mut()) {
            let ln_level = ln(row[level]);
            for (out, &(source, is_variance, growth)) in out.iter_mut().zip(&steps) {
                let value = if is_variance { ln(row[source]) } else { f64::from(row[source]) };
                *out = (value - growth * ln_level) as f32;
            }
        }
        Ok(out)
    }

    fn level(&self) -> Option<usize> {
        self.columns.iter().position(|name| name == LEVEL)
    }

    fn kept(&self) -> impl Iterator<Item = (usize, &str)> {
        self.columns
            .iter()
            .map(String::as_str)
            .enumerate()
            .filter(|(_, name)| !DROPPED.contains(name))
    }
}
