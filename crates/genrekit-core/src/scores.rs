use ndarray::{Array1, Array2, aview1};
use serde::{Deserialize, Serialize};

use crate::probability::TrackMean;
use crate::{Error, Result};

/// What a window of audio mostly holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Sound {
    /// Music, or any sound if the model cannot tell.
    #[default]
    Music,
    /// Speech without music.
    Speech,
    /// Neither music nor speech, such as noise, rain or an engine.
    Other,
}

/// What an [`AudioModel`](crate::AudioModel) finds in one window of audio.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Scores {
    /// A row for each part of the window that was scored, and a column for each label. A window
    /// that is too short has no rows.
    pub probabilities: Array2<f32>,
    /// The window's embedding, if the model has one. Similar music has similar embeddings.
    pub embedding: Option<Array1<f32>>,
    /// Whether the window is so unlike the training data that its probabilities mean little.
    pub is_outlier: bool,
    /// The kind of sound. Only music gets a genre.
    pub sound: Sound,
    /// The probability of each of the model's [tags](crate::AudioModel::tags).
    pub tags: Vec<f32>,
}

impl Scores {
    /// The scores as one list, with the mean of the rows of probabilities in place of each row.
    pub(crate) fn to_values(&self) -> Vec<f32> {
        let head = [self.probabilities.nrows(), self.is_outlier.into(), self.sound as usize];
        let mut mean = TrackMean::default();
        mean.add(self.probabilities.view());
        let mean = mean.probabilities().unwrap_or_default();
        let rest = mean.iter().chain(&self.tags).chain(self.embedding.iter().flatten());
        head.map(|number| number as f32).iter().chain(rest).copied().collect()
    }

    pub(crate) fn from_values(values: &[f32], labels: usize, tags: usize) -> Result<Self> {
        let read = || {
            let (&[rows, is_outlier, sound], mut rest) = values.split_first_chunk()?;
            if rows == 0.0 {
                return Some(Self::default());
            }
            let (mean, tags) = (aview1(rest.split_off(..labels)?), rest.split_off(..tags)?);
            Some(Self {
                probabilities: mean.broadcast((rows as usize, labels))?.to_owned(),
                embedding: (!rest.is_empty()).then(|| rest.to_vec().into()),
                is_outlier: is_outlier != 0.0,
                sound: *[Sound::Music, Sound::Speech, Sound::Other].get(sound as usize)?,
                tags: tags.to_vec(),
            })
        };
        read().ok_or_else(|| Error::parameter("analysis", "it is from another model"))
    }
}
