//! The shape of each frame's magnitude spectrum: centroid, bandwidth and rolloff.

use fearless_simd::f32x16;
use fearless_simd::prelude::*;
use fearless_simd_macros::simd;
use genrekit_core::{Error, Result};
use ndarray::Array1;

use crate::input::Input;
use crate::simd::{Row, run};
use crate::stft::Stft;

/// The default fraction for [`spectral_rolloff`]: librosa's `roll_percent`.
pub const DEFAULT_ROLLOFF: f32 = 0.85;

/// The mean frequency of each frame, `Σ f |S(f)| / Σ |S(f)|`, in hertz:
/// `librosa.feature.spectral_centroid`. A silent frame gives 0.
///
/// A spectrogram must hold [power](Stft::power), whereas librosa takes magnitudes.
///
/// Fails if `input` is [invalid](crate::Input#invalid-input), such as empty or at the wrong sample
/// rate.
///
/// ```
/// let tone: Vec<f32> = (0..8192).map(|n| [0.0, 1.0, 0.0, -1.0][n % 4]).collect();
/// let centroid = genrekit_dsp::spectral_centroid(&tone, &Default::default())?;
/// assert_eq!(centroid[8].floor(), 22_050.0 / 4.0 - 0.5);
/// # Ok::<(), genrekit_dsp::Error>(())
/// ```
pub fn spectral_centroid<'a>(input: impl Into<Input<'a>>, stft: &Stft) -> Result<Array1<f32>> {
    let mut shape = Shape::new(stft);
    stft.map_frames(input.into(), |power| shape.measure(power).centroid())
}

/// The standard deviation of frequency about the centroid, weighted by `|S(f)|`, in hertz:
/// `librosa.feature.spectral_bandwidth`.
///
/// A spectrogram must hold [power](Stft::power), whereas librosa takes magnitudes.
///
/// Fails if `input` is [invalid](crate::Input#invalid-input), such as empty or at the wrong sample
/// rate.
///
/// ```
/// let tone: Vec<f32> = (0..8192).map(|n| [0.0, 1.0, 0.0, -1.0][n % 4]).collect();
/// assert!(genrekit_dsp::spectral_bandwidth(&tone, &Default::default())?[8] < 20.0);
/// # Ok::<(), genrekit_dsp::Error>(())
/// ```
pub fn spectral_bandwidth<'a>(input: impl Into<Input<'a>>, stft: &Stft) -> Result<Array1<f32>> {
    let mut shape = Shape::new(stft);
    stft.map_frames(input.into(), |power| shape.measure(power).bandwidth())
}

/// The frequency of the first bin at which the running sum of `|S(f)|` reaches `fraction` of the
/// frame's total, in hertz: `librosa.feature.spectral_rolloff`.
///
/// A spectrogram must hold [power](Stft::power), whereas librosa takes magnitudes.
///
/// Fails if `fraction` is not between 0 and 1, or if `input` is
/// [invalid](crate::Input#invalid-input).
///
/// ```
/// use genrekit_dsp::{DEFAULT_ROLLOFF, spectral_rolloff};
///
/// let tone: Vec<f32> = (0..8192).map(|n| [0.0, 1.0, 0.0, -1.0][n % 4]).collect();
/// let rolloff = spectral_rolloff(&tone, &Default::default(), DEFAULT_ROLLOFF)?;
/// assert_eq!(rolloff[8].round(), 5523.0);
/// # Ok::<(), genrekit_dsp::Error>(())
/// ```
pub fn spectral_rolloff<'a>(
    input: impl Into<Input<'a>>,
    stft: &Stft,
    fraction: f32,
) -> Result<Array1<f32>> {
    if !(0.0 < fraction && fraction < 1.0) {
        return Err(Error::parameter(
            "rolloff fraction",
            format!("{fraction} is not between 0 and 1"),
        ));
    }
    let mut shape = Shape::new(stft);
    stft.map_frames(input.into(), |power| shape.measure(power).rolloff(fraction))
}

/// The sums over one block that all three features use. Frequencies are kept in bins, and converted
/// to hertz at the end.
pub(crate) struct Shape {
    bin_hz: f32,
    magnitudes: Vec<Row>,
    total: Row,
    centroid: Row,
}

impl Shape {
    pub fn new(stft: &Stft) -> Self {
        let magnitudes = vec![Row::ZERO; stft.bins()];
        Self { bin_hz: stft.bin_hz() as f32, magnitudes, total: Row::ZERO, centroid: Row::ZERO }
    }

    pub fn measure(&mut self, power: &[Row]) -> &Self {
        run!(measure(power, self));
        self
    }

    pub fn centroid(&self) -> Row {
        self.in_hertz(self.centroid)
    }

    pub fn bandwidth(&self) -> Row {
        self.in_hertz(run!(bandwidth(self)))
    }

    pub fn rolloff(&self, fraction: f32) -> Row {
        self.in_hertz(run!(rolloff(self, fraction)))
    }

    fn in_hertz(&self, bins: Row) -> Row {
        Row(bins.0.map(|bin| bin * self.bin_hz))
    }
}

#[simd]
fn measure<S: Simd>(simd: S, power: &[Row], shape: &mut Shape) {
    let [mut total, mut moment, mut bin] = [f32x16::splat(simd, 0.0); 3];
    for (power, out) in power.iter().zip(&mut shape.magnitudes) {
        let magnitude = power.load(simd).sqrt();
        out.store(magnitude);
        total += magnitude;
        moment = magnitude.mul_add(bin, moment);
        bin += 1.0;
    }
    shape.total.store(total);
    shape.centroid.store(moment / total.max(f32::MIN_POSITIVE));
}

#[simd]
fn bandwidth<S: Simd>(simd: S, shape: &Shape) -> Row {
    let centroid = shape.centroid.load(simd);
    let [mut squared_deviations, mut bin] = [f32x16::splat(simd, 0.0); 2];
    for magnitude in &shape.magnitudes {
        let distance = bin - centroid;
        squared_deviations = magnitude.load(simd).mul_add(distance * distance, squared_deviations);
        bin += 1.0;
    }
    Row(*(squared_deviations / shape.total.load(simd).max(f32::MIN_POSITIVE)).sqrt())
}

/// Counts the bins at which the running sum is still below the target.
#[simd]
fn rolloff<S: Simd>(simd: S, shape: &Shape, fraction: f32) -> Row {
    let target = shape.total.load(simd) * fraction;
    let [zero, mut sum, mut bins_below] = [f32x16::splat(simd, 0.0); 3];
    for magnitude in &shape.magnitudes {
        sum += magnitude.load(simd);
        bins_below += sum.simd_lt(target).select(zero + 1.0, zero);
    }
    Row(*bins_below)
}
