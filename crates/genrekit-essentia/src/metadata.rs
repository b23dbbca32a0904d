//! The JSON file that describes a model.

use std::io::ErrorKind;
use std::path::Path;

use genrekit_core::{Error, Result};
use genrekit_support::files::read_at_most;
use serde::Deserialize;
use serde_json::Value;

const MAX_BYTES: u64 = 16 << 20;

/// The fields that matter here. The names of nodes are left out: they are those of the TensorFlow
/// file, and the ONNX file may have others.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(crate) struct Metadata {
    pub name: String,
    pub classes: Option<Vec<String>>,
    pub inference: Inference,
    schema: Schema,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(crate) struct Inference {
    /// The class in Essentia that runs the model, which fixes its input.
    pub algorithm: Option<String>,
    pub sample_rate: Option<f64>,
    /// For a head, the model whose embeddings it takes.
    pub embedding_model: Option<EmbeddingModel>,
}

#[derive(Debug, Deserialize)]
pub(crate) struct EmbeddingModel {
    pub model_name: String,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct Schema {
    outputs: Vec<Value>,
}

impl Metadata {
    /// Reads the JSON file beside an ONNX file.
    pub fn beside(onnx: &Path) -> Result<Self> {
        let path = onnx.with_extension("json");
        let parse = |bytes: Option<Vec<u8>>| {
            let bytes = bytes.ok_or_else(|| Error::Limit("it may have at most 16 MiB".into()))?;
            serde_json::from_slice(bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(&bytes)).map_err(
                |error| {
                    Error::Malformed(format!(
                        "it is not the JSON of one of Essentia's models: {error}"
                    ))
                },
            )
        };
        match read_at_most(&path, MAX_BYTES) {
            Err(error) if error.kind() == ErrorKind::NotFound => Err(Error::Unsuitable(format!(
                "its description {} is missing; download that too, from the same page",
                path.display()
            ))
            .in_file(onnx)),
            read => read.map_err(Error::from).and_then(parse).map_err(|error| error.in_file(path)),
        }
    }

    /// The number of values in an embedding, if the file states it.
    pub fn embedding_width(&self) -> Option<usize> {
        let outputs = &self.schema.outputs;
        let output = outputs.iter().find(|output| output["output_purpose"] == "embeddings")?;
        Some(output["shape"].as_array()?.last()?.as_u64()? as usize)
    }
}
