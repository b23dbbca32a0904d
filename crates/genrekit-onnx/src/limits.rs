//! Refuses graphs that would exhaust memory or never end, before any of their nodes runs.

use genrekit_core::{Error, Result};
use rten_onnx::onnx::{DataType, GraphProto, ModelProto, NodeProto, ValueInfoProto};

use crate::proto::Attribute::Int;
use crate::proto::{self, batch_info, operator};
use crate::runtime;

/// The most that protobuf allows in one file.
pub(crate) const MAX_BYTES: u64 = 2 << 30;
/// The most values in an array: 1 GiB of floats.
const MAX_VALUES: u64 = 1 << 28;
/// A list of up to so many floats may be the scales of `Resize`, on which a shape depends.
const MAX_SCALES: usize = 8;

/// Fails if an array with axes of these lengths would be too large.
pub(crate) fn check_shape(name: &str, shape: &[i64]) -> Result<()> {
    let count = shape.iter().fold(1u64, |count, axis| count.saturating_mul(axis.unsigned_abs()));
    // Lengths are inferred in 32 bits, and wrap around. Only a list is ever meant to be empty.
    let has_wrapped = shape.iter().any(|&axis| axis < i64::from(shape.len() > 1));
    if count <= MAX_VALUES && !has_wrapped {
        return Ok(());
    }
    Err(Error::Limit(format!(
        "{name:?} has the shape {shape:?}, and an array may have 1 to {MAX_VALUES} values"
    )))
}

/// Fails if a node has a graph inside it, as a loop does, or if any array would be too large.
///
/// rten computes constant arrays as it loads a graph, so this asks it about a copy that has no
/// weights, and whose outputs are the shapes of all values. Those it infers without running.
pub(crate) fn check(file: &ModelProto, graph: &GraphProto) -> Result<()> {
    let has_graph =
        |node: &&NodeProto| node.attribute.iter().any(|attribute| attribute.g.is_some());
    if let Some(name) = graph.node.iter().find(has_graph).map(operator) {
        return Err(Error::Unsupported(format!("the operator {name} has a graph inside it")));
    }
    let mut copy =
        GraphProto { node: graph.node.clone(), input: graph.input.clone(), ..Default::default() };
    for tensor in &graph.initializer {
        let name = tensor.name.as_deref().unwrap_or_default();
        check_shape(name, &tensor.dims)?;
        let shape = Vec::from_iter(tensor.dims.iter().map(|axis| axis.unsigned_abs() as usize));
        let is_weight = tensor.data_type == Some(DataType::FLOAT)
            && shape.iter().product::<usize>() > MAX_SCALES;
        match shape.split_first().filter(|_| is_weight) {
            Some((&first, rest)) => copy.input.push(batch_info(name, Some(first), rest)),
            None => copy.initializer.push(tensor.clone()),
        }
    }
    let values = Vec::from_iter(graph.node.iter().filter_map(|node| node.output.first()));
    for (index, value) in (0..).zip(&values) {
        // The index tells whose shape it is, and keeps rten from merging equal outputs.
        let [first, shape, both] = ["index", "shape", "both"].map(|part| format!("{value}/{part}"));
        copy.initializer.push(proto::int_tensor(&first, vec![index]));
        copy.node.push(proto::node("Shape", &[value], &shape, &[]));
        copy.node.push(proto::node("Concat", &[&first, &shape], &both, &[("axis", Int(0))]));
        copy.output.push(ValueInfoProto { name: Some(both), r#type: None });
    }
    let bytes = ModelProto {
        graph: Some(copy),
        ir_version: file.ir_version,
        opset_import: file.opset_import.clone(),
        ..Default::default()
    }
    .write_buf();
    let shapes = runtime::constant_outputs(bytes.map_err(Error::other)?)?;
    let mut shapes = shapes.iter().filter_map(|numbers| numbers.split_first());
    shapes.try_for_each(|(&index, shape)| check_shape(values[index as usize], shape))
}
