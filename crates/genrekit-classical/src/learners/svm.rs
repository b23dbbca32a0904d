use genrekit_core::{Classifier, Dataset, Learner, Result, Settings, check_range};
use genrekit_support::parallel;
use ndarray::{Array2, ArrayView2, ArrayViewMut1, Axis, s};
use serde::{Deserialize, Serialize};

use super::points::{Points, QUERIES, rows_by_class};
use super::smo;
use crate::math::{Product, check_parts, check_rows, from_weights, multiply};

/// The log-odds of a pair of classes at their margin, before any calibration.
const LOG_ODDS_AT_MARGIN: f32 = 3.0;
/// The decision value against a class that has no training rows.
const ABSENT_CLASS_PENALTY: f32 = 10.0;

/// A support vector machine with the RBF kernel, one-vs-one: scikit-learn's `SVC`.
///
/// The class with the most pairwise votes always has the highest probability, as in `SVC.predict`.
/// The probabilities rank the other classes, but are reliable as a confidence only after
/// [calibration](crate::Recipe::calibrate). The model holds its support vectors, which are training
/// rows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Svm {
    /// The penalty for a row inside the margin. The default is 1.
    pub c: f64,
    /// The kernel is `exp(-gamma distance²)`. `None`, the default, is scikit-learn's `"scale"`:
    /// `1 / (columns × variance of all values)`.
    pub gamma: Option<f64>,
}

impl Default for Svm {
    fn default() -> Self {
        Self { c: 1.0, gamma: None }
    }
}

impl Settings for Svm {
    fn check(&self) -> Result<()> {
        check_range("c", self.c, 1e-6, 1e6)?;
        check_range("gamma", self.gamma.unwrap_or(1.0), 1e-12, 1e9)
    }
}

/// A fitted [`Svm`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SvmModel {
    gamma: f32,
    supports: Points,
    /// The dual coefficient of each support vector, for its own class against each other class.
    #[serde(with = "genrekit_support::tensor")]
    weights: Array2<f32>,
    /// The bias in favour of each class against each other class.
    #[serde(with = "genrekit_support::tensor")]
    biases: Array2<f32>,
}

impl Learner for Svm {
    type Classifier = SvmModel;

    fn fit(&self, data: &Dataset, _seed: u64) -> Result<SvmModel> {
        self.check()?;
        data.check_exclusive()?;
        let (rows, members) = (data.rows(), rows_by_class(data));
        let gamma = self.gamma.unwrap_or_else(|| {
            let total_variance = rows.ncols() as f64 * variance(&rows);
            if total_variance > 1e-30 { total_variance.recip() } else { 1.0 }
        }) as f32;

        let classes = members.len();
        let is_present = |class: usize| f32::from(!members[class].is_empty());
        let absent_class_bias = |(a, b)| ABSENT_CLASS_PENALTY * (is_present(a) - is_present(b));
        let mut biases = Array2::from_shape_fn((classes, classes), absent_class_bias);
        let mut weights = Array2::zeros((rows.nrows(), classes));
        let pairs = (0..classes).flat_map(|a| (a + 1..classes).map(move |b| (a, b)));
        let pairs = Vec::from_iter(pairs.filter(|&(a, b)| is_present(a) * is_present(b) > 0.0));
        let solve = |&(a, b): &(usize, usize)| {
            smo::solve(rows, [&members[a], &members[b]], self.c as f32, gamma)
        };
        for (&(a, b), boundary) in pairs.iter().zip(parallel::map(&pairs, solve)) {
            (biases[(a, b)], biases[(b, a)]) = (boundary.bias, -boundary.bias);
            let against = |own: usize, other| members[own].iter().map(move |&row| (row, other));
            for (index, weight) in against(a, b).chain(against(b, a)).zip(boundary.weights) {
                weights[index] = weight.abs();
            }
        }

        let mut supports = members;
        for class in &mut supports {
            class.retain(|&row| weights.row(row).iter().any(|&weight| weight > 0.0));
        }
        let weights = weights.select(Axis(0), &supports.concat());
        Ok(SvmModel { gamma, supports: Points::new(rows, &supports), weights, biases })
    }
}

fn variance(rows: &ArrayView2<f32>) -> f64 {
    let mean_of = |term: &dyn Fn(f64) -> f64| {
        rows.fold(0.0, |sum, &value| sum + term(value.into())) / rows.len() as f64
    };
    let mean = mean_of(&|value| value);
    mean_of(&|value| (value - mean).powi(2))
}

impl Classifier for SvmModel {
    fn probabilities(&self, rows: ArrayView2<f32>) -> Result<Array2<f32>> {
        let Self { gamma, supports, weights, biases } = self;
        let classes = supports.classes().len();
        supports.check()?;
        check_parts(
            weights.dim() == (supports.len(), classes) && biases.dim() == (classes, classes),
        )?;
        check_rows(&rows, supports.columns())?;

        let mut scores = Array2::zeros((rows.nrows(), classes));
        let (mut score_rows, mut kernel) = (scores.rows_mut().into_iter(), Vec::new());
        // For each query, the part of each pairwise decision value that comes from one class's
        // support vectors.
        let mut partial_decisions = Array2::zeros((QUERIES, classes * classes));
        for queries in rows.axis_chunks_iter(Axis(0), QUERIES) {
            let count = queries.nrows();
            supports.similarities(queries, *gamma, &mut kernel);
            let kernel = ArrayView2::from_shape((count, supports.padded_len()), &kernel)
                .expect("each query has a row");
            for (class, own) in supports.classes().enumerate() {
                let out = partial_decisions
                    .slice_mut(s![..count, class * classes..(class + 1) * classes]);
                multiply(
                    out,
                    Product::Replace,
                    kernel.slice(s![.., own.clone()]),
                    weights.slice(s![own, ..]),
                );
            }
            for (query, scores) in (0..count).zip(&mut score_rows) {
                let partial_decisions = partial_decisions.row(query);
                couple(scores, |a, b| {
                    partial_decisions[a * classes + b] - partial_decisions[b * classes + a]
                        + biases[(a, b)]
                });
            }
        }
        from_weights(scores)
    }
}

/// Pairwise coupling: gives each class the weight `1 / (1 + Σ odds against it)`.
fn couple(mut weights: ArrayViewMut1<f32>, decision: impl Fn(usize, usize) -> f32) {
    let classes = weights.len();
    let mut votes = vec![0; classes];
    weights.fill(1.0);
    for (a, b) in (0..classes).flat_map(|a| (a + 1..classes).map(move |b| (a, b))) {
        let decision = decision(a, b);
        votes[if decision > 0.0 { a } else { b }] += 1;
        let odds = (LOG_ODDS_AT_MARGIN * decision).clamp(-50.0, 50.0).exp();
        weights[a] += odds.recip();
        weights[b] += odds;
    }
    weights.mapv_inplace(f32::recip);
    // If the weights disagree with the votes, the class with the most votes is raised just above
    // the rest.
    let winner = (0..classes).rev().max_by_key(|&class| votes[class]).unwrap_or_default();
    let others = weights.iter().enumerate().filter(|&(class, _)| class != winner);
    let best_other = others.fold(0.0, |top: f32, (_, &weight)| top.max(weight));
    weights[winner] = weights[winner].max(1.01 * best_other);
}
