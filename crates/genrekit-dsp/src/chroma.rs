//! The power in each of the twelve pitch classes.

use std::sync::{Arc, OnceLock};

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;
use genrekit_core::{Error, Result};
use ndarray::Array2;

use crate::filter_bank::FilterBank;
use crate::framing::put_columns;
use crate::input::{BlockCache, Input};
use crate::simd::{Row, lane_max, run};
use crate::stft::Stft;
use crate::tuning::{Peaks, STEPS, semitones};

pub(crate) const PITCH_CLASSES: usize = 12;

/// A planned chromagram: `librosa.feature.chroma_stft`.
///
/// Its rows are the pitch classes from C to B, and each frame is scaled to a maximum of 1.
///
/// ```
/// let step = 440.0 * std::f64::consts::TAU / 22_050.0;
/// let samples: Vec<f32> = (0..22_050).map(|n| (n as f64 * step).sin() as f32).collect();
/// let chroma = genrekit_dsp::Chroma::default().compute(&samples)?;
/// assert_eq!(chroma[[9, 20]], 1.0); // A
/// # Ok::<(), genrekit_dsp::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Chroma {
    stft: Stft,
    /// The filters for each tuning step, built when a signal first needs them.
    banks: Arc<[OnceLock<FilterBank>]>,
}

impl Chroma {
    /// Plans a chromagram on `stft`.
    pub fn new(stft: &Stft) -> Self {
        Self { stft: stft.clone(), banks: (0..STEPS).map(|_| OnceLock::new()).collect() }
    }

    /// The chromagram, shaped `(12, frames)`, at the [estimated](crate::estimate_tuning) tuning.
    ///
    /// Fails if `input` is [invalid](crate::Input#invalid-input), such as empty or at the wrong
    /// sample rate.
    pub fn compute<'a>(&self, input: impl Into<Input<'a>>) -> Result<Array2<f32>> {
        let input = input.into();
        let (mut peaks, mut cache) = (Peaks::new(&self.stft), BlockCache::default());
        self.stft.for_each_block(input, |frames, power| {
            peaks.observe(power);
            cache.push(&frames, power);
        })?;
        let bank = self.bank(peaks.tuning_step());
        let mut array = Array2::zeros((PITCH_CLASSES, self.stft.frame_count(input)?));
        let mut fill =
            |frames, power: &[Row]| put_columns(&mut array, frames, &block_chroma(bank, power));
        if !cache.replay(&mut fill) {
            self.stft.for_each_block(input, fill)?;
        }
        Ok(array)
    }

    /// The chromagram for a known `tuning`, in semitones from A440.
    ///
    /// Fails if `tuning` is beyond ±12 semitones, or if `input` is
    /// [invalid](crate::Input#invalid-input).
    pub fn compute_tuned<'a>(
        &self,
        input: impl Into<Input<'a>>,
        tuning: f64,
    ) -> Result<Array2<f32>> {
        if !(-12.0..=12.0).contains(&tuning) {
            return Err(Error::parameter("tuning", format!("{tuning} is outside ±12 semitones")));
        }
        let bank = filters(&self.stft, tuning);
        let compute =
            |power: &[Row], out: &mut [Row]| out.copy_from_slice(&block_chroma(&bank, power));
        self.stft.map_blocks(input.into(), PITCH_CLASSES, compute)
    }

    pub(crate) fn bank(&self, tuning_step: usize) -> &FilterBank {
        self.banks[tuning_step].get_or_init(|| filters(&self.stft, semitones(tuning_step)))
    }
}

impl Default for Chroma {
    fn default() -> Self {
        Self::new(&Stft::default())
    }
}

/// One block's chroma.
pub(crate) fn block_chroma(bank: &FilterBank, power: &[Row]) -> [Row; PITCH_CLASSES] {
    let mut chroma = [Row::ZERO; PITCH_CLASSES];
    bank.apply(power, &mut chroma);
    run!(scale_to_unit_max(&mut chroma));
    chroma
}

#[simd]
fn scale_to_unit_max<S: Simd>(simd: S, rows: &mut [Row]) {
    let max = lane_max(simd, rows);
    let divisor = max.simd_lt(f32::MIN_POSITIVE).select(1.0.simd_into(simd), max);
    for row in rows {
        row.store(row.load(simd) / divisor);
    }
}

/// The chroma filters. Each bin contributes to the pitch classes near it by a Gaussian of unit
/// norm, weighted by a Gaussian over octaves that is centred on A5.
fn filters(stft: &Stft, tuning: f64) -> FilterBank {
    let semitones_above_a0 = |bin: usize| {
        // 0 Hz has no pitch: it is placed an octave and a half under the first bin.
        let bin = if bin == 0 { 0.5f64.powf(1.5) } else { bin as f64 };
        12.0 * (bin * stft.bin_hz() / 27.5).log2() - tuning
    };
    let gaussian = |x: f64| (-0.5 * x * x).exp();
    let mut matrix = Array2::zeros((PITCH_CLASSES, stft.bins()));
    for (bin, mut column) in matrix.columns_mut().into_iter().enumerate() {
        let pitch = semitones_above_a0(bin);
        let width = (semitones_above_a0(bin + 1) - pitch).max(1.0);
        let weights: [f64; PITCH_CLASSES] = std::array::from_fn(|class| {
            let offset = pitch - (class + 3) as f64; // C is three semitones above A.
            gaussian(2.0 * (offset - 12.0 * (offset / 12.0).round()) / width)
        });
        let norm = weights.iter().map(|weight| weight * weight).sum::<f64>().sqrt();
        let scale = gaussian((pitch / 12.0 - 5.0) / 2.0) / norm;
        for (entry, weight) in column.iter_mut().zip(weights) {
            // Weights too small to matter would make slow, subnormal products.
            *entry = if weight > 1e-15 { (weight * scale) as f32 } else { 0.0 };
        }
    }
    FilterBank::new(matrix.view())
}
