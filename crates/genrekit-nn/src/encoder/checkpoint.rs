//! Reads the files that `transformers` saves.

use std::ops::Deref;
use std::path::{Path, PathBuf};

use genrekit_core::{Device, Error, Result};
use genrekit_support::files::read_at_most;
use safetensors::SafeTensors;
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};
use tch::{Kind, Tensor};

use super::names::hexadecimal;
use super::source::{Source, WEIGHTS};
use crate::torch::device::to_torch;
use crate::torch::errors::torch;

/// Whisper's largest checkpoint has 6.2 GB.
const MAX_BYTES: u64 = 16 << 30;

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

    /// Calls `build` with its tensors, which it puts on `device`. Errors name the file.
    pub fn load<T>(&self, device: Device, build: impl FnOnce(&Tensors) -> Result<T>) -> Result<T> {
        let device = to_torch(device)?;
        let file = SafeTensors::deserialize(&self.bytes);
        let file = file.map_err(|error| Error::Malformed(format!("not safetensors: {error}")));
        file.and_then(|file| build(&Tensors { file, device }))
            .map_err(|error| error.in_file(&self.path))
    }
}

/// A tensor whose clones use the same memory. Each thread needs a handle of its own.
#[derive(Debug)]
pub(super) struct SharedTensor(pub Tensor);

impl Clone for SharedTensor {
    fn clone(&self) -> Self {
        Self(self.0.shallow_clone())
    }
}

impl Deref for SharedTensor {
    type Target = Tensor;

    fn deref(&self) -> &Tensor {
        &self.0
    }
}

/// The weight and the bias of a linear layer, a convolution or a layer norm.
#[derive(Clone, Debug)]
pub(super) struct Affine {
    pub weight: SharedTensor,
    pub bias: SharedTensor,
}

pub(super) struct Tensors<'a> {
    file: SafeTensors<'a>,
    pub device: tch::Device,
}

impl Tensors<'_> {
    /// The tensor `name`, which must have `shape`, where -1 is any length. A checkpoint with a head
    /// prefixes each name with the model's.
    pub fn get(&self, name: &str, shape: &[i64]) -> Result<SharedTensor> {
        let mismatch =
            |cause| Error::Unsupported(format!("weights of another architecture: {cause}"));
        let view = ["", "model.", "audio_spectrogram_transformer."]
            .iter()
            .find_map(|prefix| self.file.tensor(&format!("{prefix}{name}")).ok())
            .ok_or_else(|| mismatch(format!("{name} is missing")))?;
        let found = Vec::from_iter(view.shape().iter().map(|&length| length as i64));
        if found.len() != shape.len() || found.iter().zip(shape).any(|(a, b)| a != b && *b != -1) {
            return Err(mismatch(format!("{name} has the shape {found:?}, not {shape:?}")));
        }
        let kind = match view.dtype() {
            safetensors::Dtype::F32 => Kind::Float,
            safetensors::Dtype::F16 => Kind::Half,
            safetensors::Dtype::BF16 => Kind::BFloat16,
            other => return Err(Error::Unsupported(format!("{name} holds {other} values"))),
        };
        torch(|| {
            let tensor = Tensor::f_from_data_size(view.data(), &found, kind)?;
            tensor.f_to_device(self.device)?.f_to_kind(Kind::Float).map(SharedTensor)
        })
    }

    /// A layer's weight of `shape`, and its bias.
    pub fn affine(&self, name: &str, shape: &[i64]) -> Result<Affine> {
        let weight = self.get(&format!("{name}.weight"), shape)?;
        Ok(Affine { weight, bias: self.get(&format!("{name}.bias"), &shape[..1])? })
    }
}
