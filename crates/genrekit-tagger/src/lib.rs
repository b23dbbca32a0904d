//! The network of genrekit's built-in model.

pub mod patch;
