//! A front end as a model without labels.

use genrekit_core::{AudioModel, FrontEnd, Result, Scores, Signal};
use ndarray::{Array2, ArrayView2, Axis};

use super::analysis;
use super::columns::StandardFeatures;
use crate::predict::windows::checked_examples;

/// Its embedding is the mean of the front end's rows.
pub(crate) struct Embedder<F> {
    pub front_end: F,
    pub width: usize,
    standard: StandardFeatures,
}

impl<F: FrontEnd> Embedder<F> {
    pub fn new(front_end: F) -> Self {
        let layout = front_end.layout();
        Self {
            front_end,
            width: layout.width(),
            standard: StandardFeatures::among(layout.columns()),
        }
    }
}

fn scores(rows: ArrayView2<f32>) -> Scores {
    let probabilities = Array2::zeros((rows.nrows(), 0));
    Scores { probabilities, embedding: rows.mean_axis(Axis(0)), ..Scores::default() }
}

impl<F: FrontEnd> AudioModel for Embedder<F> {
    fn sample_rate(&self) -> u32 {
        self.front_end.sample_rate()
    }

    fn window_seconds(&self) -> f64 {
        self.front_end.window_seconds()
    }

    fn labels(&self) -> &[String] {
        &[]
    }

    fn score(&self, window: &Signal) -> Result<Scores> {
        Ok(scores(checked_examples(&self.front_end, window, self.width)?.rows.view()))
    }

    fn takes_excerpts(&self) -> bool {
        self.front_end.takes_excerpts()
    }

    fn cache_key(&self) -> Option<String> {
        self.front_end.cache_key()
    }

    fn analyse(&self, window: &Signal) -> Result<Vec<f32>> {
        analysis::analyse(&self.front_end, window, self.width, &self.standard)
    }

    fn score_analysis(&self, analysis: &[f32]) -> Result<Scores> {
        analysis::split(analysis, self.width).map(|[rows, _]| scores(rows))
    }
}
