//! From audio to its likeliest genres.

use std::path::Path;

use genrekit_audio::{Decoder, resample};
use genrekit_core::probability::{TrackMean, ranking};
use genrekit_core::{Classifier, Error, FrontEnd, Result, Signal, check_samples};
use ndarray::Axis;
use serde::Serialize;

use crate::batch::{self, Player, Sink};
use crate::listen::{Reason, listen, places_of_columns};
use crate::model::Model;

/// A genre with its probability.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Genre {
    /// Its name.
    pub label: String,
    /// The mean of its probability over the song's windows.
    pub probability: f32,
}

/// What a model makes of one song.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Prediction {
    /// All the model's genres, from the likeliest down, or none.
    pub genres: Vec<Genre>,
    /// Why there are none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<Reason>,
}

impl<F: FrontEnd, C: Classifier> Model<F, C> {
    /// Classifies a file of any length, in constant memory. Errors name the file.
    pub fn classify_file(&self, path: impl AsRef<Path>) -> Result<Prediction> {
        self.classify_with(path.as_ref(), &Player::alone())
    }

    /// Classifies files in parallel, and hands each result to `emit` in order.
    ///
    /// A bad file is one more result; only an error from `emit`, or a model that
    /// [cannot take audio](Model::check_takes_audio), stops the batch. `progress` is told the
    /// share that is done.
    pub fn classify_files<'a, P: AsRef<Path> + Sync>(
        &self,
        paths: &'a [P],
        progress: impl Fn(f64) + Sync,
        emit: impl FnMut(&'a P, Result<Prediction>) -> Result<()>,
    ) -> Result<()> {
        self.check_takes_audio()?;
        batch::run(paths, progress, |path, player| self.classify_with(path.as_ref(), player), emit)
    }

    /// Classifies all that a decoder has yet to give, such as a pipe or a file in memory.
    pub fn classify_stream(&self, decoder: Decoder) -> Result<Prediction> {
        let decoder = decoder.resampled(self.front_end().sample_rate())?;
        self.predict(|sink| decoder.for_each_chunk(sink))
    }

    /// Classifies samples at any rate.
    pub fn classify(&self, signal: &Signal) -> Result<Prediction> {
        check_samples(&signal.samples)?;
        match self.front_end().sample_rate() {
            rate if rate == signal.sample_rate => self.predict(|sink| sink(&signal.samples)),
            rate => self.predict(|sink| sink(&resample(signal, rate)?.samples)),
        }
    }

    /// Refuses a model that was fitted on a table with columns that its front end lacks.
    pub fn check_takes_audio(&self) -> Result<()> {
        self.front_end_columns().map(drop)
    }

    /// Where each of the model's columns stands in the front end's rows. Images are taken whole.
    fn front_end_columns(&self) -> Result<Vec<usize>> {
        let known = places_of_columns(self.front_end());
        let position = |name: &String| {
            known.get(name).copied().ok_or_else(|| {
                Error::Unsuitable(format!(
                    "the model cannot classify audio: it was fitted on the column {name:?}, which \
                     genrekit cannot compute"
                ))
            })
        };
        self.columns().iter().map(position).collect()
    }

    fn classify_with(&self, path: &Path, player: &Player) -> Result<Prediction> {
        let play = |sink: Sink| player.play(path, self.front_end().sample_rate(), sink);
        self.predict(play).map_err(|error| error.in_file(path))
    }

    fn predict(&self, play: impl FnOnce(Sink) -> Result<()>) -> Result<Prediction> {
        let (columns, mut mean) = (self.front_end_columns()?, TrackMean::default());
        let reason = listen(self.front_end(), play, |examples| {
            let rows = if columns.is_empty() {
                examples.rows
            } else {
                examples.rows.select(Axis(1), &columns)
            };
            mean.add(self.probabilities(rows.view())?.view());
            Ok(())
        })?;
        let probabilities = mean.probabilities().unwrap_or_default();
        let genre = |class: usize| Genre {
            label: self.labels()[class].clone(),
            probability: probabilities[class],
        };
        Ok(Prediction { genres: ranking(&probabilities).into_iter().map(genre).collect(), reason })
    }
}
