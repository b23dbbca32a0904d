//! Named training methods: a learner, and the kind of input that it gets.

use std::str::FromStr;

use genrekit_classical::{AnyLearner, Logistic, Recipe};
use genrekit_core::{Dataset, Error, Learner, Result, Settings};
use genrekit_spectrogram::Kind;
use serde::{Deserialize, Serialize};

use crate::model::classifiers::AnyModel;

/// The name of logistic regression on an encoder's embeddings.
const ON_EMBEDDINGS: &str = "encoder";

/// Any of genrekit's own learners.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(untagged)]
#[non_exhaustive]
pub enum AnyMethod {
    /// A classical learner with the steps around it.
    Classical(Recipe),
    /// A network.
    #[cfg(feature = "nn")]
    Network(genrekit_nn::Network),
}

/// What a [`Method`] learns from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum MethodInput {
    /// A row of values for each window: the built-in model's embedding, the 57 features, or the
    /// embedding of an encoder that the user names.
    Features,
    /// An encoder's embeddings.
    Embeddings,
    /// Slices of spectrograms.
    Images {
        /// The kind that it takes by default.
        default: Kind,
        /// The mel image at the size that it was designed for.
        mel: Kind,
    },
}

/// A learner with the kind of input that it learns from. It parses from one of [`Method::names`].
#[derive(Clone, Debug)]
pub struct Method {
    /// The method's name in results and in settings such as `svm.c`.
    pub name: String,
    /// The kind of input that the method learns from.
    pub input: MethodInput,
    /// The learner, with its settings.
    pub learner: AnyMethod,
}

impl Method {
    /// The name of each method that this build has.
    pub fn names() -> Vec<String> {
        Self::all().into_iter().map(|method| method.name).collect()
    }

    fn all() -> Vec<Self> {
        let method = |name: &str, input, learner| Self { name: name.into(), input, learner };
        let classical = AnyLearner::NAMES.iter().flat_map(|name| name.parse::<AnyLearner>());
        let classical = classical.map(|learner| {
            method(
                learner.name(),
                MethodInput::Features,
                AnyMethod::Classical(Recipe::new(learner)),
            )
        });
        let mut all = Vec::from_iter(classical);
        #[cfg(feature = "nn")]
        all.extend(genrekit_nn::Network::NAMES.iter().flat_map(|name| name.parse()).map(
            |network: genrekit_nn::Network| {
                let input = MethodInput::Images {
                    default: network.default_image(),
                    mel: network.mel_image(),
                };
                method(&network.learner.clone(), input, AnyMethod::Network(network))
            },
        ));
        all.push(method(
            ON_EMBEDDINGS,
            MethodInput::Embeddings,
            AnyMethod::Classical(Recipe::new(Logistic::default())),
        ));
        all
    }

    /// Whether the method is a network, which learns from images and reports its own progress.
    pub fn is_network(&self) -> bool {
        !matches!(self.learner, AnyMethod::Classical(_))
    }
}

impl FromStr for Method {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        Self::all()
            .into_iter()
            .find(|method| method.name.eq_ignore_ascii_case(name.trim()))
            .ok_or_else(|| {
                let more = if cfg!(feature = "nn") {
                    ""
                } else {
                    "; `cargo xtask install` makes a build that trains networks too"
                };
                Error::parameter(
                    "learner",
                    format!("{name:?} is not one of {}{more}", Self::names().join(", ")),
                )
            })
    }
}

impl Settings for AnyMethod {
    fn check(&self) -> Result<()> {
        match self {
            Self::Classical(recipe) => recipe.check(),
            #[cfg(feature = "nn")]
            Self::Network(network) => network.check(),
        }
    }

    fn set(&mut self, name: &str, text: &str) -> Result<()> {
        match self {
            Self::Classical(recipe) => recipe.set(name, text),
            #[cfg(feature = "nn")]
            Self::Network(network) => network.set(name, text),
        }
    }
}

impl Learner for AnyMethod {
    type Classifier = AnyModel;

    fn fit(&self, data: &Dataset, seed: u64) -> Result<AnyModel> {
        Ok(match self {
            Self::Classical(recipe) => AnyModel::Classical(recipe.fit(data, seed)?.into()),
            #[cfg(feature = "nn")]
            Self::Network(network) => AnyModel::Network(network.fit(data, seed)?.into()),
        })
    }

    fn runs_alone(&self) -> bool {
        !matches!(self, Self::Classical(_))
    }
}
