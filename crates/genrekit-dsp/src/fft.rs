//! The FFT of real samples, on RustFFT's complex one.
//!
//! Even and odd samples go in as the real and imaginary parts of a transform of half the length,
//! and one pass of butterflies then separates their spectra. The realfft crate does the same, and
//! is the oracle in the tests, but its pass has no explicit SIMD: the 57 features take 28% longer
//! with it on AVX2, and 39% longer on AVX-512.

use std::f64::consts::TAU;
use std::sync::Arc;

use bytemuck::{cast_slice, cast_slice_mut};
use fearless_simd::prelude::*;
use fearless_simd_macros::simd;
use genrekit_support::fft::plan;
use num_complex::Complex32;
use rustfft::{Fft, FftDirection};

use crate::simd::{LANES, Row, run};

/// A spectrum is a slice of rows: the real parts in its first half, the imaginary ones in its
/// second, each followed by zeros.
pub(crate) struct RealFft {
    length: usize,
    forward: Arc<dyn Fft<f32>>,
    inverse: Arc<dyn Fft<f32>>,
    /// The cosine and sine of each bin's angle. Odd and tiny lengths are not halved, and have none.
    twiddles: Option<[Vec<f32>; 2]>,
}

/// Aligned buffers for one transform, in either direction.
pub(crate) struct FftBuffers {
    data: Vec<Row>,
    scratch: Vec<Row>,
}

impl RealFft {
    pub fn new(length: usize) -> Self {
        let is_halved = length.is_multiple_of(2) && length >= 4 * LANES;
        let size = if is_halved { length / 2 } else { length };
        let table = |wave: fn(f64) -> f64| {
            (0..size / 2 + LANES).map(|bin| wave(TAU * bin as f64 / length as f64) as f32).collect()
        };
        Self {
            length,
            forward: plan(size, FftDirection::Forward),
            inverse: plan(size, FftDirection::Inverse),
            twiddles: is_halved.then(|| [table(f64::cos), table(f64::sin)]),
        }
    }

    pub fn buffers(&self) -> FftBuffers {
        let scratch =
            self.forward.get_inplace_scratch_len().max(self.inverse.get_inplace_scratch_len());
        let rows = |complex: usize| vec![Row::ZERO; (2 * complex).div_ceil(LANES)];
        FftBuffers { data: rows(self.forward.len() + 1), scratch: rows(scratch) }
    }

    /// Writes the spectrum of the first samples, weighted by `window`.
    pub fn forward(
        &self,
        samples: &[f32],
        window: &[f32],
        buffers: &mut FftBuffers,
        spectrum: &mut [Row],
    ) {
        let (size, (re, im)) = (self.forward.len(), parts_mut(spectrum));
        let data: &mut [Complex32] = cast_slice_mut(&mut buffers.data);
        if self.twiddles.is_some() {
            run!(multiply(samples, window, cast_slice_mut(data)));
        } else {
            data.iter_mut()
                .zip(samples.iter().zip(window))
                .for_each(|(z, (x, w))| *z = (x * w).into());
        }
        self.forward.process_with_scratch(&mut data[..size], cast_slice_mut(&mut buffers.scratch));
        data[size] = data[0];
        match &self.twiddles {
            Some(twiddles) => run!(unpack(cast_slice(&data[..=size]), twiddles, re, im)),
            None => {
                (0..=size / 2).for_each(|bin| (re[bin], im[bin]) = (data[bin].re, data[bin].im))
            }
        }
    }

    /// The samples that have this spectrum, times their number.
    pub fn inverse<'a>(&self, spectrum: &mut [Row], buffers: &'a mut FftBuffers) -> &'a [f32] {
        let (size, (re, im)) = (self.inverse.len(), parts_mut(spectrum));
        // A real signal has no imaginary part at 0 Hz or at the Nyquist frequency.
        im[0] = 0.0;
        if self.length.is_multiple_of(2) {
            im[self.length / 2] = 0.0;
        }
        let data: &mut [Complex32] = cast_slice_mut(&mut buffers.data);
        match &self.twiddles {
            Some(twiddles) => run!(pack(re, im, twiddles, cast_slice_mut(&mut data[..=size]))),
            None => (0..=size / 2).for_each(|bin| {
                data[bin] = Complex32::new(re[bin], im[bin]);
                data[size - bin] = data[bin].conj();
            }),
        }
        self.inverse.process_with_scratch(&mut data[..size], cast_slice_mut(&mut buffers.scratch));
        let samples: &mut [f32] = cast_slice_mut(data);
        if self.twiddles.is_none() {
            (0..size).for_each(|n| samples[n] = samples[2 * n]);
        }
        &samples[..self.length]
    }
}

/// The real and the imaginary parts of a spectrum.
pub(crate) fn parts_mut(spectrum: &mut [Row]) -> (&mut [f32], &mut [f32]) {
    let (re, im) = spectrum.split_at_mut(spectrum.len() / 2);
    (cast_slice_mut(re), cast_slice_mut(im))
}

/// Writes the squared magnitude of each bin.
#[simd]
pub(crate) fn power<S: Simd>(simd: S, spectrum: &[Row], out: &mut [Row]) {
    let (re, im) = spectrum.split_at(out.len());
    for ((out, re), im) in out.iter_mut().zip(re).zip(im) {
        let (re, im) = (re.load(simd), im.load(simd));
        out.store(re.mul_add(re, im * im));
    }
}

#[simd]
fn multiply<S: Simd>(_: S, samples: &[f32], window: &[f32], out: &mut [f32]) {
    for ((out, sample), weight) in out.iter_mut().zip(samples).zip(window) {
        *out = sample * weight;
    }
}

/// Real and imaginary parts, for a vector's worth of bins.
type Bins<S> = (<S as Simd>::f32s, <S as Simd>::f32s);

#[inline(always)]
fn load<S: Simd>(simd: S, values: &[f32], start: usize) -> S::f32s {
    S::f32s::from_slice(simd, &values[start..start + S::f32s::LEN])
}

#[inline(always)]
fn store<S: Simd>(vector: S::f32s, values: &mut [f32], start: usize) {
    vector.store_slice(&mut values[start..start + S::f32s::LEN]);
}

/// With `a` a bin and `b` the conjugate of its mirror image, gives `(a + b) - i t (a - b)` for the
/// bin, and the conjugate of `(a + b) + i t (a - b)` for the image. `t` is `cos - i sin`.
#[inline(always)]
fn butterfly<S: Simd>(low: Bins<S>, high: Bins<S>, cos: S::f32s, sin: S::f32s) -> [Bins<S>; 2] {
    let high = (high.0.reverse(), high.1.reverse());
    let (sum, difference) = ((low.0 + high.0, low.1 - high.1), (low.0 - high.0, low.1 + high.1));
    let rotated = (
        cos.mul_sub(difference.1, sin * difference.0),
        cos.mul_add(difference.0, sin * difference.1),
    );
    [
        (sum.0 + rotated.0, sum.1 - rotated.1),
        ((sum.0 - rotated.0).reverse(), (-sum.1 - rotated.1).reverse()),
    ]
}

/// From the half-length transform, with its first bin repeated at its end, to the spectrum.
#[simd]
fn unpack<S: Simd>(
    simd: S,
    packed: &[f32],
    [cos, sin]: &[Vec<f32>; 2],
    re: &mut [f32],
    im: &mut [f32],
) {
    let (width, bins) = (S::f32s::LEN, packed.len() / 2);
    for low in (0..bins.div_ceil(2)).step_by(width) {
        let high = bins - width - low;
        let a = load(simd, packed, 2 * low).deinterleave(load(simd, packed, 2 * low + width));
        let b = load(simd, packed, 2 * high).deinterleave(load(simd, packed, 2 * high + width));
        let results = butterfly::<S>(a, b, load(simd, cos, low), load(simd, sin, low));
        for (start, bins) in [(low, results[0]), (high, results[1])] {
            store::<S>(bins.0 * 0.5, re, start);
            store::<S>(bins.1 * 0.5, im, start);
        }
    }
}

/// The reverse of [`unpack`], times two.
#[simd]
fn pack<S: Simd>(simd: S, re: &[f32], im: &[f32], [cos, sin]: &[Vec<f32>; 2], packed: &mut [f32]) {
    let (width, bins) = (S::f32s::LEN, packed.len() / 2);
    for low in (0..bins.div_ceil(2)).step_by(width) {
        let high = bins - width - low;
        let a = (load(simd, re, low), load(simd, im, low));
        let b = (load(simd, re, high), load(simd, im, high));
        let results = butterfly::<S>(a, b, -load(simd, cos, low), load(simd, sin, low));
        for (start, bins) in [(low, results[0]), (high, results[1])] {
            let (first, second) = bins.0.interleave(bins.1);
            store::<S>(first, packed, 2 * start);
            store::<S>(second, packed, 2 * start + width);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_small_length_and_the_usual_large_ones_match_realfft_and_invert() {
        for length in (2..200).chain([400, 512, 1022, 2048, 4096]) {
            let samples = Vec::from_iter((0..length).map(|n| ((n * n) as f32).sin()));
            let oracle = realfft::RealFftPlanner::<f64>::new().plan_fft_forward(length);
            let mut exact = oracle.make_output_vec();
            let mut input = Vec::from_iter(samples.iter().copied().map(f64::from));
            oracle.process(&mut input, &mut exact).unwrap();

            let fft = RealFft::new(length);
            let mut buffers = fft.buffers();
            let mut spectrum = vec![Row::ZERO; 2 * (length / 2 + 1).div_ceil(LANES)];
            fft.forward(&samples, &vec![1.0; length], &mut buffers, &mut spectrum);
            let (re, im) = parts_mut(&mut spectrum);
            for (bin, exact) in exact.iter().enumerate() {
                let error = (f64::from(re[bin]) - exact.re).hypot(f64::from(im[bin]) - exact.im);
                assert!(error < 1e-4, "{length}: {bin}");
            }
            let restored = fft.inverse(&mut spectrum, &mut buffers);
            assert!(
                restored.iter().zip(&samples).all(|(a, b)| (a / length as f32 - b).abs() < 1e-5)
            );
        }
    }
}
