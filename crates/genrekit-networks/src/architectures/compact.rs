//! A small residual network on three seconds of log-mel spectrogram.
//!
//! Small convolutions find patterns. One that is as high as the remaining image weighs them by
//! pitch, and their mean and deviation over time summarize the slice.

use genrekit_core::Result;
use genrekit_spectrogram::Kind;

use super::preset::{Preset, Size};
use crate::layers::{Layers, Window};

pub(super) const PRESET: Preset = Preset {
    name: "compact",
    size: Size { blocks: 2, width: 16 },
    image: Kind::COMPACT_MEL,
    mel_image: Kind::COMPACT_MEL,
    epochs: |_| 60,
    rate: 0.003,
    is_regularized: true,
    ..super::cnn::PRESET
};

pub(super) fn features<L: Layers>(
    layers: &mut L,
    images: &L::Value,
    size: Size,
) -> Result<L::Value> {
    let stem = conv_norm(layers, "stem", images, size.width, Window::halving([5, 5]))?;
    let mut x = layers.relu(stem)?;
    for index in 0..size.blocks {
        let (name, filters) = (format!("block{index}"), size.width << (index + 1));
        x = block(layers, &name, &x, filters, Window::halving([3, 3]), [3, 3])?;
    }
    let [channels, height, _] = L::shape(&x)?;
    let x = block(layers, "time", &x, 2 * channels, Window::unpadded([height, 1]), [1, 3])?;
    let summary = layers.mean_and_deviation(&x, 1e-4)?;
    layers.dropout(summary, 0.2)
}

/// A convolution over the window `entry`, and then a residual one with `kernel`.
pub(super) fn block<L: Layers>(
    layers: &mut L,
    name: &str,
    x: &L::Value,
    filters: i64,
    entry: Window,
    kernel: [i64; 2],
) -> Result<L::Value> {
    let x = conv_norm(layers, &format!("{name}.entry"), x, filters, entry)?;
    let x = layers.relu(x)?;
    let residual =
        conv_norm(layers, &format!("{name}.residual"), &x, filters, Window::same(kernel))?;
    let sum = layers.add(residual, &x)?;
    layers.relu(sum)
}

pub(super) fn conv_norm<L: Layers>(
    layers: &mut L,
    name: &str,
    x: &L::Value,
    filters: i64,
    window: Window,
) -> Result<L::Value> {
    let x = layers.conv(name, x, filters, window, false)?;
    layers.batch_norm(name, &x)
}
