//! The layers, as nodes of an ONNX graph.

use std::collections::HashMap;
use std::ops::Range;

use genrekit_core::{Error, Result};
use genrekit_onnx::Attribute::{self, Float, Int, Ints, Text};
use genrekit_onnx::GraphBuilder;
use ndarray::{Axis, arr0};

use crate::layers::{Channels, Layers, NORM_EPSILON, Window};
use crate::weights::Weights;

/// Adds each layer to a graph, with its trained weights.
pub(crate) struct OnnxLayers<'a> {
    pub graph: GraphBuilder,
    pub weights: &'a Weights,
}

/// A value in the graph. A flattened one has a height and a width of 1.
#[derive(Clone)]
pub(crate) struct Value {
    pub name: String,
    /// The channels, the height and the width.
    pub shape: [i64; 3],
}

impl OnnxLayers<'_> {
    fn weight(&mut self, name: &str, part: &str, shape: &[i64]) -> Result<String> {
        Ok(self.graph.floats(self.weights.get(&format!("{name}.{part}"), shape)?.view()))
    }

    /// Some of the input channels of a weight, which lie along its `axis`.
    fn weight_of_channels(
        &mut self,
        name: &str,
        shape: &[i64],
        axis: usize,
        channels: Range<usize>,
    ) -> Result<String> {
        Ok(self
            .graph
            .floats(self.weights.get(name, shape)?.slice_axis(Axis(axis), channels.into())))
    }

    /// Batch norm of `x`, which holds the channels from `first` on, of `all` that the layer has.
    fn norm_of_channels(&mut self, name: &str, x: &Value, first: i64, all: i64) -> Result<Value> {
        let channels = first as usize..(first + x.shape[0]) as usize;
        let mut part =
            |part| self.weight_of_channels(&format!("{name}.{part}"), &[all], 0, channels.clone());
        let parts = [part("scale")?, part("shift")?, part("mean")?, part("variance")?];
        let epsilon = [("epsilon", Float(NORM_EPSILON as f32))];
        Ok(self.apply("BatchNormalization", x, &parts, &epsilon, x.shape))
    }

    /// Adds a node whose inputs are `x` and `more`, and whose output has `shape`.
    fn apply(
        &mut self,
        operator: &str,
        x: &Value,
        more: &[String],
        attributes: &[(&str, Attribute)],
        shape: [i64; 3],
    ) -> Value {
        let inputs = Vec::from_iter(std::iter::once(&x.name).chain(more).map(String::as_str));
        Value { name: self.graph.node(operator, &inputs, attributes), shape }
    }

    /// Adds a node that slides a window over `x`, and gives `channels` channels.
    fn slide(
        &mut self,
        operator: &str,
        x: &Value,
        more: &[String],
        Window { size, stride, padding }: Window,
        channels: i64,
    ) -> Result<Value> {
        let room = [0, 1].map(|axis| x.shape[axis + 1] + 2 * padding[axis] - size[axis]);
        if room.iter().any(|&room| room < 0) {
            return Err(Error::Unsuitable("the images are too small for the network".into()));
        }
        let pads = [padding, padding].concat();
        let attributes =
            [("kernel_shape", Ints(&size)), ("strides", Ints(&stride)), ("pads", Ints(&pads))];
        let shape = [channels, room[0] / stride[0] + 1, room[1] / stride[1] + 1];
        Ok(self.apply(operator, x, more, &attributes, shape))
    }
}

impl Layers for OnnxLayers<'_> {
    type Value = Value;

    fn reuse(x: &Value) -> Value {
        x.clone()
    }

    fn shape(x: &Value) -> Result<[i64; 3]> {
        Ok(x.shape)
    }

    fn conv(
        &mut self,
        name: &str,
        x: &Value,
        filters: i64,
        window: Window,
        has_bias: bool,
    ) -> Result<Value> {
        let shape = [filters, x.shape[0], window.size[0], window.size[1]];
        let mut weights = vec![self.weight(name, "weight", &shape)?];
        if has_bias {
            weights.push(self.weight(name, "bias", &[filters])?);
        }
        self.slide("Conv", x, &weights, window, filters)
    }

    fn batch_norm(&mut self, name: &str, x: &Value) -> Result<Value> {
        self.norm_of_channels(name, x, 0, x.shape[0])
    }

    fn relu(&mut self, x: Value) -> Result<Value> {
        Ok(self.apply("Relu", &x, &[], &[], x.shape))
    }

    fn add(&mut self, x: Value, y: &Value) -> Result<Value> {
        Ok(self.apply("Add", &x, std::slice::from_ref(&y.name), &[], x.shape))
    }

    fn concat(&mut self, parts: &[Value]) -> Result<Value> {
        let names = Vec::from_iter(parts.iter().map(|part| part.name.as_str()));
        let [_, height, width] = parts[0].shape;
        let shape = [parts.iter().map(|part| part.shape[0]).sum(), height, width];
        Ok(Value { name: self.graph.node("Concat", &names, &[("axis", Int(1))]), shape })
    }

    fn max_pool(&mut self, x: &Value, window: Window) -> Result<Value> {
        self.slide("MaxPool", x, &[], window, x.shape[0])
    }

    fn average_pool(&mut self, x: &Value, size: [i64; 2]) -> Result<Value> {
        self.slide("AveragePool", x, &[], Window::tiling(size), x.shape[0])
    }

    fn global_average_pool(&mut self, x: &Value) -> Result<Value> {
        Ok(self.apply("GlobalAveragePool", x, &[], &[], [x.shape[0], 1, 1]))
    }

    fn mean_and_deviation(&mut self, x: &Value, epsilon: f64) -> Result<Value> {
        let mean = self.global_average_pool(x)?;
        let gaps = self.apply("Sub", x, std::slice::from_ref(&mean.name), &[], x.shape);
        let squares = self.apply("Mul", &gaps, std::slice::from_ref(&gaps.name), &[], x.shape);
        let variance = self.global_average_pool(&squares)?;
        let epsilon = self.graph.floats(arr0(epsilon as f32).view());
        let variance = self.apply("Add", &variance, &[epsilon], &[], mean.shape);
        let deviation = self.apply("Sqrt", &variance, &[], &[], mean.shape);
        let both = self.concat(&[mean, deviation])?;
        self.flatten(&both)
    }

    fn mirror_pad(&mut self, x: &Value) -> Result<Value> {
        let mut padded = x.clone();
        for (mode, is_for_one_pixel) in [("reflect", false), ("edge", true)] {
            let [rows, columns] =
                [1, 2].map(|axis| i64::from((x.shape[axis] == 1) == is_for_one_pixel));
            if rows + columns > 0 {
                let pads = self.graph.ints(&[0, 0, rows, columns, 0, 0, rows, columns]);
                let [channels, height, width] = padded.shape;
                let shape = [channels, height + 2 * rows, width + 2 * columns];
                padded = self.apply("Pad", &padded, &[pads], &[("mode", Text(mode))], shape);
            }
        }
        Ok(padded)
    }

    fn dropout(&mut self, x: Value, _probability: f64) -> Result<Value> {
        Ok(x)
    }

    fn flatten(&mut self, x: &Value) -> Result<Value> {
        Ok(self.apply("Flatten", x, &[], &[], [x.shape.iter().product(), 1, 1]))
    }

    fn linear(&mut self, name: &str, x: &Value, outputs: i64) -> Result<Value> {
        let weight = self.weight(name, "weight", &[outputs, x.shape[0]])?;
        let bias = self.weight(name, "bias", &[outputs])?;
        Ok(self.apply("Gemm", x, &[weight, bias], &[("transB", Int(1))], [outputs, 1, 1]))
    }

    fn growing_channels(&mut self, first: Value) -> Result<Box<dyn Channels<Self>>> {
        Ok(Box::new(SeparateChannels { parts: vec![first], pooled: HashMap::new() }))
    }
}

/// A list of channels as separate values, many of which are the same. Each is pooled only once, and
/// no array of all the channels is ever made.
struct SeparateChannels {
    parts: Vec<Value>,
    /// The pooled form of each value, by its name.
    pooled: HashMap<String, Value>,
}

impl Channels<OnnxLayers<'_>> for SeparateChannels {
    fn project(&self, layers: &mut OnnxLayers, name: &str, filters: i64) -> Result<Value> {
        let (all, mut first) = (self.parts.iter().map(|part| part.shape[0]).sum(), 0);
        let (conv, mut sum) = (format!("{name}.conv"), None);
        for part in &self.parts {
            let x = layers.norm_of_channels(&format!("{name}.norm"), part, first, all)?;
            let x = layers.relu(x)?;
            let (shape, channels) =
                ([filters, all, 1, 1], first as usize..(first + part.shape[0]) as usize);
            let mut weights =
                vec![layers.weight_of_channels(&format!("{conv}.weight"), &shape, 1, channels)?];
            if sum.is_none() {
                weights.push(layers.weight(&conv, "bias", &[filters])?);
            }
            let term = layers.slide("Conv", &x, &weights, Window::same([1, 1]), filters)?;
            sum = Some(match sum {
                Some(sum) => layers.add(sum, &term)?,
                None => term,
            });
            first += part.shape[0];
        }
        Ok(sum.expect("the list starts with one part"))
    }

    fn append_pooled_and(&mut self, layers: &mut OnnxLayers, branches: [Value; 2]) -> Result<()> {
        for part in self.parts.clone() {
            if !self.pooled.contains_key(&part.name) {
                self.pooled
                    .insert(part.name.clone(), layers.max_pool(&part, Window::same([3, 3]))?);
            }
            self.parts.push(self.pooled[&part.name].clone());
        }
        self.parts.push(layers.concat(&branches)?);
        Ok(())
    }
}
