use genrekit_core::{Classifier, Dataset, Learner, Result, Settings};
use ndarray::{Array1, Array2, ArrayView2, Axis, Zip};
use serde::{Deserialize, Serialize};

use crate::math::{check_parts, check_rows, exponentiate, from_weights};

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
        data.check_learnable()?;
        let (rows, classes) = (data.rows(), data.labels().len());
        let mut counts = Array1::zeros(classes);
        data.classes().iter().for_each(|&class| counts[class] += 1.0);
        // The mean of each class's values, or of their squared distances from `centres`.
        let moment = |centres: &Array2<f64>, term: fn(f64) -> f64| {
            let mut sums = Array2::zeros(centres.dim());
            for (row, &class) in rows.rows().into_iter().zip(data.classes()) {
                let columns = Zip::from(sums.row_mut(class)).and(row).and(centres.row(class));
                columns.for_each(|sum: &mut f64, &x, centre| *sum += term(f64::from(x) - centre));
            }
            sums / counts.mapv(|count: f64| count.max(1.0)).insert_axis(Axis(1))
        };
        let means = moment(&Array2::zeros((classes, rows.ncols())), |x| x);
        let variances = moment(&means, |x| x * x);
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
        let mut scores = Array2::from_shape_fn((rows.nrows(), peaks.len()), |(row, class)| {
            let columns = Zip::from(rows.row(row)).and(means.row(class)).and(precisions.row(class));
            let distance = columns.fold(0.0, |sum, &x, mean, precision| {
                sum + (f64::from(x) - mean).powi(2) * precision
            });
            ((peaks[class] - distance / 2.0) as f32).max(f32::MIN)
        });
        scores.rows_mut().into_iter().for_each(exponentiate);
        from_weights(scores)
    }
}
