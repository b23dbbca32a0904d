//! The built-in model's network.
//!
//! Three strided convolutions find patterns in time and frequency, and one that is as high as the
//! remaining image weighs them by pitch. Residual convolutions then follow them over time, and a
//! hidden layer takes their mean, deviation and maximum.

use genrekit_core::Result;

use super::compact::{self, block, conv_norm};
use super::preset::{Preset, Size};
use crate::layers::{Layers, Window};

pub(super) const PRESET: Preset =
    Preset { name: "tagger", size: Size { blocks: 2, width: 16 }, ..compact::PRESET };

pub(super) fn features<L: Layers>(
    layers: &mut L,
    images: &L::Value,
    size: Size,
) -> Result<L::Value> {
    let mut x = L::reuse(images);
    let halving_frequency = Window { stride: [2, 1], ..Window::same([3, 3]) };
    for (index, window) in [Window::halving([5, 5]), Window::halving([3, 3]), halving_frequency]
        .into_iter()
        .enumerate()
    {
        x = conv_norm(layers, &format!("image{index}"), &x, size.width << index, window)?;
        x = layers.relu(x)?;
    }
    let mut entry = Window::unpadded([L::shape(&x)?[1], 1]);
    for index in 0..size.blocks {
        let kernel = [1, if index == 0 { 3 } else { 5 }];
        x = block(layers, &format!("time{index}"), &x, 8 * size.width, entry, kernel)?;
        entry = Window::halving([1, 3]);
    }
    let maximum = layers.max_pool(&x, Window::tiling([1, L::shape(&x)?[2]]))?;
    let summary = [layers.mean_and_deviation(&x, 1e-4)?, layers.flatten(&maximum)?];
    let summary = layers.concat(&summary)?;
    let hidden = layers.linear("hidden", &summary, 14 * size.width)?;
    layers.relu(hidden)
}
