//! The Adam optimizer. tch's own does not expose its moments, so it cannot be checkpointed.

use genrekit_core::{LabelKind, Result};
use genrekit_networks::Weights;
use tch::{Kind, Reduction, Tensor};

use super::errors::{Torch, torch};
use super::net::{Net, restore, store};
use super::weights::{in_memory_order, unpack};

const DECAYS: [f64; 2] = [0.9, 0.999];
const EPSILON: f64 = 1e-8;

/// The optimizer of one [`Net`], with PyTorch's defaults.
#[derive(Debug)]
pub struct Adam {
    /// The running mean of the gradient and of its square, for all parameters in one vector each.
    /// A GPU then gets a few large kernels to run, and not thousands of small ones.
    packed: [Tensor; 2],
    /// Views of `packed` for each parameter, which checkpoints save.
    moments: Vec<(String, Tensor)>,
}

impl Adam {
    /// Makes an optimizer whose moments are zero. It fails if they do not fit in memory.
    pub fn new(net: &Net) -> Result<Self> {
        torch(|| {
            let packed = [net.packed.f_zeros_like()?, net.packed.f_zeros_like()?];
            let views = |packed| unpack(packed, net.parameters().map(|(_, parameter)| parameter));
            let pairs = views(&packed[0])?.into_iter().zip(views(&packed[1])?);
            let moments = net.parameters().zip(pairs).flat_map(|((name, _), (mean, square))| {
                [(format!("{name}.mean"), mean), (format!("{name}.square"), square)]
            });
            Ok(Self { moments: moments.collect(), packed })
        })
    }

    /// Takes one optimizer step on the cross-entropy of a batch. `classes` holds each image's
    /// class, or a row of class probabilities for it. It returns the loss and the scores, which
    /// stay on the device, so that the call never waits for a GPU. It fails if the shapes do not
    /// fit the network, or if memory runs out.
    pub fn step(
        &mut self,
        net: &mut Net,
        images: &Tensor,
        classes: &Tensor,
        rate: f64,
    ) -> Result<(Tensor, Tensor)> {
        let scores = net.forward(images, true)?;
        let loss = torch(|| cross_entropy(&scores, classes))?;
        self.minimize(net, &loss, rate)?;
        torch(|| Ok((loss.f_detach()?, scores.f_detach()?)))
    }

    /// Takes one step down any `loss` of the network's latest pass in training. It fails if the loss
    /// does not depend on every parameter.
    pub fn minimize(&mut self, net: &mut Net, loss: &Tensor, rate: f64) -> Result<()> {
        torch(|| {
            let parameters = Vec::from_iter(net.parameters().map(|(_, parameter)| parameter));
            let gradients = Tensor::f_run_backward(&[loss], &parameters, false, false)?;
            let [first, second] = DECAYS.map(|decay| 1.0 - decay.powf(net.steps as f64));
            let (gradient, [mean, square]) = (in_memory_order(&gradients)?, &mut self.packed);
            let _ = mean.f_lerp_(&gradient, 1.0 - DECAYS[0])?;
            let _ = square.f_lerp_(&gradient.f_square()?, 1.0 - DECAYS[1])?;
            let denominator = square.f_sqrt()?.f_add_scalar_(EPSILON * second.sqrt())?;
            let step = mean.f_div(&denominator)?.f_mul_scalar_(rate * second.sqrt() / first)?;
            net.packed.f_sub_(&step).map(drop)
        })
    }

    /// Copies the moments to main memory, for a checkpoint. It fails if the device does.
    pub fn to_moments(&self) -> Result<Weights> {
        store(&self.moments)
    }

    /// Goes on from the moments that `net` had after `steps` steps. It fails if they are another
    /// network's.
    pub fn resume(&mut self, net: &mut Net, moments: &Weights, steps: u64) -> Result<()> {
        net.steps = steps;
        restore(&self.moments, moments)
    }
}

/// The mean of `-ln` of the right class's probability.
fn cross_entropy(scores: &Tensor, classes: &Tensor) -> Torch<Tensor> {
    scores.f_cross_entropy_loss::<Tensor>(classes, None, Reduction::Mean, -100, 0.0)
}

/// The mean loss of a batch, given each label's probability in `targets`. Independent labels each add
/// their binary cross-entropy.
pub(crate) fn loss(scores: &Tensor, targets: &Tensor, kind: LabelKind) -> Torch<Tensor> {
    if kind.is_exclusive() {
        return cross_entropy(scores, targets);
    }
    let each = scores.f_binary_cross_entropy_with_logits::<Tensor>(
        targets,
        None,
        None,
        Reduction::None,
    )?;
    each.f_sum_dim_intlist(1, false, Kind::Float)?.f_mean(Kind::Float)
}
