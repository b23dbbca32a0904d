//! Mel-frequency cepstral coefficients.

use std::f64::consts::PI;

use genrekit_core::{Error, Result};
use ndarray::Array2;

use crate::filter_bank::FilterBank;
use crate::framing::put_columns;
use crate::input::Input;
use crate::mel::Mel;
use crate::simd::Row;

/// Planned MFCCs: `librosa.feature.mfcc`.
///
/// They are the first terms of the orthonormal DCT-II of each frame of the mel spectrogram in
/// [decibels](crate::power_to_db).
///
/// ```
/// let mfcc = genrekit_dsp::Mfcc::new(&genrekit_dsp::Mel::default(), 13)?;
/// assert_eq!(mfcc.compute(&vec![0.5; 22_050])?.dim(), (13, 44));
/// # Ok::<(), genrekit_dsp::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Mfcc {
    pub(crate) mel: Mel,
    pub(crate) dct: FilterBank,
}

impl Mfcc {
    /// Plans MFCCs with this many coefficients; librosa's default is 20. Fails unless
    /// `coefficients` is from 1 to the number of mel bands.
    pub fn new(mel: &Mel, coefficients: usize) -> Result<Self> {
        let bands = mel.bands();
        if !(1..=bands).contains(&coefficients) {
            let reason = format!("{coefficients} is outside 1 to {bands}, the number of bands");
            return Err(Error::parameter("coefficients", reason));
        }
        let dct = Array2::from_shape_fn((coefficients, bands), |(k, band)| {
            let norm = (if k == 0 { 1.0 } else { 2.0 } / bands as f64).sqrt();
            (norm * (PI * k as f64 * (band as f64 + 0.5) / bands as f64).cos()) as f32
        });
        Ok(Self { mel: mel.clone(), dct: FilterBank::new(dct.view()) })
    }

    /// The coefficients, shaped `(coefficients, frames)`.
    ///
    /// Fails if `input` is [invalid](crate::Input#invalid-input), such as empty or at the wrong
    /// sample rate.
    pub fn compute<'a>(&self, input: impl Into<Input<'a>>) -> Result<Array2<f32>> {
        let input = input.into();
        let mut array = Array2::zeros((self.dct.filters(), self.mel.stft.frame_count(input)?));
        let mut rows = vec![Row::ZERO; self.dct.filters()];
        self.mel.for_each_decibel_block(input, |frames, decibels| {
            self.dct.apply(decibels, &mut rows);
            put_columns(&mut array, frames, &rows);
        })?;
        Ok(array)
    }

    /// The DCT matrix, shaped `(coefficients, bands)`, for a mel spectrogram that is in decibels
    /// already.
    pub fn transform(&self) -> Array2<f32> {
        self.dct.matrix()
    }
}

impl Default for Mfcc {
    fn default() -> Self {
        Self::new(&Mel::default(), 20).expect("the defaults are valid")
    }
}
