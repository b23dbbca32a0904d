//! Reads and makes the messages that an ONNX file consists of.

use std::cell::RefCell;

use rten_onnx::onnx::{
    AttributeProto, AttributeType, DataType, Dimension, GraphProto, NodeProto, TensorProto,
    TensorShapeProto, TypeProto, TypeProtoTensor, ValueInfoProto,
};

/// The value of a node's attribute.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Attribute<'a> {
    /// A whole number.
    Int(i64),
    /// A list of whole numbers.
    Ints(&'a [i64]),
    /// A number.
    Float(f32),
    /// A word.
    Text(&'a str),
}

pub(crate) fn node(
    operator: &str,
    inputs: &[&str],
    output: &str,
    attributes: &[(&str, Attribute)],
) -> NodeProto {
    let attribute = |&(name, value): &(&str, Attribute)| {
        let mut proto = AttributeProto { name: Some(name.into()), ..Default::default() };
        match value {
            Attribute::Int(i) => (proto.r#type, proto.i) = (Some(AttributeType::INT), Some(i)),
            Attribute::Ints(ints) => {
                (proto.r#type, proto.ints) = (Some(AttributeType::INTS), ints.to_vec())
            }
            Attribute::Float(f) => (proto.r#type, proto.f) = (Some(AttributeType::FLOAT), Some(f)),
            Attribute::Text(text) => {
                (proto.r#type, proto.s) = (Some(AttributeType::STRING), Some(text.into()))
            }
        }
        proto
    };
    NodeProto {
        name: Some(output.into()),
        op_type: Some(operator.into()),
        input: inputs.iter().map(|&input| input.into()).collect(),
        output: vec![output.into()],
        attribute: attributes.iter().map(attribute).collect(),
        ..Default::default()
    }
}

pub(crate) fn float_tensor(
    name: &str,
    dims: Vec<i64>,
    values: impl IntoIterator<Item = f32>,
) -> TensorProto {
    TensorProto {
        name: Some(name.into()),
        dims,
        data_type: Some(DataType::FLOAT),
        raw_data: Some(RefCell::new(values.into_iter().flat_map(f32::to_le_bytes).collect())),
        ..Default::default()
    }
}

pub(crate) fn int_tensor(name: &str, values: Vec<i64>) -> TensorProto {
    TensorProto {
        name: Some(name.into()),
        dims: vec![values.len() as i64],
        data_type: Some(DataType::INT64),
        int64_data: values,
        ..Default::default()
    }
}

/// Describes a batch of float examples. Without `batch`, it may have any size.
pub(crate) fn batch_info(name: &str, batch: Option<usize>, example: &[usize]) -> ValueInfoProto {
    let axis = |length: Option<usize>| Dimension {
        dim_value: length.map(|length| length as i64),
        dim_param: length.is_none().then(|| "batch".into()),
    };
    let dim = std::iter::once(batch).chain(example.iter().copied().map(Some)).map(axis).collect();
    let (elem_type, shape) = (Some(DataType::FLOAT), Some(TensorShapeProto { dim }));
    let tensor_type = Some(TypeProtoTensor { elem_type, shape });
    ValueInfoProto {
        name: Some(name.into()),
        r#type: Some(TypeProto { tensor_type, sequence: None }),
    }
}

pub(crate) fn operator(node: &NodeProto) -> &str {
    node.op_type.as_deref().unwrap_or_default()
}

pub(crate) fn attribute<'a>(node: &'a NodeProto, name: &str) -> Option<&'a AttributeProto> {
    node.attribute.iter().find(|attribute| attribute.name.as_deref() == Some(name))
}

/// The node whose first output is `value`.
pub(crate) fn producer<'a>(graph: &'a GraphProto, value: &str) -> Option<&'a NodeProto> {
    graph.node.iter().find(|node| node.output.first().is_some_and(|output| output == value))
}

/// The initializer of this name, or the value of the `Constant` node that gives it.
pub(crate) fn constant<'a>(graph: &'a GraphProto, name: &str) -> Option<&'a TensorProto> {
    let initializer = graph.initializer.iter().find(|tensor| tensor.name.as_deref() == Some(name));
    initializer.or_else(|| {
        let node = producer(graph, name).filter(|node| operator(node) == "Constant")?;
        attribute(node, "value")?.t.as_ref()
    })
}

/// A tensor holds its values either as bytes or in a field of their type.
pub(crate) fn floats(tensor: &TensorProto) -> Option<Vec<f32>> {
    (tensor.data_type == Some(DataType::FLOAT)).then(|| match &tensor.raw_data {
        Some(bytes) => {
            bytes.borrow().as_chunks().0.iter().copied().map(f32::from_le_bytes).collect()
        }
        None => tensor.float_data.clone(),
    })
}
