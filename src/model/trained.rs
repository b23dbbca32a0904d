//! A fitted classifier with all that it takes to use it on audio.

use std::sync::OnceLock;

use genrekit_classical::{OutlierDetector, Pipeline};
use genrekit_core::{
    AudioModel, Classifier, Device, Epoch, Error, FrontEnd, LabelKind, Result, Scores, Signal,
    Sound, probability, split_style,
};
use ndarray::{Array2, ArrayView2, Axis};
use serde::{Deserialize, Serialize};

use super::classifiers::AnyModel;
use super::columns::{StandardFeatures, positions_by_name};
use super::front_ends::AnyFrontEnd;
use super::registry::EncoderOptions;
use super::summary::TrainingSummary;
use super::{analysis, spelling};
use crate::predict::windows::checked_examples;

/// A front end and a classifier that were trained together, with their labels.
///
/// The default types cover every model that the command line trains. For a model with parts of
/// your own, name their types to [`Model::load_custom`].
#[derive(Debug, Serialize, Deserialize)]
pub struct Model<F = AnyFrontEnd, C = AnyModel> {
    pub(crate) labels: Vec<String>,
    pub(crate) columns: Vec<String>,
    pub(crate) front_end: F,
    pub(crate) learner: serde_json::Value,
    pub(crate) training: TrainingSummary,
    pub(crate) classifier: C,
    #[serde(rename = "familiarity", default, skip_serializing_if = "Option::is_none")]
    pub(crate) outlier_detector: Option<OutlierDetector>,
    /// The kinds of sound beside music that get a genre, where the front end can tell them apart.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) accepted_sounds: Vec<Sound>,
    /// Whether tags get the standard spelling of a label. A user's own labels stay as they are.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) has_standard_genres: bool,
    #[serde(skip)]
    pub(crate) column_map: OnceLock<ColumnMap>,
}

/// The positions, in the front end's rows, of the columns that the classifier and the outlier
/// detector use.
#[derive(Debug)]
pub(crate) struct ColumnMap {
    width: usize,
    /// The position of each of the model's columns, or the name of one that is missing.
    columns: Result<Vec<usize>, String>,
    features: StandardFeatures,
}

impl Model {
    /// Makes a network or an encoder ready on the device in `options`, and returns the device that
    /// it will use. Other models need nothing, and return `None`.
    ///
    /// This call loads an encoder's weights, from another place if `options` names one. It fails if
    /// they cannot be loaded, if the device cannot be used, or if `options` names an encoder and
    /// the model has none.
    pub fn prepare(&mut self, options: &EncoderOptions) -> Result<Option<Device>> {
        self.prepare_with_progress(options, |_| {})
    }

    /// Makes a network or an encoder ready for use, and tells `progress` the fraction of any
    /// download that is done. It returns and fails as [`Model::prepare`] does.
    pub fn prepare_with_progress(
        &mut self,
        options: &EncoderOptions,
        progress: impl Fn(f64),
    ) -> Result<Option<Device>> {
        let network = self.classifier.use_device(options.device)?;
        Ok(self.front_end.load(options, &progress)?.or(network))
    }
}

/// Gives a recipe's model the type that [`Model::load`] would give it.
impl From<Model<AnyFrontEnd, Pipeline>> for Model {
    fn from(model: Model<AnyFrontEnd, Pipeline>) -> Self {
        let Model {
            labels,
            columns,
            front_end,
            learner,
            training,
            classifier,
            outlier_detector,
            accepted_sounds,
            has_standard_genres,
            column_map,
        } = model;
        let classifier = AnyModel::Classical(classifier.into());
        Self {
            labels,
            columns,
            front_end,
            learner,
            training,
            classifier,
            outlier_detector,
            accepted_sounds,
            has_standard_genres,
            column_map,
        }
    }
}

impl<F: FrontEnd, C: Classifier> Model<F, C> {
    /// The genres, in the order of the columns of [`Classifier::probabilities`].
    pub fn labels(&self) -> &[String] {
        &self.labels
    }

    /// Whether the model gives one genre, or was trained on multi-label data.
    pub fn label_kind(&self) -> LabelKind {
        self.classifier.label_kind()
    }

    /// The names of the columns that [`Classifier::probabilities`] takes. A model of images has
    /// none.
    pub fn columns(&self) -> &[String] {
        &self.columns
    }

    /// The front end, which turns audio into rows.
    pub fn front_end(&self) -> &F {
        &self.front_end
    }

    /// The fitted classifier.
    pub fn classifier(&self) -> &C {
        &self.classifier
    }

    /// The fitted classifier, such as to [choose its device](AnyModel::use_device).
    pub fn classifier_mut(&mut self) -> &mut C {
        &mut self.classifier
    }

    /// The settings of the learner that fitted the model.
    pub fn learner(&self) -> &serde_json::Value {
        &self.learner
    }

    /// The detector of sound that is far from the training data, if the model has one.
    pub fn outlier_detector(&self) -> Option<&OutlierDetector> {
        self.outlier_detector.as_ref()
    }

    /// Has the model predict genres even for speech and noise, and removes its outlier detector.
    pub fn accept_any_sound(&mut self) {
        (self.outlier_detector, self.accepted_sounds) = (None, vec![Sound::Speech, Sound::Other]);
    }

    /// The size of the data that the model was trained on.
    pub fn training(&self) -> &TrainingSummary {
        &self.training
    }

    /// Fails if the model was fitted on a table with a column that its front end cannot compute.
    pub fn check_takes_audio(&self) -> Result<()> {
        self.column_map().map(drop)
    }

    /// Scores a window by the front end's rows. `features` gives its 57 features, if they are needed.
    fn score_rows(
        &self,
        rows: ArrayView2<f32>,
        features: impl Fn() -> Result<Array2<f32>>,
    ) -> Result<Scores> {
        if rows.is_empty() {
            return Ok(Scores::default());
        }
        let is_outlier = match &self.outlier_detector {
            Some(detector) => detector.count_outliers(features()?.view())? > 0,
            None => false,
        };
        let (sound, tags) = self.front_end.describe(rows.row(0));
        let sound = if self.accepted_sounds.contains(&sound) { Sound::Music } else { sound };
        let (probabilities, embedding) = match self.column_map()?.1 {
            [] => (self.probabilities(rows)?, None),
            columns => {
                (self.probabilities(rows.select(Axis(1), columns).view())?, rows.mean_axis(Axis(0)))
            }
        };
        Ok(Scores { probabilities, embedding, is_outlier, sound, tags })
    }

    fn column_map(&self) -> Result<(&ColumnMap, &[usize])> {
        let column_map = self.column_map.get_or_init(|| {
            let layout = self.front_end.layout();
            let known = positions_by_name(&layout);
            let columns = self
                .columns
                .iter()
                .map(|name| known.get(name).copied().ok_or_else(|| name.clone()));
            ColumnMap {
                width: layout.width(),
                columns: columns.collect(),
                features: StandardFeatures::among(layout.columns()),
            }
        });
        match &column_map.columns {
            Ok(columns) => Ok((column_map, columns)),
            Err(name) => Err(Error::Unsuitable(format!(
                "the model cannot classify audio: it was fitted on the column {name:?}, which \
                 genrekit cannot compute"
            ))),
        }
    }
}

impl<F: FrontEnd, C: Classifier> AudioModel for Model<F, C> {
    fn sample_rate(&self) -> u32 {
        self.front_end.sample_rate()
    }

    fn window_seconds(&self) -> f64 {
        self.front_end.window_seconds()
    }

    fn labels(&self) -> &[String] {
        &self.labels
    }

    fn tags(&self) -> &[String] {
        self.front_end.tags()
    }

    fn label_kind(&self) -> LabelKind {
        self.label_kind()
    }

    fn genre_tag<'a>(&self, label: &'a str) -> Option<&'a str> {
        match split_style(label) {
            // These are MTG-Jamendo's other categories.
            Some(("instrument" | "mood/theme", _)) => None,
            Some((_, style)) => Some(style),
            None if self.has_standard_genres => Some(spelling::standard(label)),
            None => Some(label),
        }
    }

    /// The embedding is the mean of the front end's rows, unless those are images.
    fn score(&self, window: &Signal) -> Result<Scores> {
        let (column_map, _) = self.column_map()?;
        let rows = checked_examples(&self.front_end, window, column_map.width)?.rows;
        self.score_rows(rows.view(), || column_map.features.of(window, rows.view()))
    }

    fn takes_excerpts(&self) -> bool {
        self.front_end.takes_excerpts()
    }

    fn cache_key(&self) -> Option<String> {
        self.front_end.cache_key()
    }

    fn analyse(&self, window: &Signal) -> Result<Vec<f32>> {
        let (ColumnMap { width, features, .. }, _) = self.column_map()?;
        analysis::analyse(&self.front_end, window, *width, features)
    }

    fn score_analysis(&self, analysis: &[f32]) -> Result<Scores> {
        let [rows, features] = analysis::split(analysis, self.column_map()?.0.width)?;
        self.score_rows(rows, || Ok(features.to_owned()))
    }

    fn check_takes_audio(&self) -> Result<()> {
        self.check_takes_audio()
    }
}

impl<F: FrontEnd, C: Classifier> Classifier for Model<F, C> {
    fn probabilities(&self, rows: ArrayView2<f32>) -> Result<Array2<f32>> {
        probability::checked(&self.classifier, rows, self.labels.len())
    }

    fn label_kind(&self) -> LabelKind {
        self.label_kind()
    }

    fn history(&self) -> &[Epoch] {
        self.classifier.history()
    }
}
