//! From audio to its likeliest genres.

use std::path::Path;

use genrekit_audio::{Decoder, resample};
use genrekit_core::probability::TrackMean;
use genrekit_core::{AudioModel, Error, Result, Scores, Signal, check_samples};
use ndarray::Array1;

use super::batch::{self, FileProgress, Sink};
use super::prediction::{Prediction, TimelineEntry};
use super::predictor::{Predictor, Visit};
use super::windows::ModelWindows;

/// Classifies files, streams and samples. Every [`AudioModel`] can do this.
///
/// Each method fails if the audio cannot be decoded, or if the model fails on it.
pub trait Classify: AudioModel {
    /// Classifies a file of any length, in constant memory. It fails, and names the file, if that
    /// cannot be decoded or if the model fails.
    fn classify_file(&self, path: impl AsRef<Path>) -> Result<Prediction> {
        predict_file(self, path.as_ref(), &FileProgress::unreported(), &mut |_| Ok(()))
    }

    /// Classifies files in parallel, and passes each result to `emit` in order. `progress` is told
    /// the fraction that is done.
    ///
    /// A bad file's error goes to `emit` too. The batch stops only at an error from `emit`, or if
    /// the model [cannot take audio](AudioModel::check_takes_audio).
    fn classify_files<'a, P: AsRef<Path> + Sync>(
        &self,
        paths: &'a [P],
        progress: impl Fn(f64) + Sync,
        emit: impl FnMut(&'a P, Result<Prediction>) -> Result<()>,
    ) -> Result<()> {
        self.check_takes_audio()?;
        let work = |path: &P, file: &FileProgress| {
            predict_file(self, path.as_ref(), file, &mut |_| Ok(()))
        };
        batch::run(paths, progress, work, emit)
    }

    /// Classifies files in parallel, and gives each prediction a [timeline](Prediction::timeline).
    /// It reports results and errors as [`Classify::classify_files`] does.
    fn timelines<'a, P: AsRef<Path> + Sync>(
        &self,
        paths: &'a [P],
        progress: impl Fn(f64) + Sync,
        emit: impl FnMut(&'a P, Result<Prediction>) -> Result<()>,
    ) -> Result<()> {
        self.check_takes_audio()?;
        let work = |path: &P, file: &FileProgress| {
            let mut timeline = Vec::new();
            let whole = predict_file(self, path.as_ref(), file, &mut |entry| {
                timeline.push(entry);
                Ok(())
            });
            whole.map(|whole| Prediction { timeline, ..whole })
        };
        batch::run(paths, progress, work, emit)
    }

    /// Classifies all the audio that is left in a decoder, such as a pipe or a file in memory. It
    /// fails if decoding or the model does.
    fn classify_stream(&self, decoder: Decoder) -> Result<Prediction> {
        self.follow(decoder, |_| Ok(()))
    }

    /// Classifies a stream, and passes each window's genres to `visit` as soon as that window has
    /// ended. The stream may be live and endless, so it runs until decoding, the model or `visit`
    /// fails, or the stream ends.
    fn follow(
        &self,
        decoder: Decoder,
        mut visit: impl FnMut(TimelineEntry) -> Result<()>,
    ) -> Result<Prediction> {
        let decoder = decoder.resampled(self.sample_rate())?;
        predict(self, |sink| decoder.for_each_chunk(sink), &mut visit)
    }

    /// Classifies samples at any rate. It fails if a sample is NaN or infinite, if the rate is out
    /// of range, or if the model fails.
    fn classify(&self, signal: &Signal) -> Result<Prediction> {
        check_samples(&signal.samples)?;
        let resampled = (signal.sample_rate != self.sample_rate())
            .then(|| resample(signal, self.sample_rate()))
            .transpose()?;
        predict(self, |sink| sink(&resampled.as_ref().unwrap_or(signal).samples), &mut |_| Ok(()))
    }

    /// The mean embedding of a file's windows that are not silent. It fails if there are none, or
    /// if the model gives no embeddings. Errors name the file.
    fn embed_file(&self, path: impl AsRef<Path>) -> Result<Array1<f32>> {
        embed_file(self, path.as_ref(), &FileProgress::unreported())
    }
}

impl<M: AudioModel + ?Sized> Classify for M {}

pub(crate) fn predict_file(
    model: &(impl AudioModel + ?Sized),
    path: &Path,
    file: &FileProgress,
    visit: Visit,
) -> Result<Prediction> {
    predict(model, |sink| file.decode(path, model.sample_rate(), sink), visit)
        .map_err(|error| error.in_file(path))
}

pub(crate) fn embed_file(
    model: &(impl AudioModel + ?Sized),
    path: &Path,
    file: &FileProgress,
) -> Result<Array1<f32>> {
    let mut mean = TrackMean::default();
    let mut add = |window: &Signal, _end| {
        if !window.is_silent() {
            let Scores { probabilities, embedding, .. } = model.score(window)?;
            // Weight each window by its number of scored parts, since the last may have few.
            for embedding in
                embedding.iter().flat_map(|row| std::iter::repeat_n(row, probabilities.nrows()))
            {
                mean.add(embedding.view().insert_axis(ndarray::Axis(0)));
            }
        }
        Ok(())
    };
    let decoded = ModelWindows::new(model).and_then(|mut windows| {
        file.decode(path, model.sample_rate(), &mut |chunk| windows.push(chunk, &mut add))?;
        windows.finish(&mut add)
    });
    let missing =
        || Error::Unsuitable("it is silent or too short, or the model gives no embedding".into());
    decoded
        .and_then(|()| mean.probabilities().map(Array1::from).ok_or_else(missing))
        .map_err(|error| error.in_file(path))
}

fn predict(
    model: &(impl AudioModel + ?Sized),
    decode: impl FnOnce(Sink) -> Result<()>,
    visit: Visit,
) -> Result<Prediction> {
    let mut predictor = Predictor::new(model)?;
    decode(&mut |chunk| predictor.push(chunk, visit))?;
    predictor.finish(visit)
}
