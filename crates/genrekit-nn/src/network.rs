//! A network as a learner: its architecture, and how it is trained.

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;
use std::sync::Arc;

use genrekit_core::{Device, Error, Result, Settings, check_range};
use genrekit_networks::{Architecture, BLOCKS, Block, NAMES};
use genrekit_spectrogram::Kind;
use serde::{Deserialize, Serialize};

/// A network that is trained by Adam on cross-entropy. Start from a named one, and change fields.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Network {
    /// The preset that this started from: one of [`Network::NAMES`].
    pub learner: String,
    /// The network's shape. Its fields are serialized at the same level as the other settings.
    #[serde(flatten)]
    pub architecture: Architecture,
    /// The maximum number of epochs. `None` is 60 for the compact network, and else the paper's:
    /// 100, or for the CNN 120 on mel images, 30 on 30-second MFCCs and 50 on 3-second ones.
    pub epochs: Option<usize>,
    /// The batch size, in images.
    pub batch: usize,
    /// Adam's initial learning rate.
    pub rate: f64,
    /// The learning rate halves after this many epochs without a lower training loss.
    pub plateau: Option<usize>,
    /// Training stops after this many epochs in which the training loss has not fallen by
    /// `min_gain`.
    pub patience: Option<usize>,
    /// The smallest fall in the training loss that resets `patience`.
    pub min_gain: f64,
    /// The fraction of the tracks that is held out, grouped by artist, to choose the best epoch.
    /// With 0, the last epoch's weights are kept.
    pub validation: f64,
    /// Whether each row of the image is scaled to a mean of 0 and a standard deviation of 1.
    pub standardize: bool,
    /// Whether the learning rate warms up over the first twentieth of the steps, and falls to zero
    /// along a cosine.
    #[serde(default)]
    pub cosine: bool,
    /// Whether each training image is randomly shifted and masked in time and frequency, and
    /// changed in level.
    #[serde(default)]
    pub augment: bool,
    /// Whether each training image and its class is blended with another.
    #[serde(default)]
    pub mixup: bool,
    /// Whether to calibrate the probabilities on the validation tracks. Without any, a ninth of the
    /// tracks is held out for this alone, if there are at least 90.
    #[serde(default)]
    pub calibrate: bool,
    /// Where to train.
    pub device: Device,
    /// The precision of training.
    pub precision: Precision,
    /// A file that is written after each epoch. If it exists, training resumes from it, and reaches
    /// the same weights that an uninterrupted run would reach on the same CPU and number of
    /// threads.
    #[serde(skip)]
    pub checkpoint: Option<PathBuf>,
    /// Called at each training step.
    #[serde(skip)]
    pub progress: Option<Progress>,
}

/// A callback that gets the fraction of the maximum number of steps that is done.
#[derive(Clone)]
pub struct Progress(pub Arc<dyn Fn(f64) + Send + Sync>);

impl fmt::Debug for Progress {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("Progress")
    }
}

/// The type of the values that flow through a network in training. Weights, the optimizer and
/// prediction always use 32 bits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Precision {
    /// bfloat16 on a GPU of compute capability 8 or more, and else float32.
    #[default]
    Auto,
    /// 32 bits.
    Float32,
    /// 16 bits with the range of 32, so that gradients need no scaling.
    Bfloat16,
}

impl Network {
    /// The names that parse to a network.
    pub const NAMES: [&str; NAMES.len()] = NAMES;

    /// Lau and Ajoodha's CNN, with one input channel in place of their three colour channels.
    pub fn cnn() -> Self {
        Self::of_blocks(Block::Plain)
    }

    /// BBNN, El Achkar et al.'s baseline, which has three inception blocks.
    pub fn bbnn() -> Self {
        Self::of_blocks(Block::Inception)
    }

    /// El Achkar et al.'s own network, which has six Reduction-B blocks.
    pub fn reduction_dense() -> Self {
        Self::of_blocks(Block::Reduction)
    }

    /// A small residual network on three seconds of log-mel, which a CPU trains in minutes.
    pub fn compact() -> Self {
        Self::of_blocks(Block::Residual)
    }

    fn of_blocks(block: Block) -> Self {
        let preset = block.preset();
        Self {
            learner: preset.name.into(),
            architecture: Architecture {
                block,
                blocks: preset.size.blocks,
                width: preset.size.width,
                channels: preset.channels,
            },
            epochs: None,
            batch: preset.batch,
            rate: preset.rate,
            plateau: preset.plateau,
            patience: preset.patience,
            min_gain: 0.01,
            validation: preset.validation,
            standardize: preset.standardize,
            cosine: preset.is_regularized,
            augment: preset.is_regularized,
            mixup: preset.is_regularized,
            calibrate: true,
            device: Device::Auto,
            precision: Precision::Auto,
            checkpoint: None,
            progress: None,
        }
    }

    /// The kind of image that networks with this type of block learn from by default.
    pub fn default_image(&self) -> Kind {
        self.architecture.block.preset().image
    }

    /// The mel image at the size that networks with this type of block were designed for.
    pub fn mel_image(&self) -> Kind {
        self.architecture.block.preset().mel_image
    }

    pub(crate) fn max_epochs(&self, shape: [usize; 2]) -> usize {
        self.epochs.unwrap_or((self.architecture.block.preset().epochs)(shape))
    }
}

impl FromStr for Network {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let block =
            BLOCKS.iter().find(|block| block.preset().name.eq_ignore_ascii_case(name.trim()));
        let unknown =
            || Error::parameter("network", format!("{name:?} is not one of {}", NAMES.join(", ")));
        block.copied().map(Self::of_blocks).ok_or_else(unknown)
    }
}

impl Settings for Network {
    fn check(&self) -> Result<()> {
        self.architecture.check()?;
        for (name, count) in [
            ("epochs", self.epochs),
            ("batch", Some(self.batch)),
            ("plateau", self.plateau),
            ("patience", self.patience),
        ] {
            check_range(name, count.unwrap_or(1), 1, 100_000)?;
        }
        check_range("rate", self.rate, 1e-9, 1e30)?;
        check_range("min_gain", self.min_gain, 0.0, 1e9)?;
        check_range("validation", self.validation, 0.0, 0.5)
    }

    fn replace_settings(&mut self, new: Self) {
        *self = Self { checkpoint: self.checkpoint.take(), progress: self.progress.take(), ..new };
    }
}
