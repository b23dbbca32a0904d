//! The front ends that any model file may name.

use genrekit_core::{Examples, FrontEnd, Layout, Result, Signal};
use genrekit_dsp::FeatureFrontEnd;
use genrekit_spectrogram::{SliceFrontEnd, SliceRecipe};
use serde::{Deserialize, Serialize};

/// Any of genrekit's own front ends.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
#[non_exhaustive]
pub enum AnyFrontEnd {
    /// The 57 features of each window.
    Features(FeatureFrontEnd),
    /// Slices of a spectrogram of each window.
    Slices(SliceFrontEnd),
}

impl AnyFrontEnd {
    /// The 57 features, with librosa's settings, on windows of `seconds`.
    pub fn features(seconds: f64) -> Result<Self> {
        FeatureFrontEnd::new(seconds).map(Self::Features)
    }

    /// Spectrogram slices, for a network.
    pub fn slices(recipe: SliceRecipe) -> Result<Self> {
        SliceFrontEnd::new(recipe).map(Self::Slices)
    }

    fn inner(&self) -> &dyn FrontEnd {
        match self {
            Self::Features(front_end) => front_end,
            Self::Slices(front_end) => front_end,
        }
    }
}

impl FrontEnd for AnyFrontEnd {
    fn sample_rate(&self) -> u32 {
        self.inner().sample_rate()
    }

    fn window_seconds(&self) -> f64 {
        self.inner().window_seconds()
    }

    fn layout(&self) -> Layout {
        self.inner().layout()
    }

    fn examples(&self, window: &Signal) -> Result<Examples> {
        self.inner().examples(window)
    }
}
