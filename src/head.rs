//! The learner that is named `encoder`.

use genrekit_classical::{AnyClassifier, AnyLearner, Logistic, Recipe};
use genrekit_core::{Dataset, Learner, Result, Settings};
use serde::{Deserialize, Serialize};

/// Logistic regression, under a name of its own for when it learns from an encoder's embeddings.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "learner")]
#[non_exhaustive]
pub enum EncoderHead {
    /// Its settings.
    #[serde(rename = "encoder")]
    Logistic(Logistic),
}

impl EncoderHead {
    /// With the default steps.
    pub fn recipe() -> Recipe<Self> {
        Recipe::around(Self::Logistic(Logistic::default()))
    }
}

impl Settings for EncoderHead {
    fn check(&self) -> Result<()> {
        let Self::Logistic(logistic) = self;
        logistic.check()
    }
}

impl Learner for EncoderHead {
    type Classifier = AnyClassifier;

    fn fit(&self, data: &Dataset, seed: u64) -> Result<AnyClassifier> {
        let Self::Logistic(logistic) = self;
        AnyLearner::from(logistic.clone()).fit(data, seed)
    }
}
