//! What is kept between runs: the cache, and the history of the tags that genrekit wrote.

pub(crate) mod cache;
#[cfg(any(feature = "library", feature = "train"))]
pub(crate) mod history;
pub(crate) mod reader;
