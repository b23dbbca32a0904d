//! The networks' diagrams.

use genrekit_core::{Result, check_range};
use serde::{Deserialize, Serialize};
use tch::Tensor;

use crate::Torch;
use crate::layers::{Pass, shrink, spread};
use crate::stack::Stack;

/// The kernels of a Reduction-B block's two branches that convolve.
const REDUCTION: [(&str, &[[i64; 2]]); 2] =
    [("small", &[[1, 1], [3, 3]]), ("long", &[[1, 1], [1, 7], [7, 1], [3, 3]])];

/// The unit that a network repeats.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Block {
    /// Lau and Ajoodha's: convolution, ReLU, pooling and dropout, with twice the filters each time.
    Plain,
    /// BBNN's: four branches, whose outputs are appended to the input.
    Inception,
    /// El Achkar et al.'s Reduction-B: three branches, of which one pools every channel.
    Reduction,
    /// The compact network's: a convolution that halves both axes, and a residual one.
    Residual,
}

/// The shape of a network.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Architecture {
    /// The kind of block.
    pub block: Block,
    /// The number of blocks, at most 8.
    pub blocks: usize,
    /// The filters in a convolution, or in the first one of plain and residual blocks.
    pub width: i64,
    /// The number of equal channels that an image is given as.
    pub channels: i64,
}

impl Architecture {
    pub(crate) fn check(&self) -> Result<()> {
        check_range("blocks", self.blocks, 1, 8)?;
        check_range("width", self.width, 1, 512)?;
        check_range("channels", self.channels, 1, 4)
    }

    /// The scores of `classes` classes for images shaped `(batch, channels, height, width)`.
    pub(crate) fn forward(&self, pass: &mut Pass, images: &Tensor, classes: i64) -> Torch<Tensor> {
        let features = match self.block {
            Block::Plain => self.plain(pass, images)?,
            Block::Inception | Block::Reduction => self.dense(pass, images)?,
            Block::Residual => self.residual(pass, images)?,
        };
        pass.linear("classes", &features, classes)
    }

    /// An axis that has shrunk to one pixel is no longer pooled.
    fn plain(&self, pass: &mut Pass, images: &Tensor) -> Torch<Tensor> {
        let mut x = images.shallow_clone();
        for block in 0..self.blocks {
            let (_, _, height, width) = x.size4()?;
            x = pass.conv(
                &format!("block{block}"),
                &mirror(&x)?,
                self.width << block,
                [3, 3],
                true,
            )?;
            // ReLU commutes with the maximum, and after it has a quarter of the work.
            x = shrink(&x, [height.min(2), width.min(2)])?
                .f_relu_()?
                .f_dropout(0.2, pass.is_training())?;
        }
        x.f_flatten(1, -1)?.f_dropout(0.5, pass.is_training())
    }

    /// Small convolutions find patterns, one as high as what is left of the image weighs them by
    /// pitch, and the mean and the deviation over time sum the slice up.
    fn residual(&self, pass: &mut Pass, images: &Tensor) -> Torch<Tensor> {
        let mut x = pass.conv_norm("stem", images, self.width, ([5, 5], 2, [2, 2]))?.f_relu_()?;
        let mut block = |name: &str, x: &Tensor, filters, entry, kernel: [i64; 2]| {
            let x = pass.conv_norm(&format!("{name}.entry"), x, filters, entry)?.f_relu_()?;
            let same = (kernel, 1, kernel.map(|size| size / 2));
            pass.conv_norm(&format!("{name}.residual"), &x, filters, same)?.f_add_(&x)?.f_relu_()
        };
        for index in 0..self.blocks {
            x = block(
                &format!("block{index}"),
                &x,
                self.width << (index + 1),
                ([3, 3], 2, [1, 1]),
                [3, 3],
            )?;
        }
        let (_, channels, height, _) = x.size4()?;
        let x =
            block("time", &x, 2 * channels, ([height, 1], 1, [0, 0]), [1, 3])?.f_flatten(2, 3)?;
        let (variance, mean) = x.f_var_mean_dim(2, false, false)?;
        let deviation = variance.f_add_scalar(1e-4)?.f_sqrt()?;
        Tensor::f_cat(&[mean, deviation], 1)?.f_dropout(0.2, pass.is_training())
    }

    fn dense(&self, pass: &mut Pass, images: &Tensor) -> Torch<Tensor> {
        let stem = pass.conv("stem.conv", images, self.width, [3, 3], false)?;
        let stem = shrink(&pass.normalize("stem.norm", &stem)?, [4, 1])?.f_relu_()?;
        // A GPU is faster with a few large kernels than with the many small ones that sharing takes.
        let x = if self.block == Block::Reduction && !stem.device().is_cuda() {
            self.shared(pass, stem)?
        } else {
            self.concatenated(pass, stem)?
        };
        let x = x.f_avg_pool2d([2, 2], [2, 2], [0, 0], false, true, None)?;
        pass.normalize("head", &x)?.f_relu_()?.f_adaptive_avg_pool2d([1, 1])?.f_flatten(1, -1)
    }

    fn concatenated(&self, pass: &mut Pass, mut x: Tensor) -> Torch<Tensor> {
        for block in 0..self.blocks {
            let mut chain = |branch: &str, x: &Tensor, kernels: &[[i64; 2]]| {
                self.chain(pass, &format!("block{block}.{branch}"), x, 0, kernels)
            };
            let branches = match self.block {
                Block::Inception => vec![
                    x.shallow_clone(),
                    chain("point", &x, &[[1, 1]])?,
                    chain("small", &x, &[[1, 1], [3, 3]])?,
                    chain("large", &x, &[[1, 1], [5, 5]])?,
                    chain("pooled", &spread(&x)?, &[[1, 1]])?,
                ],
                _ => {
                    let [small, long] =
                        REDUCTION.map(|(branch, kernels)| chain(branch, &x, kernels));
                    vec![x.shallow_clone(), spread(&x)?, small?, long?]
                }
            };
            x = Tensor::f_cat(&branches, 1)?;
        }
        self.chain(pass, "transition", &x, 0, &[[1, 1]])
    }

    /// Reduction-B blocks with no copy of a channel. The [`Stack`] does each branch's first layer.
    fn shared(&self, pass: &mut Pass, stem: Tensor) -> Torch<Tensor> {
        let mut stack = Stack::default();
        let mut x = vec![stack.push(pass, stem)?];
        for block in 0..self.blocks {
            let mut chain = |branch: &str, kernels: &[[i64; 2]]| {
                let name = format!("block{block}.{branch}");
                let projected = stack.project(pass, &format!("{name}.0"), &x, self.width)?;
                self.chain(pass, &name, &projected, 1, &kernels[1..])
            };
            let [small, long] = REDUCTION.map(|(branch, kernels)| chain(branch, kernels));
            x.extend(stack.spread(pass, &x)?);
            x.push(stack.push(pass, Tensor::f_cat(&[small?, long?], 1)?)?);
        }
        stack.project(pass, "transition.0", &x, self.width)
    }

    /// Convolutions in a row, numbered from `first`, each after a batch norm and a ReLU.
    fn chain(
        &self,
        pass: &mut Pass,
        name: &str,
        x: &Tensor,
        first: usize,
        kernels: &[[i64; 2]],
    ) -> Torch<Tensor> {
        (first..).zip(kernels).try_fold(x.shallow_clone(), |x, (index, &kernel)| {
            let x = pass.normalize(&format!("{name}.{index}.norm"), &x)?.f_relu_()?;
            pass.conv(&format!("{name}.{index}.conv"), &x, self.width, kernel, false)
        })
    }
}

/// Pads by one pixel of the mirror image. An axis of one pixel is its own mirror image.
fn mirror(x: &Tensor) -> Torch<Tensor> {
    let (_, _, height, width) = x.size4()?;
    let pads = |is_wanted: fn(i64) -> bool| {
        [width, width, height, height].map(|size| i64::from(is_wanted(size)))
    };
    let mirrored = x.f_reflection_pad2d(pads(|size| size > 1))?;
    if height.min(width) > 1 {
        Ok(mirrored)
    } else {
        mirrored.f_replication_pad2d(pads(|size| size == 1))
    }
}
