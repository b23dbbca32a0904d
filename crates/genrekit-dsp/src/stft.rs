//! The short-time Fourier transform.

use std::f64::consts::TAU;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;
use genrekit_core::{Error, Result};
use genrekit_support::with_huge_pages;
use ndarray::{Array1, Array2};
use num_complex::Complex32;

use crate::audio::Audio;
use crate::fft::{FftBuffers, RealFft, parts_mut, power};
use crate::framing::{Framing, Span};
use crate::simd::{LANES, Row, run, transpose};

/// The periodic Hann window, `0.5 - 0.5 cos(2πn / length)`.
pub fn hann(length: usize) -> Vec<f32> {
    (0..length).map(|n| (0.5 - 0.5 * (TAU * n as f64 / length as f64).cos()) as f32).collect()
}

/// A planned short-time Fourier transform and its inverse: `librosa.stft` and `librosa.istft`.
///
/// Cloning is cheap, and one plan can serve many threads.
///
/// ```
/// use genrekit_dsp::{Framing, Stft};
///
/// let stft = Stft::new(Framing { frame_length: 512, hop_length: 128, ..Default::default() })?;
/// let samples: Vec<f32> = (0..4000).map(|n| (n as f32 * 0.1).sin()).collect();
/// let spectrogram = stft.forward(&samples)?;
/// assert_eq!(spectrogram.dim(), (257, 32));
/// let restored = stft.inverse(spectrogram.view(), samples.len())?;
/// assert!((restored[1234] - samples[1234]).abs() < 1e-5);
/// # Ok::<(), genrekit_dsp::Error>(())
/// ```
#[derive(Clone)]
pub struct Stft {
    framing: Framing,
    pub(crate) window: Arc<[f32]>,
    pub(crate) fft: Arc<RealFft>,
}

impl Stft {
    /// Plans a transform with a [`hann`] window as long as the frame. Fails if a setting of
    /// `framing` is out of range.
    pub fn new(framing: Framing) -> Result<Self> {
        framing.check()?;
        Self::with_window(framing, &hann(framing.frame_length))
    }

    /// Plans a transform with any window. One shorter than the frame is centred in it, as with
    /// librosa's `win_length`. Fails if a setting of `framing` is out of range, or if the window is
    /// empty, is longer than a frame, or has a value outside ±2.
    pub fn with_window(framing: Framing, window: &[f32]) -> Result<Self> {
        framing.check()?;
        let length = framing.frame_length;
        if window.is_empty() || window.len() > length || !window.iter().all(|w| w.abs() <= 2.0) {
            let reason = format!("it must have 1 to {length} values, each within ±2");
            return Err(Error::parameter("window", reason));
        }
        let mut padded = vec![0.0; length];
        padded[(length - window.len()) / 2..][..window.len()].copy_from_slice(window);
        Ok(Self { framing, window: padded.into(), fft: Arc::new(RealFft::new(length)) })
    }

    /// How signals are cut into frames.
    pub fn framing(&self) -> Framing {
        self.framing
    }

    /// The number of frequency bins in a frame: `frame_length / 2 + 1`.
    pub fn bins(&self) -> usize {
        self.framing.frame_length / 2 + 1
    }

    /// The frequency of each bin, in hertz.
    pub fn frequencies(&self) -> Array1<f32> {
        (0..self.bins()).map(|bin| (bin as f64 * self.bin_hz()) as f32).collect()
    }

    /// The complex spectrogram, shaped `(bins, frames)`.
    ///
    /// Fails if `audio` is [invalid](crate::Audio#invalid-audio), such as empty or at the wrong
    /// sample rate.
    pub fn forward(&self, audio: &(impl Audio + ?Sized)) -> Result<Array2<Complex32>> {
        let samples = self.samples(audio)?;
        let (bins, frames) = (self.bins(), self.framing.frame_count(samples.len())?);
        let mut values = with_huge_pages(Vec::with_capacity(frames * bins));
        let (mut buffers, mut spectrum) = (self.fft.buffers(), self.empty_spectrum());
        self.framing.for_each_span(samples, |span| {
            for start in (0..span.frames.len()).map(|frame| frame * self.framing.hop_length) {
                self.fft.forward(&span.samples[start..], &self.window, &mut buffers, &mut spectrum);
                let (re, im) = parts_mut(&mut spectrum);
                values.extend(re[..bins].iter().zip(&*im).map(|(&re, &im)| Complex32::new(re, im)));
            }
        })?;
        let by_frame = Array2::from_shape_vec((frames, bins), values);
        Ok(by_frame.expect("each frame gave its bins").reversed_axes())
    }

    /// The power spectrogram `|STFT|²`, shaped `(bins, frames)`.
    ///
    /// Fails if `audio` is [invalid](crate::Audio#invalid-audio), such as empty or at the wrong
    /// sample rate.
    pub fn power(&self, audio: &(impl Audio + ?Sized)) -> Result<Array2<f32>> {
        let (samples, bins) = (self.samples(audio)?, self.bins());
        self.map_blocks(samples.into(), bins, |power, out| out.copy_from_slice(power))
    }

    /// The magnitude spectrogram `|STFT|`, shaped `(bins, frames)`.
    ///
    /// Fails if `audio` is [invalid](crate::Audio#invalid-audio), such as empty or at the wrong
    /// sample rate.
    pub fn magnitude(&self, audio: &(impl Audio + ?Sized)) -> Result<Array2<f32>> {
        Ok(self.power(audio)?.mapv_into(f32::sqrt))
    }

    pub(crate) fn bin_hz(&self) -> f64 {
        f64::from(self.framing.sample_rate) / self.framing.frame_length as f64
    }

    /// The number of `Row`s that one frame's bins fill.
    pub(crate) fn tiles(&self) -> usize {
        self.bins().div_ceil(LANES)
    }

    /// Fills `block` with the transform of `span`.
    pub(crate) fn transform(&self, span: &Span, block: &mut Block) {
        let (tiles, count) = (self.tiles(), span.frames.len());
        let spectra = block.spectra.len() / (2 * tiles);
        for (frame, row) in block.by_frame.chunks_exact_mut(tiles).take(count).enumerate() {
            let spectrum = &mut block.spectra[frame % spectra * 2 * tiles..][..2 * tiles];
            let samples = &span.samples[frame * self.framing.hop_length..];
            self.fft.forward(samples, &self.window, &mut block.buffers, spectrum);
            run!(power(spectrum, row));
        }
        block.by_frame[count * tiles..].fill(Row::ZERO);
        run!(transpose_all(&block.by_frame, &mut block.by_bin));
        block.frames = span.frames.clone();
    }

    pub(crate) fn empty_spectrum(&self) -> Vec<Row> {
        vec![Row::ZERO; 2 * self.tiles()]
    }
}

impl Default for Stft {
    fn default() -> Self {
        Self::new(Framing::default()).expect("the defaults are valid")
    }
}

impl fmt::Debug for Stft {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_tuple("Stft").field(&self.framing).finish()
    }
}

/// The transform of one block of frames. Lanes and rows past its end hold zeros.
pub(crate) struct Block {
    pub frames: Range<usize>,
    /// The complex spectrum of each frame, or of the latest alone.
    pub spectra: Vec<Row>,
    /// Power, frame after frame, with bins in the lanes.
    pub by_frame: Vec<Row>,
    /// Power, bin after bin, with frames in the lanes.
    by_bin: Vec<Row>,
    bins: usize,
    buffers: FftBuffers,
}

impl Block {
    /// A block that keeps only the power, and so fits in a faster CPU cache.
    pub fn for_power(stft: &Stft) -> Self {
        Self::new(stft, 1)
    }

    /// A block that keeps every complex spectrum too.
    pub fn with_spectra(stft: &Stft) -> Self {
        Self::new(stft, LANES)
    }

    fn new(stft: &Stft, spectra: usize) -> Self {
        let rows = |count: usize| vec![Row::ZERO; count * stft.tiles()];
        Self {
            frames: 0..0,
            spectra: rows(2 * spectra),
            by_frame: rows(LANES),
            by_bin: rows(LANES),
            bins: stft.bins(),
            buffers: stft.fft.buffers(),
        }
    }

    /// One row for each bin.
    pub fn power(&self) -> &[Row] {
        &self.by_bin[..self.bins]
    }
}

#[simd]
fn transpose_all<S: Simd>(simd: S, by_frame: &[Row], by_bin: &mut [Row]) {
    let tiles = by_frame.len() / LANES;
    for (tile, out) in by_bin.as_chunks_mut().0.iter_mut().enumerate() {
        transpose(simd, &by_frame[tile..], tiles, out);
    }
}
