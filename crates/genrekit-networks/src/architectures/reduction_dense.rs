//! El Achkar et al.'s network: BBNN with Reduction-B blocks in place of its inception blocks.

use genrekit_core::Result;
use genrekit_spectrogram::Kind;

use super::bbnn::{self, head, rest_of_branch, stem};
use super::preset::{Preset, Size};
use crate::layers::Layers;

pub(super) const PRESET: Preset = Preset {
    name: "reduction-dense",
    size: Size { blocks: 6, width: 32 },
    channels: 3,
    image: Kind::Stft,
    ..bbnn::PRESET
};

pub(super) fn features<L: Layers>(
    layers: &mut L,
    images: &L::Value,
    size: Size,
) -> Result<L::Value> {
    let stem = stem(layers, images, size.width)?;
    let mut channels = layers.growing_channels(stem)?;
    for block in 0..size.blocks {
        let mut branch = |name: &str, kernels: &[[i64; 2]]| {
            let name = format!("block{block}.{name}");
            let first = channels.project(layers, &format!("{name}.0"), size.width)?;
            rest_of_branch(layers, &name, first, size.width, kernels)
        };
        let branches = [branch("small", &[[3, 3]])?, branch("long", &[[1, 7], [7, 1], [3, 3]])?];
        channels.append_pooled_and(layers, branches)?;
    }
    let x = channels.project(layers, "transition.0", size.width)?;
    head(layers, &x)
}
