use genrekit_core::{Dataset, Learner, Result, Settings};
use serde::{Deserialize, Serialize};

use super::forest::ForestModel;
use super::tree::{Criterion, Limits};

/// One tree on all rows and columns: scikit-learn's `DecisionTreeClassifier`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DecisionTree {
    /// The measure of impurity that splits minimize. The default is Gini.
    pub criterion: Criterion,
    /// The most splits from the root to a leaf. The default, `None`, is no limit.
    pub max_depth: Option<usize>,
    /// The fewest rows in a leaf. The default is 1.
    pub min_samples_leaf: u32,
    /// The fewest rows in a node that is split. The default is 2.
    pub min_samples_split: u32,
    /// Breaks ties between equally good splits. The default, `None`, takes the seed of the fit.
    pub seed: Option<u64>,
}

impl Default for DecisionTree {
    fn default() -> Self {
        Self {
            criterion: Criterion::Gini,
            max_depth: None,
            min_samples_leaf: 1,
            min_samples_split: 2,
            seed: None,
        }
    }
}

impl Settings for DecisionTree {}

impl Learner for DecisionTree {
    type Classifier = ForestModel;

    fn fit(&self, data: &Dataset, seed: u64) -> Result<ForestModel> {
        let limits = Limits {
            criterion: self.criterion,
            depth: self.max_depth.unwrap_or(usize::MAX),
            split: self.min_samples_split,
            leaf: self.min_samples_leaf,
            columns: usize::MAX,
            bootstrap: false,
        };
        ForestModel::grow(data, &limits, 1, self.seed.unwrap_or(seed))
    }
}
