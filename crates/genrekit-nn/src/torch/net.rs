//! A network's weights on a device.

use genrekit_core::{Device, Result};
use genrekit_networks::Architecture;
use genrekit_networks::Weights;
use ndarray::ArrayD;
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use tch::{Kind, Tensor};

use super::device::to_torch;
use super::errors::{Torch, torch};
use super::pass::Pass;
use super::weights::DeviceWeights;

/// How far batch norm's running statistics move in a step: Keras's default.
const MOMENTUM: f64 = 0.01;

/// The most pixels of an image for which calling a layer costs more than missing the cache.
const SMALL_IMAGE: i64 = 80 * 128;

/// A network that works on tensors, for those who write their own training loop.
#[derive(Debug)]
pub struct Net {
    architecture: Architecture,
    classes: i64,
    weights: DeviceWeights,
    /// The memory of all parameters.
    pub(crate) packed: Tensor,
    random: ChaCha8Rng,
    /// The number of forward passes in training so far.
    pub(crate) steps: u64,
}

impl Net {
    /// Makes a network with random weights for images of `[height, width]`. `kind` is the type of
    /// the weights: float, or double for tests. It fails if the architecture is out of range or
    /// does not fit the images, if the device cannot be used, or if memory runs out.
    pub fn new(
        architecture: Architecture,
        [height, width]: [usize; 2],
        classes: usize,
        (kind, device): (Kind, Device),
        seed: u64,
    ) -> Result<Self> {
        architecture.check()?;
        let (weights, random) =
            (DeviceWeights::new(kind, to_torch(device)?), ChaCha8Rng::seed_from_u64(seed));
        let (classes, packed) = (classes as i64, Tensor::new());
        let mut net = Self { architecture, classes, weights, packed, random, steps: 0 };
        let shape = [1, architecture.channels, height as i64, width as i64];
        let blank = torch(|| Tensor::f_zeros(shape, net.weights.place))?;
        let _ = tch::no_grad(|| net.forward(&blank, false))?;
        net.packed = torch(|| net.weights.pack())?;
        Ok(net)
    }

    /// The trainable tensors with their names, in the order of their use.
    pub fn parameters(&self) -> impl Iterator<Item = &(String, Tensor)> {
        self.weights.named.iter().filter(|(_, tensor)| tensor.requires_grad())
    }

    /// All tensors: the parameters, and batch norm's running statistics.
    pub fn tensors(&self) -> &[(String, Tensor)] {
        &self.weights.named
    }

    /// Copies all tensors to main memory. It fails if the device does.
    pub fn to_weights(&self) -> Result<Weights> {
        store(self.tensors())
    }

    /// Overwrites all tensors. It fails if `weights` are another network's.
    pub fn set_weights(&mut self, weights: &Weights) -> Result<()> {
        restore(self.tensors(), weights)
    }

    /// The class scores for images shaped `(batch, channels, height, width)`. The layers compute in
    /// the images' precision, and the scores have the weights' precision. It fails if the images do
    /// not fit the network, or if memory runs out.
    pub fn forward(&mut self, images: &Tensor, is_training: bool) -> Result<Tensor> {
        self.steps += u64::from(is_training);
        if is_training || self.device().is_cuda() {
            return self.run(images, is_training.then_some(MOMENTUM));
        }
        // Outside training no image depends on another, and a few at a time fit the CPU cache
        // better.
        let (_, _, height, width) = torch(|| images.size4())?;
        let is_small = height * width <= SMALL_IMAGE;
        let parts =
            torch(|| images.f_split(if is_small { 8 } else { tch::get_num_threads().into() }, 0))?;
        let scores = parts.iter().map(|part| self.run(part, None)).collect::<Result<Vec<_>>>()?;
        torch(|| Tensor::f_cat(&scores, 0))
    }

    /// Sets batch norm's statistics to their mean over `batches`, under the current weights. It
    /// fails if a batch is an error, or if the network cannot run on it.
    ///
    /// The running statistics lag a hundred steps behind. On a small data set that is several
    /// epochs, and a network that has learned well would score at chance with them.
    pub fn measure_statistics(
        &mut self,
        batches: impl Iterator<Item = Result<Tensor>>,
    ) -> Result<()> {
        if self.parameters().count() == self.tensors().len() {
            return Ok(());
        }
        (1..).zip(batches).try_for_each(|(count, images)| {
            tch::no_grad(|| self.run(&images?, Some(1.0 / f64::from(count)))).map(drop)
        })
    }

    fn run(&mut self, images: &Tensor, momentum: Option<f64>) -> Result<Tensor> {
        let kind = self.weights.place.0;
        let mut pass = Pass { weights: &mut self.weights, random: &mut self.random, momentum };
        let [_, logits] = self.architecture.forward(&mut pass, images, self.classes)?;
        torch(|| logits.f_to_kind(kind))
    }

    pub(crate) fn device(&self) -> tch::Device {
        self.weights.place.1
    }
}

/// Copies tensors to main memory, all at once, since each copy waits for a GPU.
pub(crate) fn store(tensors: &[(String, Tensor)]) -> Result<Weights> {
    let flat = tensors.iter().map(|(_, tensor)| tensor.f_detach()?.f_reshape(-1));
    let all = torch(|| to_vec(&Tensor::f_cat(&flat.collect::<Torch<Vec<_>>>()?, 0)?))?;
    let (mut weights, mut all) = (Weights::default(), all.into_iter());
    for (name, tensor) in tensors {
        let shape = Vec::from_iter(tensor.size().into_iter().map(|length| length as usize));
        let values = ArrayD::from_shape_vec(shape, all.by_ref().take(tensor.numel()).collect());
        weights.insert(name.clone(), values.expect("the shape is the tensor's"));
    }
    Ok(weights)
}

/// Overwrites each tensor with the weights of its name. It fails if those do not fit.
pub(crate) fn restore(tensors: &[(String, Tensor)], weights: &Weights) -> Result<()> {
    tensors.iter().try_for_each(|(name, tensor)| {
        let values = Vec::from_iter(weights.get(name, &tensor.size())?.iter().copied());
        torch(|| {
            tensor.f_detach()?.f_copy_(&Tensor::f_from_slice(&values)?.f_view(&tensor.size()[..])?)
        })
    })
}

pub(crate) fn to_vec(tensor: &Tensor) -> Torch<Vec<f32>> {
    Vec::try_from(tensor.f_detach()?.f_to_device(tch::Device::Cpu)?.f_contiguous()?.f_view([-1])?)
}
