//! What each network's file declares beside its layers.

use genrekit_spectrogram::Kind;

/// How many blocks a network has, and how many filters its first convolutions have.
#[derive(Clone, Copy)]
pub(crate) struct Size {
    pub blocks: usize,
    pub width: i64,
}

/// A network's default size, input and training. [`Network`](crate::Network) explains the fields.
pub(crate) struct Preset {
    pub name: &'static str,
    pub size: Size,
    pub channels: i64,
    /// The image that it learns from by default, and the one that `mel` means for it.
    pub image: Kind,
    pub mel_image: Kind,
    /// The most epochs, given the height and the width of its images.
    pub epochs: fn([usize; 2]) -> usize,
    pub batch: usize,
    pub rate: f64,
    pub plateau: Option<usize>,
    pub patience: Option<usize>,
    pub validation: f64,
    pub standardize: bool,
    /// Turns on the cosine schedule, augmentation and mixup.
    pub is_regularized: bool,
}
