//! A network's tensors.

use std::collections::HashMap;

use tch::{Kind, Tensor};

use super::errors::Torch;

/// A network's tensors, in the order of their first use.
#[derive(Debug)]
pub(crate) struct DeviceWeights {
    pub named: Vec<(String, Tensor)>,
    positions: HashMap<String, usize>,
    pub place: (Kind, tch::Device),
}

impl DeviceWeights {
    pub fn new(kind: Kind, device: tch::Device) -> Self {
        Self { named: Vec::new(), positions: HashMap::new(), place: (kind, device) }
    }

    pub fn get(&self, name: &str) -> Option<Tensor> {
        Some(self.named[*self.positions.get(name)?].1.shallow_clone())
    }

    /// Adds a tensor of `shape`, with `values` in the order of [`in_memory_order`].
    pub fn insert(
        &mut self,
        name: String,
        values: &[f32],
        shape: &[i64],
        is_trained: bool,
    ) -> Torch<Tensor> {
        let (kind, device) = self.place;
        let tensor = Tensor::f_from_slice(values)?.f_to_kind(kind)?.f_to_device(device)?;
        let tensor = shaped(&tensor, shape)?.f_set_requires_grad(is_trained)?;
        self.positions.insert(name.clone(), self.named.len());
        self.named.push((name, tensor.shallow_clone()));
        Ok(tensor)
    }

    /// Moves the trained tensors into one vector, so that an optimizer can change all at once.
    pub fn pack(&mut self) -> Torch<Tensor> {
        let mut trained = Vec::from_iter(self.named.iter_mut().map(|(_, tensor)| tensor));
        trained.retain(|tensor| tensor.requires_grad());
        let packed = in_memory_order(trained.iter().map(|tensor| &**tensor))?.f_detach()?;
        let views = unpack(&packed, trained.iter().map(|tensor| &**tensor))?;
        for (tensor, view) in trained.into_iter().zip(views) {
            *tensor = view.f_set_requires_grad(true)?;
        }
        Ok(packed)
    }
}

/// All values of `tensors` in one vector. Filters are stored channels-last, so all outputs are too,
/// and convolutions need no reordering.
pub(crate) fn in_memory_order<'a>(tensors: impl IntoIterator<Item = &'a Tensor>) -> Torch<Tensor> {
    let flat = |tensor: &Tensor| match tensor.dim() {
        4 => tensor.f_permute([0, 2, 3, 1])?.f_reshape(-1),
        _ => tensor.f_reshape(-1),
    };
    Tensor::f_cat(&tensors.into_iter().map(flat).collect::<Torch<Vec<_>>>()?, 0)
}

/// The inverse of [`in_memory_order`]: views of `packed`, shaped like `tensors`.
pub(crate) fn unpack<'a>(
    packed: &Tensor,
    tensors: impl IntoIterator<Item = &'a Tensor>,
) -> Torch<Vec<Tensor>> {
    let mut end = 0;
    let view = |tensor: &Tensor| {
        let count = tensor.numel() as i64;
        end += count;
        shaped(&packed.f_narrow(0, end - count, count)?, &tensor.size())
    };
    tensors.into_iter().map(view).collect()
}

fn shaped(values: &Tensor, shape: &[i64]) -> Torch<Tensor> {
    match *shape {
        [out, inputs, height, width] => {
            values.f_view([out, height, width, inputs])?.f_permute([0, 3, 1, 2])?
        }
        _ => values.f_view(shape)?,
    }
    .f_detach()
}
