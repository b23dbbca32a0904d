//! Classical recipes and networks as one kind of learner, chosen by name.

use std::path::PathBuf;
use std::str::FromStr;

use genrekit_classical::{AnyLearner, Pipeline, Recipe};
use genrekit_core::{Classifier, Dataset, Epoch, Error, Learner, Result, Settings};
#[cfg(feature = "nn")]
use genrekit_nn::{Network, NetworkModel, Progress};
use genrekit_spectrogram::{Kind, SliceRecipe};
use ndarray::{Array2, ArrayView2};
use serde::{Deserialize, Serialize};

use crate::corpus::CLIP_SECONDS;
use crate::head::EncoderHead;

const NETWORKS: [&str; 4] = ["cnn", "bbnn", "reduction-dense", "compact"];
const ENCODER: &str = "encoder";

/// Any learner that the command line knows. It parses from its name.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(untagged)]
#[non_exhaustive]
pub enum AnyMethod {
    /// A classical learner with its steps.
    Classical(Recipe),
    /// Logistic regression, for data that was read with [an encoder](crate::CorpusOptions::encoder).
    Encoder(Recipe<EncoderHead>),
    /// A network.
    #[cfg(feature = "nn")]
    Network(Network),
}

/// What an [`AnyMethod`] fits. It is saved just as the model inside it is.
#[derive(Debug, Serialize, Deserialize)]
#[serde(untagged)]
#[non_exhaustive]
pub enum AnyModel {
    /// A trained network.
    Network(Box<NetworkModel>),
    /// A fitted classical recipe.
    Classical(Box<Pipeline>),
}

/// Stands for a network in a build that cannot run one.
#[cfg(not(feature = "nn"))]
#[derive(Debug, Serialize, Deserialize)]
pub struct NetworkModel {
    #[serde(rename = "network", serialize_with = "refuse")]
    _network: serde::de::IgnoredAny,
}

#[cfg(not(feature = "nn"))]
fn refuse<S: serde::Serializer>(_: &serde::de::IgnoredAny, _: S) -> Result<S::Ok, S::Error> {
    Err(serde::ser::Error::custom(no_networks()))
}

#[cfg(not(feature = "nn"))]
pub(crate) fn no_networks() -> Error {
    let how = "in genrekit's repository, `cargo xtask install` makes one that has them";
    Error::Unsupported(format!("this build has no networks or encoders (the `nn` feature); {how}"))
}

/// A kind of image for a network to learn from. It parses from `stft`, `mel` or `mfcc`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Input {
    /// SoX's grey STFT.
    Stft,
    /// Log-mel, at the size that the network's paper has.
    Mel,
    /// 20 MFCCs.
    Mfcc,
}

impl FromStr for Input {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match name.to_lowercase().as_str() {
            "stft" => Ok(Self::Stft),
            "mel" => Ok(Self::Mel),
            "mfcc" => Ok(Self::Mfcc),
            _ => Err(Error::parameter("input", format!("{name:?} is not stft, mel or mfcc"))),
        }
    }
}

impl Input {
    /// Its kind of image. The mel image is BBNN's.
    pub fn kind(self) -> Kind {
        match self {
            Self::Stft => Kind::Stft,
            Self::Mel => Kind::BBNN_MEL,
            Self::Mfcc => Kind::Mfcc,
        }
    }
}

impl AnyMethod {
    /// The name of each. The networks and `encoder` are listed in any build, but parse only
    /// with `nn`.
    pub fn names() -> Vec<&'static str> {
        [AnyLearner::NAMES, &NETWORKS, &[ENCODER]].concat()
    }

    /// The name that it parses from.
    pub fn name(&self) -> &str {
        match self {
            Self::Classical(recipe) => recipe.learner.name(),
            Self::Encoder(_) => ENCODER,
            #[cfg(feature = "nn")]
            Self::Network(network) => &network.learner,
        }
    }

    /// Whether it is a network, which learns from slices and reports its own progress.
    pub fn is_network(&self) -> bool {
        NETWORKS.contains(&self.name())
    }

    /// For a network, the slices that it learns from: by default its own kind, over 30 seconds.
    pub fn slices(&self, input: Option<Input>, window_seconds: Option<f64>) -> Option<SliceRecipe> {
        let kind = match (self.name(), input) {
            _ if !self.is_network() => return None,
            ("compact", None | Some(Input::Mel)) => Kind::COMPACT_MEL,
            ("cnn", None | Some(Input::Mel)) => Kind::CNN_MEL,
            ("bbnn", None) => Kind::BBNN_MEL,
            (_, input) => input.unwrap_or(Input::Stft).kind(),
        };
        Some(SliceRecipe::new(kind, window_seconds.unwrap_or(CLIP_SECONDS)))
    }

    /// Has a network train on `device`, write `checkpoint` and report to `progress`, and returns
    /// the device that it will use. A classical learner needs none of them, and returns `None`.
    #[cfg_attr(not(feature = "nn"), expect(unused_variables))]
    pub fn prepare(
        &mut self,
        device: &str,
        checkpoint: Option<PathBuf>,
        progress: impl Fn(f64) + Send + Sync + 'static,
    ) -> Result<Option<String>> {
        match self {
            Self::Classical(_) | Self::Encoder(_) => Ok(None),
            #[cfg(feature = "nn")]
            Self::Network(network) => {
                if device != "auto" {
                    network.device = device.parse()?;
                }
                network.device = network.device.resolve()?;
                network.checkpoint = checkpoint;
                network.progress = Some(Progress(std::sync::Arc::new(progress)));
                Ok(Some(network.device.to_string()))
            }
        }
    }
}

impl FromStr for AnyMethod {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let word = name.trim().to_lowercase();
        if word == ENCODER || NETWORKS.contains(&word.as_str()) {
            #[cfg(feature = "nn")]
            return match word.as_str() {
                ENCODER => Ok(Self::Encoder(EncoderHead::recipe())),
                network => network.parse().map(Self::Network),
            };
            #[cfg(not(feature = "nn"))]
            return Err(no_networks());
        }
        let unknown = |_| {
            Error::parameter("learner", format!("{name:?} is none of {}", Self::names().join(", ")))
        };
        Ok(Self::Classical(Recipe::new(name.parse::<AnyLearner>().map_err(unknown)?)))
    }
}

impl Settings for AnyMethod {
    fn check(&self) -> Result<()> {
        match self {
            Self::Classical(recipe) => recipe.check(),
            Self::Encoder(recipe) => recipe.check(),
            #[cfg(feature = "nn")]
            Self::Network(network) => network.check(),
        }
    }

    fn replace_settings(&mut self, new: Self) {
        match (self, new) {
            #[cfg(feature = "nn")]
            (Self::Network(old), Self::Network(new)) => old.replace_settings(new),
            (old, new) => *old = new,
        }
    }
}

impl Learner for AnyMethod {
    type Classifier = AnyModel;

    fn fit(&self, data: &Dataset, seed: u64) -> Result<AnyModel> {
        Ok(match self {
            Self::Classical(recipe) => AnyModel::Classical(recipe.fit(data, seed)?.into()),
            Self::Encoder(recipe) => AnyModel::Classical(recipe.fit(data, seed)?.into()),
            #[cfg(feature = "nn")]
            Self::Network(network) => AnyModel::Network(network.fit(data, seed)?.into()),
        })
    }

    fn runs_alone(&self) -> bool {
        self.is_network()
    }
}

impl AnyModel {
    /// Has a network predict on `device`, and returns the device that it will use. A classical
    /// model returns `None`. Without the `nn` feature, a network is an error here.
    #[cfg_attr(not(feature = "nn"), expect(unused_variables))]
    pub fn use_device(&mut self, device: &str) -> Result<Option<String>> {
        match self {
            Self::Classical(_) => Ok(None),
            #[cfg(feature = "nn")]
            Self::Network(model) => Ok(Some(model.use_device(device.parse()?)?.to_string())),
            #[cfg(not(feature = "nn"))]
            Self::Network(_) => Err(no_networks()),
        }
    }
}

impl Classifier for AnyModel {
    fn probabilities(&self, rows: ArrayView2<f32>) -> Result<Array2<f32>> {
        match self {
            Self::Classical(model) => model.probabilities(rows),
            #[cfg(feature = "nn")]
            Self::Network(model) => model.probabilities(rows),
            #[cfg(not(feature = "nn"))]
            Self::Network(_) => Err(no_networks()),
        }
    }

    fn history(&self) -> &[Epoch] {
        match self {
            #[cfg(feature = "nn")]
            Self::Network(model) => model.history(),
            _ => &[],
        }
    }
}
