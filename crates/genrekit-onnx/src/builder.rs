//! Writes a graph, node by node.

use genrekit_core::{Error, Result};
use ndarray::{ArrayView, Dimension};
use rten_onnx::onnx::{GraphProto, ModelProto, OperatorSetIdProto, StringStringEntryProto};

use crate::proto::{self, Attribute};

const PRODUCER: &str = "genrekit";
/// Versions that every runtime since 2021 reads.
const IR_VERSION: i64 = 7;
const OPERATOR_SET: i64 = 13;
/// ONNX requires a graph to have a name, but rten-onnx has no field for one. A protobuf reader
/// merges this second `graph` field, which holds only the name, into the first.
const GRAPH_NAME: &[u8] = b"\x3a\x0a\x12\x08genrekit";

/// Builds an ONNX graph of operator set 13, with one input. Its methods return the names of the
/// values that they add.
#[derive(Clone, Debug)]
pub struct GraphBuilder {
    graph: GraphProto,
    metadata: Vec<StringStringEntryProto>,
}

impl GraphBuilder {
    /// Starts a graph whose input is a batch of any size, of float examples of `shape`.
    pub fn new(input: &str, shape: &[usize]) -> Self {
        let input = vec![proto::batch_info(input, None, shape)];
        Self { graph: GraphProto { input, ..Default::default() }, metadata: Vec::new() }
    }

    /// Adds a constant array of floats.
    pub fn floats(&mut self, values: ArrayView<f32, impl Dimension>) -> String {
        let name = format!("constant{}", self.graph.initializer.len());
        let dims = values.shape().iter().map(|&length| length as i64).collect();
        self.graph.initializer.push(proto::float_tensor(&name, dims, values.iter().copied()));
        name
    }

    /// Adds a constant list of whole numbers, such as a shape.
    pub fn ints(&mut self, values: &[i64]) -> String {
        let name = format!("constant{}", self.graph.initializer.len());
        self.graph.initializer.push(proto::int_tensor(&name, values.to_vec()));
        name
    }

    /// Adds a node with one output.
    pub fn node(
        &mut self,
        operator: &str,
        inputs: &[&str],
        attributes: &[(&str, Attribute)],
    ) -> String {
        let name = format!("{operator}{}", self.graph.node.len());
        self.graph.node.push(proto::node(operator, inputs, &name, attributes));
        name
    }

    /// Makes `value` an output of the graph, called `name`, with examples of `shape`.
    pub fn output(&mut self, value: &str, name: &str, shape: &[usize]) {
        self.graph.node.push(proto::node("Identity", &[value], name, &[]));
        self.graph.output.push(proto::batch_info(name, None, shape));
    }

    /// Adds an entry to the file's metadata.
    pub fn metadata(&mut self, key: &str, value: String) {
        self.metadata.push(StringStringEntryProto { key: Some(key.into()), value: Some(value) });
    }

    /// The bytes of the ONNX file. It fails if they cannot be encoded.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let header = ModelProto {
            ir_version: Some(IR_VERSION),
            producer_name: Some(PRODUCER.into()),
            ..Default::default()
        };
        let operators = OperatorSetIdProto { domain: None, version: Some(OPERATOR_SET) };
        let rest = ModelProto {
            graph: Some(self.graph.clone()),
            opset_import: vec![operators],
            metadata_props: self.metadata.clone(),
            ..Default::default()
        };
        let encode = |part: ModelProto| part.write_buf().map_err(Error::other);
        Ok([encode(header)?, GRAPH_NAME.to_vec(), encode(rest)?].concat())
    }
}

/// Whether a file that starts with `head` was written by a [`GraphBuilder`].
pub fn is_own_header(head: &[u8]) -> bool {
    // The version and the producer's tag and length take four bytes.
    head.get(4..).is_some_and(|rest| rest.starts_with(PRODUCER.as_bytes()))
}
