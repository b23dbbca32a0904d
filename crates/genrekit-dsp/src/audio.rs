//! The forms in which a feature takes audio.

use std::fmt::Debug;

use genrekit_core::{Error, Result, Signal};
use ndarray::{ArrayBase, Data, Ix1};

/// Mono audio: a [`Signal`], or bare samples in a slice, a vector or an array.
///
/// A signal at another rate than the plan's is an error. Bare samples, such as [`hpss`](crate::hpss)
/// gives, are taken to be at that rate, which is 22,050 Hz for every default plan.
///
/// ```
/// use genrekit_dsp::{Mfcc, Signal, Stft, hpss, rms};
///
/// let mut signal = Signal { samples: vec![0.5; 22_050], sample_rate: 22_050 };
/// let parts = hpss(&signal, &Stft::default())?;
/// assert_eq!(Mfcc::default().compute(&parts.harmonic)?.dim(), (20, 44));
/// assert_eq!(rms(&parts.percussive, Default::default())?.len(), 44);
///
/// signal.sample_rate = 44_100;
/// let error = Mfcc::default().compute(&signal).unwrap_err();
/// assert_eq!(error.to_string(), "invalid sample rate: 44100 Hz is not 22050 Hz");
/// # Ok::<(), genrekit_dsp::Error>(())
/// ```
pub trait Audio: Debug + Sync {
    /// The samples, for a plan that was made for `sample_rate`.
    fn samples_at(&self, sample_rate: u32) -> Result<&[f32]>;
}

impl Audio for Signal {
    fn samples_at(&self, sample_rate: u32) -> Result<&[f32]> {
        self.check_rate_is(sample_rate).map(|()| &self.samples[..])
    }
}

impl Audio for [f32] {
    fn samples_at(&self, _: u32) -> Result<&[f32]> {
        Ok(self)
    }
}

impl<const N: usize> Audio for [f32; N] {
    fn samples_at(&self, _: u32) -> Result<&[f32]> {
        Ok(self)
    }
}

impl Audio for Vec<f32> {
    fn samples_at(&self, _: u32) -> Result<&[f32]> {
        Ok(self)
    }
}

impl<S: Data<Elem = f32> + Sync> Audio for ArrayBase<S, Ix1> {
    fn samples_at(&self, _: u32) -> Result<&[f32]> {
        let scattered = || Error::parameter("samples", "the array has a stride; use `to_vec`");
        self.as_slice().ok_or_else(scattered)
    }
}

impl<A: Audio + ?Sized> Audio for &A {
    fn samples_at(&self, sample_rate: u32) -> Result<&[f32]> {
        (**self).samples_at(sample_rate)
    }
}
