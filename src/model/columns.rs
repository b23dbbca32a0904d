//! Finds a model's columns, and the 57 features, in the rows of a front end.

use std::collections::HashMap;
use std::sync::LazyLock;

use genrekit_audio::resample;
use genrekit_core::{FrontEnd, Layout, Result, Signal};
use genrekit_dsp::{FeatureFrontEnd, feature_names};
use ndarray::{Array2, ArrayView2, Axis};

use crate::predict::windows::DEFAULT_WINDOW_SECONDS;

/// The position of each named column in a front end's rows.
pub(crate) fn positions_by_name(layout: &Layout) -> HashMap<&String, usize> {
    layout.columns().iter().zip(0..).collect()
}

/// Gives the 57 features of a window, on which outliers and copies are recognized.
#[derive(Debug)]
pub(crate) struct StandardFeatures {
    /// Their positions among some columns, if they are all there.
    pub positions: Option<Vec<usize>>,
}

impl StandardFeatures {
    pub fn among(columns: &[String]) -> Self {
        let position = |name| columns.iter().position(|other| other == name);
        Self { positions: feature_names().iter().map(position).collect() }
    }

    /// Takes them from the window's `rows` if they are there, and otherwise computes them. A window
    /// that is too short for that gives no row.
    pub fn of(&self, window: &Signal, rows: ArrayView2<f32>) -> Result<Array2<f32>> {
        static FRONT_END: LazyLock<FeatureFrontEnd> = LazyLock::new(|| {
            FeatureFrontEnd::new(DEFAULT_WINDOW_SECONDS).expect("the defaults are valid")
        });
        match (&self.positions, FRONT_END.sample_rate()) {
            (Some(positions), _) => Ok(rows.select(Axis(1), positions)),
            (None, rate) if rate == window.sample_rate => Ok(FRONT_END.examples(window)?.rows),
            (None, rate) => Ok(FRONT_END.examples(&resample(window, rate)?)?.rows),
        }
    }
}
