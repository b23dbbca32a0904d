//! The networks. To add one, write a file like these, declare its module, and list it below.

mod bbnn;
mod cnn;
mod compact;
mod preset;
mod reduction_dense;
mod tagger;

use genrekit_core::{Result, check_range};
use serde::{Deserialize, Serialize};

pub use self::preset::{Preset, Size};
use crate::layers::Layers;

/// Each module has a `PRESET`, and a function `features` from images to the input of the last layer.
macro_rules! networks {
    ($($(#[$doc:meta])* $block:ident => $module:ident,)*) => {
        /// The unit that a network repeats.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
        #[serde(rename_all = "lowercase")]
        #[non_exhaustive]
        pub enum Block {
            $($(#[$doc])* $block,)*
        }

        /// Every kind of block.
        pub const BLOCKS: &[Block] = &[$(Block::$block),*];
        /// The name of the network that is made of each of [`BLOCKS`].
        pub const NAMES: [&str; BLOCKS.len()] = [$($module::PRESET.name),*];

        impl Block {
            /// The defaults of the network that is made of these blocks.
            pub fn preset(self) -> Preset {
                match self { $(Self::$block => $module::PRESET,)* }
            }

            fn features<L: Layers>(self, layers: &mut L, images: &L::Value, size: Size) -> Result<L::Value> {
                match self { $(Self::$block => $module::features(layers, images, size),)* }
            }
        }
    };
}

networks! {
    /// Lau and Ajoodha's: convolution, ReLU, pooling and dropout, with twice the filters each time.
    Plain => cnn,
    /// BBNN's: four branches, whose outputs are appended to the input.
    Inception => bbnn,
    /// El Achkar et al.'s Reduction-B: three branches, of which one pools every channel.
    Reduction => reduction_dense,
    /// The compact network's: a convolution that halves both axes, and a residual one.
    Residual => compact,
    /// The built-in model's: a convolution that halves the time axis, and a residual one along it.
    Temporal => tagger,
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
    /// Fails if a size is out of range.
    pub fn check(&self) -> Result<()> {
        check_range("blocks", self.blocks, 1, 8)?;
        check_range("width", self.width, 1, 512)?;
        check_range("channels", self.channels, 1, 4)
    }

    /// The input of the last layer, and the logits of `classes` classes, for images shaped
    /// `(batch, channels, height, width)`. It fails if a layer does.
    pub fn forward<L: Layers>(
        &self,
        layers: &mut L,
        images: &L::Value,
        classes: i64,
    ) -> Result<[L::Value; 2]> {
        let features =
            self.block.features(layers, images, Size { blocks: self.blocks, width: self.width })?;
        let logits = layers.linear("classes", &features, classes)?;
        Ok([features, logits])
    }
}
