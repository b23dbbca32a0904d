//! The file format of models and training checkpoints.
//!
//! A serde value becomes one safetensors file. Its [large arrays](crate::tensor) are the tensors,
//! and the rest of it is JSON in the metadata.

mod format_1;

use std::collections::{HashMap, HashSet};
use std::path::Path;

use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::files::{is_foreign, read_at_most};
use crate::tensor::{Tensor, with_store};
use genrekit_core::{Error, Result};

/// The newest format, and the one that is written.
const VERSION: u32 = 2;
/// The one metadata entry. safetensors would write several in a random order.
const KEY: &str = "genrekit";
const CHECKSUM: &str = "checksum";
const MAX_BYTES: u64 = 4 << 30;

#[derive(Serialize, Deserialize)]
struct Envelope<M> {
    format_version: u32,
    /// The name in the file of each tensor that `model` refers to by its number.
    tensors: Vec<String>,
    model: M,
}

#[derive(Deserialize)]
struct Header {
    format_version: u32,
    #[serde(default)]
    tensors: Vec<String>,
}

/// Whether a file that starts with `head`, at least 40 bytes of it, was written as a model.
pub fn is_model_header(head: &[u8]) -> bool {
    head.get(8..).is_some_and(|json| json.starts_with(br#"{"__metadata__":{"genrekit":"#))
}

/// Reads the bytes of a model file. Fails if the file cannot be read, does not start with a model
/// header, or is larger than 4 GiB.
pub fn read(path: &Path) -> Result<Vec<u8>> {
    if is_foreign(path, is_model_header)? {
        return Err(not_a_model());
    }
    read_at_most(path, MAX_BYTES)?.ok_or_else(too_large)
}

/// Serializes a value to the bytes of a model file. The same value always gives the same bytes.
/// Fails if the value cannot be serialized, or if the result is larger than 4 GiB.
pub fn encode(model: &impl Serialize) -> Result<Vec<u8>> {
    let unsavable = |cause: &dyn std::fmt::Display| {
        Error::Unsupported(format!("the model cannot be saved: {cause}"))
    };
    let mut tensors = Vec::new();
    let model = with_store(&mut tensors, || serde_json::value::to_raw_value(model));
    let model = model.map_err(|error| unsavable(&error))?;
    let names = tensor_names(&model, tensors.len()).map_err(|error| unsavable(&error))?;
    let envelope = Envelope { format_version: VERSION, tensors: names.clone(), model };
    let json = serde_json::to_string(&envelope).map_err(|error| unsavable(&error))?;

    let checksum = checksum(&json, &tensors).to_le_bytes();
    let mut views = vec![(CHECKSUM.to_owned(), TensorView::new(Dtype::U32, vec![1], &checksum))];
    for (name, Tensor { dtype, shape, bytes }) in names.into_iter().zip(&tensors) {
        let dtype =
            serde_json::from_value(dtype.as_str().into()).map_err(|error| unsavable(&error))?;
        views.push((name, TensorView::new(dtype, shape.clone(), bytes)));
    }
    let views =
        views.into_iter().map(|(name, view)| Ok((name, view?))).collect::<Result<Vec<_>, _>>();
    let metadata = HashMap::from([(KEY.to_owned(), json)]);
    let bytes = views.and_then(|views| safetensors::serialize(views, Some(metadata)));
    let bytes = bytes.map_err(|error| unsavable(&error))?;
    if bytes.len() as u64 > MAX_BYTES { Err(too_large()) } else { Ok(bytes) }
}

/// Deserializes a value from the bytes of a model file. Fails, with a different error for each
/// case, if the file is damaged, is in a newer format, is not a model, or does not hold an `M`.
pub fn decode<M: DeserializeOwned>(bytes: &[u8]) -> Result<M> {
    let damaged = |cause: &dyn std::fmt::Display| {
        Error::Malformed(format!("the model file is damaged: {cause}"))
    };
    let unreadable = |error| if is_model_header(bytes) { damaged(&error) } else { not_a_model() };
    let (_, header) = SafeTensors::read_metadata(bytes).map_err(unreadable)?;
    let json =
        header.metadata().as_ref().and_then(|entries| entries.get(KEY)).ok_or_else(not_a_model)?;

    let Header { format_version, tensors: mut names } =
        serde_json::from_str(json).map_err(|error| damaged(&error))?;
    if format_version > VERSION {
        return Err(Error::Unsupported(format!(
            "the model is in format {format_version}, and this genrekit reads up to {VERSION}; \
             upgrade genrekit"
        )));
    }
    let file = SafeTensors::deserialize(bytes).map_err(unreadable)?;
    if format_version == 1 {
        names = (0..file.len()).map(|index| index.to_string()).collect();
    }
    let views = names.iter().map_while(|name| file.tensor(name).ok());
    let mut tensors = Vec::from_iter(views.map(|view| Tensor {
        dtype: view.dtype().to_string(),
        shape: view.shape().to_vec(),
        bytes: view.data().to_vec(),
    }));
    if file.tensor(CHECKSUM).map_err(unreadable)?.data() != checksum(json, &tensors).to_le_bytes() {
        return Err(damaged(&"its checksum does not match"));
    }
    let model = match format_version {
        1 => decode_format_1(json, &tensors, false)
            .or_else(|error| decode_format_1(json, &tensors, true).or(Err(error))),
        _ => with_store(&mut tensors, || serde_json::from_str::<Envelope<M>>(json))
            .map(|envelope| envelope.model),
    };
    model.map_err(|error| Error::UnknownPart(error.to_string()))
}

fn decode_format_1<M: DeserializeOwned>(
    json: &str,
    tensors: &[Tensor],
    under_any_key: bool,
) -> serde_json::Result<M> {
    let (mut envelope, mut tensors) = (serde_json::from_str::<Value>(json)?, tensors.to_vec());
    format_1::migrate(&mut envelope, &mut tensors, under_any_key);
    with_store(&mut tensors, || M::deserialize(&envelope["model"]))
}

/// Names each tensor by its path in the value, such as `classifier.weights.stem.conv.bias`.
fn tensor_names(model: &RawValue, count: usize) -> serde_json::Result<Vec<String>> {
    fn visit(value: &Value, path: &str, names: &mut [String]) {
        let children = match value {
            Value::Object(fields) => {
                Vec::from_iter(fields.iter().map(|(key, child)| (key.clone(), child)))
            }
            Value::Array(items) => {
                Vec::from_iter((0..).map(|index: usize| index.to_string()).zip(items))
            }
            _ => return,
        };
        for (key, child) in children {
            match child
                .as_u64()
                .filter(|_| key == "tensor")
                .and_then(|index| names.get_mut(index as usize))
            {
                Some(name) => *name = path.trim_start_matches('.').to_owned(),
                None => visit(child, &format!("{path}.{key}"), names),
            }
        }
    }
    let mut names = vec![String::new(); count];
    visit(&serde_json::from_str(model.get())?, "", &mut names);
    let mut taken = HashSet::from([String::new(), CHECKSUM.into(), "__metadata__".into()]);
    for name in &mut names {
        while !taken.insert(name.clone()) {
            name.push('_');
        }
    }
    Ok(names)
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

fn not_a_model() -> Error {
    Error::Unsupported("not a genrekit model".into())
}

fn too_large() -> Error {
    Error::Limit("a model file may have at most 4 GiB".into())
}
