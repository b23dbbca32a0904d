//! From audio to its likeliest genres.

use std::path::Path;

use genrekit_audio::{Decoder, resample};
use genrekit_core::probability::{TrackMean, ranking};
use genrekit_core::{Classifier, Error, Examples, FrontEnd, Layout, Result, Signal, check_samples};
use ndarray::Axis;

use crate::batch::{self, Player, Sink};
use crate::listen::{Reason, listen, places_of_columns};
use crate::model::Model;
use crate::prediction::{Genre, Prediction, Stretch};
use crate::sound;
use crate::votes::Votes;

impl<F: FrontEnd, C: Classifier> Model<F, C> {
    /// Classifies a file of any length, in constant memory. Errors name the file.
    pub fn classify_file(&self, path: impl AsRef<Path>) -> Result<Prediction> {
        self.classify_with(path.as_ref(), &Player::alone(), |_| Ok(()))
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
        let work =
            |path: &P, player: &Player| self.classify_with(path.as_ref(), player, |_| Ok(()));
        batch::run(paths, progress, work, emit)
    }

    /// The same, with each prediction's [timeline](Prediction::timeline).
    pub fn timelines<'a, P: AsRef<Path> + Sync>(
        &self,
        paths: &'a [P],
        progress: impl Fn(f64) + Sync,
        emit: impl FnMut(&'a P, Result<Prediction>) -> Result<()>,
    ) -> Result<()> {
        self.check_takes_audio()?;
        let work = |path: &P, player: &Player| {
            let mut timeline = Vec::new();
            let whole = self.classify_with(path.as_ref(), player, |stretch| {
                timeline.push(stretch);
                Ok(())
            });
            whole.map(|whole| Prediction { timeline, ..whole })
        };
        batch::run(paths, progress, work, emit)
    }

    /// Classifies all that a decoder has yet to give, such as a pipe or a file in memory.
    pub fn classify_stream(&self, decoder: Decoder) -> Result<Prediction> {
        self.follow(decoder, |_| Ok(()))
    }

    /// The same, and hands each window's genres to `visit` as soon as it has ended. The stream may
    /// be live and endless; an error from `visit` stops it.
    pub fn follow(
        &self,
        decoder: Decoder,
        visit: impl FnMut(Stretch) -> Result<()>,
    ) -> Result<Prediction> {
        let decoder = decoder.resampled(self.front_end().sample_rate())?;
        self.hear(|sink| decoder.for_each_chunk(sink), visit)
    }

    /// Classifies samples at any rate.
    pub fn classify(&self, signal: &Signal) -> Result<Prediction> {
        check_samples(&signal.samples)?;
        match self.front_end().sample_rate() {
            rate if rate == signal.sample_rate => {
                self.hear(|sink| sink(&signal.samples), |_| Ok(()))
            }
            rate => self.hear(|sink| sink(&resample(signal, rate)?.samples), |_| Ok(())),
        }
    }

    /// Refuses a model that was fitted on a table with columns that its front end lacks.
    pub fn check_takes_audio(&self) -> Result<()> {
        self.places_in(&self.front_end().layout()).map(drop)
    }

    /// Where each of the model's columns stands in the front end's rows. Images are taken whole.
    fn places_in(&self, layout: &Layout) -> Result<Vec<usize>> {
        let known = places_of_columns(layout);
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

    pub(crate) fn classify_with(
        &self,
        path: &Path,
        player: &Player,
        visit: impl FnMut(Stretch) -> Result<()>,
    ) -> Result<Prediction> {
        let play = |sink: Sink| player.play(path, self.front_end().sample_rate(), sink);
        self.hear(play, visit).map_err(|error| error.in_file(path))
    }

    fn hear(
        &self,
        play: impl FnOnce(Sink) -> Result<()>,
        mut visit: impl FnMut(Stretch) -> Result<()>,
    ) -> Result<Prediction> {
        let layout = self.front_end().layout();
        let (columns, features) =
            (self.places_in(&layout)?, sound::places_of_features(layout.columns()));
        let (mut votes, mut end) = (Votes::default(), 0.0);
        let reason = listen(self.front_end(), play, |window, Examples { rows, .. }| {
            let mut own = TrackMean::default();
            let reason = if rows.is_empty() {
                Some(if window.signal.is_silent() { Reason::Silent } else { Reason::TooShort })
            } else {
                let is_strange = match (self.familiarity(), &features) {
                    (Some(known), Some(places)) => {
                        known.count_unfamiliar(rows.select(Axis(1), places).view())? > 0
                    }
                    (Some(known), None) => {
                        known.count_unfamiliar(sound::features(window.signal)?.view())? > 0
                    }
                    (None, _) => false,
                };
                let rows = if columns.is_empty() { rows } else { rows.select(Axis(1), &columns) };
                let probabilities = self.probabilities(rows.view())?;
                own.add(probabilities.view());
                votes.add(window.signal, &own, is_strange);
                is_strange.then_some(Reason::Unfamiliar)
            };
            let start = std::mem::replace(&mut end, window.start_seconds + window.signal.seconds());
            visit(Stretch { start, end, prediction: self.prediction(&own, reason) })
        })?;
        let (song, is_unfamiliar) = votes.result();
        Ok(self.prediction(&song, reason.or(is_unfamiliar.then_some(Reason::Unfamiliar))))
    }

    fn prediction(&self, mean: &TrackMean, reason: Option<Reason>) -> Prediction {
        let probabilities = mean.probabilities().filter(|_| reason.is_none()).unwrap_or_default();
        let genre = |class: usize| Genre {
            label: self.labels()[class].clone(),
            probability: probabilities[class],
        };
        let genres = ranking(&probabilities).into_iter().map(genre).collect();
        Prediction { genres, reason, timeline: Vec::new() }
    }
}
