//! Short parts of a song at regular intervals, which are decoded without the audio between them.

use std::ops::Range;

use genrekit_core::{Error, Result};

/// Decoding starts before an excerpt, since a packet depends on the ones before it: on so many, and in
/// MP3 also on about so many bytes.
const PRE_ROLL_PACKETS: f64 = 3.0;
const PRE_ROLL_BYTES: f64 = 900.0;
const MAX_PRE_ROLL_SECONDS: f64 = 0.5;

/// An excerpt from the middle of each period.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Excerpts {
    seconds: f64,
    period: f64,
}

impl Excerpts {
    pub fn new(seconds: f64, period: f64) -> Result<Self> {
        // No packet is as long as a second, so none reaches into two excerpts.
        if !(seconds > 0.0 && (seconds + 1.0..1e9).contains(&period)) {
            let reason = "each must have a length, and end at least a second before the next";
            return Err(Error::parameter("excerpts", reason));
        }
        Ok(Self { seconds, period })
    }

    /// The start of the excerpt that is playing at `time`, or else of the next.
    fn start_at(self, time: f64) -> f64 {
        let first = (self.period - self.seconds) / 2.0;
        first + ((time - first - self.seconds) / self.period + 1.0).floor() * self.period
    }

    /// Whether decoding must start at a packet with this time, length and size.
    pub fn is_near(self, start: f64, seconds: f64, bytes: usize) -> bool {
        let pre_roll = seconds * (PRE_ROLL_PACKETS + PRE_ROLL_BYTES / bytes.max(1) as f64);
        start + seconds + pre_roll.min(MAX_PRE_ROLL_SECONDS) > self.start_at(start)
    }

    /// Whether decoding that has started must go on at `time`.
    pub fn is_ahead(self, time: f64) -> bool {
        self.start_at(time) - time < MAX_PRE_ROLL_SECONDS
    }

    /// The frames of the nearest excerpt, counted from the start of a packet at `time`.
    pub fn frames_from(self, time: f64, sample_rate: u32) -> Range<u64> {
        let frame = |end: f64| ((end - time) * f64::from(sample_rate)).round() as u64;
        let start = self.start_at(time);
        frame(start)..frame(start + self.seconds)
    }
}
