//! The front ends that any model file may name.
//!
//! To add one, implement [`FrontEnd`] and [`Registered`] for it in a file of its own, and add its
//! line to the list below.

use genrekit_core::{Device, Error, Examples, FrontEnd, Layout, Result, Signal, Sound};
use genrekit_dsp::FeatureFrontEnd;
use genrekit_spectrogram::{SliceFrontEnd, SliceRecipe};
use genrekit_tagger::Tagger;
use ndarray::ArrayView1;
use serde::{Deserialize, Serialize};

use super::registry::{EncoderOptions, Registered, Request, unknown_encoder};

/// Defines `AnyFrontEnd`. A request opens the first front end in the list that accepts it.
macro_rules! front_ends {
    ($($(#[doc = $doc:literal])* $(#[cfg($condition:meta)])? $variant:ident($type:ty),)*) => {
        /// Any of genrekit's own front ends.
        #[derive(Clone, Debug, Serialize, Deserialize)]
        #[serde(tag = "kind", rename_all = "lowercase")]
        #[non_exhaustive]
        pub enum AnyFrontEnd {
            $($(#[doc = $doc])* $(#[cfg($condition)])? $variant($type),)*
        }

        impl AnyFrontEnd {
            fn open_first(request: Request) -> Result<Self> {
                $($(#[cfg($condition)])?
                if let Some(opened) = <$type as Registered>::open(request) {
                    return opened.map(Self::$variant);
                })*
                Err(unknown_encoder())
            }

            pub(crate) fn load(
                &mut self,
                options: &EncoderOptions,
                progress: &dyn Fn(f64),
            ) -> Result<Option<Device>> {
                match self {
                    $($(#[cfg($condition)])?
                    Self::$variant(own) => Registered::load(own, options, progress),)*
                }
            }

            fn inner(&self) -> &dyn FrontEnd {
                match self {
                    $($(#[cfg($condition)])? Self::$variant(own) => own,)*
                }
            }
        }

        impl EncoderOptions {
            /// Downloads the encoder unless it is on this machine, and returns its name and the
            /// device that it will use. `progress` is told the fraction that is done. It fails if
            /// the encoder cannot be found or downloaded, or if the device cannot be used.
            pub fn download(&self, progress: impl Fn(f64)) -> Result<(String, Device)> {
                $($(#[cfg($condition)])?
                if let Some(downloaded) = <$type as Registered>::download(self, &progress) {
                    return downloaded;
                })*
                Err(unknown_encoder())
            }
        }
    };
}

front_ends! {
    /// The 57 features of each window.
    Features(FeatureFrontEnd),
    /// Slices of a spectrogram of each window.
    Slices(SliceFrontEnd),
    /// The built-in model's network, with its weights.
    Tagger(Tagger),
    /// The embedding of each window from one of Essentia's models.
    Essentia(genrekit_essentia::EssentiaEncoder),
    /// A pretrained transformer's embedding of each window.
    #[cfg(feature = "nn")]
    Encoder(genrekit_nn::Encoder),
}

impl Registered for FeatureFrontEnd {
    fn open(request: Request) -> Option<Result<Self>> {
        (request.slices.is_none() && request.encoder.is_none())
            .then(|| Self::new(request.window_seconds))
    }
}

impl Registered for SliceFrontEnd {
    fn open(request: Request) -> Option<Result<Self>> {
        request.slices.map(Self::new)
    }
}

impl AnyFrontEnd {
    /// The 57 features, with librosa's settings. It fails if a window of `seconds` is shorter than
    /// one frame or longer than an hour.
    pub fn features(seconds: f64) -> Result<Self> {
        FeatureFrontEnd::new(seconds).map(Self::Features)
    }

    /// Spectrogram slices, for a network. It fails if a size in the recipe is out of range.
    pub fn slices(recipe: SliceRecipe) -> Result<Self> {
        SliceFrontEnd::new(recipe).map(Self::Slices)
    }

    /// A pretrained encoder, on windows of `seconds`. It fails if the encoder cannot be loaded.
    pub fn encoder(options: &EncoderOptions, seconds: f64) -> Result<Self> {
        Self::open(Request { window_seconds: seconds, slices: None, encoder: Some(options) })
    }

    pub(crate) fn open(request: Request) -> Result<Self> {
        if request.slices.is_some() && request.encoder.is_some() {
            return Err(Error::parameter(
                "encoder",
                "an encoder takes audio, not spectrogram slices",
            ));
        }
        Self::open_first(request)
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

    fn tags(&self) -> &[String] {
        self.inner().tags()
    }

    fn takes_excerpts(&self) -> bool {
        self.inner().takes_excerpts()
    }

    fn cache_key(&self) -> Option<String> {
        self.inner().cache_key()
    }

    fn describe(&self, row: ArrayView1<f32>) -> (Sound, Vec<f32>) {
        self.inner().describe(row)
    }
}
