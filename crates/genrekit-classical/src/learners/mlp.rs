use genrekit_core::{Dataset, Learner, Result, Settings, check_range};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde::{Deserialize, Serialize};

use super::perceptron::{Perceptron, Training};

/// A multilayer perceptron with ReLU, fitted by L-BFGS from Glorot's uniform weights:
/// scikit-learn's `MLPClassifier(solver="lbfgs")`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Mlp {
    /// The width of each hidden layer. The default is 5000 and 10.
    pub hidden: Vec<usize>,
    /// The strength of the L2 penalty. The default is 1e-5.
    pub alpha: f64,
    /// The most iterations of L-BFGS. The default is 200.
    pub max_iterations: usize,
    /// Fitting stops when no component of the mean loss's gradient exceeds this. The default is
    /// 1e-4.
    pub tolerance: f64,
}

impl Default for Mlp {
    fn default() -> Self {
        Self { hidden: vec![5000, 10], alpha: 1e-5, max_iterations: 200, tolerance: 1e-4 }
    }
}

impl Settings for Mlp {
    fn check(&self) -> Result<()> {
        self.hidden.iter().try_for_each(|&width| check_range("hidden", width, 1, 100_000))?;
        let weights = self.hidden.windows(2).map(|pair| pair[0] as u64 * pair[1] as u64).sum();
        check_range("number of hidden weights", weights, 0, 100_000_000)?;
        check_range("alpha", self.alpha, 0.0, 1e9)?;
        check_range("max_iterations", self.max_iterations, 1, 1_000_000)?;
        check_range("tolerance", self.tolerance, 0.0, 1.0)
    }
}

impl Learner for Mlp {
    type Classifier = Perceptron;

    fn fit(&self, data: &Dataset, seed: u64) -> Result<Perceptron> {
        self.check()?;
        let Self { alpha, max_iterations, tolerance, .. } = *self;
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        let glorot = |inputs: usize, outputs: usize| {
            random.random_range(-1.0..1.0) * (6.0 / (inputs + outputs) as f32).sqrt()
        };
        Perceptron::fit(data, &self.hidden, Training { alpha, max_iterations, tolerance }, glorot)
    }
}
