//! Sequential minimal optimization for one pair of classes, choosing each step by its
//! second-order gain (Fan, Chen and Lin, 2005), as LIBSVM does.

use std::collections::VecDeque;

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, u32x16};
use fearless_simd_macros::simd;
use ndarray::{ArrayView2, s};

use super::points::Points;
use crate::math::run;

/// The violation of the optimality conditions at which the solver stops.
const TOLERANCE: f32 = 1e-3;
/// The number of kernel values in the cache: 256 MiB.
const CACHED_VALUES: usize = 64 << 20;
/// The lower limit of the curvature, which is zero between identical rows.
const MIN_CURVATURE: f32 = 1e-12;

/// The decision function `Σ weight K(row, x) + bias`, positive for the first class.
pub(super) struct Boundary {
    /// A weight for each row of the first class, then of the second.
    pub weights: Vec<f32>,
    pub bias: f32,
}

/// The dual problem, padded to whole vectors by weights that cannot move.
struct Problem {
    weights: Vec<f32>,
    lows: Vec<f32>,
    highs: Vec<f32>,
    /// Each row's label minus its decision value without the bias.
    residuals: Vec<f32>,
}

pub(super) fn solve(rows: ArrayView2<f32>, classes: [&[usize]; 2], c: f32, gamma: f32) -> Boundary {
    let (members, points) = (classes.concat(), Points::new(rows, &classes));
    let size = points.padded_len();
    let by_class = |first: f32, second: f32| {
        let mut values = vec![first; classes[0].len()];
        values.resize(members.len(), second);
        values.resize(size, 0.0);
        values
    };
    let mut problem = Problem {
        weights: vec![0.0; size],
        lows: by_class(0.0, -c),
        highs: by_class(c, 0.0),
        residuals: by_class(1.0, -1.0),
    };

    // Kernel rows are computed when first needed. The oldest is evicted, unless it is in use.
    let (mut kernel, mut cache_order) = (vec![Vec::new(); members.len()], VecDeque::new());
    let mut fetch = |kernel: &mut [Vec<f32>], index: usize, in_use: usize| {
        if kernel[index].is_empty() {
            if cache_order.len() >= (CACHED_VALUES / size).max(2) {
                let oldest =
                    cache_order.remove(usize::from(cache_order[0] == in_use)).unwrap_or(index);
                kernel.swap(oldest, index);
            }
            let row = members[index];
            points.similarities(rows.slice(s![row..=row, ..]), gamma, &mut kernel[index]);
            cache_order.push_back(index);
        }
    };
    let mut extremes = (1.0, -1.0);
    for _ in 0..(1000 * members.len()).max(100_000) {
        let (up, highest) = run!(highest_that_can_rise(&problem));
        fetch(&mut kernel, up, up);
        let (down, lowest) = run!(best_partner(&problem, highest, &kernel[up]));
        extremes = (highest, lowest);
        if highest - lowest < TOLERANCE {
            break;
        }
        fetch(&mut kernel, down, up);
        let Problem { weights, lows, highs, residuals } = &mut problem;
        let curvature = (2.0 - 2.0 * kernel[up][down]).max(MIN_CURVATURE);
        let (room_up, room_down) = (highs[up] - weights[up], weights[down] - lows[down]);
        let step = ((highest - residuals[down]) / curvature).min(room_up).min(room_down);
        weights[up] = if step == room_up { highs[up] } else { weights[up] + step };
        weights[down] = if step == room_down { lows[down] } else { weights[down] - step };
        run!(update(residuals, step, &kernel[up], &kernel[down]));
    }

    // Rows whose weight is at neither bound lie on the margin, where the residual is the bias.
    let Problem { mut weights, lows, highs, residuals } = problem;
    let is_free = |&index: &usize| lows[index] < weights[index] && weights[index] < highs[index];
    let free = Vec::from_iter((0..size).filter(is_free).map(|index| residuals[index]));
    let bias = match free.len() {
        0 => extremes.0.midpoint(extremes.1),
        count => free.iter().sum::<f32>() / count as f32,
    };
    weights.truncate(members.len());
    Boundary { weights, bias }
}

#[inline(always)]
fn load<S: Simd>(simd: S, values: &[f32], start: usize) -> f32x16<S> {
    f32x16::from_slice(simd, &values[start..start + 16])
}

/// The index and the value of the largest score, of `size` that come 16 at a time.
#[inline(always)]
fn largest<S: Simd>(
    simd: S,
    size: usize,
    mut scores: impl FnMut(usize) -> f32x16<S>,
) -> (usize, f32) {
    let (mut best, mut starts) = (f32x16::splat(simd, f32::MIN), u32x16::splat(simd, 0));
    for start in (0..size).step_by(16) {
        let scores = scores(start);
        starts = scores.simd_gt(best).select(u32x16::splat(simd, start as u32), starts);
        best = best.max(scores);
    }
    let top = best.reduce_max();
    let lane = best.simd_eq(top).to_bitmask().trailing_zeros() as usize % 16;
    (starts[lane] as usize + lane, top)
}

#[simd]
fn highest_that_can_rise<S: Simd>(simd: S, problem: &Problem) -> (usize, f32) {
    let Problem { weights, highs, residuals, .. } = problem;
    largest(
        simd,
        weights.len(),
        #[inline(always)]
        |start| {
            let can_rise = load(simd, weights, start).simd_lt(load(simd, highs, start));
            can_rise.select(load(simd, residuals, start), f32x16::splat(simd, f32::MIN))
        },
    )
}

/// Among the weights that can decrease, finds the one with the highest second-order gain. Returns
/// its index, and the lowest residual of those weights.
#[simd]
fn best_partner<S: Simd>(simd: S, problem: &Problem, highest: f32, kernel: &[f32]) -> (usize, f32) {
    let Problem { weights, lows, residuals, .. } = problem;
    let [zero, two, highest] = [0.0, 2.0, highest].map(|value| f32x16::splat(simd, value));
    let mut lowest = f32x16::splat(simd, f32::MAX);
    let (partner, _) = largest(
        simd,
        weights.len(),
        #[inline(always)]
        |start| {
            let can_fall = load(simd, weights, start).simd_gt(load(simd, lows, start));
            let residuals =
                can_fall.select(load(simd, residuals, start), f32x16::splat(simd, f32::MAX));
            lowest = lowest.min(residuals);
            let gap = (highest - residuals).max(zero);
            gap * gap / (two - two * load(simd, kernel, start)).max(MIN_CURVATURE)
        },
    );
    (partner, lowest.reduce_min())
}

#[simd]
fn update<S: Simd>(_: S, residuals: &mut [f32], step: f32, up: &[f32], down: &[f32]) {
    for ((residual, up), down) in residuals.iter_mut().zip(up).zip(down) {
        *residual -= step * (up - down);
    }
}
