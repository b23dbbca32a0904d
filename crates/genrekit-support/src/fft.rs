//! RustFFT's planner is generic and slow to compile, so it is compiled here once for all crates.

use std::sync::Arc;

use rustfft::{Fft, FftDirection, FftPlanner};

/// Plans a complex transform of `length` values, for the best instruction set of this CPU.
#[inline(never)]
pub fn plan(length: usize, direction: FftDirection) -> Arc<dyn Fft<f32>> {
    FftPlanner::new().plan_fft(length, direction)
}
