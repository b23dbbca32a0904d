//! The shape of an encoder, as a model file stores it.

use genrekit_core::{Error, Result};
use serde::{Deserialize, Serialize};

/// The rate that both kinds of encoder were trained on.
pub(super) const SAMPLE_RATE: u32 = 16_000;
/// The samples from one frame of their mel spectrograms to the next.
pub(super) const HOP: usize = 160;
/// The samples in one of AST's frames.
pub(super) const AST_FRAME: usize = 400;

/// An encoder's shape.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Config {
    pub stage: Stage,
    /// The size of its spectrogram.
    pub bands: i64,
    pub frames: i64,
    pub layers: i64,
    pub width: i64,
    pub heads: i64,
    /// The epsilon of its layer norms.
    pub epsilon: f64,
}

/// What turns audio into tokens.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Stage {
    Whisper,
    Ast(Ast),
}

/// How an Audio Spectrogram Transformer scales its input and cuts it into patches.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Ast {
    pub patch: i64,
    /// The distance between patches, in bands and in frames.
    pub strides: [i64; 2],
    /// A log-mel value becomes `(value - offset) / scale`.
    pub offset: f32,
    #[serde(rename = "spread")]
    pub scale: f32,
}

impl Config {
    pub fn check(&self) -> Result<()> {
        let Self { bands, frames, layers, width, heads, .. } = *self;
        let sizes = [(bands, 1024), (frames, 60_000), (layers, 128), (width, 8192), (heads, width)];
        if sizes.iter().all(|&(size, most)| (1..=most).contains(&size)) && width % heads == 0 {
            return Ok(());
        }
        Err(Error::Limit(format!("the encoder's sizes are out of range: {self:?}")))
    }

    /// The samples that fill its spectrogram.
    pub fn samples(&self) -> usize {
        match self.stage {
            Stage::Whisper => self.frames as usize * HOP,
            Stage::Ast(_) => (self.frames as usize - 1) * HOP + AST_FRAME,
        }
    }
}

/// What a checkpoint calls the parts of a layer.
pub(super) struct Names {
    pub layers: &'static str,
    /// The layer norms before the attention, and before the feed-forward network.
    pub norms: [&'static str; 2],
    /// The query, the key, the value and the output.
    pub attention: [&'static str; 4],
    pub feed_forward: [&'static str; 2],
}
