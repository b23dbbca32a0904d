use genrekit_core::{Dataset, Learner, Result, Settings, check_range};
use serde::{Deserialize, Serialize};

use super::perceptron::{Perceptron, Training};

/// Multinomial logistic regression with an L2 penalty: scikit-learn's `LogisticRegression`. On
/// multi-label data, it fits each label against the rest, as `OneVsRestClassifier` does.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Logistic {
    /// The inverse of the regularization strength. The default is 1.
    pub c: f64,
    /// The most iterations of L-BFGS. The default is 1000.
    pub max_iterations: usize,
    /// Fitting stops when no component of the mean loss's gradient exceeds this. The default is
    /// 1e-4.
    pub tolerance: f64,
}

impl Default for Logistic {
    fn default() -> Self {
        Self { c: 1.0, max_iterations: 1000, tolerance: 1e-4 }
    }
}

impl Settings for Logistic {
    fn check(&self) -> Result<()> {
        check_range("c", self.c, 1e-9, 1e9)?;
        check_range("max_iterations", self.max_iterations, 1, 1_000_000)?;
        check_range("tolerance", self.tolerance, 0.0, 1.0)
    }
}

impl Learner for Logistic {
    type Classifier = Perceptron;

    fn fit(&self, data: &Dataset, _seed: u64) -> Result<Perceptron> {
        self.check()?;
        // For two classes scikit-learn penalizes one vector, the difference of our two.
        let is_pair = data.labels().len() == 2 && data.label_kind().is_exclusive();
        let alpha = if is_pair { 2.0 } else { 1.0 } / self.c;
        let Self { max_iterations, tolerance, .. } = *self;
        Perceptron::fit(data, &[], Training { alpha, max_iterations, tolerance }, |_, _| 0.0)
    }
}
