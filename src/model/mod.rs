//! Trained models, with their parts and their files.

pub(crate) mod classifiers;
pub(crate) mod columns;
#[cfg(feature = "nn")]
mod encoder;
mod file;
pub(crate) mod front_ends;
pub(crate) mod registry;
mod shortcuts;
pub(crate) mod trained;
