//! Cuts a signal, whole or streamed, into blocks of overlapping frames.

use std::ops::Range;

use fearless_simd::Simd;
use fearless_simd_macros::simd;
use genrekit_core::{Error, Result, check_rate, check_samples};
use ndarray::Array2;
use serde::{Deserialize, Serialize};

use crate::simd::{LANES, Row, run};

/// The longest frame and the longest hop.
const MAX_LENGTH: usize = 1 << 16;

/// How a signal is cut into frames. The default is librosa's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Framing {
    /// The rate of the samples, in hertz: librosa's `sr`, 22,050.
    pub sample_rate: u32,
    /// The number of samples in a frame, from 2 to 65,536: `n_fft` or `frame_length`, 2048.
    pub frame_length: usize,
    /// The number of samples from one frame to the next, from 1 to 65,536: `hop_length`, 512.
    pub hop_length: usize,
    /// How the signal's ends are padded: `center` and `pad_mode`.
    pub padding: Padding,
}

/// The padding of half a frame at each end, so that frame `t` is centred on sample
/// `t * hop_length`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Padding {
    /// Silence: `pad_mode="constant"`.
    #[default]
    Zeros,
    /// The signal's mirror image: `pad_mode="reflect"`.
    Reflect,
    /// The first or last sample: `pad_mode="edge"`.
    Edge,
    /// Nothing, so that frame `t` starts at sample `t * hop_length`: `center=False`.
    None,
}

impl Default for Framing {
    fn default() -> Self {
        Self { sample_rate: 22_050, frame_length: 2048, hop_length: 512, padding: Padding::Zeros }
    }
}

/// The samples of one block of frames, padded where it passes an end of the signal.
pub(crate) struct Span<'a> {
    pub samples: &'a [f32],
    /// The part of `samples` that is not padding.
    pub real: Range<usize>,
    /// The block's frames: 16, or fewer in the last block.
    pub frames: Range<usize>,
}

impl Framing {
    /// The number of frames in a signal of `samples` samples. Fails if a setting is out of range,
    /// or if the signal is too short for one frame.
    pub fn frame_count(&self, samples: usize) -> Result<usize> {
        self.check()?;
        match self.frames_within(samples + 2 * self.pad()) {
            _ if samples == 0 => Err(Error::Empty("the signal has no samples".into())),
            0 => Err(Error::Unsuitable(format!(
                "{samples} samples do not fill one unpadded frame of {}",
                self.frame_length
            ))),
            frames => Ok(frames),
        }
    }

    pub(crate) fn check(&self) -> Result<()> {
        for (name, value, least) in
            [("frame_length", self.frame_length, 2), ("hop_length", self.hop_length, 1)]
        {
            if !(least..=MAX_LENGTH).contains(&value) {
                let reason = format!("{value} is outside {least} to {MAX_LENGTH}");
                return Err(Error::parameter(name, reason));
            }
        }
        check_rate(self.sample_rate)
    }

    /// The padding at each end, in samples.
    pub(crate) fn pad(&self) -> usize {
        if self.padding == Padding::None { 0 } else { self.frame_length / 2 }
    }

    /// The number of samples that `frames` frames cover.
    pub(crate) fn extent(&self, frames: usize) -> usize {
        (frames - 1) * self.hop_length + self.frame_length
    }

    fn frames_within(&self, samples: usize) -> usize {
        samples.checked_sub(self.frame_length).map_or(0, |spare| 1 + spare / self.hop_length)
    }

    /// Visits each block of a whole signal.
    pub(crate) fn for_each_span(&self, samples: &[f32], visit: impl FnMut(Span)) -> Result<()> {
        self.visit(samples, 0, 0..self.frame_count(samples.len())?, visit)
    }

    /// Visits the blocks that hold `frames`, given the signal's samples from `offset` on.
    fn visit(
        &self,
        buffered: &[f32],
        offset: usize,
        frames: Range<usize>,
        mut visit: impl FnMut(Span),
    ) -> Result<()> {
        let length = (offset + buffered.len()) as isize;
        let sample = |index: isize| buffered[index as usize - offset];
        let padding_at = |index: isize| match self.padding {
            Padding::Zeros | Padding::None => 0.0,
            Padding::Edge => sample(index.clamp(0, length - 1)),
            Padding::Reflect => {
                let period = (2 * length - 2).max(1);
                let phase = index.rem_euclid(period);
                sample(phase.min(period - phase))
            }
        };
        for first in frames.clone().step_by(LANES) {
            let frames = first..frames.end.min(first + LANES);
            let start = (first * self.hop_length) as isize - self.pad() as isize;
            let end = start + self.extent(frames.len()) as isize;
            let (from, to) = (start.max(0), end.min(length));
            let inside = &buffered[from as usize - offset..to as usize - offset];
            run!(check(inside))?;
            let real = (from - start) as usize..(to - start) as usize;
            if (from, to) == (start, end) {
                visit(Span { samples: inside, real, frames });
            } else {
                let mut padded: Vec<f32> = (start..from).map(padding_at).collect();
                padded.extend_from_slice(inside);
                padded.extend((to..end).map(padding_at));
                visit(Span { samples: &padded, real, frames });
            }
        }
        Ok(())
    }
}

#[simd]
fn check<S: Simd>(_: S, samples: &[f32]) -> Result<()> {
    check_samples(samples)
}

/// Cuts a stream into exactly the blocks that the whole signal would give.
pub(crate) struct Framer {
    framing: Framing,
    /// The samples that are still needed, and the position of the first of them.
    buffered: Vec<f32>,
    offset: usize,
    next_frame: usize,
}

impl Framer {
    pub fn new(framing: Framing) -> Self {
        Self { framing, buffered: Vec::new(), offset: 0, next_frame: 0 }
    }

    pub fn push(&mut self, samples: &[f32], mut visit: impl FnMut(Span)) -> Result<()> {
        let (hop, pad) = (self.framing.hop_length, self.framing.pad());
        for chunk in samples.chunks(LANES * self.framing.frame_length) {
            self.buffered.extend_from_slice(chunk);
            let length = self.offset + self.buffered.len();
            let ready = self.framing.frames_within(pad + length) / LANES * LANES;
            if ready > self.next_frame {
                self.framing.visit(
                    &self.buffered,
                    self.offset,
                    self.next_frame..ready,
                    &mut visit,
                )?;
                self.next_frame = ready;
                // The next block starts here, unless it must mirror samples from before.
                let keep = (ready * hop).min(length - 1).saturating_sub(pad);
                self.buffered.drain(..keep - self.offset);
                self.offset = keep;
            }
        }
        Ok(())
    }

    /// Visits the last blocks, and returns the stream's length.
    pub fn finish(self, visit: impl FnMut(Span)) -> Result<usize> {
        let length = self.offset + self.buffered.len();
        let frames = self.next_frame..self.framing.frame_count(length)?;
        self.framing.visit(&self.buffered, self.offset, frames, visit)?;
        Ok(length)
    }
}

/// Copies a block's rows into the columns `frames` of a row-major array.
pub(crate) fn put_columns(array: &mut Array2<f32>, frames: Range<usize>, rows: &[Row]) {
    let width = array.ncols();
    let values = array.as_slice_mut().expect("the array is row-major");
    for (line, row) in values.chunks_exact_mut(width).zip(rows) {
        match <&mut [f32; LANES]>::try_from(&mut line[frames.clone()]) {
            Ok(whole) => *whole = row.0,
            Err(_) => line[frames.clone()].copy_from_slice(&row.0[..frames.len()]),
        }
    }
}
