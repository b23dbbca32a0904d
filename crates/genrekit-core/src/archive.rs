//! A serde value with [tensors](crate::tensor) as one safetensors file, with the rest of it as JSON
//! in the metadata. Models and training checkpoints are stored so.

use std::collections::HashMap;
use std::path::Path;

use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::files::{is_foreign, read_at_most};
use crate::tensor::{Tensor, with_store};
use crate::{Error, Result};

/// The newest format, and the one that is written.
const VERSION: u32 = 1;
/// The one metadata entry. safetensors would write several in a random order.
const KEY: &str = "genrekit";
const CHECKSUM: &str = "checksum";
const MAX_BYTES: u64 = 4 << 30;

#[derive(Serialize, Deserialize)]
struct Envelope<M> {
    format_version: u32,
    model: M,
}

#[derive(Deserialize)]
struct Version {
    format_version: u32,
}

/// Whether a file that starts with `head`, at least 40 bytes of it, was written as a model.
pub fn is_model_header(head: &[u8]) -> bool {
    head.get(8..).is_some_and(|json| json.starts_with(br#"{"__metadata__":{"genrekit":"#))
}

/// Reads a file that starts like one, and is not too large.
pub fn read(path: &Path) -> Result<Vec<u8>> {
    if is_foreign(path, is_model_header)? {
        return Err(foreign());
    }
    read_at_most(path, MAX_BYTES)?.ok_or_else(too_large)
}

/// The file of a value. The same value always gives the same bytes.
pub fn encode(model: &impl Serialize) -> Result<Vec<u8>> {
    let unsavable = |cause: &dyn std::fmt::Display| {
        Error::Unsupported(format!("the model cannot be saved: {cause}"))
    };
    let mut tensors = Vec::new();
    let envelope = Envelope { format_version: VERSION, model };
    let json = with_store(&mut tensors, || serde_json::to_string(&envelope));
    let json = json.map_err(|error| unsavable(&error))?;

    let checksum = checksum(&json, &tensors).to_le_bytes();
    let mut views = vec![(CHECKSUM.to_owned(), TensorView::new(Dtype::U32, vec![1], &checksum))];
    for (index, Tensor { dtype, shape, bytes }) in tensors.iter().enumerate() {
        let dtype =
            serde_json::from_value(dtype.as_str().into()).map_err(|error| unsavable(&error))?;
        views.push((index.to_string(), TensorView::new(dtype, shape.clone(), bytes)));
    }
    let views =
        views.into_iter().map(|(name, view)| Ok((name, view?))).collect::<Result<Vec<_>, _>>();
    let metadata = HashMap::from([(KEY.to_owned(), json)]);
    let bytes = views.and_then(|views| safetensors::serialize(views, Some(metadata)));
    let bytes = bytes.map_err(|error| unsavable(&error))?;
    if bytes.len() as u64 > MAX_BYTES { Err(too_large()) } else { Ok(bytes) }
}

/// The value in a file. A damaged file, a newer one and any other kind each get their own error.
pub fn decode<M: DeserializeOwned>(bytes: &[u8]) -> Result<M> {
    let damaged = |cause: &dyn std::fmt::Display| {
        Error::Malformed(format!("the model file is damaged: {cause}"))
    };
    let unreadable = |error| if is_model_header(bytes) { damaged(&error) } else { foreign() };
    let (_, header) = SafeTensors::read_metadata(bytes).map_err(unreadable)?;
    let json =
        header.metadata().as_ref().and_then(|entries| entries.get(KEY)).ok_or_else(foreign)?;

    let Version { format_version } = serde_json::from_str(json).map_err(|error| damaged(&error))?;
    if format_version > VERSION {
        return Err(Error::Unsupported(format!(
            "the model is in format {format_version}, and this genrekit reads up to {VERSION}; \
             upgrade genrekit"
        )));
    }
    let file = SafeTensors::deserialize(bytes).map_err(unreadable)?;
    let numbered = (0..).map_while(|index: usize| file.tensor(&index.to_string()).ok());
    let mut tensors = Vec::from_iter(numbered.map(|view| Tensor {
        dtype: view.dtype().to_string(),
        shape: view.shape().to_vec(),
        bytes: view.data().to_vec(),
    }));
    if file.tensor(CHECKSUM).map_err(unreadable)?.data() != checksum(json, &tensors).to_le_bytes() {
        return Err(damaged(&"its checksum does not match"));
    }
    match with_store(&mut tensors, || serde_json::from_str::<Envelope<M>>(json)) {
        Ok(envelope) => Ok(envelope.model),
        Err(error) => Err(Error::Unsupported(format!(
            "the model has a front end or a classifier that this program lacks (in Rust, name the \
             types that it was trained with to `Model::load_custom`): {error}"
        ))),
    }
}

/// CRC-32 of the JSON, then of each tensor's type, 64-bit axis lengths and bytes.
fn checksum(json: &str, tensors: &[Tensor]) -> u32 {
    let mut crc = crc32fast::Hasher::new();
    crc.update(json.as_bytes());
    for Tensor { dtype, shape, bytes } in tensors {
        crc.update(dtype.as_bytes());
        shape.iter().for_each(|&length| crc.update(&(length as u64).to_le_bytes()));
        crc.update(bytes);
    }
    crc.finalize()
}

fn foreign() -> Error {
    Error::Unsupported("not a genrekit model".into())
}

fn too_large() -> Error {
    Error::Limit("a model file may have at most 4 GiB".into())
}
