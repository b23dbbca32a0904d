//! Rows packed for computing distances to all of them at once.

use std::ops::Range;

use fearless_simd::f32x16;
use fearless_simd::prelude::*;
use fearless_simd_macros::simd;
use genrekit_core::{Dataset, Result};
use ndarray::{Array3, ArrayView2};
use serde::{Deserialize, Serialize};

use crate::math::{check_parts, exp_negative, run};

/// The number of points in a tile: enough independent sums to hide the latency of each.
const TILE: usize = 64;
/// The number of queries in each pass over the points.
pub(super) const QUERIES: usize = 16;

/// Points in order of their class.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Points {
    /// Shaped `(tiles, columns, TILE)`, with zeros after the last point.
    #[serde(with = "genrekit_support::tensor")]
    tiles: Array3<f32>,
    /// Where each class's points end.
    ends: Vec<usize>,
}

/// The rows of each class.
pub(super) fn rows_by_class(data: &Dataset) -> Vec<Vec<usize>> {
    let mut members = vec![Vec::new(); data.labels().len()];
    data.classes().iter().enumerate().for_each(|(row, &class)| members[class].push(row));
    members
}

impl Points {
    /// Packs the given rows of each class.
    pub fn new(rows: ArrayView2<f32>, classes: &[impl AsRef<[usize]>]) -> Self {
        let (mut members, mut ends) = (Vec::new(), Vec::new());
        for class in classes {
            members.extend_from_slice(class.as_ref());
            ends.push(members.len());
        }
        let mut tiles = Array3::zeros((members.len().div_ceil(TILE), rows.ncols(), TILE));
        for (index, &row) in members.iter().enumerate() {
            tiles.slice_mut(ndarray::s![index / TILE, .., index % TILE]).assign(&rows.row(row));
        }
        Self { tiles, ends }
    }

    pub fn check(&self) -> Result<()> {
        let is_packed = self.tiles.dim().2 == TILE && !self.tiles.is_empty();
        check_parts(
            is_packed && self.ends.is_sorted() && (1..=self.padded_len()).contains(&self.len()),
        )
    }

    pub fn len(&self) -> usize {
        self.ends.last().copied().unwrap_or(0)
    }

    /// The length of a row of distances.
    pub fn padded_len(&self) -> usize {
        self.tiles.dim().0 * TILE
    }

    pub fn columns(&self) -> usize {
        self.tiles.dim().1
    }

    /// The points of each class.
    pub fn classes(&self) -> impl ExactSizeIterator<Item = Range<usize>> {
        let start = |class: usize| class.checked_sub(1).map_or(0, |before| self.ends[before]);
        (0..self.ends.len()).map(move |class| start(class)..self.ends[class])
    }

    /// Fills `out` with a row of squared distances for each query.
    pub fn distances(&self, queries: ArrayView2<f32>, out: &mut Vec<f32>) {
        out.resize(queries.nrows() * self.padded_len(), 0.0);
        let (tiles, queries) = (self.tiles.as_standard_layout(), queries.as_standard_layout());
        if let (Some(tiles), Some(queries)) = (tiles.as_slice(), queries.as_slice()) {
            run!(distances(tiles.as_chunks().0, self.columns(), queries, out));
        }
    }

    /// Fills `out` with a row of `exp(-gamma distance²)` for each query.
    pub fn similarities(&self, queries: ArrayView2<f32>, gamma: f32, out: &mut Vec<f32>) {
        self.distances(queries, out);
        run!(gaussian(out, gamma));
    }
}

/// Differences are squared directly: expanding the square into a product of matrices is no faster
/// at this width, and loses the distance between near neighbours to rounding.
#[simd]
fn distances<S: Simd>(
    simd: S,
    tiles: &[[f32; TILE]],
    columns: usize,
    queries: &[f32],
    out: &mut [f32],
) {
    // With vectors of 16 values, one query has too few sums to keep the CPU busy, and there are
    // registers for four.
    let together = if S::f32s::LEN >= 16 { queries.len() / (4 * columns) * 4 } else { 0 };
    let (first, last) = queries.split_at(together * columns);
    let (first_out, last_out) = out.split_at_mut(together * tiles.len() / columns * TILE);
    distances_of_several::<S, 4>(simd, tiles, columns, first, first_out);
    distances_of_several::<S, 1>(simd, tiles, columns, last, last_out);
}

/// The distances of `N` queries at a time.
#[inline(always)]
fn distances_of_several<S: Simd, const N: usize>(
    simd: S,
    tiles: &[[f32; TILE]],
    columns: usize,
    queries: &[f32],
    out: &mut [f32],
) {
    let width = tiles.len() / columns * TILE;
    for (index, tile) in tiles.chunks_exact(columns).enumerate() {
        for (queries, out) in queries.chunks_exact(N * columns).zip(out.chunks_exact_mut(N * width))
        {
            let queries: [&[f32]; N] =
                std::array::from_fn(|at| &queries[at * columns..][..tile.len()]);
            let mut sums = [[f32x16::splat(simd, 0.0); TILE / 16]; N];
            for (column, points) in tile.iter().enumerate() {
                for (sums, query) in sums.iter_mut().zip(queries) {
                    let value = f32x16::splat(simd, query[column]);
                    for (sum, points) in sums.iter_mut().zip(points.chunks_exact(16)) {
                        let difference = value - f32x16::from_slice(simd, points);
                        *sum = difference.mul_add(difference, *sum);
                    }
                }
            }
            for (sums, out) in sums.iter().zip(out.chunks_exact_mut(width)) {
                for (sum, out) in sums.iter().zip(out[index * TILE..][..TILE].chunks_exact_mut(16))
                {
                    sum.store_slice(out);
                }
            }
        }
    }
}

#[simd]
fn gaussian<S: Simd>(_: S, distances: &mut [f32], gamma: f32) {
    for distance in distances {
        *distance = exp_negative(gamma * *distance);
    }
}
