//! A matrix applied to each frame: the mel filters, the chroma filters and the DCT.

use fearless_simd::f32x16;
use fearless_simd::prelude::*;
use fearless_simd_macros::simd;
use ndarray::{Array2, ArrayView2, Axis};

use crate::simd::{Row, run};

/// The number of filters that are applied together, so that they reuse each load of the input.
const GROUP: usize = 4;

#[derive(Clone, Debug)]
pub(crate) struct FilterBank {
    groups: Vec<Group>,
    shape: (usize, usize),
}

/// Neighbouring filters, stored only for the inputs at which one of them is not zero.
#[derive(Clone, Debug)]
struct Group {
    start: usize,
    weights: Vec<[f32; GROUP]>,
}

impl FilterBank {
    /// Packs a matrix that has one row for each filter.
    pub fn new(matrix: ArrayView2<f32>) -> Self {
        let pack = |filters: ArrayView2<f32>| {
            let column = |input| std::array::from_fn(|i| *filters.get((i, input)).unwrap_or(&0.0));
            let is_used = |&input: &usize| column(input) != [0.0; GROUP];
            let start = (0..filters.ncols()).find(is_used).unwrap_or(0);
            let end = (0..filters.ncols()).rfind(is_used).map_or(0, |last| last + 1);
            Group { start, weights: (start..end).map(column).collect() }
        };
        let groups = matrix.axis_chunks_iter(Axis(0), GROUP).map(pack).collect();
        Self { groups, shape: matrix.dim() }
    }

    pub fn filters(&self) -> usize {
        self.shape.0
    }

    pub fn matrix(&self) -> Array2<f32> {
        Array2::from_shape_fn(self.shape, |(filter, input)| {
            let group = &self.groups[filter / GROUP];
            let weights = group.weights.get(input.wrapping_sub(group.start));
            weights.map_or(0.0, |weights| weights[filter % GROUP])
        })
    }

    pub fn apply(&self, input: &[Row], out: &mut [Row]) {
        run!(apply(&self.groups, input, out));
    }
}

#[simd]
fn apply<S: Simd>(simd: S, groups: &[Group], input: &[Row], out: &mut [Row]) {
    for (group, out) in groups.iter().zip(out.chunks_mut(GROUP)) {
        let mut sums = [f32x16::splat(simd, 0.0); GROUP];
        for (weights, row) in group.weights.iter().zip(&input[group.start..]) {
            let values = row.load(simd);
            for (sum, &weight) in sums.iter_mut().zip(weights) {
                *sum = values.mul_add(weight, *sum);
            }
        }
        for (out, sum) in out.iter_mut().zip(sums) {
            out.store(sum);
        }
    }
}
