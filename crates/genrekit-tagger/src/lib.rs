//! The network of genrekit's built-in model, as a front end.
//!
//! A [`Tagger`] describes a window of audio by musicnn's 50 tags, an embedding, and how much of it is
//! music and speech. The trained one is inside the crate `genrekit`, as the front end of
//! `Model::built_in()`.

mod audible;
pub mod patch;
mod tagger;

pub use genrekit_core::{Error, FrontEnd, Result, Signal, Sound, ndarray};
pub use tagger::{TAGS, Tag, Tagger};
