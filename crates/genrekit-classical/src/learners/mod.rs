//! The learners, and the list by which they are chosen by name and saved.

#[cfg(feature = "smartcore")]
mod adapter;
mod bayes;
mod decision_tree;
mod forest;
mod knn;
mod logistic;
mod minimize;
mod mlp;
mod perceptron;
mod points;
mod smo;
mod svm;
mod tree;

use std::str::FromStr;

#[cfg(feature = "smartcore")]
pub use adapter::{Smartcore, SmartcoreModel};
pub use bayes::{BayesModel, NaiveBayes};
pub use decision_tree::DecisionTree;
pub use forest::{Forest, ForestModel};
use genrekit_core::{Classifier, Dataset, Error, LabelKind, Learner, Result, Settings};
pub use knn::{Knn, KnnModel};
pub use logistic::Logistic;
pub use mlp::Mlp;
use ndarray::{Array2, ArrayView2};
pub use perceptron::Perceptron;
use serde::{Deserialize, Serialize};
pub use svm::{Svm, SvmModel};
pub use tree::Criterion;

macro_rules! learners {
    ($($name:literal => $learner:ident,)*) => {
        /// Any of this crate's learners. It parses from its name.
        #[derive(Clone, Debug, Serialize, Deserialize)]
        #[serde(tag = "learner")]
        #[non_exhaustive]
        pub enum AnyLearner {
            $(#[doc = concat!("`", $name, "`.")] #[serde(rename = $name)] $learner($learner),)*
        }

        /// A fitted [`AnyLearner`].
        #[derive(Debug, Serialize, Deserialize)]
        #[non_exhaustive]
        pub enum AnyClassifier {
            $(
                #[doc = concat!("Fitted by `", $name, "`.")]
                #[serde(rename = $name)]
                $learner(<$learner as Learner>::Classifier),
            )*
        }

        impl AnyLearner {
            /// The name of each learner.
            pub const NAMES: &[&str] = &[$($name),*];

            /// This learner's name.
            pub fn name(&self) -> &'static str {
                match self { $(Self::$learner(_) => $name,)* }
            }
        }

        impl FromStr for AnyLearner {
            type Err = Error;

            fn from_str(name: &str) -> Result<Self> {
                match name.trim().to_lowercase().as_str() {
                    $($name => Ok(Self::$learner($learner::default())),)*
                    _ => {
                        let reason = format!("{name:?} is not one of {}", Self::NAMES.join(", "));
                        Err(Error::parameter("learner", reason))
                    }
                }
            }
        }

        $(impl From<$learner> for AnyLearner {
            fn from(learner: $learner) -> Self {
                Self::$learner(learner)
            }
        })*

        impl Settings for AnyLearner {
            fn check(&self) -> Result<()> {
                match self { $(Self::$learner(learner) => learner.check(),)* }
            }
        }

        impl Learner for AnyLearner {
            type Classifier = AnyClassifier;

            fn fit(&self, data: &Dataset, seed: u64) -> Result<AnyClassifier> {
                match self {
                    $(Self::$learner(learner) => {
                        learner.fit(data, seed).map(AnyClassifier::$learner)
                    })*
                }
            }

            fn fit_roughly(&self, data: &Dataset, seed: u64) -> Result<AnyClassifier> {
                match self {
                    $(Self::$learner(learner) => {
                        learner.fit_roughly(data, seed).map(AnyClassifier::$learner)
                    })*
                }
            }
        }

        impl Classifier for AnyClassifier {
            fn probabilities(&self, rows: ArrayView2<f32>) -> Result<Array2<f32>> {
                match self { $(Self::$learner(model) => model.probabilities(rows),)* }
            }

            fn label_kind(&self) -> LabelKind {
                match self { $(Self::$learner(model) => model.label_kind(),)* }
            }
        }
    };
}

learners! {
    "logistic" => Logistic,
    "knn" => Knn,
    "svm" => Svm,
    "forest" => Forest,
    "mlp" => Mlp,
    "tree" => DecisionTree,
    "bayes" => NaiveBayes,
}
