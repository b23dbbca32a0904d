//! Lau and Ajoodha's CNN.

use genrekit_core::Result;
use genrekit_spectrogram::Kind;

use super::preset::{Preset, Size};
use crate::layers::{Layers, Window};

pub(super) const PRESET: Preset = Preset {
    name: "cnn",
    size: Size { blocks: 5, width: 16 },
    channels: 1,
    image: Kind::CNN_MEL,
    mel_image: Kind::CNN_MEL,
    epochs: |shape| match shape {
        [20, 1001..=usize::MAX] => 30,
        [20, _] => 50,
        _ => 120,
    },
    batch: 32,
    rate: 0.001,
    plateau: None,
    patience: None,
    validation: 0.0,
    standardize: true,
    is_regularized: false,
};

pub(super) fn features<L: Layers>(
    layers: &mut L,
    images: &L::Value,
    size: Size,
) -> Result<L::Value> {
    let mut x = L::reuse(images);
    for block in 0..size.blocks {
        let [_, height, width] = L::shape(&x)?;
        x = layers.mirror_pad(&x)?;
        x = layers.conv(
            &format!("block{block}"),
            &x,
            size.width << block,
            Window::unpadded([3, 3]),
            true,
        )?;
        // An axis of one pixel is no longer pooled. Pooling before ReLU gives the same result as
        // after it, with a quarter of the work for ReLU.
        x = layers.max_pool(&x, Window::tiling([height.min(2), width.min(2)]))?;
        x = layers.relu(x)?;
        x = layers.dropout(x, 0.2)?;
    }
    let x = layers.flatten(&x)?;
    layers.dropout(x, 0.5)
}
