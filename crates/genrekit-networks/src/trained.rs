//! A trained network as a classifier, without libtorch.

use std::sync::{Arc, Mutex, PoisonError};

use genrekit_core::probability::{self, FLOOR};
use genrekit_core::{Classifier, Device, Epoch, Error, LabelKind, Result};
use genrekit_onnx::Attribute::Int;
use genrekit_onnx::{Graph, GraphBuilder};
use ndarray::{Array2, ArrayView2, Axis, arr0};
use serde::{Deserialize, Serialize};

use crate::architectures::Architecture;
use crate::images::Images;
use crate::onnx_layers::{OnnxLayers, Value};
use crate::weights::Weights;

/// All that is stored of a trained network.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Parts {
    /// Its shape.
    #[serde(rename = "network")]
    pub architecture: Architecture,
    /// The size of its input, and the scaling of that.
    pub images: Images,
    /// The number of its outputs.
    pub classes: usize,
    /// Its weights.
    pub weights: Weights,
    /// The loss and the accuracy in each epoch of its training.
    pub history: Vec<Epoch>,
    /// The power that calibration raises its probabilities to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub exponent: Option<f32>,
    /// Whether its outputs end in a softmax, or in a sigmoid each.
    #[serde(default, skip_serializing_if = "LabelKind::is_exclusive")]
    pub label_kind: LabelKind,
}

impl Parts {
    /// The network as an ONNX graph. Its input `spectrogram` is a batch of the front end's images,
    /// and its output `probabilities` is calibrated. It fails if the parts do not fit together.
    pub fn to_graph(&self) -> Result<GraphBuilder> {
        let (mut graph, [_, logits]) = self.layers()?;
        let last = if self.label_kind.is_exclusive() { "Softmax" } else { "Sigmoid" };
        let mut probabilities = graph.node(last, &[&logits.name], &[]);
        if let Some(exponent) = self.exponent {
            // Calibration was fitted on probabilities with a floor, and so takes those.
            let [scale, floor, exponent] = [1.0 - FLOOR * self.classes as f32, FLOOR, exponent]
                .map(|value| graph.floats(arr0(value).view()));
            let scaled = graph.node("Mul", &[&probabilities, &scale], &[]);
            let floored = graph.node("Add", &[&scaled, &floor], &[]);
            let logarithms = graph.node("Log", &[&floored], &[]);
            let logits = graph.node("Mul", &[&logarithms, &exponent], &[]);
            probabilities = graph.node("Softmax", &[&logits], &[]);
        }
        graph.output(&probabilities, "probabilities", &[self.classes]);
        Ok(graph)
    }

    /// The network as an ONNX graph whose outputs are its `logits`, and the input of its last layer
    /// as `embedding`. It fails if the parts do not fit together.
    pub fn to_embedding_graph(&self) -> Result<GraphBuilder> {
        let (mut graph, [features, logits]) = self.layers()?;
        graph.output(&logits.name, "logits", &[self.classes]);
        graph.output(&features.name, "embedding", &[features.shape[0] as usize]);
        Ok(graph)
    }

    /// A graph without outputs, with the input and the output of its last layer.
    fn layers(&self) -> Result<(GraphBuilder, [Value; 2])> {
        self.architecture.check().and(self.images.pixels())?;
        let mut graph = GraphBuilder::new("spectrogram", &self.images.shape);
        let [offsets, gains] = [&self.images.offsets, &self.images.gains]
            .map(|lines| graph.floats(lines.view().insert_axis(Axis(1))));
        let centred = graph.node("Sub", &["spectrogram", &offsets], &[]);
        let scaled = graph.node("Mul", &[&centred, &gains], &[]);
        let channel_axis = graph.ints(&[1]);
        let image = graph.node("Unsqueeze", &[&scaled, &channel_axis], &[]);
        let (channels, [height, width]) = (self.architecture.channels, self.images.shape);
        let name = graph.node("Concat", &vec![&*image; channels as usize], &[("axis", Int(1))]);
        let images = Value { name, shape: [channels, height as i64, width as i64] };

        let mut layers = OnnxLayers { graph, weights: &self.weights };
        let last = self.architecture.forward(&mut layers, &images, self.classes as i64)?;
        Ok((layers.graph, last))
    }
}

/// A trained network that predicts on the CPU, in pure Rust. It is stored as its [`Parts`].
#[derive(Debug, Serialize, Deserialize)]
#[serde(transparent)]
pub struct TrainedNetwork {
    parts: Parts,
    /// The graph, once it has been needed.
    #[serde(skip)]
    graph: Mutex<Option<Arc<Graph>>>,
}

impl TrainedNetwork {
    /// A network of these parts. They are checked when it first predicts.
    pub fn new(parts: Parts) -> Self {
        Self { parts, graph: Mutex::default() }
    }

    /// The network's architecture and weights.
    pub fn parts(&self) -> &Parts {
        &self.parts
    }

    /// Makes the network ready on the CPU, and returns that device. It fails for a GPU, and if the
    /// network's parts do not fit together.
    pub fn use_device(&mut self, device: Device) -> Result<Device> {
        if let Device::Cuda(_) = device {
            let cause = "this build runs networks on the CPU only; a GPU needs libtorch";
            return Err(Error::Unsupported(format!("the device {device}: {cause}")));
        }
        self.graph().map(|_| Device::Cpu)
    }

    fn graph(&self) -> Result<Arc<Graph>> {
        Ok(match &mut *self.graph.lock().unwrap_or_else(PoisonError::into_inner) {
            Some(graph) => graph.clone(),
            none => {
                none.insert(Graph::from_bytes(&self.parts.to_graph()?.to_bytes()?)?.into()).clone()
            }
        })
    }
}

impl Classifier for TrainedNetwork {
    fn probabilities(&self, rows: ArrayView2<f32>) -> Result<Array2<f32>> {
        probability::from_outputs(self.graph()?.run(rows)?.swap_remove(0), self.parts.label_kind)
    }

    fn label_kind(&self) -> LabelKind {
        self.parts.label_kind
    }

    fn history(&self) -> &[Epoch] {
        &self.parts.history
    }
}
