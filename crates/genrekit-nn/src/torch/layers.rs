//! The layers, as calls into libtorch.

use genrekit_core::Result;
use genrekit_networks::layers::{Channels, Concatenated, Layers, NORM_EPSILON, Window};
use tch::Tensor;

use super::errors::torch;
use super::pass::{Norm, Pass};
use super::shared_channels::SharedChannels;

impl Layers for Pass<'_> {
    type Value = Tensor;

    fn reuse(x: &Tensor) -> Tensor {
        x.shallow_clone()
    }

    fn shape(x: &Tensor) -> Result<[i64; 3]> {
        torch(|| x.size4()).map(|(_, channels, height, width)| [channels, height, width])
    }

    fn conv(
        &mut self,
        name: &str,
        x: &Tensor,
        filters: i64,
        window: Window,
        has_bias: bool,
    ) -> Result<Tensor> {
        let shape = [filters, Self::shape(x)?[0], window.size[0], window.size[1]];
        torch(|| {
            let (weight, bias) = match has_bias {
                true => self.affine(name, x, &shape).map(|(weight, bias)| (weight, Some(bias)))?,
                false => (self.weight(name, x, &shape)?, None),
            };
            x.f_conv2d(&weight, bias, window.stride, window.padding, [1, 1], 1)
        })
    }

    fn batch_norm(&mut self, name: &str, x: &Tensor) -> Result<Tensor> {
        torch(|| {
            let Norm { scale, shift, statistics: [mean, variance] } =
                self.norm(name, x.size4()?.1)?;
            let [scale, shift, mean, variance] = [scale, shift, mean, variance].map(Some);
            let (is_training, momentum) = (self.is_training(), self.momentum.unwrap_or_default());
            x.f_batch_norm(scale, shift, mean, variance, is_training, momentum, NORM_EPSILON, true)
        })
    }

    fn relu(&mut self, mut x: Tensor) -> Result<Tensor> {
        torch(|| x.f_relu_())
    }

    fn add(&mut self, mut x: Tensor, y: &Tensor) -> Result<Tensor> {
        torch(|| x.f_add_(y))
    }

    fn concat(&mut self, parts: &[Tensor]) -> Result<Tensor> {
        torch(|| Tensor::f_cat(parts, 1))
    }

    fn max_pool(&mut self, x: &Tensor, window: Window) -> Result<Tensor> {
        torch(|| x.f_max_pool2d(window.size, window.stride, window.padding, [1, 1], false))
    }

    fn average_pool(&mut self, x: &Tensor, size: [i64; 2]) -> Result<Tensor> {
        torch(|| x.f_avg_pool2d(size, size, [0, 0], false, true, None))
    }

    fn global_average_pool(&mut self, x: &Tensor) -> Result<Tensor> {
        torch(|| x.f_adaptive_avg_pool2d([1, 1]))
    }

    fn mean_and_deviation(&mut self, x: &Tensor, epsilon: f64) -> Result<Tensor> {
        torch(|| {
            let (variance, mean) = x.f_flatten(2, 3)?.f_var_mean_dim(2, false, false)?;
            Tensor::f_cat(&[mean, variance.f_add_scalar(epsilon)?.f_sqrt()?], 1)
        })
    }

    fn mirror_pad(&mut self, x: &Tensor) -> Result<Tensor> {
        let [_, height, width] = Self::shape(x)?;
        let pads = |is_wanted: fn(i64) -> bool| {
            [width, width, height, height].map(|size| i64::from(is_wanted(size)))
        };
        let mirrored = torch(|| x.f_reflection_pad2d(pads(|size| size > 1)))?;
        if height.min(width) > 1 {
            return Ok(mirrored);
        }
        torch(|| mirrored.f_replication_pad2d(pads(|size| size == 1)))
    }

    fn dropout(&mut self, x: Tensor, probability: f64) -> Result<Tensor> {
        torch(|| x.f_dropout(probability, self.is_training()))
    }

    fn flatten(&mut self, x: &Tensor) -> Result<Tensor> {
        torch(|| x.f_flatten(1, -1))
    }

    fn linear(&mut self, name: &str, x: &Tensor, outputs: i64) -> Result<Tensor> {
        torch(|| {
            let (weight, bias) = self.affine(name, x, &[outputs, x.size2()?.1])?;
            x.f_linear(&weight, Some(bias))
        })
    }

    fn growing_channels(&mut self, first: Tensor) -> Result<Box<dyn Channels<Self>>> {
        // A GPU is faster with a few large kernels than with the many small ones of
        // `SharedChannels`.
        if first.device().is_cuda() {
            return Ok(Box::new(Concatenated::new(first.shallow_clone(), first)));
        }
        Ok(Box::new(torch(|| SharedChannels::new(self, first))?))
    }
}

impl Channels<Pass<'_>> for SharedChannels {
    fn project(&self, pass: &mut Pass, name: &str, filters: i64) -> Result<Tensor> {
        torch(|| self.norm_relu_conv(pass, name, filters))
    }

    fn append_pooled_and(&mut self, pass: &mut Pass, branches: [Tensor; 2]) -> Result<()> {
        torch(|| self.grow(pass, Tensor::f_cat(&branches, 1)?))
    }
}
