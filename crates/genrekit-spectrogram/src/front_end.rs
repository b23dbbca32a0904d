//! Slices as a model's front end.

use genrekit_core::{Error, Examples, FrontEnd, Layout, Result, Signal, Windows};
use ndarray::Array2;
use serde::{Deserialize, Serialize};

use crate::image::{Kind, Spectrogram};
use crate::slicing::{Slice, Slicing};

/// A window with fewer samples than librosa's frame is too short to describe.
const MIN_SAMPLES: usize = 2048;

/// How audio becomes slices.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct SliceRecipe {
    /// The kind of image.
    pub image: Kind,
    /// The rate that all audio is resampled to: 22,050 Hz.
    pub sample_rate: u32,
    /// The length of the windows that a song is cut into, each of which becomes one image.
    pub window_seconds: f64,
    /// The number of columns in a slice.
    pub width: usize,
    /// The number of columns from one slice to the next.
    pub hop: usize,
    /// Whether a slice is transposed, so that time runs down it.
    pub time_first: bool,
    /// Whether each window is first normalized to a fixed RMS level, so that loudness cannot change
    /// the prediction. It is on by default; the papers did not normalize.
    pub level_free: bool,
}

impl SliceRecipe {
    /// A recipe with the papers' slice size for this kind of `image`.
    ///
    /// STFT slices are 128 × 128, and the compact network's mel slices are 80 × 128. For the other
    /// kinds, a slice is the whole window: 647 × 128 for BBNN's mel, 217 × 315 for the CNN's, and
    /// 20 × 1292 for MFCCs over 30 seconds or 20 × 130 over 3.
    pub fn new(image: Kind, window_seconds: f64) -> Self {
        Self::sized(image, window_seconds, 22_050)
    }

    /// Changes the sample rate, and resets the width and hop to their defaults at that rate.
    pub fn at_rate(self, sample_rate: u32) -> Self {
        let Self { width, hop, .. } = Self::sized(self.image, self.window_seconds, sample_rate);
        Self { sample_rate, width, hop, ..self }
    }

    fn sized(image: Kind, window_seconds: f64, sample_rate: u32) -> Self {
        let hops = |hop: usize| window_seconds * f64::from(sample_rate) / hop as f64;
        let width = match image {
            Kind::Stft => ((20.0 * window_seconds).round() as usize).min(128),
            // GTZAN's clips run a little over 30 seconds, which gave BBNN one more column.
            Kind::BBNN_MEL => (hops(1024).round() as usize).saturating_add(1),
            Kind::COMPACT_MEL => (hops(512) as usize).saturating_add(1).min(128),
            Kind::Mel { hop_length, .. } => (hops(hop_length) as usize).saturating_add(1),
            Kind::Mfcc => (hops(512) as usize).saturating_add(1),
        };
        let time_first = image == Kind::BBNN_MEL;
        Self { image, sample_rate, window_seconds, width, hop: width, time_first, level_free: true }
    }
}

/// A [`FrontEnd`] whose examples are slices, each flattened to a row. It serializes as its recipe.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "SliceRecipe", into = "SliceRecipe")]
pub struct SliceFrontEnd {
    recipe: SliceRecipe,
    spectrogram: Spectrogram,
    slicing: Slicing,
}

impl SliceFrontEnd {
    /// Makes a front end from a recipe. Fails if the window length, the sample rate, the slice
    /// width or hop, or a setting of the image is out of range.
    pub fn new(recipe: SliceRecipe) -> Result<Self> {
        Windows::new(recipe.window_seconds, recipe.sample_rate)?;
        let spectrogram = Spectrogram::new(recipe.image, recipe.sample_rate)?;
        Ok(Self { recipe, spectrogram, slicing: Slicing::new(recipe.width, recipe.hop)? })
    }
}

impl TryFrom<SliceRecipe> for SliceFrontEnd {
    type Error = Error;

    fn try_from(recipe: SliceRecipe) -> Result<Self> {
        Self::new(recipe)
    }
}

impl From<SliceFrontEnd> for SliceRecipe {
    fn from(front_end: SliceFrontEnd) -> Self {
        front_end.recipe
    }
}

impl FrontEnd for SliceFrontEnd {
    fn sample_rate(&self) -> u32 {
        self.recipe.sample_rate
    }

    fn window_seconds(&self) -> f64 {
        self.recipe.window_seconds
    }

    fn layout(&self) -> Layout {
        let (bands, width) = (self.spectrogram.slice_height(), self.recipe.width);
        Layout::Image(if self.recipe.time_first { [width, bands] } else { [bands, width] })
    }

    fn examples(&self, window: &Signal) -> Result<Examples> {
        window.check_rate_is(self.sample_rate())?;
        let mut examples =
            Examples { rows: Array2::zeros((0, self.layout().width())), spans: Vec::new() };
        if window.samples.len() < MIN_SAMPLES {
            return Ok(examples);
        }
        let normalized = self.recipe.level_free.then(|| window.at_one_level());
        let image = self.spectrogram.compute(normalized.as_ref().unwrap_or(&window.samples))?;
        let seconds = |column: usize| {
            (column as f64 * self.spectrogram.column_seconds()).min(window.seconds())
        };
        for Slice { columns, pixels } in self.spectrogram.slices(&image, self.slicing) {
            let pixels = if self.recipe.time_first { pixels.reversed_axes() } else { pixels };
            examples.rows.push_row(pixels.flatten().view()).expect("a slice fills a row");
            examples.spans.push(seconds(columns.start)..seconds(columns.end));
        }
        Ok(examples)
    }
}
