//! A network as a learner: its architecture, and how it is trained.

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;
use std::sync::Arc;

use genrekit_core::{Dataset, Error, Learner, Result, Settings, check_range};
use serde::{Deserialize, Serialize};

use crate::architecture::{Architecture, Block};
use crate::device::{Device, Precision};
use crate::model::NetworkModel;
use crate::trainer::train;

/// A network that is trained by Adam on cross-entropy. Start from a named one, and change fields.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Network {
    /// The network that this started from: one of [`Network::NAMES`].
    pub learner: String,
    /// Its shape. These settings are serialized beside the ones below.
    #[serde(flatten)]
    pub architecture: Architecture,
    /// The most passes over the data. `None` is 60 for the compact network, and else the paper's:
    /// 100, or for the CNN 120 on mel
    /// images, 30 on 30-second MFCCs and 50 on 3-second ones.
    pub epochs: Option<usize>,
    /// The images in a step.
    pub batch: usize,
    /// Adam's first learning rate.
    pub rate: f64,
    /// The rate halves after this many epochs without a lower training loss.
    pub plateau: Option<usize>,
    /// Training stops after this many epochs in which the training loss has not fallen by
    /// `min_gain`.
    pub patience: Option<usize>,
    /// See `patience`.
    pub min_gain: f64,
    /// The share of the tracks that is held out, whole and by artist, to choose the epoch whose
    /// weights are kept. With 0, the last one's are.
    pub validation: f64,
    /// Whether each line of the image is scaled to a mean of 0 and a deviation of 1.
    pub standardize: bool,
    /// Whether the rate rises over the first twentieth of the steps, and falls to zero along a
    /// cosine.
    #[serde(default)]
    pub cosine: bool,
    /// Whether each training image is varied in level, time and frequency.
    #[serde(default)]
    pub augment: bool,
    /// Whether each training image and its class is blended with another.
    #[serde(default)]
    pub mixup: bool,
    /// Whether to match its confidence to its accuracy on the validation tracks. Without any, a
    /// ninth of the tracks is held out for this alone, if there are at least 90.
    #[serde(default)]
    pub calibrate: bool,
    /// Where to train.
    pub device: Device,
    /// The precision of training.
    pub precision: Precision,
    /// A file that is written after each epoch. If it exists, training goes on from it, to the
    /// very weights that an unbroken run would reach on the same CPU and number of threads.
    #[serde(skip)]
    pub checkpoint: Option<PathBuf>,
    /// Told of each step.
    #[serde(skip)]
    pub progress: Option<Progress>,
}

/// A callback that gets the share of the most steps that is done.
#[derive(Clone)]
pub struct Progress(pub Arc<dyn Fn(f64) + Send + Sync>);

impl fmt::Debug for Progress {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("Progress")
    }
}

impl Network {
    /// The names that parse to a network.
    pub const NAMES: [&str; 4] = ["cnn", "bbnn", "reduction-dense", "compact"];

    /// A small residual network on three seconds of log-mel, which a CPU trains in minutes.
    pub fn compact() -> Self {
        Self {
            learner: "compact".into(),
            architecture: Architecture {
                block: Block::Residual,
                blocks: 2,
                width: 16,
                channels: 1,
            },
            rate: 0.003,
            cosine: true,
            augment: true,
            mixup: true,
            ..Self::cnn()
        }
    }

    /// Lau and Ajoodha's CNN, on one channel where they had three of a colour map.
    pub fn cnn() -> Self {
        Self {
            learner: "cnn".into(),
            architecture: Architecture { block: Block::Plain, blocks: 5, width: 16, channels: 1 },
            batch: 32,
            rate: 0.001,
            plateau: None,
            patience: None,
            validation: 0.0,
            standardize: true,
            ..Self::bbnn()
        }
    }

    /// BBNN, El Achkar et al.'s baseline: three inception blocks.
    pub fn bbnn() -> Self {
        Self {
            learner: "bbnn".into(),
            architecture: Architecture {
                block: Block::Inception,
                blocks: 3,
                width: 32,
                channels: 1,
            },
            epochs: None,
            batch: 8,
            rate: 0.01,
            plateau: Some(3),
            patience: Some(10),
            min_gain: 0.01,
            validation: 1.0 / 9.0,
            standardize: false,
            cosine: false,
            augment: false,
            mixup: false,
            calibrate: true,
            device: Device::Auto,
            precision: Precision::Auto,
            checkpoint: None,
            progress: None,
        }
    }

    /// El Achkar et al.'s proposal: six Reduction-B blocks.
    pub fn reduction_dense() -> Self {
        let architecture =
            Architecture { block: Block::Reduction, blocks: 6, width: 32, channels: 3 };
        Self { learner: "reduction-dense".into(), architecture, ..Self::bbnn() }
    }

    pub(crate) fn most_epochs(&self, shape: [usize; 2]) -> usize {
        self.epochs.unwrap_or(match (self.architecture.block, shape) {
            (Block::Plain, [20, frames]) if frames > 1000 => 30,
            (Block::Plain, [20, _]) => 50,
            (Block::Plain, _) => 120,
            (Block::Residual, _) => 60,
            _ => 100,
        })
    }
}

impl FromStr for Network {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let mut known =
            [Self::cnn(), Self::bbnn(), Self::reduction_dense(), Self::compact()].into_iter();
        let unknown = || {
            Error::parameter("network", format!("{name:?} is none of {}", Self::NAMES.join(", ")))
        };
        known.find(|network| network.learner.eq_ignore_ascii_case(name.trim())).ok_or_else(unknown)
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

impl Learner for Network {
    type Classifier = NetworkModel;

    fn fit(&self, data: &Dataset, seed: u64) -> Result<NetworkModel> {
        self.check()?;
        data.check_learnable()?;
        train(self, data, seed)
    }

    fn runs_alone(&self) -> bool {
        true
    }
}
