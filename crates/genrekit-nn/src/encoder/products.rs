//! A transformer's matrix products, by the fastest kernels that libtorch has for the device.
//!
//! libtorch multiplies matrices with MKL, which uses half of the vector width of AMD's processors,
//! and its attention gains nothing from bfloat16. oneDNN's convolutions have neither limit, and a
//! convolution with a kernel of one pixel is a matrix product.

use tch::Tensor;

use crate::torch::errors::Torch;

/// The number of queries whose scores are computed at once, so that they stay in the CPU's cache.
const QUERIES: i64 = 384;

fn uses_onednn(x: &Tensor) -> bool {
    cfg!(target_arch = "x86_64") && x.device() == tch::Device::Cpu && tch::utils::has_mkldnn()
}

/// `x` times the transpose of `weight`, plus `bias`, in the precision of `weight`.
pub(super) fn linear(x: &Tensor, weight: &Tensor, bias: Option<&Tensor>) -> Torch<Tensor> {
    let x = x.f_to_kind(weight.f_kind()?)?;
    if !uses_onednn(&x) {
        return x.f_linear(weight, bias);
    }
    let (outputs, inputs) = weight.size2()?;
    let image = x.f_contiguous()?.f_view([1, -1, 1, inputs])?.f_permute([0, 3, 1, 2])?;
    let filters =
        weight.f_contiguous()?.f_view([outputs, 1, 1, inputs])?.f_permute([0, 3, 1, 2])?;
    let product = image.f_mkldnn_convolution(&filters, bias, [0, 0], [1, 1], [1, 1], 1)?;
    product.f_permute([0, 2, 3, 1])?.f_reshape([-1, outputs])
}

/// Attention without scaling. Each row of `parts` holds a token's queries, keys and values.
pub(super) fn attention(parts: &Tensor, heads: i64) -> Torch<Tensor> {
    let tokens = parts.size2()?.0;
    let parts = parts.f_view([1, tokens, 3, heads, -1])?.f_permute([2, 0, 3, 1, 4])?;
    if !uses_onednn(&parts) {
        let (parts, no_mask) = (parts.f_unbind(0)?, None::<Tensor>);
        let attended = Tensor::f_scaled_dot_product_attention(
            &parts[0], &parts[1], &parts[2], no_mask, 0.0, false, 1.0, false,
        )?;
        return attended.f_transpose(1, 2)?.f_reshape([tokens, -1]);
    }
    let attend = |head| {
        let own = parts.f_select(2, head)?.f_select(1, 0)?.f_contiguous()?.f_unbind(0)?;
        let (keys, values) = (&own[1], own[2].f_transpose(0, 1)?.f_contiguous()?);
        let blocks = own[0].f_split(QUERIES, 0)?.into_iter().map(|queries| {
            linear(&linear(&queries, keys, None)?.f_softmax(1, None)?, &values, None)
        });
        Tensor::f_cat(&blocks.collect::<Torch<Vec<_>>>()?, 0)
    };
    Tensor::f_cat(&(0..heads).map(attend).collect::<Torch<Vec<_>>>()?, 1)
}
