//! A learner with the steps around it, all fitted on the training data alone.

use std::borrow::Cow;

use genrekit_core::calibration::apply_exponent;
use genrekit_core::{
    Classifier, Dataset, Error, LabelKind, Learner, Result, Settings, check_range,
};
use ndarray::{Array2, ArrayView2, Axis, CowArray};
use serde::{Deserialize, Serialize, Serializer};
use serde_json::Value;

use crate::calibration::cross_validate_exponent;
use crate::learners::{AnyClassifier, AnyLearner};
use crate::loudness::LevelFree;
use crate::math::{check_parts, check_rows};
use crate::scaling::{Scaler, Scaling};
use crate::selection::information_gain;

/// Any [`Learner`], after loudness removal, feature selection and scaling, in that order.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Recipe<L = AnyLearner> {
    /// The learner. Its settings are serialized at the same level as the recipe's.
    #[serde(flatten, serialize_with = "as_settings", bound(serialize = "L: Serialize"))]
    pub learner: L,
    /// Whether to [remove the effect of loudness](LevelFree) from the features. On by default.
    pub level_free: bool,
    /// Keeps only this many columns, those with the highest [`information_gain`].
    pub select: Option<usize>,
    /// How to scale the columns. Standard by default.
    pub scaling: Scaling,
    /// Whether to match the model's confidence to its accuracy on held-out tracks and artists. On
    /// by default. This costs five more fits, and never changes an example's predicted genre.
    /// Independent labels are not calibrated.
    pub calibrate: bool,
}

/// serde can only flatten named fields, so a learner such as `Knn(5)` goes under the key `learner`.
fn as_settings<S: Serializer>(learner: &impl Serialize, serializer: S) -> Result<S::Ok, S::Error> {
    match serde_json::to_value(learner).map_err(serde::ser::Error::custom)? {
        Value::Object(_) | Value::Null => learner.serialize(serializer),
        unnamed => serializer.collect_map([("learner", unnamed)]),
    }
}

impl<L> Recipe<L> {
    /// The default steps around a learner of your own.
    pub fn around(learner: L) -> Self {
        Self {
            learner,
            level_free: true,
            select: None,
            scaling: Scaling::Standard,
            calibrate: true,
        }
    }
}

impl Recipe {
    /// The default steps around one of this crate's learners.
    pub fn new(learner: impl Into<AnyLearner>) -> Self {
        Self::around(learner.into())
    }

    /// Lau and Ajoodha's steps: raw features, scaled to a range of 0 to 1, and no calibration.
    pub fn lau(learner: impl Into<AnyLearner>) -> Self {
        Self {
            level_free: false,
            scaling: Scaling::MinMax,
            calibrate: false,
            ..Self::around(learner.into())
        }
    }
}

impl<L: Settings> Settings for Recipe<L> {
    fn check(&self) -> Result<()> {
        check_range("select", self.select.unwrap_or(1), 1, 1_000_000)?;
        self.learner.check()
    }
}

/// A fitted [`Recipe`]. It takes unprocessed rows, with the training data's columns.
#[derive(Debug, Serialize, Deserialize)]
pub struct Pipeline<C = AnyClassifier> {
    width: usize,
    level_free: Option<LevelFree>,
    selected: Option<Vec<usize>>,
    scaler: Scaler,
    classifier: C,
    #[serde(rename = "sharpness")]
    exponent: Option<f32>,
}

impl<L: Learner> Learner for Recipe<L> {
    type Classifier = Pipeline<L::Classifier>;

    fn fit(&self, data: &Dataset, seed: u64) -> Result<Self::Classifier> {
        let pipeline = Uncalibrated(self).fit(data, seed)?;
        let calibrates = self.calibrate && data.label_kind().is_exclusive();
        let exponent = calibrates.then(|| cross_validate_exponent(&Uncalibrated(self), data, seed));
        Ok(Pipeline { exponent: exponent.transpose()?, ..pipeline })
    }

    fn runs_alone(&self) -> bool {
        self.learner.runs_alone()
    }
}

struct Uncalibrated<'a, L>(&'a Recipe<L>);

impl<L: Learner> Learner for Uncalibrated<'_, L> {
    type Classifier = Pipeline<L::Classifier>;

    fn fit(&self, data: &Dataset, seed: u64) -> Result<Self::Classifier> {
        self.fit_with(data, |scaled| self.0.learner.fit(scaled, seed))
    }

    fn fit_roughly(&self, data: &Dataset, seed: u64) -> Result<Self::Classifier> {
        self.fit_with(data, |scaled| self.0.learner.fit_roughly(scaled, seed))
    }
}

impl<L> Uncalibrated<'_, L> {
    /// Fits the steps, and then calls `fit` with the rows that they give.
    fn fit_with<C>(
        &self,
        raw: &Dataset,
        fit: impl FnOnce(&Dataset) -> Result<C>,
    ) -> Result<Pipeline<C>> {
        let Self(recipe) = self;
        raw.check_learnable()?;
        if raw.columns().is_empty() {
            return Err(Error::Unsuitable("a recipe takes named features, not images".into()));
        }
        let mut data = Cow::Borrowed(raw);
        let level_free = recipe.level_free.then(|| LevelFree::fit(raw)).flatten();
        if let Some(step) = &level_free {
            data = Cow::Owned(raw.with_columns(step.columns(), step.apply(raw.rows())?)?);
        }
        let mut selected = None;
        if let Some(count) = recipe.select {
            check_range("select", count, 1, data.columns().len())?;
            let best = information_gain(&data).into_iter().take(count);
            let (columns, names): (Vec<_>, _) =
                best.map(|gain| (gain.column, gain.feature)).unzip();
            data = Cow::Owned(data.with_columns(names, data.rows().select(Axis(1), &columns))?);
            selected = Some(columns);
        }
        let scaler = recipe.scaling.fit(data.rows());
        let scaled = data.with_columns(data.columns().to_vec(), scaler.apply(data.rows())?)?;
        let classifier = fit(&scaled)?;
        let width = raw.columns().len();
        Ok(Pipeline { width, level_free, selected, scaler, classifier, exponent: None })
    }
}

impl<C> Pipeline<C> {
    /// The fitted classifier, which receives the preprocessed rows.
    pub fn classifier(&self) -> &C {
        &self.classifier
    }
}

impl<C: Classifier> Classifier for Pipeline<C> {
    fn probabilities(&self, rows: ArrayView2<f32>) -> Result<Array2<f32>> {
        check_rows(&rows, self.width)?;
        let mut rows = CowArray::from(rows);
        if let Some(step) = &self.level_free {
            rows = step.apply(rows.view())?.into();
        }
        if let Some(columns) = &self.selected {
            check_parts(columns.iter().all(|&column| column < rows.ncols()))?;
            rows = rows.select(Axis(1), columns).into();
        }
        let probabilities =
            self.classifier.probabilities(self.scaler.apply(rows.view())?.view())?;
        match self.exponent {
            Some(exponent) => apply_exponent(probabilities, exponent),
            None => Ok(probabilities),
        }
    }

    fn label_kind(&self) -> LabelKind {
        self.classifier.label_kind()
    }
}
