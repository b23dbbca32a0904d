//! Sample-rate conversion with one Kaiser low-pass filter, applied by overlap-save.
//!
//! Each block is transformed, multiplied by the filter's response, and transformed back at the
//! size that it has at the new rate. The filter is symmetric about time zero, so it has no delay.

use std::f64::consts::PI;
use std::sync::Arc;

use genrekit_core::{Result, Signal, check_rate};
use realfft::num_complex::Complex32;
use realfft::{ComplexToReal, RealFftPlanner, RealToComplex};

// The transition band moves the spectral features, so it follows soxr's "HQ", librosa's default.
/// The -6 dB point, as a share of the lower Nyquist frequency.
const CUTOFF: f64 = 0.957;
const KAISER_BETA: f64 = 12.8;
/// Half the filter's length, in samples at the lower rate.
const HALF_LENGTH: f64 = 95.0;

/// Converts a whole signal to `sample_rate`.
pub fn resample(signal: &Signal, sample_rate: u32) -> Result<Signal> {
    if signal.sample_rate == sample_rate {
        return Ok(signal.clone());
    }
    let mut resampler = Resampler::new(signal.sample_rate, sample_rate)?;
    let mut samples = Vec::with_capacity(resampler.output_length(signal.samples.len() as u64));
    resampler.push(&signal.samples, &mut samples);
    resampler.finish(&mut samples);
    Ok(Signal { samples, sample_rate })
}

/// Converts a stream from one rate to another.
///
/// `n` samples in give `ceil(n * to / from)` samples out, aligned in time with the input. The
/// output does not depend on how the input is cut into chunks.
pub struct Resampler {
    forward: Arc<dyn RealToComplex<f32>>,
    inverse: Arc<dyn ComplexToReal<f32>>,
    response: Vec<f32>,
    /// The samples at each end of a block that serve only as context: in and out.
    margins: (usize, usize),
    /// The block being filled.
    pending: Vec<f32>,
    /// Spare room for a block, since a transform destroys its input.
    next: Vec<f32>,
    spectrum: Vec<Complex32>,
    scratch: Vec<Complex32>,
    output: Vec<f32>,
    taken: u64,
    given: usize,
}

impl Resampler {
    /// Plans the conversion from the rate `from` to the rate `to`.
    pub fn new(from: u32, to: u32) -> Result<Self> {
        check_rate(from)?;
        check_rate(to)?;
        // Blocks and margins are whole periods: spans with a whole sample count at both rates.
        let common = gcd(from, to);
        let (period_in, period_out) = ((from / common) as usize, (to / common) as usize);
        let stretch = (f64::from(from) / f64::from(to)).max(1.0);
        let margin = ((HALF_LENGTH * stretch).ceil() as usize).div_ceil(period_in);
        let periods = if period_in.max(period_out) > 2048 { 8 } else { 16 } * margin;
        let periods = periods.next_power_of_two();
        let (size_in, size_out) = (periods * period_in, periods * period_out);

        let mut planner = RealFftPlanner::new();
        let forward = planner.plan_fft_forward(size_in);
        let inverse = planner.plan_fft_inverse(size_out);
        let scratch = forward.get_scratch_len().max(inverse.get_scratch_len());
        Ok(Self {
            response: response(&*forward, stretch, size_in.min(size_out) / 2),
            margins: (margin * period_in, margin * period_out),
            pending: vec![0.0; margin * period_in],
            next: Vec::new(),
            spectrum: vec![Complex32::ZERO; size_in.max(size_out) / 2 + 1],
            scratch: vec![Complex32::ZERO; scratch],
            output: vec![0.0; size_out],
            forward,
            inverse,
            taken: 0,
            given: 0,
        })
    }

    /// Takes the next input, and appends to `out` all the output that it completes.
    pub fn push(&mut self, mut input: &[f32], out: &mut Vec<f32>) {
        self.taken += input.len() as u64;
        while let Some((now, later)) =
            input.split_at_checked(self.forward.len() - self.pending.len())
        {
            self.pending.extend_from_slice(now);
            self.convert_block(out, usize::MAX);
            input = later;
        }
        self.pending.extend_from_slice(input);
    }

    /// Ends the stream, and appends the rest of the output.
    pub fn finish(mut self, out: &mut Vec<f32>) {
        let total = self.output_length(self.taken);
        while self.given < total {
            self.pending.resize(self.forward.len(), 0.0);
            self.convert_block(out, total - self.given);
        }
    }

    fn output_length(&self, input_length: u64) -> usize {
        (input_length * self.margins.1 as u64).div_ceil(self.margins.0 as u64) as usize
    }

    fn convert_block(&mut self, out: &mut Vec<f32>, limit: usize) {
        let (margin_in, margin_out) = self.margins;
        let (size_in, size_out) = (self.forward.len(), self.inverse.len());
        self.next.clear();
        self.next.extend_from_slice(&self.pending[size_in - 2 * margin_in..]);

        let spectrum = &mut self.spectrum[..size_in / 2 + 1];
        (self.forward.process_with_scratch(&mut self.pending, spectrum, &mut self.scratch))
            .expect("the buffers fit the plan");
        let spectrum = &mut self.spectrum[..size_out / 2 + 1];
        let (passed, stopped) = spectrum.split_at_mut(self.response.len());
        passed.iter_mut().zip(&self.response).for_each(|(bin, gain)| *bin *= gain);
        stopped.fill(Complex32::ZERO);
        spectrum[0].im = 0.0;
        (self.inverse.process_with_scratch(spectrum, &mut self.output, &mut self.scratch))
            .expect("the buffers fit the plan, and the end bins are real");

        let count = limit.min(size_out - 2 * margin_out);
        out.extend_from_slice(&self.output[margin_out..][..count]);
        self.given += count;
        std::mem::swap(&mut self.pending, &mut self.next);
    }
}

/// The filter's gain in the first `bins` bins of `fft`, divided by the transform's size.
fn response(fft: &dyn RealToComplex<f32>, stretch: f64, bins: usize) -> Vec<f32> {
    let half = HALF_LENGTH * stretch;
    let mut taps = fft.make_input_vec();
    let size = taps.len();
    for n in 0..=half as usize {
        let phase = PI * CUTOFF * n as f64 / stretch;
        let sinc = if n == 0 { 1.0 } else { phase.sin() / phase };
        let kaiser = bessel_i0(KAISER_BETA * (1.0 - (n as f64 / half).powi(2)).sqrt());
        taps[n] = (sinc * kaiser) as f32;
        taps[(size - n) % size] = taps[n];
    }
    let mut spectrum = fft.make_output_vec();
    fft.process(&mut taps, &mut spectrum).expect("the plan made the buffers");
    spectrum[..bins].iter().map(|bin| bin.re / spectrum[0].re / size as f32).collect()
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
