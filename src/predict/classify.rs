//! From audio to its likeliest genres.

use std::path::Path;

use genrekit_audio::{Decoder, resample};
use genrekit_core::{AudioModel, Result, Signal, check_samples};
use ndarray::Array1;

use super::batch::{self, FileProgress, Sink};
use super::excerpts::fold_windows;
use super::prediction::{Prediction, TimelineEntry};
use super::predictor::{Predictor, Visit};
use super::song::{Embedding, Genres, Summary, decide, score};

/// Classifies files, streams and samples. Every [`AudioModel`] can do this.
///
/// A model may [take only excerpts](AudioModel::takes_excerpts) of a long file. Timelines, streams
/// and samples are always heard whole. Each method fails if the audio cannot be decoded, or if the model fails on it.
pub trait Classify: AudioModel {
    /// Classifies a file of any length, in constant memory. It fails, and names the file, if that
    /// cannot be decoded or if the model fails.
    fn classify_file(&self, path: impl AsRef<Path>) -> Result<Prediction> {
        summarize::<Genres>(self, path.as_ref(), &FileProgress::unreported())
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
        let work = |path: &P, file: &FileProgress| summarize::<Genres>(self, path.as_ref(), file);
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
            let decode = |sink: Sink| file.decode(path.as_ref(), self.sample_rate(), sink);
            let whole = predict(self, decode, &mut |entry| {
                timeline.push(entry);
                Ok(())
            });
            whole.map(|whole| Prediction { timeline, ..whole }).map_err(|error| error.in_file(path))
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
        summarize::<Embedding>(self, path.as_ref(), &FileProgress::unreported())
    }
}

impl<M: AudioModel + ?Sized> Classify for M {}

/// Summarizes the windows of a file, or of its excerpts. Errors name the file.
pub(crate) fn summarize<S: Summary>(
    model: &(impl AudioModel + ?Sized),
    path: &Path,
    progress: &FileProgress,
) -> Result<S::Output> {
    let add = |summary: &mut S, window: &Signal| summary.add(model, score(model, window)?);
    let hear = |allows_excerpts| fold_windows(model, path, progress, allows_excerpts, add);
    model
        .check_takes_audio()
        .and_then(|()| decide(model, hear))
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
