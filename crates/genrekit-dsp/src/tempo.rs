//! Tempo, from the periodicity of the onset envelope.

use bytemuck::cast_slice;
use fearless_simd::Simd;
use fearless_simd_macros::simd;
use genrekit_core::{Error, Result, check_samples};

use crate::fft::{parts_mut, power};
use crate::framing::{Framing, Padding};
use crate::input::Input;
use crate::mel::Mel;
use crate::onset::{Aggregate, onset_strength};
use crate::simd::{Row, run, sum_by};
use crate::stft::{Stft, hann};

/// The length of each autocorrelation: `ac_size`.
const WINDOW_SECONDS: usize = 8;
/// The centre of the prior, which is log-normal with a standard deviation of one octave:
/// `start_bpm`.
const START_BPM: f64 = 120.0;
const MAX_BPM: f64 = 320.0;
/// Correlations under this are rounding error.
const NOISE: f32 = 2e-7;

/// The tempo of audio in beats per minute: `librosa.feature.tempo(y=...)`, on `mel`'s frames.
///
/// Fails if `input` is [invalid](crate::Input#invalid-input), or if the hop does not suit
/// [`Tempo::new`].
///
/// ```
/// let clicks: Vec<f32> = (0..220_500).map(|n| f32::from(n % (20 * 512) == 0)).collect();
/// assert_eq!(genrekit_dsp::tempo(&clicks, &Default::default())?.round(), 129.0);
/// # Ok::<(), genrekit_dsp::Error>(())
/// ```
pub fn tempo<'a>(input: impl Into<Input<'a>>, mel: &Mel) -> Result<f64> {
    Tempo::new(mel.stft.framing())?.estimate(&onset_strength(input, mel, Aggregate::Mean)?)
}

/// A planned tempo estimate from onsets: `librosa.feature.tempo(onset_envelope=...)`.
///
/// The onset envelope's autocorrelation is averaged over 8-second windows. The tempo is the lag
/// that maximizes its logarithm plus a log prior centred on 120 beats per minute.
///
/// ```
/// use genrekit_dsp::{Aggregate, Mel, Tempo, onset_strength};
///
/// // A click every 20 hops: 129.2 a minute.
/// let clicks: Vec<f32> = (0..220_500).map(|n| f32::from(n % (20 * 512) == 0)).collect();
/// let onsets = onset_strength(&clicks, &Mel::default(), Aggregate::Mean)?;
/// assert_eq!(Tempo::default().estimate(&onsets)?.round(), 129.0);
/// # Ok::<(), genrekit_dsp::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Tempo {
    /// Transforms windows of the envelope, with room for every lag.
    stft: Stft,
    lags: usize,
    frames_per_minute: f64,
}

impl Tempo {
    /// Plans for onset envelopes with `framing`'s rate and hop. Fails if a setting of `framing` is
    /// out of range, or unless 8 seconds hold 4 to 32,768 hops.
    pub fn new(framing: Framing) -> Result<Self> {
        framing.check()?;
        let Framing { sample_rate, hop_length, .. } = framing;
        let lags = WINDOW_SECONDS * sample_rate as usize / hop_length;
        if !(4..=1 << 15).contains(&lags) {
            let reason = format!("{hop_length} gives {lags} frames in 8 s; tempo needs 4 to 32768");
            return Err(Error::parameter("hop_length", reason));
        }
        let power_of_two = (2 * lags).next_power_of_two();
        let frame_length =
            if power_of_two / 4 * 3 >= 2 * lags { power_of_two / 4 * 3 } else { power_of_two };
        let mut window = hann(lags);
        window.resize(frame_length, 0.0);
        let framing = Framing { frame_length, hop_length: 1, padding: Padding::None, sample_rate };
        let frames_per_minute = 60.0 * f64::from(sample_rate) / hop_length as f64;
        Ok(Self { stft: Stft::with_window(framing, &window)?, lags, frames_per_minute })
    }

    /// The tempo of a whole [onset envelope](crate::onset_strength), in beats per minute. For
    /// audio, use [`tempo`]. Fails if the envelope is empty, or has a value that is NaN, infinite
    /// or beyond ±1e10.
    pub fn estimate<'a>(&self, onsets: impl IntoIterator<Item = &'a f32>) -> Result<f64> {
        let mut total = vec![0.0; self.stft.bins()];
        let mut frames = 0;
        self.for_each_spectrum(onsets, |power, scale| {
            run!(add_scaled(&mut total, power, scale));
            frames += 1;
        })?;
        // The transform is linear, so one inverse serves for the mean of all autocorrelations.
        Ok(self.best_tempo(total.iter().map(|sum| (sum / f64::from(frames)) as f32)))
    }

    /// The tempo around each frame of an onset envelope: librosa's `aggregate=None`. Fails if the
    /// envelope is empty, or has a value that is NaN, infinite or beyond ±1e10.
    pub fn by_frame<'a>(
        &self,
        onsets: impl IntoIterator<Item = &'a f32>,
    ) -> Result<ndarray::Array1<f64>> {
        let mut tempi = Vec::new();
        self.for_each_spectrum(onsets, |power, scale| {
            tempi.push(self.best_tempo(power.iter().map(|power| power * scale)));
        })?;
        Ok(tempi.into())
    }

    /// Visits the power spectrum of the window around each frame, with the scale that brings its
    /// autocorrelation to 1 at lag zero.
    fn for_each_spectrum<'a>(
        &self,
        onsets: impl IntoIterator<Item = &'a f32>,
        mut visit: impl FnMut(&[f32], f32),
    ) -> Result<()> {
        let onsets: Vec<f32> = onsets.into_iter().copied().collect();
        check_samples(&onsets)?;
        let (Some(first), Some(last)) = (onsets.first(), onsets.last()) else {
            return Err(Error::Empty("the onset envelope has no frames".into()));
        };
        let (half, size, bins) = (self.lags / 2, self.stft.window.len(), self.stft.bins());
        let ramp = (0..half).map(|step| step as f32 / half as f32);
        let mut padded: Vec<f32> = ramp.clone().map(|fraction| fraction * first).collect();
        padded.extend(onsets.iter().copied().chain(ramp.rev().map(|fraction| fraction * last)));
        padded.resize(onsets.len() + size, 0.0);

        let (mut buffers, mut spectrum) = (self.stft.fft.buffers(), self.stft.empty_spectrum());
        let mut rows = vec![Row::ZERO; self.stft.tiles()];
        for frame in 0..onsets.len() {
            self.stft.fft.forward(&padded[frame..], &self.stft.window, &mut buffers, &mut spectrum);
            run!(power(&spectrum, &mut rows));
            let values: &[f32] = cast_slice(&rows);
            // By Parseval's theorem; the bins at either end have no mirror image.
            let at_lag_zero = 2.0 * run!(sum(values)) - values[0] - values[bins - 1];
            visit(&values[..bins], if at_lag_zero > 1e-30 { at_lag_zero.recip() } else { 0.0 });
        }
        Ok(())
    }

    fn best_tempo(&self, power: impl Iterator<Item = f32>) -> f64 {
        let (mut buffers, mut spectrum) = (self.stft.fft.buffers(), self.stft.empty_spectrum());
        parts_mut(&mut spectrum).0.iter_mut().zip(power).for_each(|(re, power)| *re = power);
        let correlation = self.stft.fft.inverse(&mut spectrum, &mut buffers);
        let mut best = (f64::NEG_INFINITY, START_BPM);
        for (lag, &strength) in correlation.iter().enumerate().take(self.lags).skip(1) {
            let bpm = self.frames_per_minute / lag as f64;
            let strength = if strength > NOISE { f64::from(strength) } else { 0.0 };
            let score = (1e6 * strength).ln_1p() - 0.5 * (bpm / START_BPM).log2().powi(2);
            if bpm < MAX_BPM && score > best.0 {
                best = (score, bpm);
            }
        }
        best.1
    }
}

impl Default for Tempo {
    fn default() -> Self {
        Self::new(Framing::default()).expect("the defaults are valid")
    }
}

#[simd]
fn sum<S: Simd>(simd: S, values: &[f32]) -> f32 {
    sum_by(simd, values, 0.0, |x| x)
}

#[simd]
fn add_scaled<S: Simd>(_: S, total: &mut [f64], values: &[f32], scale: f32) {
    for (total, value) in total.iter_mut().zip(values) {
        *total += f64::from(value * scale);
    }
}
