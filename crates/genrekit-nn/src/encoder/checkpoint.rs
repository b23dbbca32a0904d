//! Reads the files that `transformers` saves.

use std::path::{Path, PathBuf};

use genrekit_core::files::read_at_most;
use genrekit_core::{Error, Result};
use safetensors::SafeTensors;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use tch::{Kind, Tensor};

use super::ast::{self, Ast};
use super::source::{CONFIG, Source, WEIGHTS};
use super::transformer::Transformer;
use super::{HOP, whisper};
use crate::device::Device;
use crate::torch;

/// Whisper's largest checkpoint has 6.2 GB.
const MAX_BYTES: u64 = 16 << 30;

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
    /// Of its layer norms.
    pub epsilon: f64,
}

/// What turns audio into tokens.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Stage {
    Whisper,
    Ast(Ast),
}

impl Config {
    pub fn read(source: &Source) -> Result<Self> {
        #[derive(Deserialize)]
        struct Common {
            #[serde(default)]
            model_type: String,
            #[serde(alias = "hidden_act")]
            activation_function: Option<String>,
        }
        let path = source.path(CONFIG)?;
        let Common { model_type, activation_function } = read_json(&path)?;
        let unsupported = |what| Err(Error::Unsupported(what).in_file(&path));
        let config = match model_type.as_str() {
            "whisper" => whisper::config(&path)?,
            "audio-spectrogram-transformer" => ast::config(&path, source)?,
            _ => {
                return unsupported(format!(
                    "the model type is {model_type:?}, and an encoder must be \"whisper\" or \
                     \"audio-spectrogram-transformer\""
                ));
            }
        };
        match activation_function {
            Some(other) if other != "gelu" => unsupported(format!("the activation {other:?}")),
            _ => config.check().map(|()| config).map_err(|error| error.in_file(&path)),
        }
    }

    pub fn check(&self) -> Result<()> {
        let Self { bands, frames, layers, width, heads, .. } = *self;
        let sizes = [(bands, 1024), (frames, 60_000), (layers, 128), (width, 8192), (heads, width)];
        if sizes.iter().all(|&(size, most)| (1..=most).contains(&size)) && width % heads == 0 {
            return Ok(());
        }
        Err(Error::Limit(format!("the encoder's sizes are not plausible: {self:?}")))
    }

    /// The samples that fill its spectrogram.
    pub fn samples(&self) -> usize {
        match self.stage {
            Stage::Whisper => self.frames as usize * HOP,
            Stage::Ast(_) => (self.frames as usize - 1) * HOP + ast::FRAME,
        }
    }
}

pub(super) fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    let bytes = read(path, 1 << 24)?;
    serde_json::from_slice(&bytes)
        .map_err(|error| Error::Malformed(error.to_string()).in_file(path))
}

fn read(path: &Path, limit: u64) -> Result<Vec<u8>> {
    let too_large = || Error::Limit(format!("it has more than {} MiB", limit >> 20));
    let bytes = read_at_most(path, limit).map_err(Error::from);
    bytes.and_then(|bytes| bytes.ok_or_else(too_large)).map_err(|error| error.in_file(path))
}

pub(super) fn hexadecimal(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// A file of weights.
pub(super) struct Checkpoint {
    pub path: PathBuf,
    bytes: Vec<u8>,
}

impl Checkpoint {
    pub fn read(source: &Source) -> Result<Self> {
        let path = source.path(WEIGHTS)?;
        Ok(Self { bytes: read(&path, MAX_BYTES)?, path })
    }

    pub fn sha256(&self) -> String {
        hexadecimal(&Sha256::digest(&self.bytes))
    }

    pub fn load(&self, config: Config, device: Device) -> Result<Transformer> {
        let device = device.to_torch()?;
        let file = SafeTensors::deserialize(&self.bytes);
        let file = file.map_err(|error| Error::Malformed(format!("not safetensors: {error}")));
        let transformer = file.and_then(|file| Transformer::new(config, &Tensors { file, device }));
        transformer.map_err(|error| error.in_file(&self.path))
    }
}

pub(super) struct Tensors<'a> {
    file: SafeTensors<'a>,
    device: tch::Device,
}

impl Tensors<'_> {
    /// A tensor of `shape`, in which -1 is any length. A model with a head puts its own name first.
    pub fn get(&self, name: &str, shape: &[i64]) -> Result<Tensor> {
        let foreign =
            |cause| Error::Unsupported(format!("weights of another architecture: {cause}"));
        let view = ["", "model.", "audio_spectrogram_transformer."]
            .iter()
            .find_map(|prefix| self.file.tensor(&format!("{prefix}{name}")).ok())
            .ok_or_else(|| foreign(format!("{name} is missing")))?;
        let found = Vec::from_iter(view.shape().iter().map(|&length| length as i64));
        if found.len() != shape.len() || found.iter().zip(shape).any(|(a, b)| a != b && *b != -1) {
            return Err(foreign(format!("{name} has the shape {found:?}, not {shape:?}")));
        }
        let kind = match view.dtype() {
            safetensors::Dtype::F32 => Kind::Float,
            safetensors::Dtype::F16 => Kind::Half,
            safetensors::Dtype::BF16 => Kind::BFloat16,
            other => return Err(Error::Unsupported(format!("{name} holds {other} values"))),
        };
        torch(|| {
            let tensor = Tensor::f_from_data_size(view.data(), &found, kind)?;
            tensor.f_to_device(self.device)?.f_to_kind(Kind::Float)
        })
    }

    /// A layer's weight of `shape`, and its bias.
    pub fn affine(&self, name: &str, shape: &[i64]) -> Result<[Tensor; 2]> {
        Ok([
            self.get(&format!("{name}.weight"), shape)?,
            self.get(&format!("{name}.bias"), &shape[..1])?,
        ])
    }
}
