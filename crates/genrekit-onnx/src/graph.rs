//! A graph that is ready to run.

use std::path::Path;

use genrekit_core::{Error, Result, probability};
use genrekit_support::files::read_at_most;
use genrekit_support::parallel;
use ndarray::{Array2, ArrayView2, Axis, Slice};
use rten_onnx::onnx::{DataType, GraphProto};

use crate::limits::{self, MAX_BYTES, check_shape};
use crate::proto::{batch_info, constant, operator, producer};
use crate::{dead_filters, external_data, parser, runtime};

/// An ONNX graph with one input of floats, whose first axis is the batch.
#[derive(Debug)]
pub struct Graph {
    model: rten::Model,
    /// With the number of examples in one run first.
    input_shape: Vec<usize>,
    outputs: Vec<Output>,
}

/// One of a [`Graph`]'s outputs.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Output {
    /// The operator that computes it, such as `Sigmoid`.
    pub operator: String,
    /// The number of values for each example.
    pub width: usize,
}

/// Whether a path ends with `.onnx`, in any letter case.
pub fn has_onnx_extension(path: impl AsRef<Path>) -> bool {
    path.as_ref().extension().is_some_and(|extension| extension.eq_ignore_ascii_case("onnx"))
}

impl Graph {
    /// Loads an ONNX file, with any weights that it keeps in other files in its folder.
    ///
    /// It fails, and names the file, if that is damaged, has an unknown operator or an array of
    /// over 2²⁸ values, has any but one input of a fixed shape, or points outside its folder.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let open = || {
            let too_large = || Error::Limit("an ONNX file may have at most 2 GiB".into());
            let bytes = read_at_most(path, MAX_BYTES)?.ok_or_else(too_large)?;
            Self::parse(&bytes, std::path::absolute(path)?.parent())
        };
        open().map_err(|error| error.in_file(path))
    }

    /// Loads the bytes of an ONNX file that holds all its weights. It fails for the same faults as
    /// [`Graph::open`].
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        Self::parse(bytes, None)
    }

    fn parse(bytes: &[u8], folder: Option<&Path>) -> Result<Self> {
        let damaged =
            || Error::Malformed("it is cut off or damaged, or is not an ONNX file".into());
        let mut file = parser::parse(bytes).map_err(|_| damaged())?;
        let mut graph = file.graph.take().ok_or_else(damaged)?;
        // The version of the operators comes after the graph, so a file that is cut off lacks it.
        if graph.output.is_empty() || !file.opset_import.iter().any(|set| set.version.is_some()) {
            return Err(damaged());
        }
        external_data::embed(&mut graph, folder)?;
        let (input, batch, example) = only_input(&graph)?;
        dead_filters::skip(&mut graph);
        // Only the input's shape is trusted. The others are computed from it.
        graph.value_info.clear();
        graph.output.iter_mut().for_each(|output| output.r#type = None);

        let mut load = |batch: usize| {
            let input_shape = [&[batch], &example[..]].concat();
            check_shape(&input, &Vec::from_iter(input_shape.iter().map(|&axis| axis as i64)))?;
            graph.input = vec![batch_info(&input, Some(batch), &example)];
            limits::check(&file, &graph)?;
            file.graph = Some(graph.clone());
            let model = runtime::load(file.write_buf().map_err(Error::other)?)?;
            Self { model, input_shape, outputs: Vec::new() }.with_outputs_of(&graph)
        };
        // One example at a time stays in the cache, and needs no padding. Most graphs that state a
        // fixed batch size allow it too.
        load(1).or_else(|error| if batch > 1 { load(batch) } else { Err(error) })
    }

    /// Runs the graph once, to find the width of each output and to see that it runs at all.
    fn with_outputs_of(self, graph: &GraphProto) -> Result<Self> {
        let found = self.run(Array2::zeros((1, self.example_shape().iter().product())).view())?;
        let outputs = graph.output.iter().zip(found).map(|(output, values)| {
            let first = producer(graph, output.name.as_deref().unwrap_or_default());
            let sources = std::iter::successors(first, |node| producer(graph, node.input.first()?));
            let source = sources.take(8).map(operator).find(|&name| name != "Identity");
            Output { operator: source.unwrap_or_default().into(), width: values.ncols() }
        });
        Ok(Self { outputs: outputs.collect(), ..self })
    }

    /// The shape of the input, without its axis for the batch.
    pub fn example_shape(&self) -> &[usize] {
        &self.input_shape[1..]
    }

    /// The graph's outputs, in the order in which [`Graph::run`] returns them.
    pub fn outputs(&self) -> &[Output] {
        &self.outputs
    }

    /// The value of an entry in the file's metadata.
    pub fn metadata(&self, key: &str) -> Option<&str> {
        self.model.metadata().get(key)
    }

    /// Runs the graph on each row, which holds one example, and returns a row for it in each output.
    ///
    /// Rows run in parallel, and the results do not depend on the number of threads. It fails if the
    /// rows have the wrong width, or if a value in them or in the outputs is NaN or infinite.
    pub fn run(&self, rows: ArrayView2<f32>) -> Result<Vec<Array2<f32>>> {
        probability::check_rows(&rows, self.example_shape().iter().product())?;
        let size = self.input_shape[0];
        let batches = Vec::from_iter(rows.axis_chunks_iter(Axis(0), size));
        let results = runtime::run(&self.model, &self.input_shape, &batches, parallel::jobs())?;
        let join = |output: usize| {
            let parts = || results.iter().map(|outputs| &outputs[output]);
            let values = Vec::from_iter(parts().flat_map(|(_, values)| values).copied());
            if !values.iter().all(|value| value.is_finite()) {
                return Err(Error::Malformed("the graph gives NaN or an infinite value".into()));
            }
            let width = match parts().next() {
                Some((_, first)) => first.len() / size,
                None => self.outputs[output].width,
            };
            Array2::from_shape_vec((batches.len() * size, width), values)
                .ok()
                .filter(|_| parts().all(|(shape, _)| shape.first() == Some(&size)))
                .map(|padded| padded.slice_axis_move(Axis(0), Slice::from(..rows.nrows())))
                .ok_or_else(|| Error::Unsupported("an output has no row for each example".into()))
        };
        (0..self.model.output_ids().len()).map(join).collect()
    }
}

/// The name of the input, its batch size (1 if that is free), and the shape of one example.
fn only_input(graph: &GraphProto) -> Result<(String, usize, Vec<usize>)> {
    let named = graph.input.iter().map(|input| (input.name.as_deref().unwrap_or_default(), input));
    // Old files list their weights as inputs too.
    let inputs = Vec::from_iter(named.filter(|(name, _)| constant(graph, name).is_none()));
    let [(name, input)] = inputs[..] else {
        return Err(Error::Unsupported(format!("the graph has {} inputs, not one", inputs.len())));
    };
    let tensor = input.r#type.as_ref().and_then(|kind| kind.tensor_type.as_ref());
    let shape = tensor.filter(|tensor| tensor.elem_type == Some(DataType::FLOAT));
    let axes = shape.and_then(|tensor| tensor.shape.as_ref()).map_or(&[][..], |shape| &shape.dim);
    let mut lengths =
        axes.iter().map(|axis| usize::try_from(axis.dim_value?).ok().filter(|&length| length > 0));
    match (lengths.next(), lengths.collect::<Option<Vec<_>>>()) {
        (Some(batch), Some(example)) if !example.is_empty() => {
            Ok((name.into(), batch.unwrap_or(1), example))
        }
        _ => Err(Error::Unsupported(format!(
            "the input {name:?} is not a batch of float arrays of a fixed shape"
        ))),
    }
}
