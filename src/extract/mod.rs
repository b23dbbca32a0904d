//! From many audio files to feature tables and pictures.

pub(crate) mod artists;
pub(crate) mod feature_table;
pub(crate) mod pictures;
#[cfg(any(feature = "library", feature = "train"))]
pub(crate) mod row_length;
pub(crate) mod update;
mod with_prediction;
