//! The growing input of Reduction-B blocks, without the copies.
//!
//! Each block appends its output, and a pooled copy of its whole input, to that input. After six of
//! them only 1,568 of the 6,080 channels are distinct. So channels are never concatenated here:
//! each distinct piece is pooled once and standardized once, and only the scale, the shift and the
//! weights differ between its copies.

use genrekit_networks::layers::NORM_EPSILON;
use tch::Tensor;

use super::errors::Torch;
use super::pass::{Norm, Pass};

pub(super) struct SharedChannels {
    pieces: Vec<Piece>,
    /// The channels are the pieces with these indices, in this order.
    order: Vec<usize>,
}

struct Piece {
    values: Tensor,
    width: i64,
    /// Present in training.
    batch: Option<Standardized>,
    /// The index of this piece's pooled version, once that has been computed.
    pooled: Option<usize>,
}

/// A standardized piece, with the mean and variance that it had.
struct Standardized {
    values: Tensor,
    statistics: [Tensor; 2],
}

impl SharedChannels {
    pub fn new(pass: &Pass, first: Tensor) -> Torch<Self> {
        let mut channels = Self { pieces: Vec::new(), order: Vec::new() };
        channels.append(pass, first).map(|()| channels)
    }

    /// Adds a piece, and returns its index.
    fn push(&mut self, pass: &Pass, values: Tensor) -> Torch<usize> {
        let width = values.size4()?.1;
        let standardize = || -> Torch<_> {
            // With a momentum of 1, the running statistics become the batch's.
            let zeros = Tensor::f_zeros([2, width], pass.weights.place)?;
            let (mean, variance) = (zeros.f_get(0)?, zeros.f_get(1)?);
            let (running_mean, running_variance) = (Some(&mean), Some(&variance));
            let values = values.f_batch_norm(
                None,
                None,
                running_mean,
                running_variance,
                true,
                1.0,
                NORM_EPSILON,
                true,
            )?;
            Ok(Standardized { values, statistics: [mean, variance] })
        };
        let batch = pass.is_training().then(standardize).transpose()?;
        self.pieces.push(Piece { values, width, batch, pooled: None });
        Ok(self.pieces.len() - 1)
    }

    /// Appends new channels.
    pub fn append(&mut self, pass: &Pass, values: Tensor) -> Torch<()> {
        self.push(pass, values).map(|piece| self.order.push(piece))
    }

    /// Appends a 3 × 3 max pooling of all the channels.
    pub fn append_pooled(&mut self, pass: &Pass) -> Torch<()> {
        for index in self.order.clone() {
            let pooled = match self.pieces[index].pooled {
                Some(known) => known,
                None => {
                    self.push(pass, self.pieces[index].values.f_max_pool2d(3, 1, 1, 1, false)?)?
                }
            };
            self.pieces[index].pooled = Some(pooled);
            self.order.push(pooled);
        }
        Ok(())
    }

    /// Batch norm, ReLU and a 1 × 1 convolution of all the channels, as a sum over their pieces.
    pub fn norm_relu_conv(&self, pass: &mut Pass, name: &str, filters: i64) -> Torch<Tensor> {
        let channels = &self.order;
        let mut places = vec![Vec::new(); self.pieces.len()];
        let mut count = 0;
        for &index in channels {
            let width = self.pieces[index].width;
            places[index].extend(count..count + width);
            count += width;
        }
        let norm = pass.norm(&format!("{name}.norm"), count)?;
        let (scale, shift) = self.scale_and_shift(norm, pass.momentum, channels)?;
        let first = &self.pieces[0].values;
        let (weight, bias) =
            pass.affine(&format!("{name}.conv"), first, &[filters, count, 1, 1])?;

        // Sorted by piece, the parameters of all copies of one are neighbours.
        let order = Tensor::f_from_slice(&places.concat())?;
        let sizes = Vec::from_iter(places.iter().map(|places| places.len() as i64));
        let by_piece = |tensor: Tensor| {
            tensor
                .f_to_kind(first.f_kind()?)?
                .f_index_select(0, &order)?
                .f_split_with_sizes(&sizes, 0)
        };
        let (scales, shifts) = (by_piece(scale)?, by_piece(shift)?);
        let weights = by_piece(weight.f_view([filters, count])?.f_transpose(0, 1)?)?;

        let (batch, _, height, width) = first.size4()?;
        let pixels = batch * height * width;
        let mut sum = bias.f_repeat([pixels, 1])?;
        for (index, piece) in self.pieces.iter().enumerate().filter(|&(index, _)| sizes[index] > 0)
        {
            let x = piece.batch.as_ref().map_or(&piece.values, |batch| &batch.values);
            let x = x.f_permute([0, 2, 3, 1])?.f_reshape([pixels, 1, piece.width])?;
            let by_copy = |tensor: &Tensor| tensor.f_view([-1, piece.width]);
            let mut copies = by_copy(&shifts[index])?.f_addcmul(&x, &by_copy(&scales[index])?)?;
            sum = sum.f_addmm_(&copies.f_relu_()?.f_reshape([pixels, -1])?, &weights[index])?;
        }
        sum.f_view([batch, height, width, filters])?.f_permute([0, 3, 1, 2])
    }

    /// The scale and shift that complete a batch norm. In training the pieces are standardized
    /// already, and the running statistics move toward theirs. Otherwise the running statistics are
    /// folded into the scale and the shift.
    fn scale_and_shift(
        &self,
        Norm { scale, shift, mut statistics }: Norm,
        momentum: Option<f64>,
        channels: &[usize],
    ) -> Torch<(Tensor, Tensor)> {
        let Some(momentum) = momentum else {
            let [mean, variance] = statistics;
            let scale = scale.f_mul(&variance.f_add_scalar(NORM_EPSILON)?.f_rsqrt()?)?;
            let shift = shift.f_sub(&mean.f_mul(&scale)?)?;
            return Ok((scale, shift));
        };
        for (which, running) in statistics.iter_mut().enumerate() {
            let batches = channels.iter().flat_map(|&index| &self.pieces[index].batch);
            let present = Vec::from_iter(batches.map(|batch| &batch.statistics[which]));
            let _ = running.f_lerp_(&Tensor::f_cat(&present, 0)?, momentum)?;
        }
        Ok((scale, shift))
    }
}
