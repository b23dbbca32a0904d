use fearless_simd::Simd;
use fearless_simd_macros::simd;
use genrekit_core::{Classifier, Dataset, Learner, Result, Settings};
use ndarray::{Array1, Array2, ArrayView2, Axis};
use serde::{Deserialize, Serialize};

use crate::math::{accumulate, check_parts, check_rows, exponentiate, from_weights, run};

/// This fraction of the largest column variance is added to every variance, so that none is zero:
/// scikit-learn's `var_smoothing`.
const SMOOTHING: f64 = 1e-9;

/// Gaussian naive Bayes: scikit-learn's `GaussianNB`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct NaiveBayes {}

impl Settings for NaiveBayes {}

/// A fitted [`NaiveBayes`], with a row for each class.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BayesModel {
    #[serde(with = "genrekit_support::tensor")]
    means: Array2<f64>,
    /// One over each variance.
    #[serde(with = "genrekit_support::tensor")]
    precisions: Array2<f64>,
    /// The logarithm of each class's prior times its density at its mean.
    #[serde(with = "genrekit_support::tensor")]
    peaks: Array1<f64>,
}

impl Learner for NaiveBayes {
    type Classifier = BayesModel;

    fn fit(&self, data: &Dataset, _seed: u64) -> Result<Self::Classifier> {
        data.check_exclusive()?;
        let (rows, classes) = (data.rows(), data.labels().len());
        let mut counts = Array1::zeros(classes);
        data.classes().iter().for_each(|&class| counts[class] += 1.0);
        let sizes = counts.mapv(|count: f64| count.max(1.0)).insert_axis(Axis(1));
        let [zeros, mut means, mut variances] =
            [(); 3].map(|()| Array2::zeros((classes, rows.ncols())));
        let class_of = |row: usize| data.classes()[row];
        run!(accumulate(rows, class_of, (means.view_mut(), zeros.view()), |sum, x| sum + x));
        means /= &sizes;
        run!(accumulate(rows, class_of, (variances.view_mut(), means.view()), |sum, x| sum + x * x));
        variances /= &sizes;
        let priors = &counts / rows.nrows() as f64;
        let column_variances = priors.dot(&(&variances + (&means - priors.dot(&means)).pow2()));
        let epsilon =
            SMOOTHING * column_variances.fold(SMOOTHING, |top, &variance| top.max(variance));
        let precisions = (variances + epsilon).recip();
        let peaks = priors.ln() + precisions.ln().sum_axis(Axis(1)) / 2.0;
        Ok(BayesModel { means, precisions, peaks })
    }
}

impl Classifier for BayesModel {
    fn probabilities(&self, rows: ArrayView2<f32>) -> Result<Array2<f32>> {
        let Self { means, precisions, peaks } = self;
        check_parts(means.dim() == precisions.dim() && means.nrows() == peaks.len())?;
        check_rows(&rows, means.ncols())?;
        let mut scores = run!(log_likelihoods(self, rows));
        scores.rows_mut().into_iter().for_each(exponentiate);
        from_weights(scores)
    }
}

/// The logarithm of each class's prior times its density, for each row.
#[simd]
fn log_likelihoods<S: Simd>(_: S, model: &BayesModel, rows: ArrayView2<f32>) -> Array2<f32> {
    const LANES: usize = 32;
    let mut scores = Array2::zeros((rows.nrows(), model.peaks.len()));
    let mut columns = vec![[0.0; LANES]; rows.ncols()];
    for (rows, mut scores) in
        rows.axis_chunks_iter(Axis(0), LANES).zip(scores.axis_chunks_iter_mut(Axis(0), LANES))
    {
        for (lane, row) in rows.outer_iter().enumerate() {
            columns.iter_mut().zip(row).for_each(|(column, &x)| column[lane] = f64::from(x));
        }
        for (class, peak) in model.peaks.iter().enumerate() {
            let (means, precisions) = (model.means.row(class), model.precisions.row(class));
            let mut distances = [0.0; LANES];
            for (at, column) in columns.iter().enumerate() {
                let (mean, precision) = (means[at], precisions[at]);
                for (distance, x) in distances.iter_mut().zip(column) {
                    *distance += (x - mean) * (x - mean) * precision;
                }
            }
            for (score, distance) in scores.column_mut(class).iter_mut().zip(distances) {
                *score = ((peak - distance / 2.0) as f32).max(f32::MIN);
            }
        }
    }
    scores
}
