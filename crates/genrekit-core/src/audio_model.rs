use ndarray::{Array1, Array2};

use crate::{Result, Signal};

/// How a model's labels relate to each other.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum LabelKind {
    /// Exactly one label is right, so the probabilities sum to 1.
    #[default]
    Exclusive,
    /// Any number of labels may be right, and each has a probability of its own.
    Independent,
}

/// What an [`AudioModel`] finds in one window of audio.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Scores {
    /// A row for each part of the window that was scored, and a column for each label. A window
    /// that is too short has no rows.
    pub probabilities: Array2<f32>,
    /// A description of the window in which similar music lies close together, if the model has one.
    pub embedding: Option<Array1<f32>>,
    /// Whether the window is so unlike the training data that its probabilities mean little.
    pub is_outlier: bool,
}

/// Turns windows of audio into scores for its labels, and into an embedding if it has one.
///
/// This is all that classifying, timelines, tagging, similarity and scoring need of a model. A
/// trained `genrekit::Model` implements it, and so can any pretrained network.
pub trait AudioModel: Send + Sync {
    /// The rate that audio is resampled to before it reaches [`AudioModel::score`].
    fn sample_rate(&self) -> u32;

    /// The length of the windows that songs are cut into.
    fn window_seconds(&self) -> f64;

    /// The labels, in the order of the columns of [`Scores::probabilities`].
    fn labels(&self) -> &[String];

    /// Whether the labels exclude each other, as they do by default.
    fn label_kind(&self) -> LabelKind {
        LabelKind::Exclusive
    }

    /// Scores one window that is not silent. It is shorter than usual only if the whole song is.
    fn score(&self, window: &Signal) -> Result<Scores>;

    /// Fails if the model cannot score any audio, so that a batch can stop before its first file.
    fn check_takes_audio(&self) -> Result<()> {
        Ok(())
    }
}
