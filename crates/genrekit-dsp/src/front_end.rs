//! The 57 features as a model's front end.

use std::sync::Arc;

use genrekit_core::{Error, Examples, FrontEnd, Layout, Result, Signal, Windows};
use ndarray::Array2;
use serde::{Deserialize, Serialize};

use crate::{Extractor, FEATURE_COUNT, Framing, MelOptions, feature_names};

/// A [`FrontEnd`] that describes each window by one row of the 57 features.
///
/// It serializes as its settings alone. Cloning is cheap.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "Recipe", into = "Recipe")]
pub struct FeatureFrontEnd {
    recipe: Recipe,
    extractor: Arc<Extractor>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Recipe {
    window_seconds: f64,
    framing: Framing,
    mel: MelOptions,
}

impl FeatureFrontEnd {
    /// librosa's default settings, on windows of `window_seconds`.
    pub fn new(window_seconds: f64) -> Result<Self> {
        Self::with_settings(window_seconds, Framing::default(), MelOptions::default())
    }

    /// Other frames or bands, on windows of `window_seconds`, which must hold a frame.
    pub fn with_settings(window_seconds: f64, framing: Framing, mel: MelOptions) -> Result<Self> {
        Recipe { window_seconds, framing, mel }.try_into()
    }

    /// The extractor behind it.
    pub fn extractor(&self) -> &Extractor {
        &self.extractor
    }
}

impl TryFrom<Recipe> for FeatureFrontEnd {
    type Error = Error;

    fn try_from(recipe: Recipe) -> Result<Self> {
        let Recipe { window_seconds, framing, mel } = recipe;
        Windows::new(window_seconds, framing.sample_rate)?;
        if window_seconds * f64::from(framing.sample_rate) < framing.frame_length as f64 {
            let reason = format!("{window_seconds} s is shorter than one frame");
            return Err(Error::parameter("window length", reason));
        }
        Ok(Self { recipe, extractor: Arc::new(Extractor::new(framing, mel)?) })
    }
}

impl From<FeatureFrontEnd> for Recipe {
    fn from(front_end: FeatureFrontEnd) -> Self {
        front_end.recipe
    }
}

impl FrontEnd for FeatureFrontEnd {
    fn sample_rate(&self) -> u32 {
        self.recipe.framing.sample_rate
    }

    fn window_seconds(&self) -> f64 {
        self.recipe.window_seconds
    }

    fn layout(&self) -> Layout {
        feature_names().to_vec().into()
    }

    fn examples(&self, window: &Signal) -> Result<Examples> {
        window.check_rate_is(self.sample_rate())?;
        if window.samples.len() < self.recipe.framing.frame_length {
            return Ok(Examples { rows: Array2::zeros((0, FEATURE_COUNT)), spans: Vec::new() });
        }
        Ok(Examples::one(window, self.extractor.extract(window)?.values))
    }
}
