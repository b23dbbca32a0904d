//! The mel spectrogram.

use std::ops::Range;
use std::sync::Arc;

use genrekit_core::{Error, Result};
use genrekit_support::with_huge_pages;
use ndarray::Array2;
use serde::{Deserialize, Serialize};

use crate::decibels::DecibelScale;
use crate::filter_bank::FilterBank;
use crate::input::Input;
use crate::simd::{LANES, Row};
use crate::stft::Stft;

/// The most bands in a mel filter bank.
const MAX_BANDS: usize = 1024;
/// The highest edge of a band, which may lie above half the sample rate.
const MAX_HZ: f64 = 1e6;

/// The settings of a mel filter bank. The default is librosa's.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct MelOptions {
    /// The number of bands, at most 1024: `n_mels`, 128.
    pub bands: usize,
    /// The lower edge of the first band: `fmin`, 0.
    pub min_hz: f64,
    /// The upper edge of the last band: `fmax`. `None` is half the sample rate.
    pub max_hz: Option<f64>,
    /// How the bands are spaced: `htk`.
    pub scale: MelScale,
}

impl Default for MelOptions {
    fn default() -> Self {
        Self { bands: 128, min_hz: 0.0, max_hz: None, scale: MelScale::Slaney }
    }
}

/// A formula for the mel scale.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum MelScale {
    /// Linear up to 15 mel at 1 kHz, then 27 mel for each factor of 6.4.
    #[default]
    Slaney,
    /// `2595 log10(1 + hz / 700)`.
    Htk,
}

impl MelScale {
    /// Converts hertz to mel.
    pub fn to_mel(self, hz: f64) -> f64 {
        match self {
            Self::Slaney if hz < 1000.0 => hz * 0.015,
            Self::Slaney => 15.0 + 27.0 * (hz / 1000.0).log(6.4),
            Self::Htk => 2595.0 * (1.0 + hz / 700.0).log10(),
        }
    }

    /// Converts mel to hertz.
    pub fn to_hz(self, mel: f64) -> f64 {
        match self {
            Self::Slaney if mel < 15.0 => mel / 0.015,
            Self::Slaney => 1000.0 * 6.4f64.powf((mel - 15.0) / 27.0),
            Self::Htk => 700.0 * (10f64.powf(mel / 2595.0) - 1.0),
        }
    }
}

/// A planned mel spectrogram: `librosa.feature.melspectrogram`.
///
/// Each band is the power under a triangle of unit area, and the triangles are spaced evenly in
/// mel. Cloning is cheap.
///
/// ```
/// use genrekit_dsp::{Mel, MelOptions, Stft, power_to_db};
///
/// let mel = Mel::new(&Stft::default(), MelOptions { bands: 64, ..Default::default() })?;
/// let decibels = power_to_db(&mel.compute(&vec![0.5; 22_050])?);
/// assert_eq!(decibels.dim(), (64, 44));
/// # Ok::<(), genrekit_dsp::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Mel {
    pub(crate) stft: Stft,
    pub(crate) bank: Arc<FilterBank>,
}

impl Mel {
    /// Builds the filters. It fails unless `0 <= min_hz < max_hz <= 1e6` and the number of bands is
    /// from 1 to 1024. As in librosa, bands may be [empty](Mel::empty_bands).
    pub fn new(stft: &Stft, options: MelOptions) -> Result<Self> {
        let MelOptions { bands, min_hz, max_hz, scale } = options;
        let nyquist = f64::from(stft.framing().sample_rate) / 2.0;
        let max_hz = max_hz.unwrap_or(nyquist);
        if !(0.0 <= min_hz && min_hz < max_hz && max_hz <= MAX_HZ) {
            let reason =
                format!("{min_hz} to {max_hz} Hz is not a rising range within 0 to {MAX_HZ} Hz");
            return Err(Error::parameter("mel range", reason));
        }
        if !(1..=MAX_BANDS).contains(&bands) {
            return Err(Error::parameter("bands", format!("{bands} is outside 1 to {MAX_BANDS}")));
        }
        let (low, high) = (scale.to_mel(min_hz), scale.to_mel(max_hz));
        let edge =
            |index: usize| scale.to_hz(low + (high - low) * index as f64 / (bands + 1) as f64);
        let mut matrix = Array2::zeros((bands, stft.bins()));
        for (band, mut filter) in matrix.rows_mut().into_iter().enumerate() {
            let [left, centre, right] = [band, band + 1, band + 2].map(edge);
            let bins = (left / stft.bin_hz()) as usize..=(right / stft.bin_hz()) as usize;
            for bin in bins.filter(|&bin| bin < stft.bins()) {
                let hz = bin as f64 * stft.bin_hz();
                let height = ((hz - left) / (centre - left)).min((right - hz) / (right - centre));
                filter[bin] = (height.max(0.0) * 2.0 / (right - left)) as f32;
            }
        }
        Ok(Self { stft: stft.clone(), bank: Arc::new(FilterBank::new(matrix.view())) })
    }

    /// The number of bands.
    pub fn bands(&self) -> usize {
        self.bank.filters()
    }

    /// The bands that are always 0, since they are too narrow to hold a frequency bin or lie above
    /// half the sample rate. Longer frames or fewer bands avoid them. librosa warns of these.
    pub fn empty_bands(&self) -> Vec<usize> {
        let filters = self.filters();
        (0..self.bands())
            .filter(|&band| filters.row(band).iter().all(|&weight| weight == 0.0))
            .collect()
    }

    /// The filters, shaped `(bands, bins)`: `librosa.filters.mel`.
    pub fn filters(&self) -> Array2<f32> {
        self.bank.matrix()
    }

    /// The power in each band, shaped `(bands, frames)`.
    ///
    /// Fails if `input` is [invalid](crate::Input#invalid-input), such as empty or at the wrong
    /// sample rate.
    pub fn compute<'a>(&self, input: impl Into<Input<'a>>) -> Result<Array2<f32>> {
        self.stft.map_blocks(input.into(), self.bands(), |power, out| self.bank.apply(power, out))
    }

    /// Visits each block of the mel spectrogram in decibels.
    pub(crate) fn for_each_decibel_block(
        &self,
        input: Input,
        mut visit: impl FnMut(Range<usize>, &[Row]),
    ) -> Result<()> {
        let (frames, mut scale) = (self.stft.frame_count(input)?, DecibelScale::default());
        let mut blocks = with_huge_pages(Vec::with_capacity(frames.div_ceil(LANES) * self.bands()));
        let mut bands = vec![Row::ZERO; self.bands()];
        self.stft.for_each_block(input, |_, power| {
            self.bank.apply(power, &mut bands);
            scale.observe(&bands);
            blocks.extend_from_slice(&bands);
        })?;
        for (first, block) in (0..).step_by(LANES).zip(blocks.chunks_exact_mut(self.bands())) {
            scale.convert(block);
            visit(first..frames.min(first + LANES), block);
        }
        Ok(())
    }
}

impl Default for Mel {
    fn default() -> Self {
        Self::new(&Stft::default(), MelOptions::default()).expect("the defaults are valid")
    }
}
