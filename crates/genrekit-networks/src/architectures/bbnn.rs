//! BBNN, the baseline of El Achkar et al.: inception blocks that append to their input.

use genrekit_core::Result;
use genrekit_spectrogram::Kind;

use super::preset::{Preset, Size};
use crate::layers::{Layers, Window};

pub(super) const PRESET: Preset = Preset {
    name: "bbnn",
    size: Size { blocks: 3, width: 32 },
    channels: 1,
    image: Kind::BBNN_MEL,
    mel_image: Kind::BBNN_MEL,
    epochs: |_| 100,
    batch: 8,
    rate: 0.01,
    plateau: Some(3),
    patience: Some(10),
    validation: 1.0 / 9.0,
    standardize: false,
    is_regularized: false,
};

pub(super) fn features<L: Layers>(
    layers: &mut L,
    images: &L::Value,
    size: Size,
) -> Result<L::Value> {
    let mut x = stem(layers, images, size.width)?;
    for block in 0..size.blocks {
        let branch = |layers: &mut L, name: &str, x: &L::Value, kernels: &[[i64; 2]]| {
            let name = format!("block{block}.{name}");
            let first = layers.norm_relu_conv(&format!("{name}.0"), x, size.width, [1, 1])?;
            rest_of_branch(layers, &name, first, size.width, kernels)
        };
        let point = branch(layers, "point", &x, &[])?;
        let small = branch(layers, "small", &x, &[[3, 3]])?;
        let large = branch(layers, "large", &x, &[[5, 5]])?;
        let pooled = layers.max_pool(&x, Window::same([3, 3]))?;
        let pooled = branch(layers, "pooled", &pooled, &[])?;
        x = layers.concat(&[x, point, small, large, pooled])?;
    }
    let x = layers.norm_relu_conv("transition.0", &x, size.width, [1, 1])?;
    head(layers, &x)
}

pub(super) fn stem<L: Layers>(layers: &mut L, images: &L::Value, filters: i64) -> Result<L::Value> {
    let x = layers.conv("stem.conv", images, filters, Window::same([3, 3]), true)?;
    let x = layers.batch_norm("stem.norm", &x)?;
    let x = layers.max_pool(&x, Window::tiling([4, 1]))?;
    layers.relu(x)
}

/// The convolutions that follow a branch's first, numbered from 1.
pub(super) fn rest_of_branch<L: Layers>(
    layers: &mut L,
    name: &str,
    first: L::Value,
    filters: i64,
    kernels: &[[i64; 2]],
) -> Result<L::Value> {
    (1..).zip(kernels).try_fold(first, |x, (index, &kernel)| {
        layers.norm_relu_conv(&format!("{name}.{index}"), &x, filters, kernel)
    })
}

pub(super) fn head<L: Layers>(layers: &mut L, x: &L::Value) -> Result<L::Value> {
    let x = layers.average_pool(x, [2, 2])?;
    let x = layers.batch_norm("head", &x)?;
    let x = layers.relu(x)?;
    let x = layers.global_average_pool(&x)?;
    layers.flatten(&x)
}
