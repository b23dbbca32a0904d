//! Any smartcore classifier as a [`Learner`].

use std::fmt;
use std::marker::PhantomData;
use std::panic::{AssertUnwindSafe, catch_unwind};

use genrekit_core::{Classifier, Dataset, Error, Learner, Result, Settings};
use ndarray::{Array2, ArrayView2};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use smartcore::api::{Predictor, SupervisedEstimator};
use smartcore::error::Failed;
use smartcore::linalg::basic::matrix::DenseMatrix;

use crate::math::{check_parts, check_rows, from_weights, inconsistent};

type Matrix = DenseMatrix<f64>;

/// Fits the smartcore classifier `M` with the parameters `P`, which also hold any seed.
///
/// smartcore's common interface gives a class and no probabilities, so that class gets nearly all
/// of the probability until it is [calibrated](crate::Recipe::calibrate).
///
/// ```
/// use genrekit_classical::smartcore::linalg::basic::matrix::DenseMatrix;
/// use genrekit_classical::smartcore::naive_bayes::bernoulli::{BernoulliNB, BernoulliNBParameters};
/// use genrekit_classical::{Classifier, Dataset, Learner, Smartcore, Track};
///
/// let mut data = Dataset::builder(vec!["has_drums".into()]);
/// data.push(Track::new("a", "classical"), &[0.0])?;
/// data.push(Track::new("b", "rock"), &[1.0])?;
/// let data = data.build()?;
///
/// type Bernoulli = BernoulliNB<f64, u32, DenseMatrix<f64>, Vec<u32>>;
/// let learner = Smartcore::<Bernoulli, _>::new(BernoulliNBParameters::default());
/// assert!(learner.fit(&data, 0)?.probabilities(data.rows())?[[1, 1]] > 0.99);
/// # Ok::<(), genrekit_classical::Error>(())
/// ```
#[derive(Serialize, Deserialize)]
#[serde(transparent)]
pub struct Smartcore<M, P> {
    /// smartcore's parameters.
    pub parameters: P,
    #[serde(skip)]
    model: PhantomData<fn() -> M>,
}

impl<M, P> Smartcore<M, P> {
    /// A learner with these parameters.
    pub fn new(parameters: P) -> Self {
        Self { parameters, model: PhantomData }
    }
}

// Deriving these would require `M` to implement them too.
impl<M, P: Default> Default for Smartcore<M, P> {
    fn default() -> Self {
        Self::new(P::default())
    }
}

impl<M, P: Clone> Clone for Smartcore<M, P> {
    fn clone(&self) -> Self {
        Self::new(self.parameters.clone())
    }
}

impl<M, P: fmt::Debug> fmt::Debug for Smartcore<M, P> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.parameters.fmt(f)
    }
}

impl<M, P: Serialize + DeserializeOwned> Settings for Smartcore<M, P> {}

/// A fitted [`Smartcore`] learner.
#[derive(Debug, Serialize, Deserialize)]
pub struct SmartcoreModel<M> {
    width: usize,
    classes: usize,
    model: M,
}

impl<M, P> Learner for Smartcore<M, P>
where
    M: SupervisedEstimator<Matrix, Vec<u32>, P> + Send + Sync,
    P: Clone + Sync,
{
    type Classifier = SmartcoreModel<M>;

    fn fit(&self, data: &Dataset, _seed: u64) -> Result<Self::Classifier> {
        data.check_exclusive()?;
        let classes = data.classes().iter().map(|&class| class as u32).collect();
        let model = call(|| M::fit(&matrix(data.rows())?, &classes, self.parameters.clone()))?;
        Ok(SmartcoreModel { width: data.layout().width(), classes: data.labels().len(), model })
    }
}

impl<M: Predictor<Matrix, Vec<u32>> + Send + Sync> Classifier for SmartcoreModel<M> {
    fn probabilities(&self, rows: ArrayView2<f32>) -> Result<Array2<f32>> {
        check_parts(self.classes <= u16::MAX.into())?;
        check_rows(&rows, self.width)?;
        let mut votes = Array2::zeros((rows.nrows(), self.classes));
        if !rows.is_empty() {
            for (row, class) in call(|| self.model.predict(&matrix(rows)?))?.into_iter().enumerate()
            {
                *votes.get_mut((row, class as usize)).ok_or_else(inconsistent)? = 1.0;
            }
        }
        from_weights(votes)
    }
}

fn matrix(rows: ArrayView2<f32>) -> Result<Matrix, Failed> {
    let values = rows.t().iter().copied().map(f64::from).collect();
    DenseMatrix::new(rows.nrows(), rows.ncols(), values, true)
}

/// smartcore reports some bad input by panicking.
fn call<T>(work: impl FnOnce() -> Result<T, Failed>) -> Result<T> {
    let outcome =
        catch_unwind(AssertUnwindSafe(work)).map_err(|_| "it panicked on this data".into());
    let outcome = outcome.and_then(|result| result.map_err(|failure| failure.to_string()));
    outcome.map_err(|cause: String| Error::Unsuitable(format!("smartcore failed: {cause}")))
}
