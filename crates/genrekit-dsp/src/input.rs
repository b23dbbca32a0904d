//! Feeds a spectral feature with blocks of power, from audio or from a given spectrogram.

use std::ops::Range;

use genrekit_core::{Error, Result};
use genrekit_support::with_huge_pages;
use ndarray::{Array1, Array2, ArrayView2, Axis};

use crate::audio::Audio;
use crate::framing::put_columns;
use crate::simd::{LANES, Row};
use crate::stft::{Block, Stft};

/// The largest power whose sums over a frame stay finite.
const MAX_POWER: f32 = 1e32;

/// What a spectral feature is computed from. A reference to any [`Audio`] or to a two-dimensional
/// array converts to it.
///
/// # Invalid input
///
/// A feature fails on [invalid audio](Audio#invalid-audio). It also fails on a spectrogram that has
/// no frames, has another number of bins than the plan, or has a value that is negative, NaN or
/// above 1e32.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Input<'a> {
    /// Audio at the plan's sample rate.
    Samples(&'a [f32]),
    /// Any [`Audio`], such as a signal with its sample rate.
    Audio(&'a dyn Audio),
    /// A power spectrogram shaped `(bins, frames)`, as [`Stft::power`] gives it.
    Power(ArrayView2<'a, f32>),
}

impl<'a> From<&'a [f32]> for Input<'a> {
    fn from(samples: &'a [f32]) -> Self {
        Self::Samples(samples)
    }
}

impl<'a, A: Audio> From<&'a A> for Input<'a> {
    fn from(audio: &'a A) -> Self {
        Self::Audio(audio)
    }
}

impl<'a> From<ArrayView2<'a, f32>> for Input<'a> {
    fn from(power: ArrayView2<'a, f32>) -> Self {
        Self::Power(power)
    }
}

impl<'a> From<&'a Array2<f32>> for Input<'a> {
    fn from(power: &'a Array2<f32>) -> Self {
        Self::Power(power.view())
    }
}

impl Stft {
    pub(crate) fn samples<'a>(&self, audio: &'a (impl Audio + ?Sized)) -> Result<&'a [f32]> {
        audio.samples_at(self.framing().sample_rate)
    }

    pub(crate) fn frame_count(&self, input: Input) -> Result<usize> {
        match input {
            Input::Samples(samples) => self.framing().frame_count(samples.len()),
            Input::Audio(audio) => self.frame_count(self.samples(audio)?.into()),
            Input::Power(power) => self.check_shape(power.dim()),
        }
    }

    /// The number of frames in a spectrogram of this shape, if this plan could have made it.
    pub(crate) fn check_shape(&self, (bins, frames): (usize, usize)) -> Result<usize> {
        if bins == self.bins() && frames > 0 {
            return Ok(frames);
        }
        let reason = format!("its shape is ({bins}, {frames}), not ({}, frames)", self.bins());
        Err(Error::parameter("spectrogram", reason))
    }

    /// Visits the frames and the power of each block.
    pub(crate) fn for_each_block(
        &self,
        input: Input,
        mut visit: impl FnMut(Range<usize>, &[Row]),
    ) -> Result<()> {
        let power = match input {
            Input::Power(power) => power,
            Input::Audio(audio) => return self.for_each_block(self.samples(audio)?.into(), visit),
            Input::Samples(samples) => {
                let mut block = Block::for_power(self);
                return self.framing().for_each_span(samples, |span| {
                    self.transform(&span, &mut block);
                    visit(span.frames, block.power());
                });
            }
        };
        self.check_shape(power.dim())?;
        let mut rows = vec![Row::ZERO; self.bins()];
        for (index, columns) in power.axis_chunks_iter(Axis(1), LANES).enumerate() {
            for (row, line) in rows.iter_mut().zip(columns.rows()) {
                *row = Row(std::array::from_fn(|lane| line.get(lane).copied().unwrap_or(0.0)));
            }
            let values: &[f32] = bytemuck::cast_slice(&rows);
            if !values.iter().fold(true, |good, value| good & (0.0..=MAX_POWER).contains(value)) {
                return Err(Error::Malformed("a power is negative, NaN or too large".into()));
            }
            visit(index * LANES..index * LANES + columns.ncols(), &rows);
        }
        Ok(())
    }

    /// A feature of `height` values per frame, which `compute` makes from a block's power.
    pub(crate) fn map_blocks(
        &self,
        input: Input,
        height: usize,
        mut compute: impl FnMut(&[Row], &mut [Row]),
    ) -> Result<Array2<f32>> {
        let frames = self.frame_count(input)?;
        let zeros = with_huge_pages(vec![0.0; height * frames]);
        let mut array = Array2::from_shape_vec((height, frames), zeros).expect("the sizes agree");
        let mut rows = vec![Row::ZERO; height];
        self.for_each_block(input, |frames, power| {
            compute(power, &mut rows);
            put_columns(&mut array, frames, &rows);
        })?;
        Ok(array)
    }

    /// A feature of one value per frame.
    pub(crate) fn map_frames(
        &self,
        input: Input,
        mut compute: impl FnMut(&[Row]) -> Row,
    ) -> Result<Array1<f32>> {
        Ok(self.map_blocks(input, 1, |power, out| out[0] = compute(power))?.remove_axis(Axis(0)))
    }
}

/// Keeps a signal's blocks for a second pass, unless it is too long and must be computed again.
#[derive(Default)]
pub(crate) struct BlockCache {
    rows: Vec<Row>,
    frames: usize,
    overflowed: bool,
}

impl BlockCache {
    /// 64 MiB: the power of six minutes of audio, by default.
    const MAX_ROWS: usize = 1 << 20;

    pub fn clear(&mut self) {
        self.rows.clear();
        self.overflowed = false;
    }

    pub fn push(&mut self, frames: &Range<usize>, block: &[Row]) {
        self.overflowed |= self.rows.len() + block.len() > Self::MAX_ROWS;
        if !self.overflowed {
            if self.rows.len() + block.len() > self.rows.capacity() {
                // Aligned memory cannot grow in place, so it grows in two steps: to the size of a
                // clip, and then to the limit.
                let capacity =
                    if self.rows.is_empty() { Self::MAX_ROWS / 8 } else { Self::MAX_ROWS };
                let old = std::mem::replace(
                    &mut self.rows,
                    with_huge_pages(Vec::with_capacity(capacity)),
                );
                self.rows.extend_from_slice(&old);
            }
            self.rows.extend_from_slice(block);
            self.frames = frames.end;
        }
    }

    /// Visits the blocks again, if all were kept.
    #[must_use]
    pub fn replay(&self, mut visit: impl FnMut(Range<usize>, &[Row])) -> bool {
        if !self.overflowed {
            let blocks = self.rows.chunks_exact(self.rows.len() / self.frames.div_ceil(LANES));
            for (first, block) in (0..self.frames).step_by(LANES).zip(blocks) {
                visit(first..self.frames.min(first + LANES), block);
            }
        }
        !self.overflowed
    }
}
