//! Work on a person's music library: tags, similar songs and timeline pictures.

pub(crate) mod albums;
mod library_sources;
mod rewrite;
pub(crate) mod similar;
pub(crate) mod tag_options;
mod tag_song;
pub(crate) mod tagging;
mod timeline;
pub(crate) mod undo;
