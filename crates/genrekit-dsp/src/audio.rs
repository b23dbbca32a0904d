//! The forms in which a feature takes audio.

use std::fmt::Debug;

use genrekit_core::{Error, Result, Signal};
use ndarray::{ArrayBase, Data, Ix1};

/// Mono audio: a [`Signal`], or bare samples in a slice, a vector or an array.
///
/// Bare samples, such as [`hpss`](crate::hpss) returns, are assumed to be at the plan's sample
/// rate, which is 22,050 Hz by default.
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
///
/// # Invalid audio
///
/// A feature fails on audio that is empty, is too short for one frame without padding, or has a
/// sample that is NaN, infinite or beyond [`MAX_AMPLITUDE`](genrekit_core::MAX_AMPLITUDE). It also
/// fails on a [`Signal`] at another rate than the plan's, and on an array that is not contiguous.
pub trait Audio: Debug + Sync {
    /// The samples, for a plan that was made for `sample_rate`. Fails if a [`Signal`] has another
    /// rate, or if an array is not contiguous.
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
        let not_contiguous =
            || Error::parameter("samples", "the array is not contiguous; use `to_vec`");
        self.as_slice().ok_or_else(not_contiguous)
    }
}

impl<A: Audio + ?Sized> Audio for &A {
    fn samples_at(&self, sample_rate: u32) -> Result<&[f32]> {
        (**self).samples_at(sample_rate)
    }
}
