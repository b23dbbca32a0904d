use genrekit_core::{Dataset, Learner, Result, Settings};
use serde::{Deserialize, Serialize};
use smartcore::tree::decision_tree_classifier::{
    DecisionTreeClassifier, DecisionTreeClassifierParameters, SplitCriterion,
};

use super::adapter::{Matrix, OwnOrSmartcore, Smartcore};
use super::forest::ForestModel;
use super::tree::Limits;

/// One tree on all rows and columns: scikit-learn's `DecisionTreeClassifier`.
///
/// Any criterion but Gini is left to smartcore, whose time grows with the square of the rows.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct DecisionTree {
    /// Its settings. `max_depth` is the most splits from the root to a leaf.
    pub parameters: DecisionTreeClassifierParameters,
}

impl DecisionTree {
    /// A learner with these parameters.
    pub fn new(parameters: DecisionTreeClassifierParameters) -> Self {
        Self { parameters }
    }
}

impl Settings for DecisionTree {}

impl Learner for DecisionTree {
    type Classifier =
        OwnOrSmartcore<ForestModel, DecisionTreeClassifier<f64, u32, Matrix, Vec<u32>>>;

    fn fit(&self, data: &Dataset, seed: u64) -> Result<Self::Classifier> {
        let Self { parameters } = self;
        if !matches!(parameters.criterion, SplitCriterion::Gini) {
            // smartcore counts the leaves as a level.
            let max_depth = parameters.max_depth.map(|depth| depth.saturating_add(1));
            return Smartcore::new(DecisionTreeClassifierParameters {
                max_depth,
                ..parameters.clone()
            })
            .fit(data, seed)
            .map(OwnOrSmartcore::Smartcore);
        }
        let count = |rows: usize| u32::try_from(rows).unwrap_or(u32::MAX);
        let limits = Limits {
            depth: parameters.max_depth.map_or(usize::MAX, usize::from),
            split: count(parameters.min_samples_split),
            leaf: count(parameters.min_samples_leaf),
            columns: usize::MAX,
            bootstrap: false,
        };
        ForestModel::grow(data, &limits, 1, parameters.seed.unwrap_or(seed))
            .map(OwnOrSmartcore::Own)
    }
}
