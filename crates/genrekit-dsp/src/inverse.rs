//! The inverse STFT, by weighted overlap-add.

use fearless_simd::Simd;
use fearless_simd_macros::simd;
use genrekit_core::{Error, Result};
use genrekit_support::with_huge_pages;
use ndarray::{Array1, ArrayView2, Axis};
use num_complex::Complex32;

use crate::fft::{FftBuffers, parts_mut};
use crate::simd::{LANES, Row, run};
use crate::stft::Stft;

impl Stft {
    /// The signal of `length` samples whose STFT is nearest to `spectrogram`, which is shaped
    /// `(bins, frames)`. Samples that no window covers are zero.
    ///
    /// Fails if the spectrogram has the wrong shape or gives samples that are not finite, or if the
    /// hop is longer than a frame.
    pub fn inverse(
        &self,
        spectrogram: ArrayView2<Complex32>,
        length: usize,
    ) -> Result<Array1<f32>> {
        let (framing, frames) = (self.framing(), self.check_shape(spectrogram.dim())?);
        let mut overlap_add = OverlapAdd::new(self)?;
        let mut spectrum = self.empty_spectrum();
        let capacity = framing.extent(frames).max(framing.pad() + length);
        let mut padded = with_huge_pages(Vec::with_capacity(capacity));
        for (index, block) in spectrogram.axis_chunks_iter(Axis(1), LANES).enumerate() {
            for (frame, column) in block.columns().into_iter().enumerate() {
                let (re, im) = parts_mut(&mut spectrum);
                column
                    .iter()
                    .zip(re.iter_mut().zip(im))
                    .for_each(|(bin, (re, im))| (*re, *im) = (bin.re, bin.im));
                overlap_add.add(frame, &mut spectrum);
            }
            let is_last = (index + 1) * LANES >= frames;
            overlap_add.drain(is_last, |samples, _| padded.extend_from_slice(samples));
        }
        padded.resize(framing.pad() + length, 0.0);
        if !padded.iter().fold(true, |finite, sample| finite & sample.is_finite()) {
            return Err(Error::Malformed("the spectrogram is NaN, infinite or too large".into()));
        }
        Ok(Array1::from(padded).slice_move(ndarray::s![framing.pad()..]))
    }
}

/// Rebuilds a padded signal block by block.
pub(crate) struct OverlapAdd {
    stft: Stft,
    buffers: FftBuffers,
    /// From the block's first sample on: the sum of windowed frames, and of squared windows.
    sums: Vec<f32>,
    weights: Vec<f32>,
}

impl OverlapAdd {
    pub fn new(stft: &Stft) -> Result<Self> {
        let framing = stft.framing();
        if framing.hop_length > framing.frame_length {
            let reason = format!("{} leaves gaps between frames", framing.hop_length);
            return Err(Error::parameter("hop_length", reason));
        }
        let zeros = vec![0.0; framing.extent(LANES)];
        let buffers = stft.fft.buffers();
        Ok(Self { stft: stft.clone(), buffers, sums: zeros.clone(), weights: zeros })
    }

    pub fn clear(&mut self) {
        self.sums.fill(0.0);
        self.weights.fill(0.0);
    }

    /// Adds the block's frame number `frame`.
    pub fn add(&mut self, frame: usize, spectrum: &mut [Row]) {
        let window = &*self.stft.window;
        let samples = self.stft.fft.inverse(spectrum, &mut self.buffers);
        let start = frame * self.stft.framing().hop_length;
        run!(accumulate(samples, window, &mut self.sums[start..], &mut self.weights[start..]));
    }

    /// Ends the block: gives `take` the samples that no later frame reaches, with their weights.
    pub fn drain(&mut self, is_last: bool, take: impl FnOnce(&[f32], &[f32])) {
        let length = self.sums.len();
        let done = if is_last { length } else { LANES * self.stft.framing().hop_length };
        let size = self.stft.window.len() as f32;
        run!(normalize(&mut self.sums[..done], &self.weights[..done], size));
        take(&self.sums[..done], &self.weights[..done]);
        for buffer in [&mut self.sums, &mut self.weights] {
            buffer.copy_within(done.., 0);
            buffer[length - done..].fill(0.0);
        }
    }
}

#[simd]
fn accumulate<S: Simd>(_: S, frame: &[f32], window: &[f32], sums: &mut [f32], weights: &mut [f32]) {
    for ((sum, weight), (sample, w)) in sums.iter_mut().zip(weights).zip(frame.iter().zip(window)) {
        *sum += sample * w;
        *weight += w * w;
    }
}

#[simd]
fn normalize<S: Simd>(_: S, sums: &mut [f32], weights: &[f32], size: f32) {
    for (sum, weight) in sums.iter_mut().zip(weights) {
        *sum /= (weight * size).max(f32::MIN_POSITIVE);
    }
}
