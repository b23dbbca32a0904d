//! What each network's file declares beside its layers.

use genrekit_spectrogram::Kind;

/// How many blocks a network has, and how many filters its first convolutions have.
#[derive(Clone, Copy)]
pub struct Size {
    /// The number of blocks.
    pub blocks: usize,
    /// The filters in the first convolutions.
    pub width: i64,
}

/// A network's default size, input and training.
pub struct Preset {
    /// The name that users choose it by.
    pub name: &'static str,
    /// Its depth and width.
    pub size: Size,
    /// The number of equal channels that an image is given as.
    pub channels: i64,
    /// The image that it learns from by default.
    pub image: Kind,
    /// The mel image at the size that it was designed for.
    pub mel_image: Kind,
    /// The most epochs, given the height and the width of its images.
    pub epochs: fn([usize; 2]) -> usize,
    /// The images in a step.
    pub batch: usize,
    /// The first learning rate.
    pub rate: f64,
    /// The epochs without progress after which the rate halves.
    pub plateau: Option<usize>,
    /// The epochs without progress after which training stops.
    pub patience: Option<usize>,
    /// The fraction of the tracks that is held out to choose the best epoch.
    pub validation: f64,
    /// Whether each line of the image is standardized.
    pub standardize: bool,
    /// Turns on the cosine schedule, augmentation and mixup.
    pub is_regularized: bool,
}
