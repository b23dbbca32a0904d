use std::ops::RangeInclusive;

use crate::{Error, Result};

/// The sample rates that genrekit accepts, in hertz.
pub const SAMPLE_RATES: RangeInclusive<u32> = 1_000..=768_000;

/// The largest sample that genrekit accepts. Full scale is 1; the limit leaves room for floats
/// stored at 32-bit integer scale, and keeps every power spectrum finite.
pub const MAX_AMPLITUDE: f32 = 1e10;

/// Audio quieter than this RMS level, 80 dB below full scale, counts as silence.
pub const SILENCE_RMS: f32 = 1e-4;

/// Mono audio in memory.
#[derive(Clone, Debug, PartialEq)]
pub struct Signal {
    /// The samples, with full scale at ±1.
    pub samples: Vec<f32>,
    /// The sample rate, in hertz.
    pub sample_rate: u32,
}

impl Signal {
    /// The duration in seconds.
    pub fn seconds(&self) -> f64 {
        self.samples.len() as f64 / f64::from(self.sample_rate)
    }

    /// Fails if the signal's sample rate is not `rate`.
    pub fn check_rate_is(&self, rate: u32) -> Result<()> {
        let reason = || format!("{} Hz is not {rate} Hz", self.sample_rate);
        (self.sample_rate == rate)
            .then_some(())
            .ok_or_else(|| Error::parameter("sample rate", reason()))
    }

    /// The samples, normalized to an RMS level of -20 dB, which is typical of GTZAN, so that
    /// loudness cannot affect a prediction. Silence stays below that level.
    pub fn at_one_level(&self) -> Vec<f32> {
        let energy: f64 = self.samples.iter().map(|&sample| f64::from(sample).powi(2)).sum();
        let gain = 0.1 / (energy / self.samples.len() as f64).sqrt().max(SILENCE_RMS.into());
        self.samples.iter().map(|sample| sample * gain as f32).collect()
    }

    /// Whether the level, apart from any constant offset, is under [`SILENCE_RMS`].
    pub fn is_silent(&self) -> bool {
        let allowed = f64::from(SILENCE_RMS).powi(2) * self.samples.len() as f64;
        let mut energy = 0.0;
        // Music exceeds the limit within a few chunks, so most of it is never read.
        self.samples.chunks(4096).all(|chunk| {
            let samples = || chunk.iter().copied().map(f64::from);
            let offset = samples().sum::<f64>() / chunk.len() as f64;
            energy += samples().map(|sample| (sample - offset).powi(2)).sum::<f64>();
            energy < allowed
        })
    }
}

/// Fails if `rate` is outside [`SAMPLE_RATES`].
pub fn check_rate(rate: u32) -> Result<()> {
    if SAMPLE_RATES.contains(&rate) {
        return Ok(());
    }
    let (low, high) = SAMPLE_RATES.into_inner();
    Err(Error::Limit(format!("a sample rate of {rate} Hz is outside {low} to {high} Hz")))
}

/// Fails if a sample is NaN, infinite or beyond [`MAX_AMPLITUDE`].
#[inline(always)] // So that it is vectorized at the SIMD level of its caller.
pub fn check_samples(samples: &[f32]) -> Result<()> {
    if samples.iter().fold(true, |good, sample| good & (sample.abs() <= MAX_AMPLITUDE)) {
        Ok(())
    } else if samples.iter().all(|sample| sample.is_finite()) {
        Err(Error::Limit(format!("a sample is more than {MAX_AMPLITUDE:e} times full scale")))
    } else {
        Err(Error::Malformed("a sample is NaN or infinite".into()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn signal(sample: impl Fn(usize) -> f32) -> Signal {
        Signal { samples: (0..50_000).map(sample).collect(), sample_rate: 22_050 }
    }

    #[test]
    fn offsets_and_dither_are_silent_but_quiet_sound_is_not() {
        assert!(signal(|_| 0.0).is_silent());
        assert!(signal(|_| 0.25).is_silent());
        assert!(signal(|n| (n % 3) as f32 / 32768.0).is_silent());
        assert!(!signal(|n| 1e-3 * (n as f32).sin()).is_silent());
        assert!(!signal(|n| if n > 49_000 { (n as f32).sin() } else { 0.0 }).is_silent());
    }

    #[test]
    fn bad_samples_are_told_apart() {
        assert!(check_samples(&[0.0, -2e9]).is_ok());
        assert!(matches!(check_samples(&[0.0, f32::NAN]), Err(Error::Malformed(_))));
        assert!(matches!(check_samples(&[f32::NEG_INFINITY]), Err(Error::Malformed(_))));
        assert!(matches!(check_samples(&[1e30]), Err(Error::Limit(_))));
    }
}
