//! The growing input of Reduction-B blocks, without the copies.
//!
//! The channels are never concatenated here. Each distinct piece is standardized once, and only the
//! scale, the shift and the weights differ between its copies.

use genrekit_networks::layers::{NORM_EPSILON, Pieces};
use tch::Tensor;

use super::errors::Torch;
use super::pass::{Norm, Pass};

pub(super) struct SharedChannels(Pieces<Piece>);

struct Piece {
    values: Tensor,
    width: i64,
    /// Present in training.
    batch: Option<Standardized>,
}

/// A standardized piece, with the mean and variance that it had.
struct Standardized {
    values: Tensor,
    statistics: [Tensor; 2],
}

impl Piece {
    fn new(pass: &Pass, values: Tensor) -> Torch<Self> {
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
        Ok(Self { values, width, batch })
    }
}

impl SharedChannels {
    pub fn new(pass: &Pass, first: Tensor) -> Torch<Self> {
        Ok(Self(Pieces::new(Piece::new(pass, first)?)))
    }

    /// Appends a 3 × 3 max pooling of all the channels, and then `values`.
    pub fn grow(&mut self, pass: &Pass, values: Tensor) -> Torch<()> {
        self.0.append_pooled(|piece| {
            Piece::new(pass, piece.values.f_max_pool2d(3, 1, 1, 1, false)?)
        })?;
        Piece::new(pass, values).map(|piece| self.0.append(piece))
    }

    /// Batch norm, ReLU and a 1 × 1 convolution of all the channels, as a sum over their pieces.
    pub fn norm_relu_conv(&self, pass: &mut Pass, name: &str, filters: i64) -> Torch<Tensor> {
        let channels = &self.0.order;
        let mut places = vec![Vec::new(); self.0.distinct.len()];
        let mut count = 0;
        for &index in channels {
            let width = self.0.distinct[index].width;
            places[index].extend(count..count + width);
            count += width;
        }
        let norm = pass.norm(&format!("{name}.norm"), count)?;
        let (scale, shift) = self.scale_and_shift(norm, pass.momentum, channels)?;
        let first = &self.0.distinct[0].values;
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
        for (index, piece) in
            self.0.distinct.iter().enumerate().filter(|&(index, _)| sizes[index] > 0)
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
            let batches = channels.iter().flat_map(|&index| &self.0.distinct[index].batch);
            let present = Vec::from_iter(batches.map(|batch| &batch.statistics[which]));
            let _ = running.f_lerp_(&Tensor::f_cat(&present, 0)?, momentum)?;
        }
        Ok((scale, shift))
    }
}
