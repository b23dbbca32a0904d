//! Estimates how far a recording is tuned from A440.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;
use genrekit_core::Result;

use crate::input::Input;
use crate::simd::{Row, lane_max, run};
use crate::stft::Stft;

/// Tunings are whole cents, from -50 to 49. A tuning step is an index into them.
pub(crate) const STEPS: usize = 100;
const PITCH_HZ: Range<f64> = 150.0..4000.0;
/// A peak has more than this fraction of its frame's largest power.
const THRESHOLD: f32 = 0.1;
/// About an hour of music. Beyond it, the peaks are subsampled evenly.
const MAX_PEAKS: usize = 1 << 21;

/// The deviation from A440 in semitones, from -0.5 to 0.49: `librosa.estimate_tuning(S=power)`.
///
/// It is the commonest deviation, to the cent, among the stronger half of the spectral peaks from
/// 150 to 4000 Hz. A signal with no peak gives 0.
///
/// Fails if `input` is [invalid](crate::Input#invalid-input), such as empty or at the wrong sample
/// rate.
///
/// ```
/// let step = 446.0 * std::f64::consts::TAU / 22_050.0; // 23 cents sharp
/// let samples: Vec<f32> = (0..22_050).map(|n| (n as f64 * step).sin() as f32).collect();
/// let tuning = genrekit_dsp::estimate_tuning(&samples, &Default::default())?;
/// assert!((tuning - 0.23).abs() < 0.06);
/// # Ok::<(), genrekit_dsp::Error>(())
/// ```
pub fn estimate_tuning<'a>(input: impl Into<Input<'a>>, stft: &Stft) -> Result<f64> {
    let mut peaks = Peaks::new(stft);
    stft.for_each_block(input.into(), |_, power| peaks.observe(power))?;
    Ok(semitones(peaks.tuning_step()))
}

pub(crate) fn semitones(step: usize) -> f64 {
    (step as f64 - 50.0) / 100.0
}

#[derive(Clone, Copy)]
struct Peak {
    power: f32,
    hz: f32,
}

/// The spectral peaks of one signal.
pub(crate) struct Peaks {
    bins: Range<usize>,
    bin_hz: f64,
    peaks: Vec<Peak>,
    /// One peak in this many is kept.
    stride: usize,
    seen: usize,
}

impl Peaks {
    pub fn new(stft: &Stft) -> Self {
        let bin_hz = stft.bin_hz();
        let end = ((PITCH_HZ.end / bin_hz).ceil() as usize).min(stft.bins() - 1);
        let bins = ((PITCH_HZ.start / bin_hz).ceil() as usize).min(end)..end;
        Self { bins, bin_hz, peaks: Vec::new(), stride: 1, seen: 0 }
    }

    pub fn clear(&mut self) {
        self.peaks.clear();
        (self.stride, self.seen) = (1, 0);
    }

    pub fn observe(&mut self, power: &[Row]) {
        run!(find_peaks(power, self));
    }

    /// Records the vertex of the parabola through a peak's bin and its two neighbours.
    #[inline(always)]
    fn push(&mut self, bin: usize, [below, at, above]: [f32; 3]) {
        self.seen += 1;
        if self.seen & (self.stride - 1) != 0 {
            return;
        }
        let (curvature, slope) = (above + below - 2.0 * at, (above - below) / 2.0);
        let shift = if slope.abs() < curvature.abs() { -slope / curvature } else { 0.0 };
        let hz = ((bin as f64 + f64::from(shift)) * self.bin_hz) as f32;
        self.peaks.push(Peak { power: at + 0.5 * slope * shift, hz });
        if self.peaks.len() == MAX_PEAKS {
            self.peaks = self.peaks.iter().copied().step_by(2).collect();
            self.stride *= 2;
        }
    }

    pub fn tuning_step(&mut self) -> usize {
        if self.peaks.is_empty() {
            return STEPS / 2;
        }
        let middle = self.peaks.len() / 2;
        // Powers are positive, so their bits sort as they do.
        let median = self.peaks.select_nth_unstable_by_key(middle, |p| p.power.to_bits()).1.power;
        let mut counts = [0u32; STEPS];
        for peak in self.peaks.iter().filter(|peak| peak.power >= median) {
            // Single precision, as in librosa: a count of one can decide the result.
            let above_a0 = 12.0 * (peak.hz / 27.5).log2();
            counts[((f64::from(above_a0) + 0.5) * STEPS as f64) as usize % STEPS] += 1;
        }
        (0..STEPS).rev().max_by_key(|&step| counts[step]).unwrap_or_default()
    }
}

#[simd]
fn find_peaks<S: Simd>(simd: S, power: &[Row], peaks: &mut Peaks) {
    let threshold = lane_max(simd, power) * THRESHOLD;
    for bin in peaks.bins.clone() {
        let rows = [&power[bin - 1], &power[bin], &power[bin + 1]];
        let (below, at, above) = (rows[0].load(simd), rows[1].load(simd), rows[2].load(simd));
        let mut lanes = (at.simd_gt(below.max(threshold)) & at.simd_ge(above)).to_bitmask();
        while lanes != 0 {
            let lane = lanes.trailing_zeros() as usize;
            peaks.push(bin, rows.map(|row| row.0[lane]));
            lanes &= lanes - 1;
        }
    }
}
