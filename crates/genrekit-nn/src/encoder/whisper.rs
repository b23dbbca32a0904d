//! Whisper's input stage.

use std::path::Path;

use genrekit_core::Result;
use genrekit_dsp::{Framing, Mel, MelOptions, Padding, Stft, power_to_db};
use ndarray::{Array2, s};
use serde::Deserialize;
use tch::Tensor;

use super::checkpoint::{Affine, SharedTensor, Tensors, read_json};
use super::config::{Config, HOP, Names, SAMPLE_RATE, Stage};
use crate::torch::errors::Torch;

pub(super) const NAMES: Names = Names {
    layers: "encoder.layers",
    norms: ["self_attn_layer_norm", "final_layer_norm"],
    attention: ["self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj", "self_attn.out_proj"],
    feed_forward: ["fc1", "fc2"],
};

pub(super) fn config(path: &Path) -> Result<Config> {
    #[derive(Deserialize)]
    struct File {
        num_mel_bins: i64,
        max_source_positions: u32,
        encoder_layers: i64,
        d_model: i64,
        encoder_attention_heads: i64,
    }
    let file: File = read_json(path)?;
    Ok(Config {
        stage: Stage::Whisper,
        bands: file.num_mel_bins,
        frames: 2 * i64::from(file.max_source_positions),
        layers: file.encoder_layers,
        width: file.d_model,
        heads: file.encoder_attention_heads,
        epsilon: 1e-5,
    })
}

/// librosa's mel spectrogram in decibels, without its last frame, scaled to about ±1.
pub(super) fn spectrogram(samples: &[f32], bands: usize, frames: usize) -> Result<Array2<f32>> {
    let (sample_rate, padding) = (SAMPLE_RATE, Padding::Reflect);
    let stft = Stft::new(Framing { sample_rate, frame_length: 400, hop_length: HOP, padding })?;
    let mel = Mel::new(&stft, MelOptions { bands, ..MelOptions::default() })?;
    let mut padded = samples.to_vec();
    padded.resize(frames * HOP, 0.0);
    Ok(power_to_db(&mel.compute(&padded)?.slice(s![.., ..frames])) / 40.0 + 1.0)
}

/// The weights that turn a spectrogram into tokens.
#[derive(Clone, Debug)]
pub(super) struct Embeddings {
    first_conv: Affine,
    second_conv: Affine,
    positions: SharedTensor,
}

impl Embeddings {
    pub fn load(&Config { bands, frames, width, .. }: &Config, tensors: &Tensors) -> Result<Self> {
        Ok(Self {
            first_conv: tensors.affine("encoder.conv1", &[width, bands, 3])?,
            second_conv: tensors.affine("encoder.conv2", &[width, width, 3])?,
            positions: tensors.get("encoder.embed_positions.weight", &[frames / 2, width])?,
        })
    }

    pub fn tokens(&self, image: &Tensor) -> Torch<Tensor> {
        let conv = |x: &Tensor, Affine { weight, bias }: &Affine, stride| {
            x.f_conv1d(weight, Some(&**bias), stride, 1, 1, 1)?.f_gelu_("none")
        };
        let x = conv(&conv(image, &self.first_conv, 1)?, &self.second_conv, 2)?;
        x.f_get(0)?.f_transpose(0, 1)?.f_contiguous()?.f_add_(&self.positions)
    }
}
