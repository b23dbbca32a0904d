//! Models of how the features vary together, which are fitted from their covariances.

mod copies;
mod outlier_limits;
mod whitening;

pub use copies::{CopyFinder, Position};
pub use whitening::Discriminant;
