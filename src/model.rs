//! A fitted classifier with all that it takes to use it.

use std::io::Write;
use std::path::Path;

use genrekit_classical::{Familiarity, Pipeline};
use genrekit_core::files::{check_output, write_atomically};
use genrekit_core::{
    Classifier, Dataset, Epoch, Error, FrontEnd, Learner, Result, archive, probability,
};
use ndarray::{Array2, ArrayView2};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::any::AnyModel;
use crate::corpus::Corpus;
use crate::front_end::{AnyFrontEnd, EncoderOptions};
use crate::sound;

/// A front end and a classifier that were trained together, with their labels.
///
/// The default types cover every model that the command line trains, and so all that
/// [`Corpus::open`] gives with [`Recipe::new`](crate::classical::Recipe::new) or a network. For any
/// other, name its types to [`Model::load_custom`].
#[derive(Debug, Serialize, Deserialize)]
pub struct Model<F = AnyFrontEnd, C = AnyModel> {
    labels: Vec<String>,
    columns: Vec<String>,
    front_end: F,
    learner: serde_json::Value,
    training: TrainingSummary,
    classifier: C,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    familiarity: Option<Familiarity>,
}

/// What a model was trained on. It names no track.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct TrainingSummary {
    /// The tracks of each genre, in the order of the labels.
    pub tracks: Vec<usize>,
    /// The rows or segments in all.
    pub examples: usize,
    /// The artists that were known.
    pub artists: usize,
    /// The learner's seed.
    pub seed: u64,
}

impl TrainingSummary {
    fn new(data: &Dataset, seed: u64) -> Self {
        let mut tracks = vec![0; data.labels().len()];
        (0..data.tracks().len()).for_each(|track| tracks[data.class_of(track)] += 1);
        Self { tracks, examples: data.len(), artists: data.artist_count(), seed }
    }
}

impl Model {
    /// The model of GTZAN's ten genres that is built into this crate. Its card, in
    /// `docs/model-card.md`, says what it can and cannot do.
    pub fn built_in() -> Self {
        Self::from_bytes(include_bytes!("built_in.model")).expect("the built-in model is tested")
    }

    /// Reads a model file. Errors name it.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        Self::load_custom(path)
    }

    /// Readies a network or an encoder, and returns the device that it will use. An encoder's
    /// weights are loaded now, from another place if `options` names one. Other models need none of
    /// this, and return `None`.
    pub fn prepare(&mut self, options: &EncoderOptions) -> Result<Option<String>> {
        let network = self.classifier.use_device(options.device.as_deref().unwrap_or("auto"))?;
        Ok(self.front_end.load(options)?.or(network))
    }
}

/// A recipe's model, as the type that [`Model::load`] would give.
impl From<Model<AnyFrontEnd, Pipeline>> for Model {
    fn from(model: Model<AnyFrontEnd, Pipeline>) -> Self {
        let Model { labels, columns, front_end, learner, training, classifier, familiarity } =
            model;
        let classifier = AnyModel::Classical(classifier.into());
        Self { labels, columns, front_end, learner, training, classifier, familiarity }
    }
}

impl<F: FrontEnd, C: Classifier> Model<F, C> {
    /// Fits `learner` on all of `corpus`, and keeps its settings.
    pub fn train<L>(corpus: &Corpus<F>, learner: &L, seed: u64) -> Result<Self>
    where
        F: Clone,
        L: Learner<Classifier = C> + Serialize,
    {
        let data = &corpus.data;
        data.check_learnable()?;
        Ok(Self {
            labels: data.labels().to_vec(),
            columns: data.columns().to_vec(),
            front_end: corpus.front_end.clone(),
            learner: serde_json::to_value(learner).map_err(|e| Error::parameter("learner", e))?,
            training: TrainingSummary::new(data, seed),
            classifier: learner.fit(data, seed)?,
            familiarity: sound::familiarity(corpus.features.as_ref().unwrap_or(data))?,
        })
    }

    /// The genres, in the order of the columns of [`Classifier::probabilities`].
    pub fn labels(&self) -> &[String] {
        &self.labels
    }

    /// The columns of the rows that [`Classifier::probabilities`] takes. Images have none.
    pub fn columns(&self) -> &[String] {
        &self.columns
    }

    /// What turns audio into rows.
    pub fn front_end(&self) -> &F {
        &self.front_end
    }

    /// The fitted classifier.
    pub fn classifier(&self) -> &C {
        &self.classifier
    }

    /// The same, such as to [choose its device](AnyModel::use_device).
    pub fn classifier_mut(&mut self) -> &mut C {
        &mut self.classifier
    }

    /// The settings of the learner that fitted it.
    pub fn learner(&self) -> &serde_json::Value {
        &self.learner
    }

    /// What tells it that a sound is far from its training data, if it can tell.
    pub fn familiarity(&self) -> Option<&Familiarity> {
        self.familiarity.as_ref()
    }

    /// Makes it name genres even for such sound.
    pub fn accept_any_sound(&mut self) {
        self.familiarity = None;
    }

    /// What it was trained on.
    pub fn training(&self) -> &TrainingSummary {
        &self.training
    }
}

impl<F: FrontEnd, C: Classifier> Classifier for Model<F, C> {
    fn probabilities(&self, rows: ArrayView2<f32>) -> Result<Array2<f32>> {
        probability::checked(&self.classifier, rows, self.labels.len())
    }

    fn history(&self) -> &[Epoch] {
        self.classifier.history()
    }
}

impl<F: Serialize, C: Serialize> Model<F, C> {
    /// The bytes of its model file. The same model always gives the same bytes.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        archive::encode(self)
    }

    /// Writes its model file, atomically. It replaces nothing but another model.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        check_output(path.as_ref(), "model", archive::is_model_header)?;
        write_atomically(path.as_ref(), |file| Ok(file.write_all(&self.to_bytes()?)?))
    }
}

impl<F: FrontEnd + DeserializeOwned, C: Classifier + DeserializeOwned> Model<F, C> {
    /// Reads the bytes of a model file, and tries the model once.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let model: Self = archive::decode(bytes)?;
        // A network is checked when it is first used, which may be on a device yet to be chosen.
        if !model.columns.is_empty() {
            model.probabilities(Array2::ones((1, model.columns.len())).view())?;
        }
        Ok(model)
    }

    /// Reads a model file whose front end or classifier is of your own type.
    pub fn load_custom(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let load = || Self::from_bytes(&archive::read(path)?);
        load().map_err(|error| error.in_file(path))
    }
}
