//! From audio to genres, for any [`AudioModel`](genrekit_core::AudioModel).

pub(crate) mod batch;
pub(crate) mod classify;
pub(crate) mod prediction;
mod votes;
pub(crate) mod windows;
