//! Cuts a stream into windows that overlap, in constant memory.

use genrekit_core::{Error, Patches, Result, Signal};

/// Takes a window, and the time in seconds at which its timeline entry ends.
pub(crate) type Emit<'a> = &'a mut dyn FnMut(&Signal, f64) -> Result<()>;

/// Emits the latest samples of a stream after every `hop` of them.
#[derive(Debug)]
pub(crate) struct OverlappingWindows {
    length: usize,
    hop: usize,
    patches: Option<Patches>,
    /// The latest samples. With patches, they start where the next patch does.
    window: Signal,
    /// The samples that must still arrive before that window is emitted.
    missing: usize,
    /// The length of the stream so far.
    samples_seen: u64,
    windows_emitted: u64,
}

impl OverlappingWindows {
    /// A window every `step_seconds`. The first ones are shorter than `seconds`.
    pub fn sliding(seconds: f64, step_seconds: f64, sample_rate: u32) -> Self {
        let [length, hop] = [seconds, step_seconds]
            .map(|seconds| (seconds * f64::from(sample_rate)).round().max(1.0) as usize);
        let window = Signal { samples: Vec::new(), sample_rate };
        Self {
            length,
            hop,
            patches: None,
            window,
            missing: hop,
            samples_seen: 0,
            windows_emitted: 0,
        }
    }

    /// Windows that each hold the patches that start within about `seconds`.
    pub fn of_patches(patches: Patches, seconds: f64, sample_rate: u32) -> Result<Self> {
        if !(1..=patches.length).contains(&patches.hop) || patches.padding[0] >= patches.length {
            return Err(Error::parameter(
                "patches",
                "their hop or padding does not fit their length",
            ));
        }
        let count =
            (seconds * f64::from(sample_rate) / patches.hop as f64).round().max(1.0) as usize;
        let length = (count - 1) * patches.hop + patches.length;
        Ok(Self {
            length,
            hop: count * patches.hop,
            patches: Some(patches),
            window: Signal { samples: vec![0.0; patches.padding[0]], sample_rate },
            missing: length - patches.padding[0],
            samples_seen: 0,
            windows_emitted: 0,
        })
    }

    pub fn push(&mut self, samples: &[f32], emit: Emit) -> Result<()> {
        self.samples_seen += samples.len() as u64;
        self.append(samples, emit)
    }

    /// Emits a last window, if a patch is left or a tenth of a step has passed since the one
    /// before.
    pub fn finish(mut self, emit: Emit) -> Result<()> {
        let is_due = match self.patches {
            Some(patches) => {
                self.append(&vec![0.0; patches.padding[1]], emit)?;
                self.window.samples.len() >= patches.length
            }
            None => {
                let arrived = self.hop - self.missing;
                arrived > 0 && (self.windows_emitted == 0 || 10 * arrived >= self.hop)
            }
        };
        if is_due { self.emit_window(self.samples_seen, emit) } else { Ok(()) }
    }

    fn append(&mut self, mut samples: &[f32], emit: Emit) -> Result<()> {
        while !samples.is_empty() {
            let (now, later) = samples.split_at(samples.len().min(self.missing));
            self.window.samples.extend_from_slice(now);
            (self.missing, samples) = (self.missing - now.len(), later);
            if self.missing == 0 {
                self.windows_emitted += 1;
                self.missing = self.hop;
                self.emit_window(
                    self.samples_seen.min(self.windows_emitted * self.hop as u64),
                    emit,
                )?;
                if self.patches.is_some() {
                    self.keep_last(self.length - self.hop);
                }
            }
        }
        Ok(())
    }

    fn emit_window(&mut self, end: u64, emit: Emit) -> Result<()> {
        self.keep_last(self.length);
        emit(&self.window, end as f64 / f64::from(self.window.sample_rate))
    }

    fn keep_last(&mut self, count: usize) {
        self.window.samples.drain(..self.window.samples.len().saturating_sub(count));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each window of the ramp 1, 2, 3... at 1000 Hz, with the sample at which its timeline entry
    /// ends.
    fn cut(mut windows: OverlappingWindows, length: usize, chunk: usize) -> Vec<(Vec<f32>, f64)> {
        let (ramp, mut found) = (Vec::from_iter((1..=length).map(|n| n as f32)), Vec::new());
        let mut note = |window: &Signal, end: f64| {
            found.push((window.samples.clone(), (1000.0 * end).round()));
            Ok(())
        };
        ramp.chunks(chunk).for_each(|chunk| windows.push(chunk, &mut note).unwrap());
        windows.finish(&mut note).unwrap();
        found
    }

    #[test]
    fn a_sliding_window_ends_at_each_step() {
        let spans = |seconds, step, length| {
            let windows = cut(OverlappingWindows::sliding(seconds, step, 1000), length, 7);
            Vec::from_iter(
                windows.into_iter().map(|(samples, end)| (samples[0], samples.len(), end)),
            )
        };
        let expected = [(1.0, 20, 20.0), (1.0, 40, 40.0), (11.0, 50, 60.0), (16.0, 50, 65.0)];
        assert_eq!(spans(0.05, 0.02, 65), expected);
        assert_eq!(spans(0.05, 0.02, 61), expected[..3]);
        assert_eq!(spans(0.05, 0.02, 1), [(1.0, 1, 1.0)]);
        assert_eq!(spans(0.01, 0.03, 60), [(21.0, 10, 30.0), (51.0, 10, 60.0)]);
    }

    #[test]
    fn every_patch_of_the_padded_song_is_in_exactly_one_window() {
        let patches = Patches { length: 10, hop: 4, padding: [2, 3] };
        let patches_of =
            |samples: &[f32]| Vec::from_iter(samples.windows(10).step_by(4).map(<[f32]>::to_vec));
        for (length, seconds) in (0..70).flat_map(|length| [(length, 0.001), (length, 0.012)]) {
            let song = (1..=length).map(|n| n as f32);
            let padded = Vec::from_iter([0.0; 2].into_iter().chain(song).chain([0.0; 3]));
            for chunk in [1, 5, 100] {
                let windows = OverlappingWindows::of_patches(patches, seconds, 1000).unwrap();
                let found = cut(windows, length, chunk);
                assert!(found.is_sorted_by(|a, b| a.1 < b.1));
                let found = Vec::from_iter(found.iter().flat_map(|(window, _)| patches_of(window)));
                assert_eq!(found, patches_of(&padded));
            }
        }
    }
}
