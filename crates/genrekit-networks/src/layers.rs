//! The layers that networks are made of. Each network is described once, in these terms.

use genrekit_core::Result;

pub use crate::channels::{Channels, Concatenated, Pieces};

/// The value that batch norm adds to a variance. It is Keras's, which the papers used.
pub const NORM_EPSILON: f64 = 1e-3;

/// A window that slides over the height and the width of an image.
#[derive(Clone, Copy)]
pub struct Window {
    /// Its height and width.
    pub size: [i64; 2],
    /// Its steps down and across.
    pub stride: [i64; 2],
    /// The zeros on each side of each axis.
    pub padding: [i64; 2],
}

impl Window {
    /// A window whose output is as large as its input.
    pub const fn same(size: [i64; 2]) -> Self {
        Self { size, stride: [1, 1], padding: [size[0] / 2, size[1] / 2] }
    }

    /// A window that stays inside its input.
    pub const fn unpadded(size: [i64; 2]) -> Self {
        Self { size, stride: [1, 1], padding: [0, 0] }
    }

    /// A window that halves both axes.
    pub const fn halving(size: [i64; 2]) -> Self {
        Self { stride: [2, 2], ..Self::same(size) }
    }

    /// A window whose positions do not overlap.
    pub const fn tiling(size: [i64; 2]) -> Self {
        Self { size, stride: size, padding: [0, 0] }
    }
}

/// Applies layers to values shaped `(batch, channels, height, width)`. A layer finds its weights by
/// its `name`. A value that is passed by ownership may be changed in place.
///
/// A layer fails if its weights are missing, or if the shapes do not fit.
pub trait Layers: Sized {
    /// An array of values, or its name in a graph.
    type Value: 'static;

    /// Another handle on the same value.
    fn reuse(x: &Self::Value) -> Self::Value;
    /// The channels, the height and the width.
    fn shape(x: &Self::Value) -> Result<[i64; 3]>;

    /// A convolution, with the weights `name.weight` and perhaps `name.bias`.
    fn conv(
        &mut self,
        name: &str,
        x: &Self::Value,
        filters: i64,
        window: Window,
        has_bias: bool,
    ) -> Result<Self::Value>;
    /// Batch norm, with the weights `name.scale`, `name.shift`, `name.mean` and `name.variance`.
    fn batch_norm(&mut self, name: &str, x: &Self::Value) -> Result<Self::Value>;
    /// Sets negative values to zero.
    fn relu(&mut self, x: Self::Value) -> Result<Self::Value>;
    /// Adds two values of one shape.
    fn add(&mut self, x: Self::Value, y: &Self::Value) -> Result<Self::Value>;
    /// Joins along the channels.
    fn concat(&mut self, parts: &[Self::Value]) -> Result<Self::Value>;
    /// The maximum in each position of the window.
    fn max_pool(&mut self, x: &Self::Value, window: Window) -> Result<Self::Value>;
    /// The mean of each tile of `size`.
    fn average_pool(&mut self, x: &Self::Value, size: [i64; 2]) -> Result<Self::Value>;
    /// The mean of each channel, as an image of one pixel.
    fn global_average_pool(&mut self, x: &Self::Value) -> Result<Self::Value>;
    /// The mean of each channel and then the root of its variance plus `epsilon`, flattened.
    fn mean_and_deviation(&mut self, x: &Self::Value, epsilon: f64) -> Result<Self::Value>;
    /// Pads each side by one pixel of the mirror image. An axis of one pixel is its own mirror image.
    fn mirror_pad(&mut self, x: &Self::Value) -> Result<Self::Value>;
    /// Dropout, which does nothing outside training.
    fn dropout(&mut self, x: Self::Value, probability: f64) -> Result<Self::Value>;
    /// Gives values shaped `(batch, features)`.
    fn flatten(&mut self, x: &Self::Value) -> Result<Self::Value>;
    /// A dense layer on flattened values, with the weights `name.weight` and `name.bias`.
    fn linear(&mut self, name: &str, x: &Self::Value, outputs: i64) -> Result<Self::Value>;

    /// Batch norm, ReLU and a convolution that keeps the size, as `name.norm` and `name.conv`.
    fn norm_relu_conv(
        &mut self,
        name: &str,
        x: &Self::Value,
        filters: i64,
        kernel: [i64; 2],
    ) -> Result<Self::Value> {
        let x = self.batch_norm(&format!("{name}.norm"), x)?;
        let x = self.relu(x)?;
        self.conv(&format!("{name}.conv"), &x, filters, Window::same(kernel), true)
    }

    /// Starts a list of channels that will hold many pooled copies.
    fn growing_channels(&mut self, first: Self::Value) -> Result<Box<dyn Channels<Self>>> {
        Ok(Box::new(Concatenated::new(Self::reuse(&first), first)))
    }
}
