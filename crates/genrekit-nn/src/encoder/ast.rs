//! The Audio Spectrogram Transformer's input stage.

use std::path::Path;

use genrekit_core::{Error, Result};
use genrekit_dsp::{Framing, MelScale, Padding, Stft, hann};
use ndarray::{Array2, s};
use serde::Deserialize;
use tch::Tensor;

use super::checkpoint::{Affine, SharedTensor, Tensors, read_json};
use super::config::{AST_FRAME as FRAME, Ast, Config, HOP, Names, SAMPLE_RATE, Stage};
use super::source::Source;
use crate::torch::errors::Torch;

pub(super) const NAMES: Names = Names {
    layers: "encoder.layer",
    norms: ["layernorm_before", "layernorm_after"],
    attention: [
        "attention.attention.query",
        "attention.attention.key",
        "attention.attention.value",
        "attention.output.dense",
    ],
    feed_forward: ["intermediate.dense", "output.dense"],
};

/// The FFT size, to which each frame is padded.
const FFT_SIZE: usize = 512;
const PRE_EMPHASIS: f32 = 0.97;
const LOWEST_HZ: f64 = 20.0;

pub(super) fn config(path: &Path, source: &Source) -> Result<Config> {
    #[derive(Deserialize)]
    struct File {
        num_mel_bins: i64,
        max_length: i64,
        num_hidden_layers: i64,
        hidden_size: i64,
        num_attention_heads: i64,
        layer_norm_eps: f64,
        patch_size: i64,
        frequency_stride: i64,
        time_stride: i64,
    }
    /// The defaults are AudioSet's.
    #[derive(Deserialize, Default)]
    struct Preprocessor {
        mean: Option<f32>,
        std: Option<f32>,
        do_normalize: Option<bool>,
    }
    let (file, scaling): (File, _) = (read_json(path)?, source.path("preprocessor_config.json")?);
    let scaling = if scaling.exists() { read_json(&scaling)? } else { Preprocessor::default() };
    let (offset, scale) = match scaling.do_normalize {
        Some(false) => (0.0, 1.0),
        _ => (scaling.mean.unwrap_or(-4.267_739_3), 2.0 * scaling.std.unwrap_or(4.568_997_4)),
    };
    let strides = [file.frequency_stride, file.time_stride];
    Ok(Config {
        stage: Stage::Ast(Ast { patch: file.patch_size, strides, offset, scale }),
        bands: file.num_mel_bins,
        frames: file.max_length,
        layers: file.num_hidden_layers,
        width: file.hidden_size,
        heads: file.num_attention_heads,
        epsilon: file.layer_norm_eps,
    })
}

impl Ast {
    /// Kaldi's filter bank: each frame has its mean removed and is pre-emphasized before its FFT.
    pub fn spectrogram(&self, samples: &[f32], bands: usize, frames: usize) -> Result<Array2<f32>> {
        let mut prepared = Vec::with_capacity(frames * FFT_SIZE);
        for frame in samples.windows(FRAME).step_by(HOP).take(frames) {
            let offset = (1.0 - PRE_EMPHASIS) * frame.iter().sum::<f32>() / FRAME as f32;
            // The window is zero at the first sample.
            prepared.push(0.0);
            prepared.extend(frame.windows(2).map(|pair| pair[1] - PRE_EMPHASIS * pair[0] - offset));
            prepared.resize(prepared.len().next_multiple_of(FFT_SIZE), 0.0);
        }
        // A symmetric Hann window is a periodic one that is a sample shorter, followed by a zero.
        let mut window = hann(FRAME - 1);
        window.resize(FFT_SIZE, 0.0);
        let (sample_rate, padding) = (SAMPLE_RATE, Padding::None);
        let framing =
            Framing { sample_rate, frame_length: FFT_SIZE, hop_length: FFT_SIZE, padding };
        let stft = Stft::with_window(framing, &window)?;
        let power = filters(&stft, bands).dot(&stft.power(&prepared)?);
        let mut image = Array2::zeros((bands, frames));
        image.slice_mut(s![.., ..power.ncols()]).assign(&power.mapv(|x| x.max(f32::EPSILON).ln()));
        Ok((image - self.offset) / self.scale)
    }
}

/// The weights that turn a spectrogram into tokens.
#[derive(Clone, Debug)]
pub(super) struct Embeddings {
    strides: [i64; 2],
    patches: Affine,
    class_token: SharedTensor,
    distillation_token: SharedTensor,
    positions: SharedTensor,
}

impl Embeddings {
    pub fn load(
        Ast { patch, strides, .. }: Ast,
        config: &Config,
        tensors: &Tensors,
    ) -> Result<Self> {
        let Config { bands, frames, width, .. } = *config;
        if !(1..=bands.min(frames)).contains(&patch) || strides.iter().any(|&stride| stride < 1) {
            return Err(Error::Malformed("the patches do not fit the spectrogram".into()));
        }
        let patches = ((bands - patch) / strides[0] + 1) * ((frames - patch) / strides[1] + 1);
        let tokens =
            |name: &str, count| tensors.get(&format!("embeddings.{name}"), &[1, count, width]);
        Ok(Self {
            strides,
            patches: tensors
                .affine("embeddings.patch_embeddings.projection", &[width, 1, patch, patch])?,
            class_token: tokens("cls_token", 1)?,
            distillation_token: tokens("distillation_token", 1)?,
            positions: tokens("position_embeddings", patches + 2)?,
        })
    }

    pub fn tokens(&self, image: &Tensor) -> Torch<Tensor> {
        let Affine { weight, bias } = &self.patches;
        let patches =
            image.f_unsqueeze(0)?.f_conv2d(weight, Some(&**bias), self.strides, 0, 1, 1)?;
        let patches = patches.f_flatten(2, 3)?.f_transpose(1, 2)?;
        Tensor::f_cat(&[&*self.class_token, &*self.distillation_token, &patches], 1)?
            .f_add_(&self.positions)?
            .f_get(0)
    }
}

/// Triangular mel filters of height 1. They are linear in mel, whereas librosa's are linear in
/// hertz.
fn filters(stft: &Stft, bands: usize) -> Array2<f32> {
    let mel = |hz| MelScale::Htk.to_mel(hz);
    let (low, high) = (mel(LOWEST_HZ), mel(f64::from(SAMPLE_RATE) / 2.0));
    let places =
        stft.frequencies().mapv(|hz| (mel(hz.into()) - low) / (high - low) * (bands + 1) as f64);
    Array2::from_shape_fn((bands, stft.bins()), |(band, bin)| {
        (1.0 - (places[bin] - (band + 1) as f64).abs()).max(0.0) as f32
    })
}
