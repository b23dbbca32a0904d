//! Sample-rate conversion with one Kaiser low-pass filter, applied by overlap-save.
//!
//! Each block is transformed, multiplied by the filter's response, and transformed back at the size
//! that it has at the new rate. The filter is symmetric about time zero, so it has no delay. It is
//! also real, so one transform processes two blocks, as its real and imaginary parts.

use std::f64::consts::PI;
use std::sync::Arc;

use genrekit_core::{Result, Signal, check_rate, check_samples};
use genrekit_support::fft::plan;
use genrekit_support::with_huge_pages;
use rustfft::num_complex::Complex32;
use rustfft::{Fft, FftDirection};

// The transition band affects the spectral features, so it follows soxr's "HQ", librosa's default.
/// The -6 dB point, as a fraction of the lower Nyquist frequency.
const CUTOFF: f64 = 0.957;
const KAISER_BETA: f64 = 12.8;
/// Half the filter's length, in samples at the lower rate.
const HALF_LENGTH: f64 = 95.0;

/// Converts a whole signal to `sample_rate`.
///
/// Unless the rates are equal, it fails if either is out of range, or if a sample is NaN, infinite
/// or far beyond full scale.
pub fn resample(signal: &Signal, sample_rate: u32) -> Result<Signal> {
    Ok(Signal {
        samples: resample_samples(&signal.samples, signal.sample_rate, sample_rate)?,
        sample_rate,
    })
}

/// Converts a slice of samples from the rate `from` to the rate `to`.
///
/// Unless the rates are equal, it fails if either is out of range, or if a sample is NaN, infinite
/// or far beyond full scale.
pub fn resample_samples(samples: &[f32], from: u32, to: u32) -> Result<Vec<f32>> {
    if from == to {
        return Ok(samples.to_vec());
    }
    let mut resampler = Resampler::new(from, to)?;
    let mut output =
        with_huge_pages(Vec::with_capacity(resampler.output_length(samples.len() as u64)));
    // Each piece is checked and then resampled while it is still in the CPU cache.
    for piece in samples.chunks(4096) {
        check_samples(piece)?;
        resampler.push(piece, &mut output);
    }
    resampler.finish(&mut output);
    Ok(output)
}

/// Converts a stream from one rate to another.
///
/// `n` samples in give `ceil(n * to / from)` samples out, aligned in time with the input. The
/// output does not depend on how the input is cut into chunks.
pub struct Resampler {
    forward: Arc<dyn Fft<f32>>,
    inverse: Arc<dyn Fft<f32>>,
    response: Vec<f32>,
    /// The samples at each end of a block that serve only as context, at the input and output
    /// rates.
    margins: (usize, usize),
    /// The two overlapping blocks that are being filled.
    pending: Vec<f32>,
    spectrum: Vec<Complex32>,
    scratch: Vec<Complex32>,
    output: Vec<Complex32>,
    input_count: u64,
    output_count: usize,
}

impl Resampler {
    /// Plans the conversion from the rate `from` to the rate `to`. It fails if either is out of
    /// range.
    pub fn new(from: u32, to: u32) -> Result<Self> {
        check_rate(from)?;
        check_rate(to)?;
        // Blocks and margins are whole periods: spans with a whole sample count at both rates.
        let common = gcd(from, to);
        let (period_in, period_out) = ((from / common) as usize, (to / common) as usize);
        let filter_scale = (f64::from(from) / f64::from(to)).max(1.0);
        let margin = ((HALF_LENGTH * filter_scale).ceil() as usize).div_ceil(period_in);
        let periods = if period_in.max(period_out) > 2048 { 8 } else { 16 } * margin;
        let periods = periods.next_power_of_two();
        let (size_in, size_out) = (periods * period_in, periods * period_out);

        let forward = plan(size_in, FftDirection::Forward);
        let inverse = plan(size_out, FftDirection::Inverse);
        let scratch = forward.get_inplace_scratch_len().max(inverse.get_inplace_scratch_len());
        Ok(Self {
            response: response(&*forward, filter_scale, size_in.min(size_out) / 2),
            margins: (margin * period_in, margin * period_out),
            pending: vec![0.0; margin * period_in],
            spectrum: vec![Complex32::ZERO; size_in],
            scratch: vec![Complex32::ZERO; scratch],
            output: vec![Complex32::ZERO; size_out],
            forward,
            inverse,
            input_count: 0,
            output_count: 0,
        })
    }

    /// Adds the next input samples, and appends to `out` all the output that is ready.
    pub fn push(&mut self, mut input: &[f32], out: &mut Vec<f32>) {
        self.input_count += input.len() as u64;
        while let Some((now, later)) =
            input.split_at_checked(self.pair_length() - self.pending.len())
        {
            self.pending.extend_from_slice(now);
            self.convert_pair(out, usize::MAX);
            input = later;
        }
        self.pending.extend_from_slice(input);
    }

    /// Ends the stream, and appends the rest of the output.
    pub fn finish(mut self, out: &mut Vec<f32>) {
        let total = self.output_length(self.input_count);
        while self.output_count < total {
            self.pending.resize(self.pair_length(), 0.0);
            self.convert_pair(out, total - self.output_count);
        }
    }

    fn output_length(&self, input_length: u64) -> usize {
        (input_length * self.margins.1 as u64).div_ceil(self.margins.0 as u64) as usize
    }

    fn pair_length(&self) -> usize {
        2 * (self.forward.len() - self.margins.0)
    }

    fn convert_pair(&mut self, out: &mut Vec<f32>, limit: usize) {
        let Self { margins: (margin_in, margin_out), spectrum, output, response, .. } = self;
        let advance = spectrum.len() - 2 * *margin_in;
        let blocks = self.pending.iter().zip(&self.pending[advance..]);
        spectrum.iter_mut().zip(blocks).for_each(|(z, (&a, &b))| *z = Complex32::new(a, b));
        self.pending.drain(..2 * advance);

        self.forward.process_with_scratch(spectrum, &mut self.scratch);
        let (bins, size) = (response.len(), output.len());
        let filter = |(out, (bin, gain)): (&mut Complex32, (&Complex32, &f32))| *out = bin * gain;
        output.iter_mut().zip(spectrum.iter().zip(&*response)).for_each(filter);
        output[bins..=size - bins].fill(Complex32::ZERO);
        let negative = spectrum[spectrum.len() - bins + 1..].iter().zip(response.iter().rev());
        output[size - bins + 1..].iter_mut().zip(negative).for_each(filter);
        self.inverse.process_with_scratch(output, &mut self.scratch);

        let (start, kept) = (out.len(), &output[*margin_out..size - *margin_out]);
        out.extend(kept.iter().take(limit).map(|z| z.re));
        out.extend(kept.iter().take(limit.saturating_sub(kept.len())).map(|z| z.im));
        self.output_count += out.len() - start;
    }
}

/// The filter's gain in the first `bins` bins of `fft`, divided by the transform's size.
fn response(fft: &dyn Fft<f32>, filter_scale: f64, bins: usize) -> Vec<f32> {
    let half = HALF_LENGTH * filter_scale;
    let mut taps = vec![Complex32::ZERO; fft.len()];
    let size = taps.len();
    for n in 0..=half as usize {
        let phase = PI * CUTOFF * n as f64 / filter_scale;
        let sinc = if n == 0 { 1.0 } else { phase.sin() / phase };
        let kaiser = bessel_i0(KAISER_BETA * (1.0 - (n as f64 / half).powi(2)).sqrt());
        taps[n].re = (sinc * kaiser) as f32;
        taps[(size - n) % size] = taps[n];
    }
    fft.process(&mut taps);
    taps[..bins].iter().map(|bin| bin.re / taps[0].re / size as f32).collect()
}

/// The modified Bessel function of order zero, by its power series.
fn bessel_i0(x: f64) -> f64 {
    let terms = (1..40).scan(1.0, |term, k| {
        *term *= (x / f64::from(2 * k)).powi(2);
        Some(*term)
    });
    1.0 + terms.sum::<f64>()
}

fn gcd(a: u32, b: u32) -> u32 {
    if b == 0 { a } else { gcd(b, a % b) }
}
