//! Skips the filters of a convolution whose weights have decayed to nothing.
//!
//! Such a filter gives its bias everywhere, and the ReLU, batch norm and pooling after it keep that
//! channel constant. So only the live filters go through those nodes, and the constant channels are
//! put back after them. In musicnn, 497 of the first 561 filters are dead.

use rten_onnx::onnx::{GraphProto, NodeProto};

use crate::proto::{self, Attribute, attribute, constant, floats, operator};

/// A filter is dead if the magnitudes of its weights sum to less than this fraction of the largest
/// filter's, which is under the rounding error of that filter's output.
const DEAD: f32 = 1e-7;

pub(crate) fn skip(graph: &mut GraphProto) {
    // From the end, so that the nodes that are inserted move none that is yet to be visited.
    for index in (0..graph.node.len()).rev() {
        skip_in_convolution(graph, index);
    }
}

/// Leaves the graph as it is, and returns `None`, unless node `index` is such a convolution.
fn skip_in_convolution(graph: &mut GraphProto, index: usize) -> Option<()> {
    let conv = Some(&graph.node[index]).filter(|node| operator(node) == "Conv")?;
    let is_grouped = attribute(conv, "group").is_some_and(|group| group.i != Some(1));
    let weights =
        constant(graph, conv.input.get(1)?).filter(|w| w.dims.len() == 4 && !is_grouped)?;
    let (values, filters) = (floats(weights)?, usize::try_from(weights.dims[0]).ok()?);
    let length =
        values.len().checked_div(filters).filter(|&n| n > 0 && n * filters == values.len())?;
    let sizes: Vec<f32> = values.chunks(length).map(|w| w.iter().map(|w| w.abs()).sum()).collect();
    let largest = sizes.iter().copied().fold(0.0, f32::max);
    let live = Vec::from_iter((0..filters).filter(|&filter| sizes[filter] > DEAD * largest));
    if live.is_empty() || 2 * live.len() > filters || sizes.iter().any(|size| size.is_nan()) {
        return None;
    }

    // Each channel's value, were its filter dead, after each of the nodes in `chain`.
    let mut constants = match conv.input.get(2) {
        Some(_) => per_channel(graph, conv, 2, filters)?,
        None => vec![0.0; filters],
    };
    let mut chain = vec![index];
    while let Some(next) = only_consumer(graph, &graph.node[*chain.last()?])
        && next > *chain.last()?
        && apply(graph, &graph.node[next], &mut constants).is_some()
    {
        chain.push(next);
    }
    let (last, whole) = (*chain.last()?, graph.node[*chain.last()?].output.first()?.clone());

    // All the constant inputs in the chain have a first axis of channels.
    for &node in &chain {
        for input in 1..graph.node[node].input.len() {
            let tensor = constant(graph, &graph.node[node].input[input])?;
            let (values, name) = (floats(tensor)?, format!("{whole}/live/{node}/{input}"));
            let (length, mut dims) = (values.len() / filters, tensor.dims.clone());
            *dims.first_mut()? = live.len() as i64;
            let kept = live.iter().flat_map(|filter| &values[filter * length..][..length]);
            graph.initializer.push(proto::float_tensor(&name, dims, kept.copied()));
            graph.node[node].input[input] = name;
        }
    }

    // whole = gather(live channels) * is_live + constants
    let [short, places, gathered, mask, masked, offsets] =
        ["live", "places", "gathered", "mask", "masked", "constants"]
            .map(|n| format!("{whole}/{n}"));
    let places_in_live = || (0..filters).map(|filter| live.binary_search(&filter).ok());
    let dims = || vec![filters as i64, 1, 1];
    graph.initializer.extend([
        proto::int_tensor(&places, places_in_live().map(|at| at.unwrap_or(0) as i64).collect()),
        proto::float_tensor(&mask, dims(), places_in_live().map(|at| f32::from(at.is_some()))),
        proto::float_tensor(
            &offsets,
            dims(),
            places_in_live()
                .zip(constants)
                .map(|(at, value)| if at.is_some() { 0.0 } else { value }),
        ),
    ]);
    let restore = [
        proto::node("Gather", &[&short, &places], &gathered, &[("axis", Attribute::Int(1))]),
        proto::node("Mul", &[&gathered, &mask], &masked, &[]),
        proto::node("Add", &[&masked, &offsets], &whole, &[]),
    ];
    (graph.node[last].name, graph.node[last].output[0]) = (Some(short.clone()), short);
    graph.node.splice(last + 1..last + 1, restore);
    Some(())
}

/// The position of the one node that uses `node`'s output, if that is not an output of the graph.
fn only_consumer(graph: &GraphProto, node: &NodeProto) -> Option<usize> {
    let [value] = &node.output[..] else { return None };
    let is_output = graph.output.iter().any(|output| output.name.as_ref() == Some(value));
    let mut consumers = (0..graph.node.len()).filter(|&at| graph.node[at].input.contains(value));
    consumers.next().filter(|_| !is_output && consumers.next().is_none())
}

/// Applies `node` to constant channels, if it is one that keeps each channel apart and constant.
fn apply(graph: &GraphProto, node: &NodeProto, channels: &mut [f32]) -> Option<()> {
    match (operator(node), node.input.len(), node.output.len()) {
        ("MaxPool", 1, 1) => {}
        ("Relu", 1, 1) => channels.iter_mut().for_each(|value| *value = value.max(0.0)),
        ("BatchNormalization", 5, 1) => {
            let part = |input| per_channel(graph, node, input, channels.len());
            let (scale, shift, mean, variance) = (part(1)?, part(2)?, part(3)?, part(4)?);
            let epsilon = attribute(node, "epsilon").and_then(|a| a.f).unwrap_or(1e-5);
            for (at, value) in channels.iter_mut().enumerate() {
                *value =
                    (*value - mean[at]) * scale[at] / (variance[at] + epsilon).sqrt() + shift[at];
            }
        }
        _ => return None,
    }
    Some(())
}

fn per_channel(
    graph: &GraphProto,
    node: &NodeProto,
    input: usize,
    count: usize,
) -> Option<Vec<f32>> {
    let tensor = constant(graph, &node.input[input]).filter(|tensor| tensor.dims.len() == 1)?;
    floats(tensor).filter(|values| values.len() == count)
}
