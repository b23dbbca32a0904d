//! From audio to genres, for any [`AudioModel`](genrekit_core::AudioModel).

pub(crate) mod batch;
pub(crate) mod classify;
pub(crate) mod live;
mod overlapping;
pub(crate) mod prediction;
mod predictor;
mod votes;
pub(crate) mod windows;
