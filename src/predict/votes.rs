//! Combines the predictions for a song's windows into one, ignoring quiet gaps between its parts.

use std::collections::BTreeMap;

use genrekit_core::Signal;
use genrekit_core::probability::TrackMean;

use super::prediction::Reason;

/// A window this many decibels under the song's loudest is a gap, such as before a hidden track.
const GAP_DECIBELS: i32 = 40;
/// A window that gets no genre, such as hiss, is a gap if it is this many decibels under the loudest.
const UNFAMILIAR_GAP_DECIBELS: i32 = 20;
/// A recording is music if at least one of its windows in this many is. A podcast has fewer, and a
/// song with a spoken introduction has more.
const WINDOWS_FOR_ONE_OF_MUSIC: usize = 3;
/// The level is estimated from one sample in this many.
const STRIDE: usize = 13;

/// The windows so far, grouped by their level in whole decibels and by why they get no genre, so
/// that memory does not grow with the song.
#[derive(Default)]
pub(crate) struct Votes(BTreeMap<(i32, Option<Reason>), (TrackMean, usize)>);

impl Votes {
    pub fn add(&mut self, level: i32, probabilities: &TrackMean, reason: Option<Reason>) {
        let (mean, windows) = self.0.entry((level, reason)).or_default();
        mean.merge(probabilities);
        *windows += 1;
    }

    /// The mean over the windows of music that are not gaps, and why the song gets no genre, if it
    /// gets none.
    pub fn result(&self) -> (TrackMean, Option<Reason>) {
        let loudest = self.0.last_key_value().map_or(0, |((level, _), _)| *level);
        let (mut song, mut counts) = (TrackMean::default(), BTreeMap::new());
        for (&(level, reason), (mean, windows)) in &self.0 {
            if loudest - level < reason.map_or(GAP_DECIBELS, |_| UNFAMILIAR_GAP_DECIBELS) {
                *counts.entry(reason).or_default() += windows;
                if matches!(reason, None | Some(Reason::Unfamiliar)) {
                    song.merge(mean);
                }
            }
        }
        let [music, unfamiliar, speech, other] =
            [None, Some(Reason::Unfamiliar), Some(Reason::Speech), Some(Reason::NotMusic)]
                .map(|reason| counts.get(&reason).copied().unwrap_or(0));
        let reason = if WINDOWS_FOR_ONE_OF_MUSIC * (music + unfamiliar) < counts.values().sum() {
            Some(if speech >= other { Reason::Speech } else { Reason::NotMusic })
        } else {
            (unfamiliar > music).then_some(Reason::Unfamiliar)
        };
        (song, reason)
    }
}

/// The level in decibels, without any DC offset.
pub(crate) fn decibels(window: &Signal) -> i32 {
    let samples = window.samples.iter().step_by(STRIDE).map(|&sample| f64::from(sample));
    let count = samples.len() as f64;
    let (sum, squares) = samples.fold((0.0, 0.0), |(sum, squares), x| (sum + x, squares + x * x));
    (10.0 * (squares / count - (sum / count).powi(2)).max(1e-12).log10()).round() as i32
}
