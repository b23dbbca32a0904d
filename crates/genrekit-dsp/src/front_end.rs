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
#[serde(try_from = "StoredSettings", into = "StoredSettings")]
pub struct FeatureFrontEnd {
    settings: StoredSettings,
    extractor: Arc<Extractor>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct StoredSettings {
    window_seconds: f64,
    framing: Framing,
    mel: MelOptions,
}

impl FeatureFrontEnd {
    /// Makes a front end with librosa's default settings, on windows of `window_seconds`. Fails if
    /// a window is shorter than one frame or longer than an hour.
    pub fn new(window_seconds: f64) -> Result<Self> {
        Self::with_settings(window_seconds, Framing::default(), MelOptions::default())
    }

    /// Makes a front end with custom framing and mel bands, on windows of `window_seconds`. Fails
    /// if a window is shorter than one frame or longer than an hour, or if [`Extractor::new`]
    /// rejects the settings.
    pub fn with_settings(window_seconds: f64, framing: Framing, mel: MelOptions) -> Result<Self> {
        StoredSettings { window_seconds, framing, mel }.try_into()
    }

    /// The extractor that computes the features.
    pub fn extractor(&self) -> &Extractor {
        &self.extractor
    }
}

impl TryFrom<StoredSettings> for FeatureFrontEnd {
    type Error = Error;

    fn try_from(settings: StoredSettings) -> Result<Self> {
        let StoredSettings { window_seconds, framing, mel } = settings;
        Windows::new(window_seconds, framing.sample_rate)?;
        if window_seconds * f64::from(framing.sample_rate) < framing.frame_length as f64 {
            let reason = format!("{window_seconds} s is shorter than one frame");
            return Err(Error::parameter("window length", reason));
        }
        Ok(Self { settings, extractor: Arc::new(Extractor::new(framing, mel)?) })
    }
}

impl From<FeatureFrontEnd> for StoredSettings {
    fn from(front_end: FeatureFrontEnd) -> Self {
        front_end.settings
    }
}

impl FrontEnd for FeatureFrontEnd {
    fn sample_rate(&self) -> u32 {
        self.settings.framing.sample_rate
    }

    fn window_seconds(&self) -> f64 {
        self.settings.window_seconds
    }

    fn layout(&self) -> Layout {
        feature_names().to_vec().into()
    }

    fn cache_key(&self) -> Option<String> {
        Some(format!("{:?}", self.settings))
    }

    fn examples(&self, window: &Signal) -> Result<Examples> {
        window.check_rate_is(self.sample_rate())?;
        if window.samples.len() < self.settings.framing.frame_length {
            return Ok(Examples { rows: Array2::zeros((0, FEATURE_COUNT)), spans: Vec::new() });
        }
        Ok(Examples::one(window, self.extractor.extract(window)?.values))
    }
}
