//! Layers that find their weights by name, and make them on a network's first pass.

use rand::RngExt;
use rand_chacha::ChaCha8Rng;
use tch::{TchError, Tensor};

use crate::Torch;
use crate::weights::Weights;

/// Keras's value, which the papers' networks were trained with.
pub(crate) const NORM_EPSILON: f64 = 1e-3;

/// One pass through a network.
pub(crate) struct Pass<'a> {
    pub weights: &'a mut Weights,
    /// Draws the weights that do not exist yet.
    pub random: &'a mut ChaCha8Rng,
    /// In training, how far batch norm's running statistics move toward this batch's.
    pub momentum: Option<f64>,
}

/// A batch norm's tensors.
pub(crate) struct Norm {
    pub scale: Tensor,
    pub shift: Tensor,
    /// The running mean and variance.
    pub statistics: [Tensor; 2],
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

    /// A convolution with no bias, and a batch norm. `stride` is that of both axes.
    pub fn conv_norm(
        &mut self,
        name: &str,
        x: &Tensor,
        filters: i64,
        (kernel, stride, padding): ([i64; 2], i64, [i64; 2]),
    ) -> Torch<Tensor> {
        let shape = [filters, x.size4()?.1, kernel[0], kernel[1]];
        let weight = self.weight(name, x, &shape)?;
        self.normalize(name, &x.f_conv2d(&weight, None::<Tensor>, stride, padding, 1, 1)?)
    }

    pub fn linear(&mut self, name: &str, x: &Tensor, outputs: i64) -> Torch<Tensor> {
        let (weight, bias) = self.affine(name, x, &[outputs, x.size2()?.1])?;
        x.f_linear(&weight, Some(bias))
    }

    /// Batch norm.
    pub fn normalize(&mut self, name: &str, x: &Tensor) -> Torch<Tensor> {
        let Norm { scale, shift, statistics: [mean, variance] } = self.norm(name, x.size4()?.1)?;
        let [scale, shift, mean, variance] = [scale, shift, mean, variance].map(Some);
        let (is_training, momentum) = (self.is_training(), self.momentum.unwrap_or_default());
        x.f_batch_norm(scale, shift, mean, variance, is_training, momentum, NORM_EPSILON, true)
    }

    pub fn norm(&mut self, name: &str, channels: i64) -> Torch<Norm> {
        let mut get = |part, start| self.tensor(format!("{name}.{part}"), &[channels], start);
        Ok(Norm {
            scale: get("scale", Start::Trained(1.0))?,
            shift: get("shift", Start::Trained(0.0))?,
            statistics: [
                get("mean", Start::Statistic(0.0))?,
                get("variance", Start::Statistic(1.0))?,
            ],
        })
    }

    /// A weight and a bias, in the precision of `x`.
    pub fn affine(&mut self, name: &str, x: &Tensor, shape: &[i64]) -> Torch<(Tensor, Tensor)> {
        let weight = self.weight(name, x, shape)?;
        let bias = self.tensor(format!("{name}.bias"), &shape[..1], Start::Trained(0.0))?;
        Ok((weight, bias.f_to_kind(x.f_kind()?)?))
    }

    fn weight(&mut self, name: &str, x: &Tensor, shape: &[i64]) -> Torch<Tensor> {
        self.tensor(format!("{name}.weight"), shape, Start::Glorot)?.f_to_kind(x.f_kind()?)
    }

    fn tensor(&mut self, name: String, shape: &[i64], start: Start) -> Torch<Tensor> {
        if let Some(known) = self.weights.get(&name) {
            return Ok(known);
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
        self.weights.insert(name, &values, shape, !matches!(start, Start::Statistic(_)))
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
