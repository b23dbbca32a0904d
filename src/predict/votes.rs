//! Combines the predictions for a song's windows into one, ignoring quiet gaps between its parts.

use std::collections::BTreeMap;

use genrekit_core::Signal;
use genrekit_core::probability::TrackMean;

/// A window this many decibels under the song's loudest is a gap, such as before a hidden track.
const GAP_DECIBELS: i32 = 40;
/// An outlier window, such as hiss, is a gap if it is this many decibels under the loudest.
const UNFAMILIAR_GAP_DECIBELS: i32 = 20;
/// The level is estimated from one sample in this many.
const STRIDE: usize = 13;

/// The windows so far, grouped by their level in whole decibels and by whether they are far from
/// the training data, so that memory does not grow with the song.
#[derive(Default)]
pub(crate) struct Votes(BTreeMap<(i32, bool), (TrackMean, usize)>);

impl Votes {
    pub fn add(&mut self, window: &Signal, probabilities: &TrackMean, is_unfamiliar: bool) {
        let (mean, windows) = self.0.entry((decibels(window), is_unfamiliar)).or_default();
        mean.merge(probabilities);
        *windows += 1;
    }

    /// The mean over the windows that are not gaps, and whether most of those are far from the
    /// training data.
    pub fn result(&self) -> (TrackMean, bool) {
        let loudest = self.0.last_key_value().map_or(0, |((level, _), _)| *level);
        let (mut song, mut counts) = (TrackMean::default(), [0, 0]);
        for (&(level, is_unfamiliar), (mean, windows)) in &self.0 {
            if loudest - level < if is_unfamiliar { UNFAMILIAR_GAP_DECIBELS } else { GAP_DECIBELS }
            {
                song.merge(mean);
                counts[usize::from(is_unfamiliar)] += windows;
            }
        }
        (song, counts[1] > counts[0])
    }
}

/// The level in decibels, without any DC offset.
fn decibels(window: &Signal) -> i32 {
    let samples = window.samples.iter().step_by(STRIDE).map(|&sample| f64::from(sample));
    let count = samples.len() as f64;
    let (sum, squares) = samples.fold((0.0, 0.0), |(sum, squares), x| (sum + x, squares + x * x));
    (10.0 * (squares / count - (sum / count).powi(2)).max(1e-12).log10()).round() as i32
}
