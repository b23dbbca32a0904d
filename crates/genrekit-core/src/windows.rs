use crate::{Error, Result, Signal, check_rate};

/// The maximum length of a window. It is limited because a whole window is held in memory.
pub const MAX_WINDOW_SECONDS: f64 = 3600.0;

/// The length of each excerpt, for a model that hears only excerpts of a long file.
pub const EXCERPT_SECONDS: f64 = 3.0;

/// One window of a song's audio.
#[derive(Clone, Copy, Debug)]
pub struct Window<'a> {
    /// The window's start time in the song.
    pub start_seconds: f64,
    /// The window's audio.
    pub signal: &'a Signal,
}

/// Cuts a stream into windows of one length, in constant memory.
///
/// A remainder under a tenth of a window is dropped. A longer one gets a full window that ends
/// with the song, and so overlaps the one before. A song shorter than a window is used whole.
#[derive(Debug)]
pub struct Windows {
    length: usize,
    /// The latest `length` samples, as a ring buffer that is in order whenever a window is
    /// complete.
    ring: Signal,
    samples_seen: u64,
}

impl Windows {
    /// Prepares windows of `seconds` for a stream at `sample_rate`. It fails if the rate is out of
    /// range, or if a window would be shorter than one sample or longer than an hour.
    pub fn new(seconds: f64, sample_rate: u32) -> Result<Self> {
        check_rate(sample_rate)?;
        let length = (seconds * f64::from(sample_rate)).round();
        if !(length >= 1.0 && seconds <= MAX_WINDOW_SECONDS) {
            let reason = format!("{seconds} s is not between one sample and an hour");
            return Err(Error::parameter("window length", reason));
        }
        let ring = Signal { samples: Vec::new(), sample_rate };
        Ok(Self { length: length as usize, ring, samples_seen: 0 })
    }

    /// Takes the next samples, and calls `emit` with each window that they complete. It fails if
    /// `emit` does.
    pub fn push(
        &mut self,
        mut samples: &[f32],
        mut emit: impl FnMut(Window) -> Result<()>,
    ) -> Result<()> {
        while !samples.is_empty() {
            let filled = self.remainder();
            let (now, later) = samples.split_at(samples.len().min(self.length - filled));
            match self.ring.samples.get_mut(filled..filled + now.len()) {
                Some(oldest) => oldest.copy_from_slice(now),
                None => self.ring.samples.extend_from_slice(now),
            }
            self.samples_seen += now.len() as u64;
            samples = later;
            if self.remainder() == 0 {
                emit(self.window())?;
            }
        }
        Ok(())
    }

    /// Ends the stream, and calls `emit` with the last window if the remainder is long enough. It
    /// fails if `emit` does.
    pub fn finish(mut self, mut emit: impl FnMut(Window) -> Result<()>) -> Result<()> {
        let remainder = self.remainder();
        let is_whole_song = remainder as u64 == self.samples_seen;
        if remainder == 0 || (!is_whole_song && remainder * 10 < self.length) {
            return Ok(());
        }
        self.ring.samples.rotate_left(remainder);
        emit(self.window())
    }

    fn remainder(&self) -> usize {
        (self.samples_seen % self.length as u64) as usize
    }

    fn window(&self) -> Window<'_> {
        let start = self.samples_seen - self.ring.samples.len() as u64;
        let start_seconds = start as f64 / f64::from(self.ring.sample_rate);
        Window { start_seconds, signal: &self.ring }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    /// The start and end of each 100-sample window of the ramp 0, 1, 2...
    fn cut(length: usize, chunk: usize) -> Vec<(usize, usize)> {
        let ramp: Vec<f32> = (0..length).map(|n| n as f32).collect();
        let mut spans = Vec::new();
        let mut note = |window: Window| {
            let start = (window.start_seconds * 1000.0).round() as usize;
            let end = start + window.signal.samples.len();
            assert_eq!(window.signal.samples, ramp[start..end]);
            spans.push((start, end));
            Ok(())
        };
        let mut windows = Windows::new(0.1, 1000).unwrap();
        ramp.chunks(chunk).for_each(|chunk| windows.push(chunk, &mut note).unwrap());
        windows.finish(&mut note).unwrap();
        spans
    }

    #[test]
    fn remainders_follow_the_rule() {
        assert_eq!(cut(0, 7), []);
        assert_eq!(cut(3, 7), [(0, 3)]);
        assert_eq!(cut(100, 7), [(0, 100)]);
        assert_eq!(cut(109, 7), [(0, 100)]);
        assert_eq!(cut(110, 7), [(0, 100), (10, 110)]);
        assert_eq!(cut(299, 7), [(0, 100), (100, 200), (199, 299)]);
    }

    #[test]
    fn impossible_lengths_are_refused() {
        for seconds in [0.0, -1.0, 1e-9, 3601.0, f64::NAN, f64::INFINITY] {
            assert!(matches!(Windows::new(seconds, 22_050), Err(Error::Parameter { .. })));
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]
        #[test]
        fn chunked_equals_whole(length in 0..700usize, chunk in 1..300usize) {
            prop_assert_eq!(cut(length, chunk), cut(length, 1000));
        }
    }
}
