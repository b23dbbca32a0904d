use std::ops::Range;

use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis};
use serde::{Deserialize, Serialize};

use crate::probability::{checked, most_probable};
use crate::{Dataset, Feature, LabelKind, Layout, Result, Signal, Sound, WithFeature};

/// The examples that a [`FrontEnd`] extracts from a signal.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Examples {
    /// One row for each example.
    pub rows: Array2<f32>,
    /// The seconds of the signal that each row describes.
    pub spans: Vec<Range<f64>>,
}

impl Examples {
    /// One row of `values`, which describe all of `window`.
    pub fn one(window: &Signal, values: impl IntoIterator<Item = f32>) -> Self {
        let span = 0.0..window.seconds();
        Self { rows: Array1::from_iter(values).insert_axis(Axis(0)), spans: vec![span] }
    }
}

/// Turns audio into the examples that a model is trained on and predicts from.
pub trait FrontEnd: Send + Sync {
    /// The rate that audio is resampled to before it reaches [`FrontEnd::examples`].
    fn sample_rate(&self) -> u32;

    /// The length of the windows that songs are cut into.
    fn window_seconds(&self) -> f64;

    /// What the values in a row are.
    fn layout(&self) -> Layout;

    /// Extracts the examples in one window. A window that is too short has none. The built-in front
    /// ends fail if the window has the wrong sample rate or an invalid sample.
    fn examples(&self, window: &Signal) -> Result<Examples>;

    /// The tags that the front end itself recognizes, such as styles and moods.
    fn tags(&self) -> &[String] {
        &[]
    }

    /// Reads from one of its rows the kind of sound, and the probability of each of its tags.
    fn describe(&self, _row: ArrayView1<f32>) -> (Sound, Vec<f32>) {
        (Sound::Music, Vec::new())
    }

    /// Whether excerpts of a long file describe it as well as all of it. A window then holds several
    /// excerpts of [`EXCERPT_SECONDS`](crate::EXCERPT_SECONDS) each.
    fn takes_excerpts(&self) -> bool {
        false
    }

    /// A name for the weights and settings that the rows depend on, under which they may be cached.
    fn cache_key(&self) -> Option<String> {
        None
    }

    /// Appends the values of `feature` to this front end's columns. Fails if a column name is
    /// repeated, or if the front end produces images.
    fn with<X: Feature>(self, feature: X) -> Result<WithFeature<Self, X>>
    where
        Self: Sized,
    {
        WithFeature::new(self, feature)
    }
}

/// Fits a [`Classifier`] to labelled examples.
pub trait Learner: Sync {
    /// The fitted model.
    type Classifier: Classifier;

    /// Fits a model. The same data and `seed` give the same model. The built-in learners fail if a
    /// setting is out of range, or if the data has fewer than two genres.
    fn fit(&self, data: &Dataset, seed: u64) -> Result<Self::Classifier>;

    /// Fits a model whose confidence is close to that of [`Learner::fit`]'s model, in less time if
    /// possible. Calibration uses this on each of its folds. Fails when [`Learner::fit`] would.
    fn fit_roughly(&self, data: &Dataset, seed: u64) -> Result<Self::Classifier> {
        self.fit(data, seed)
    }

    /// Whether one fit takes the whole machine, so that folds must run one after another.
    fn runs_alone(&self) -> bool {
        false
    }
}

/// Turns examples into class probabilities.
pub trait Classifier: Send + Sync {
    /// One row of probabilities for each of `rows`, with a column for each of the training data's
    /// [labels](Dataset::labels). Unless those are [independent](Classifier::label_kind), each row
    /// sums to 1, as after [`from_weights`](crate::probability::from_weights).
    ///
    /// The built-in classifiers fail if `rows` has the wrong number of columns or a value that is
    /// not finite.
    fn probabilities(&self, rows: ArrayView2<f32>) -> Result<Array2<f32>>;

    /// Whether the labels exclude each other, as they do by default. A classifier that was fitted on
    /// multi-label data must say that they are independent.
    fn label_kind(&self) -> LabelKind {
        LabelKind::Exclusive
    }

    /// The most probable genre for each of `rows`. `labels` are the training data's. Fails if
    /// [`Classifier::probabilities`] fails, or does not give a probability for each label.
    fn predict<'a>(&self, rows: ArrayView2<f32>, labels: &'a [String]) -> Result<Vec<&'a str>> {
        let probabilities = checked(self, rows, labels.len())?;
        Ok(probabilities.outer_iter().map(|row| &*labels[most_probable(row)]).collect())
    }

    /// The loss and accuracy of each training epoch. It is empty unless training ran in epochs.
    fn history(&self) -> &[Epoch] {
        &[]
    }
}

/// The mean loss and accuracy of one pass over the training data.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Epoch {
    /// The mean loss on the training examples during the pass.
    pub loss: f64,
    /// The accuracy on the training examples.
    pub accuracy: f64,
    /// The loss on the validation examples after the pass, if there are any.
    pub validation_loss: Option<f64>,
    /// The accuracy on the validation examples, if there are any.
    pub validation_accuracy: Option<f64>,
}
