//! The methods of [`Classify`] on [`Model`] itself, so that a program needs no other import.

use std::path::Path;

use genrekit_audio::Decoder;
use genrekit_core::{Classifier, FrontEnd, Result, Signal};

use super::trained::Model;
use crate::predict::classify::Classify;
use crate::predict::prediction::{Prediction, TimelineEntry};

impl<F: FrontEnd, C: Classifier> Model<F, C> {
    /// Classifies a file of any length. It fails, and names the file, if that cannot be decoded.
    pub fn classify_file(&self, path: impl AsRef<Path>) -> Result<Prediction> {
        Classify::classify_file(self, path)
    }

    /// Classifies files in parallel, as [`Classify::classify_files`] describes. It fails if `emit`
    /// does, or if the model cannot classify audio.
    pub fn classify_files<'a, P: AsRef<Path> + Sync>(
        &self,
        paths: &'a [P],
        progress: impl Fn(f64) + Sync,
        emit: impl FnMut(&'a P, Result<Prediction>) -> Result<()>,
    ) -> Result<()> {
        Classify::classify_files(self, paths, progress, emit)
    }

    /// Classifies files in parallel, with a timeline each, as [`Classify::timelines`] describes. It
    /// fails if `emit` does, or if the model cannot classify audio.
    pub fn timelines<'a, P: AsRef<Path> + Sync>(
        &self,
        paths: &'a [P],
        progress: impl Fn(f64) + Sync,
        emit: impl FnMut(&'a P, Result<Prediction>) -> Result<()>,
    ) -> Result<()> {
        Classify::timelines(self, paths, progress, emit)
    }

    /// Classifies all the audio that is left in a decoder. It fails if that cannot be decoded.
    pub fn classify_stream(&self, decoder: Decoder) -> Result<Prediction> {
        Classify::classify_stream(self, decoder)
    }

    /// Classifies a live stream window by window, as [`Classify::follow`] describes. It fails if
    /// decoding, the model or `visit` does.
    pub fn follow(
        &self,
        decoder: Decoder,
        visit: impl FnMut(TimelineEntry) -> Result<()>,
    ) -> Result<Prediction> {
        Classify::follow(self, decoder, visit)
    }

    /// Classifies samples at any rate. It fails if a sample is NaN or infinite, if the rate is out
    /// of range, or if the model fails.
    pub fn classify(&self, signal: &Signal) -> Result<Prediction> {
        Classify::classify(self, signal)
    }
}
