//! Layers that find their weights by name, and make them on a network's first pass.

use std::collections::HashMap;

use rand::RngExt;
use rand_chacha::ChaCha8Rng;
use tch::{Kind, TchError, Tensor};

use crate::Torch;

/// Keras's value, which the papers' networks were trained with.
const NORM_EPSILON: f64 = 1e-3;

/// A network's tensors, in the order of their first use.
#[derive(Debug)]
pub(crate) struct Weights {
    pub named: Vec<(String, Tensor)>,
    positions: HashMap<String, usize>,
    pub place: (Kind, tch::Device),
}

impl Weights {
    pub fn new(kind: Kind, device: tch::Device) -> Self {
        Self { named: Vec::new(), positions: HashMap::new(), place: (kind, device) }
    }
}

/// One pass through a network.
pub(crate) struct Pass<'a> {
    pub weights: &'a mut Weights,
    /// Draws the weights that do not exist yet.
    pub random: &'a mut ChaCha8Rng,
    /// In training, how far batch norm's running statistics move toward this batch's.
    pub momentum: Option<f64>,
}

/// How a tensor starts.
enum Start {
    /// Glorot's uniform weights, Keras's default.
    Glorot,
    Trained(f32),
    Statistic(f32),
}

impl Pass<'_> {
    pub fn is_training(&self) -> bool {
        self.momentum.is_some()
    }

    /// A convolution whose output is as large as its input, unless that is `padded` already.
    pub fn conv(
        &mut self,
        name: &str,
        x: &Tensor,
        filters: i64,
        kernel: [i64; 2],
        padded: bool,
    ) -> Torch<Tensor> {
        let (weight, bias) =
            self.affine(name, x, &[filters, x.size4()?.1, kernel[0], kernel[1]])?;
        let padding = if padded { [0, 0] } else { kernel.map(|size| size / 2) };
        x.f_conv2d(&weight, Some(bias), [1, 1], padding, [1, 1], 1)
    }

    pub fn linear(&mut self, name: &str, x: &Tensor, outputs: i64) -> Torch<Tensor> {
        let (weight, bias) = self.affine(name, x, &[outputs, x.size2()?.1])?;
        x.f_linear(&weight, Some(bias))
    }

    /// Batch norm, then ReLU in place.
    pub fn norm_relu(&mut self, name: &str, x: &Tensor) -> Torch<Tensor> {
        let channels = [x.size4()?.1];
        let mut get =
            |part, start| self.tensor(format!("{name}.{part}"), &channels, start).map(Some);
        let (scale, shift) =
            (get("scale", Start::Trained(1.0))?, get("shift", Start::Trained(0.0))?);
        let (mean, variance) =
            (get("mean", Start::Statistic(0.0))?, get("variance", Start::Statistic(1.0))?);
        let momentum = self.momentum.unwrap_or_default();
        x.f_batch_norm(
            scale,
            shift,
            mean,
            variance,
            self.is_training(),
            momentum,
            NORM_EPSILON,
            true,
        )?
        .f_relu_()
    }

    /// A weight and a bias, in the precision of `x`.
    fn affine(&mut self, name: &str, x: &Tensor, shape: &[i64]) -> Torch<(Tensor, Tensor)> {
        let weight = self.tensor(format!("{name}.weight"), shape, Start::Glorot)?;
        let bias = self.tensor(format!("{name}.bias"), &shape[..1], Start::Trained(0.0))?;
        Ok((weight.f_to_kind(x.f_kind()?)?, bias.f_to_kind(x.f_kind()?)?))
    }

    fn tensor(&mut self, name: String, shape: &[i64], start: Start) -> Torch<Tensor> {
        if let Some(&position) = self.weights.positions.get(&name) {
            return Ok(self.weights.named[position].1.shallow_clone());
        }
        let count = shape.iter().product::<i64>();
        if count > 1 << 28 {
            return Err(TchError::Torch(format!("{name} would have {count} weights")));
        }
        let values = match start {
            Start::Trained(value) | Start::Statistic(value) => vec![value; count as usize],
            Start::Glorot => {
                let bound = (6.0 / (count / shape[0] + count / shape[1]) as f32).sqrt();
                (0..count).map(|_| self.random.random_range(-bound..bound)).collect()
            }
        };
        let (kind, device) = self.weights.place;
        let tensor = Tensor::f_from_slice(&values)?.f_to_kind(kind)?.f_to_device(device)?;
        let tensor = match *shape {
            // With channels last in memory, so are all outputs, and convolutions need no reordering.
            [out, inputs, height, width] => {
                tensor.f_view([out, height, width, inputs])?.f_permute([0, 3, 1, 2])?
            }
            _ => tensor.f_view(shape)?,
        };
        let tensor =
            tensor.f_detach()?.f_set_requires_grad(!matches!(start, Start::Statistic(_)))?;
        self.weights.positions.insert(name.clone(), self.weights.named.len());
        self.weights.named.push((name, tensor.shallow_clone()));
        Ok(tensor)
    }
}

/// The largest of each `size` values, without overlap.
pub(crate) fn shrink(x: &Tensor, size: [i64; 2]) -> Torch<Tensor> {
    x.f_max_pool2d(size, size, [0, 0], [1, 1], false)
}

/// The largest value around each pixel.
pub(crate) fn spread(x: &Tensor) -> Torch<Tensor> {
    x.f_max_pool2d([3, 3], [1, 1], [1, 1], [1, 1], false)
}
