//! Work on a person's music library: tags, similar songs and timeline pictures.

pub(crate) mod similar;
pub(crate) mod tagging;
mod timeline;
