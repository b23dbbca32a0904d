//! What genrekit keeps between runs: a cache, and the history of the tags that it wrote.
//!
//! Each is an SQLite database, which survives a kill and may be used by several programs at once.
//! Programs reach them through `genrekit::Cache` and `genrekit::tag_files`.

mod cache;
mod database;
mod history;

pub use cache::{CacheStore, Table};
pub use history::{Fields, History, TagWrite};
