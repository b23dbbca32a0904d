//! Runs the networks on libtorch.

pub(crate) mod adam;
pub(crate) mod device;
pub(crate) mod errors;
mod layers;
pub(crate) mod net;
mod pass;
mod shared_channels;
mod weights;
