//! Harmonic-percussive separation by median filtering.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;
use genrekit_core::Result;
use genrekit_support::with_huge_pages;
use ndarray::Array1;

use crate::audio::Audio;
use crate::framing::Span;
use crate::inverse::OverlapAdd;
use crate::median::sliding_medians;
use crate::simd::{LANES, Row, run, transpose};
use crate::stft::{Block, Stft};

/// The harmonic and percussive parts of a signal, each as long as the signal.
#[derive(Clone, Debug, PartialEq)]
pub struct Separated {
    /// The part that is steady over time, such as held notes.
    pub harmonic: Array1<f32>,
    /// The part that is broad in frequency, such as drum hits.
    pub percussive: Array1<f32>,
}

/// Splits a signal into harmonic and percussive parts: `librosa.effects.hpss`.
///
/// With `H` the median power of the 31 frames around a bin and `P` that of the 31 bins around it,
/// the harmonic part is the inverse STFT of `S H / (H + P)`. The percussive part is the rest.
///
/// Fails if the hop is longer than a frame, or if `audio` is [invalid](crate::Audio#invalid-audio).
///
/// ```
/// let mut samples: Vec<f32> = (0..44_100).map(|n| 0.1 * (n as f32 * 0.2).sin()).collect();
/// samples[20_000] += 1.0; // A click.
/// let parts = genrekit_dsp::hpss(&samples, &Default::default())?;
/// assert!(parts.percussive[20_000] > 0.9 && parts.harmonic[20_000].abs() < 0.11);
/// # Ok::<(), genrekit_dsp::Error>(())
/// ```
pub fn hpss(audio: &(impl Audio + ?Sized), stft: &Stft) -> Result<Separated> {
    let (samples, mut separator) = (stft.samples(audio)?, Separator::new(stft)?);
    let [mut harmonic, mut percussive] =
        [(); 2].map(|()| with_huge_pages(Vec::with_capacity(samples.len())));
    let mut emit = |h: &[f32], p: &[f32]| {
        harmonic.extend_from_slice(h);
        percussive.extend_from_slice(p);
    };
    stft.framing().for_each_span(samples, |span| {
        separator.push(&span, &mut emit);
    })?;
    separator.finish(samples.len(), emit);
    Ok(Separated { harmonic: harmonic.into(), percussive: percussive.into() })
}

/// Separates a stream with a delay of one block, since a block's medians need both neighbouring
/// blocks.
pub(crate) struct Separator {
    stft: Stft,
    /// The block to separate next, and the one after it.
    current: Pending,
    next: Pending,
    /// The power of the block before, frame after frame.
    previous: Vec<Row>,
    overlap_add: OverlapAdd,
    percussive: Vec<f32>,
    emitted: usize,
}

struct Pending {
    block: Block,
    samples: Vec<f32>,
    real: Range<usize>,
}

impl Separator {
    pub fn new(stft: &Stft) -> Result<Self> {
        let pending = || Pending { block: Block::with_spectra(stft), samples: vec![], real: 0..0 };
        Ok(Self {
            stft: stft.clone(),
            current: pending(),
            next: pending(),
            previous: vec![Row::ZERO; LANES * stft.tiles()],
            overlap_add: OverlapAdd::new(stft)?,
            percussive: Vec::new(),
            emitted: 0,
        })
    }

    /// Transforms the next span, emits the harmonic and percussive samples that it completes,
    /// and returns its power for other features to use.
    pub fn push(&mut self, span: &Span, emit: impl FnMut(&[f32], &[f32])) -> &[Row] {
        self.stft.transform(span, &mut self.next.block);
        span.samples.clone_into(&mut self.next.samples);
        self.next.real = span.real.clone();
        if span.frames.start == 0 {
            self.overlap_add.clear();
            self.emitted = 0;
        } else {
            self.separate(span.frames.end, emit);
        }
        std::mem::swap(&mut self.previous, &mut self.current.block.by_frame);
        std::mem::swap(&mut self.current, &mut self.next);
        self.current.block.power()
    }

    /// Emits the rest of a signal of `length` samples.
    pub fn finish(&mut self, length: usize, mut emit: impl FnMut(&[f32], &[f32])) {
        self.separate(self.current.block.frames.end, &mut emit);
        let uncovered = vec![0.0; length - self.emitted];
        emit(&uncovered, &uncovered);
    }

    /// Separates the current block, given the number of frames so far.
    fn separate(&mut self, frames_so_far: usize, mut emit: impl FnMut(&[f32], &[f32])) {
        let Pending { block, samples, real } = &mut self.current;
        let (frames, tiles) = (block.frames.clone(), self.stft.tiles());
        let mut spectra = std::mem::take(&mut block.spectra);
        let blocks = [&self.previous, &block.by_frame, &self.next.block.by_frame];
        let neighbours = std::array::from_fn(|i| {
            let frame = mirror(frames.start + i, frames_so_far);
            // Only outputs past the signal's end mirror back beyond the previous block.
            let index = (frame + LANES).saturating_sub(frames.start);
            &blocks[index / LANES][index % LANES * tiles..][..tiles]
        });
        run!(keep_harmonic(&neighbours, block.power(), &mut spectra));
        for (frame, spectrum) in spectra.chunks_exact_mut(2 * tiles).take(frames.len()).enumerate()
        {
            self.overlap_add.add(frame, spectrum);
        }
        block.spectra = spectra;

        self.overlap_add.drain(frames.end == frames_so_far, |harmonic, weights| {
            let end = real.end.min(harmonic.len());
            let range = real.start.min(end)..end;
            samples[range.clone()].clone_into(&mut self.percussive);
            run!(subtract(&mut self.percussive, &harmonic[range.clone()], &weights[range.clone()]));
            self.emitted += range.len();
            emit(&harmonic[range], &self.percussive);
        });
    }
}

/// The index `shifted - 16`, mirrored into `0..count` with the end value repeated.
#[inline(always)]
fn mirror(shifted: usize, count: usize) -> usize {
    if (LANES..count + LANES).contains(&shifted) {
        return shifted - LANES;
    }
    let phase = (shifted as isize - LANES as isize).rem_euclid(2 * count as isize) as usize;
    phase.min(2 * count - 1 - phase)
}

/// Applies the harmonic mask to a block's spectra, in tiles of 16 frames by 16 bins.
#[simd]
fn keep_harmonic<S: Simd>(
    simd: S,
    by_frame: &[&[Row]; 3 * LANES],
    by_bin: &[Row],
    spectra: &mut [Row],
) {
    let tiles = by_frame[0].len();
    let [mut harmonic, mut across_bins, mut percussive] = [[Row::ZERO; LANES]; 3];
    for tile in 0..tiles {
        sliding_medians(simd, &std::array::from_fn(|i| &by_frame[i][tile]), &mut harmonic);
        let bins = std::array::from_fn(|i| &by_bin[mirror(tile * LANES + i, by_bin.len())]);
        sliding_medians(simd, &bins, &mut across_bins);
        transpose(simd, &across_bins, 1, &mut percussive);
        for frame in 0..LANES {
            // The offset splits a bin evenly when both medians are zero.
            let h = harmonic[frame].load(simd) + f32::MIN_POSITIVE;
            let mask = h / (h + (percussive[frame].load(simd) + f32::MIN_POSITIVE));
            for part in [2 * frame, 2 * frame + 1] {
                let row = &mut spectra[part * tiles + tile];
                row.store(row.load(simd) * mask);
            }
        }
    }
}

/// The two masks sum to one, so the percussive part needs no inverse transform of its own.
#[simd]
fn subtract<S: Simd>(_: S, samples: &mut [f32], harmonic: &[f32], weights: &[f32]) {
    for ((sample, harmonic), &weight) in samples.iter_mut().zip(harmonic).zip(weights) {
        *sample = if weight > 0.0 { *sample - harmonic } else { 0.0 };
    }
}
