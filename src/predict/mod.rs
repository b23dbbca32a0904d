//! From audio to genres, for any [`AudioModel`](genrekit_core::AudioModel).

pub(crate) mod batch;
pub(crate) mod classify;
pub(crate) mod excerpts;
pub(crate) mod live;
mod overlapping;
pub(crate) mod prediction;
pub(crate) mod predictor;
pub(crate) mod song;
pub(crate) mod votes;
pub(crate) mod windows;
