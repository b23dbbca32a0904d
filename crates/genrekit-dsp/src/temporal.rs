//! Features of the waveform itself: RMS and zero-crossing rate.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;
use genrekit_core::Result;
use ndarray::Array1;

use crate::audio::Audio;
use crate::framing::{Framing, Span};
use crate::simd::{LANES, Row, run, sum_by};

/// The root mean square of each frame, `sqrt(mean(x²))`: `librosa.feature.rms`.
///
/// Fails if a setting of `framing` is out of range, or if `audio` is
/// [invalid](crate::Audio#invalid-audio).
///
/// ```
/// assert_eq!(genrekit_dsp::rms(&[0.5; 8192], Default::default())?[8], 0.5);
/// # Ok::<(), genrekit_dsp::Error>(())
/// ```
pub fn rms(audio: &(impl Audio + ?Sized), framing: Framing) -> Result<Array1<f32>> {
    map_spans(audio.samples_at(framing.sample_rate)?, framing, block_rms)
}

/// The fraction of each frame's samples whose sign differs from the one before:
/// `librosa.feature.zero_crossing_rate`.
///
/// Samples within 1e-10 of zero count as positive, and padding adds no crossings.
///
/// Fails if a setting of `framing` is out of range, or if `audio` is
/// [invalid](crate::Audio#invalid-audio).
///
/// ```
/// let square: Vec<f32> = (0..8192).map(|n| [1.0, 1.0, -1.0, -1.0][n % 4]).collect();
/// let rate = genrekit_dsp::zero_crossing_rate(&square, Default::default())?;
/// assert_eq!(rate[8], 1023.0 / 2048.0);
/// # Ok::<(), genrekit_dsp::Error>(())
/// ```
pub fn zero_crossing_rate(audio: &(impl Audio + ?Sized), framing: Framing) -> Result<Array1<f32>> {
    map_spans(audio.samples_at(framing.sample_rate)?, framing, block_crossing_rate)
}

fn map_spans(
    samples: &[f32],
    framing: Framing,
    compute: impl Fn(&Span, &Framing) -> Row,
) -> Result<Array1<f32>> {
    let mut values = Vec::with_capacity(framing.frame_count(samples.len())?);
    framing.for_each_span(samples, |span| {
        values.extend_from_slice(&compute(&span, &framing).0[..span.frames.len()]);
    })?;
    Ok(values.into())
}

pub(crate) fn block_rms(span: &Span, framing: &Framing) -> Row {
    let energies = frame_sums(span, framing, |range| run!(energy(&span.samples[range])));
    Row(energies.map(|energy| (energy / framing.frame_length as f32).sqrt()))
}

pub(crate) fn block_crossing_rate(span: &Span, framing: &Framing) -> Row {
    // Counts the samples in a range whose sign differs from the previous sample's.
    let crossings_in = |range: Range<usize>| {
        let (start, end) = (range.start.max(span.real.start + 1), range.end.min(span.real.end));
        if start < end { run!(crossings(&span.samples[start - 1..end])) } else { 0.0 }
    };
    let mut counts = frame_sums(span, framing, crossings_in);
    for (frame, count) in counts.iter_mut().enumerate().take(span.frames.len()) {
        // The predecessor of a frame's first sample lies outside it.
        let first = frame * framing.hop_length;
        *count = (*count - crossings_in(first..first + 1)) / framing.frame_length as f32;
    }
    Row(counts)
}

/// Applies an additive `sum` to each frame, reading each sample once: a frame is some whole hops
/// and the head of one more.
fn frame_sums(span: &Span, framing: &Framing, sum: impl Fn(Range<usize>) -> f32) -> [f32; LANES] {
    let (hop, frames) = (framing.hop_length, span.frames.len());
    let (whole, head) = (framing.frame_length / hop, framing.frame_length % hop);
    let mut sums = [0.0; LANES];
    for index in 0..frames + whole {
        let start = index * hop;
        let head_sum = if head > 0 { sum(start..start + head) } else { 0.0 };
        if index >= whole {
            sums[index - whole] += head_sum;
        }
        let covering = &mut sums[(index + 1).saturating_sub(whole)..frames.min(index + 1)];
        if !covering.is_empty() {
            let hop_sum = head_sum + sum(start + head..start + hop);
            covering.iter_mut().for_each(|sum| *sum += hop_sum);
        }
    }
    sums
}

#[simd]
fn energy<S: Simd>(simd: S, samples: &[f32]) -> f32 {
    sum_by(simd, samples, 0.0, |x| x * x)
}

#[simd]
fn crossings<S: Simd>(_: S, samples: &[f32]) -> f32 {
    let is_negative = |sample: &f32| *sample < -1e-10;
    let pairs = samples.iter().zip(&samples[1..]);
    pairs.map(|(a, b)| u32::from(is_negative(a) != is_negative(b))).sum::<u32>() as f32
}
