//! One pass through a network, which finds its weights by name and creates any that are missing.

use rand::RngExt;
use rand_chacha::ChaCha8Rng;
use tch::{TchError, Tensor};

use super::errors::Torch;
use super::weights::DeviceWeights;

/// One pass through a network.
pub(crate) struct Pass<'a> {
    pub weights: &'a mut DeviceWeights,
    /// Initializes the weights that do not exist yet.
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

/// How a tensor is initialized.
enum Init {
    /// Glorot's uniform weights, Keras's default.
    Glorot,
    Trained(f32),
    Statistic(f32),
}

impl Pass<'_> {
    pub fn is_training(&self) -> bool {
        self.momentum.is_some()
    }

    pub fn norm(&mut self, name: &str, channels: i64) -> Torch<Norm> {
        let mut get = |part, init| self.tensor(format!("{name}.{part}"), &[channels], init);
        Ok(Norm {
            scale: get("scale", Init::Trained(1.0))?,
            shift: get("shift", Init::Trained(0.0))?,
            statistics: [
                get("mean", Init::Statistic(0.0))?,
                get("variance", Init::Statistic(1.0))?,
            ],
        })
    }

    /// A weight and a bias, in the precision of `x`.
    pub fn affine(&mut self, name: &str, x: &Tensor, shape: &[i64]) -> Torch<(Tensor, Tensor)> {
        let weight = self.weight(name, x, shape)?;
        let bias = self.tensor(format!("{name}.bias"), &shape[..1], Init::Trained(0.0))?;
        Ok((weight, bias.f_to_kind(x.f_kind()?)?))
    }

    pub fn weight(&mut self, name: &str, x: &Tensor, shape: &[i64]) -> Torch<Tensor> {
        self.tensor(format!("{name}.weight"), shape, Init::Glorot)?.f_to_kind(x.f_kind()?)
    }

    fn tensor(&mut self, name: String, shape: &[i64], init: Init) -> Torch<Tensor> {
        if let Some(known) = self.weights.get(&name) {
            return Ok(known);
        }
        let count = shape.iter().product::<i64>();
        if count > 1 << 28 {
            return Err(TchError::Torch(format!("{name} would have {count} weights")));
        }
        let values = match init {
            Init::Trained(value) | Init::Statistic(value) => vec![value; count as usize],
            Init::Glorot => {
                let bound = (6.0 / (count / shape[0] + count / shape[1]) as f32).sqrt();
                (0..count).map(|_| self.random.random_range(-bound..bound)).collect()
            }
        };
        self.weights.insert(name, &values, shape, !matches!(init, Init::Statistic(_)))
    }
}
