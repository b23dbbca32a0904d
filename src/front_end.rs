//! The front ends that any model file may name.

use genrekit_core::{Error, Examples, FrontEnd, Layout, Result, Signal};
use genrekit_dsp::FeatureFrontEnd;
#[cfg(feature = "nn")]
use genrekit_nn::{Device, Encoder};
use genrekit_spectrogram::{SliceFrontEnd, SliceRecipe};
use serde::{Deserialize, Serialize};

#[cfg(not(feature = "nn"))]
use crate::any::no_networks;

/// Any of genrekit's own front ends.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
#[non_exhaustive]
pub enum AnyFrontEnd {
    /// The 57 features of each window.
    Features(FeatureFrontEnd),
    /// Slices of a spectrogram of each window.
    Slices(SliceFrontEnd),
    /// A pretrained transformer's embedding of each window.
    Encoder(Encoder),
}

/// Stands for an encoder in a build that cannot run one. None can be made.
#[cfg(not(feature = "nn"))]
#[derive(Clone, Debug, Serialize)]
pub enum Encoder {}

#[cfg(not(feature = "nn"))]
impl<'de> Deserialize<'de> for Encoder {
    fn deserialize<D: serde::Deserializer<'de>>(_: D) -> Result<Self, D::Error> {
        Err(serde::de::Error::custom(no_networks()))
    }
}

/// Which pretrained encoder to use, and where.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct EncoderOptions {
    /// Its name on Hugging Face, or its folder. `None` is the default one.
    pub name: Option<String>,
    /// `cpu`, `cuda` or `cuda:N`. `None` is the first GPU if there is one.
    pub device: Option<String>,
}

#[cfg(feature = "nn")]
impl EncoderOptions {
    fn device(&self) -> Result<Device> {
        self.device.as_deref().map_or(Ok(Device::Auto), str::parse)
    }
}

impl EncoderOptions {
    /// The name and the device that these come to.
    pub fn resolve(&self) -> Result<(&str, String)> {
        #[cfg(feature = "nn")]
        return Ok((
            self.name.as_deref().unwrap_or(Encoder::DEFAULT),
            self.device()?.resolve()?.to_string(),
        ));
        #[cfg(not(feature = "nn"))]
        Err(no_networks())
    }

    /// Downloads the encoder's weights, unless they are on this machine, and tells `progress` the
    /// fraction that is done. Opening an encoder downloads them too, but without a word.
    #[cfg_attr(not(feature = "nn"), expect(unused_variables))]
    pub fn download(&self, progress: impl Fn(f64)) -> Result<()> {
        #[cfg(feature = "nn")]
        return Encoder::download(self.resolve()?.0, progress);
        #[cfg(not(feature = "nn"))]
        Err(no_networks())
    }
}

impl AnyFrontEnd {
    /// Downloads the weights that [`Model::prepare`](crate::Model::prepare) needs with these
    /// `options`, if any, and tells `progress` the fraction that is done.
    pub fn download(&self, options: &EncoderOptions, progress: impl Fn(f64)) -> Result<()> {
        match self {
            Self::Encoder(_) if options.name.is_some() => options.download(progress),
            #[cfg(feature = "nn")]
            Self::Encoder(encoder) => encoder.download_weights(progress),
            _ => Ok(()),
        }
    }

    /// The 57 features, with librosa's settings, on windows of `seconds`.
    pub fn features(seconds: f64) -> Result<Self> {
        FeatureFrontEnd::new(seconds).map(Self::Features)
    }

    /// Spectrogram slices, for a network.
    pub fn slices(recipe: SliceRecipe) -> Result<Self> {
        SliceFrontEnd::new(recipe).map(Self::Slices)
    }

    /// A pretrained encoder, on windows of `seconds`. It needs the `nn` feature.
    #[cfg_attr(not(feature = "nn"), expect(unused_variables))]
    pub fn encoder(options: &EncoderOptions, seconds: f64) -> Result<Self> {
        #[cfg(feature = "nn")]
        return Encoder::open(options.resolve()?.0, seconds, options.device()?).map(Self::Encoder);
        #[cfg(not(feature = "nn"))]
        Err(no_networks())
    }

    /// Loads an encoder's weights, from another place if `options` names one, and returns the
    /// device that it will use. Any other front end returns `None`.
    pub(crate) fn load(&mut self, options: &EncoderOptions) -> Result<Option<String>> {
        match self {
            #[cfg(feature = "nn")]
            Self::Encoder(encoder) => {
                Ok(Some(encoder.load(options.name.as_deref(), options.device()?)?.to_string()))
            }
            _ if options.name.is_some() => Err(Error::parameter("encoder", "the model has none")),
            _ => Ok(None),
        }
    }

    fn inner(&self) -> &dyn FrontEnd {
        match self {
            Self::Features(front_end) => front_end,
            Self::Slices(front_end) => front_end,
            #[cfg(feature = "nn")]
            Self::Encoder(front_end) => front_end,
            #[cfg(not(feature = "nn"))]
            Self::Encoder(never) => match *never {},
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
