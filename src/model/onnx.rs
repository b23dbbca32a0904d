//! Writes networks as ONNX files, and loads ONNX files as models.

use std::io::Write;
use std::path::Path;

use genrekit_core::{AudioModel, Classifier, Error, LabelKind, Result, probability};
use genrekit_essentia::EssentiaModel;
use genrekit_onnx::{Graph, is_own_header};
use genrekit_spectrogram::SliceFrontEnd;
use genrekit_support::files::{check_output, write_atomically};
use ndarray::{Array2, ArrayView2};
use serde::de::DeserializeOwned;

use super::classifiers::AnyModel;
use super::registry::{EncoderOptions, check_cpu};
use super::summary::TrainingSummary;
use super::trained::Model;

/// The keys in an exported file's metadata. Each value is JSON.
const LABELS: &str = "labels";
const FRONT_END: &str = "front_end";
const LABEL_KIND: &str = "label_kind";

impl Model {
    /// The bytes of an ONNX file of the model's network, with its labels and its front end's
    /// settings as JSON in the metadata. It fails if the model is not a network.
    pub fn to_onnx(&self) -> Result<Vec<u8>> {
        let AnyModel::Network(network) = &self.classifier else {
            return Err(Error::Unsuitable(
                "only a network can be exported, and this model is not one".into(),
            ));
        };
        let mut graph = network.parts().to_graph()?;
        graph.metadata(LABELS, serde_json::to_string(&self.labels).map_err(Error::other)?);
        graph.metadata(FRONT_END, serde_json::to_string(&self.front_end).map_err(Error::other)?);
        graph
            .metadata(LABEL_KIND, serde_json::to_string(&self.label_kind()).map_err(Error::other)?);
        graph.to_bytes()
    }

    /// Writes the model's network atomically as an ONNX file. It fails if the model is not a
    /// network, or if `path` cannot be written or holds anything but another exported network.
    pub fn export(&self, path: impl AsRef<Path>) -> Result<()> {
        let bytes = self.to_onnx()?;
        check_output(path.as_ref(), "ONNX file", is_own_header)?;
        write_atomically(path.as_ref(), |file| Ok(file.write_all(&bytes)?))
    }
}

/// Loads an ONNX file: one of Essentia's models with its JSON beside it, or an exported network.
///
/// For a classification head, `options` may name the file that gives its embeddings. It fails, and
/// names the file, if that is damaged, is of another kind, or lacks a file that it needs. It also
/// fails if `options` asks for a GPU, or names an encoder for an exported network.
pub fn load_onnx(path: impl AsRef<Path>, options: &EncoderOptions) -> Result<Box<dyn AudioModel>> {
    check_cpu(options.device)?;
    let (path, encoder) = (path.as_ref(), options.name.as_deref().map(Path::new));
    let graph = Graph::open(path)?;
    match (graph.metadata(FRONT_END), encoder) {
        (None, _) => Ok(Box::new(EssentiaModel::from_graph(graph, path, encoder)?)),
        (Some(_), None) => Ok(Box::new(exported(graph).map_err(|error| error.in_file(path))?)),
        (Some(_), Some(_)) => Err(Error::parameter("encoder", "the model does not use an encoder")),
    }
}

fn exported(graph: Graph) -> Result<Model<SliceFrontEnd, ExportedNetwork>> {
    fn entry<T: DeserializeOwned>(graph: &Graph, key: &str) -> Result<T> {
        serde_json::from_str(graph.metadata(key).unwrap_or_default())
            .map_err(|error| Error::Malformed(format!("its metadata {key:?} is damaged: {error}")))
    }
    Ok(Model {
        labels: entry(&graph, LABELS)?,
        columns: Vec::new(),
        front_end: entry(&graph, FRONT_END)?,
        learner: serde_json::Value::Null,
        training: TrainingSummary::default(),
        classifier: ExportedNetwork { label_kind: entry(&graph, LABEL_KIND)?, graph },
        outlier_detector: None,
        accepted_sounds: Vec::new(),
        has_standard_genres: false,
        column_map: Default::default(),
    })
}

struct ExportedNetwork {
    graph: Graph,
    label_kind: LabelKind,
}

impl Classifier for ExportedNetwork {
    fn probabilities(&self, rows: ArrayView2<f32>) -> Result<Array2<f32>> {
        let outputs = self.graph.run(rows)?.into_iter().next().unwrap_or_default();
        probability::from_outputs(outputs, self.label_kind)
    }

    fn label_kind(&self) -> LabelKind {
        self.label_kind
    }
}
