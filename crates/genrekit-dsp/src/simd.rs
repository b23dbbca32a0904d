//! The block layout that all kernels share.

use bytemuck::{Pod, Zeroable};
use fearless_simd::f32x16;
use fearless_simd::prelude::*;
use fearless_simd_macros::simd;
pub(crate) use genrekit_core::run;

/// The number of frames in a block.
pub(crate) const LANES: usize = 16;

/// Sixteen values on one cache line: usually one bin or band, for each frame of a block.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C, align(64))]
pub(crate) struct Row(pub [f32; LANES]);

impl Row {
    pub const ZERO: Self = Self([0.0; LANES]);

    #[inline(always)]
    pub fn load<S: Simd>(&self, simd: S) -> f32x16<S> {
        f32x16::from_slice(simd, &self.0)
    }

    #[inline(always)]
    pub fn store<S: Simd>(&mut self, values: f32x16<S>) {
        values.store_slice(&mut self.0);
    }
}

/// Transposes the 16 rows `rows[0]`, `rows[stride]`, ... into `out`.
#[simd]
pub(crate) fn transpose<S: Simd>(simd: S, rows: &[Row], stride: usize, out: &mut [Row; LANES]) {
    let width = S::f32s::LEN;
    let rows = &rows[..=(LANES - 1) * stride];
    for top in (0..LANES).step_by(width) {
        for left in (0..LANES).step_by(width) {
            let mut square = [S::f32s::splat(simd, 0.0); LANES];
            for i in 0..width {
                square[i] = S::f32s::from_slice(simd, &rows[(top + i) * stride].0[left..][..width]);
            }
            // A perfect shuffle, log2(width) times over, transposes a square.
            for _ in 0..width.ilog2() {
                let before = square;
                for i in 0..width / 2 {
                    (square[2 * i], square[2 * i + 1]) =
                        before[i].interleave(before[i + width / 2]);
                }
            }
            for i in 0..width {
                square[i].store_slice(&mut out[left + i].0[top..][..width]);
            }
        }
    }
}

/// The largest value in each lane, or zero if that is larger.
#[simd]
pub(crate) fn lane_max<S: Simd>(simd: S, rows: &[Row]) -> f32x16<S> {
    rows.iter().fold(f32x16::splat(simd, 0.0), |max, row| max.max(row.load(simd)))
}

/// Adds up `term` over `values`, 16 at a time. `term` must be zero at `padding`.
#[inline(always)]
pub(crate) fn sum_by<S: Simd>(
    simd: S,
    values: &[f32],
    padding: f32,
    term: impl Fn(f32x16<S>) -> f32x16<S>,
) -> f32 {
    let (chunks, rest) = values.as_chunks::<LANES>();
    let mut sum = f32x16::splat(simd, 0.0);
    for chunk in chunks {
        sum += term(f32x16::from_slice(simd, chunk));
    }
    if !rest.is_empty() {
        let mut last = Row([padding; LANES]);
        last.0[..rest.len()].copy_from_slice(rest);
        sum += term(last.load(simd));
    }
    sum.reduce_sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn transpose_swaps_rows_and_lanes() {
        let row = |i: usize| Row(std::array::from_fn(|j| (100 * i + j) as f32));
        let rows: Vec<Row> = (0..48).map(row).collect();
        let mut out = [Row::ZERO; LANES];
        run!(transpose(&rows, 3, &mut out));
        for (i, j) in (0..LANES).flat_map(|i| (0..LANES).map(move |j| (i, j))) {
            assert_eq!(out[i].0[j], rows[3 * j].0[i]);
        }
    }
}
