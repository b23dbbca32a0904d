//! Medians by sorting networks, with an independent series in each lane.
//!
//! The values are never negative, so they are compared as integers, which most CPUs do faster.

use bytemuck::{cast_slice, cast_slice_mut};
use fearless_simd::prelude::*;
use fearless_simd::{f32x16, i32x16};
use fearless_simd_macros::simd;

use crate::simd::{LANES, Row};

/// The 31-point medians around the middle 16 of 48 rows: `out[i]` is the median of
/// `rows[i + 1..i + 32]`.
///
/// All 16 windows hold the middle 16 rows, so those are sorted once. Each half of the outputs
/// then has 8 more rows in common, each quarter 4 more, and so on. With `k` outputs left, only
/// the middle `k` of the values known so far can still be a median, so no more are kept. That
/// takes about 30 comparisons for each output.
#[simd]
pub(crate) fn sliding_medians<S: Simd>(simd: S, rows: &[&Row; 3 * LANES], out: &mut [Row; LANES]) {
    for lane in (0..LANES).step_by(S::i32s::LEN) {
        let column = Column { simd, rows, lane };
        let sixteen: [S::i32s; 16] = column.sorted(16);
        column.medians_of_eight(&sixteen, 8, 0, out);
        column.medians_of_eight(&sixteen, 32, 8, out);
    }
}

/// One vector's worth of lanes, from each of the 48 rows.
struct Column<'a, S> {
    simd: S,
    rows: &'a [&'a Row; 3 * LANES],
    lane: usize,
}

/// In each step, `known` holds the candidates of twice as many outputs, `extra` is the first of
/// the rows that this half adds, and `first` is its first output.
impl<S: Simd> Column<'_, S> {
    #[inline(always)]
    fn medians_of_eight(&self, known: &[S::i32s], extra: usize, first: usize, out: &mut [Row]) {
        let eight = middle::<S, 8>(known, self.sorted(extra));
        self.medians_of_four(&eight, first + 4, first, out);
        self.medians_of_four(&eight, first + 32, first + 4, out);
    }

    #[inline(always)]
    fn medians_of_four(&self, known: &[S::i32s], extra: usize, first: usize, out: &mut [Row]) {
        let four = middle::<S, 4>(known, self.sorted(extra));
        self.medians_of_two(&four, first + 2, first, out);
        self.medians_of_two(&four, first + 32, first + 2, out);
    }

    #[inline(always)]
    fn medians_of_two(&self, known: &[S::i32s], extra: usize, first: usize, out: &mut [Row]) {
        let two = middle::<S, 2>(known, self.sorted(extra));
        for (extra, output) in [(first + 1, first), (first + 32, first + 1)] {
            let [median] = middle::<S, 1>(&two, self.sorted(extra));
            median
                .store_slice(&mut cast_slice_mut(&mut out[output].0)[self.lane..][..S::i32s::LEN]);
        }
    }

    /// `N` rows from `first` on, sorted in each lane.
    #[inline(always)]
    fn sorted<const N: usize>(&self, first: usize) -> [S::i32s; N] {
        let mut values = [S::i32s::splat(self.simd, 0); N];
        for (value, row) in values.iter_mut().zip(&self.rows[first..]) {
            *value =
                S::i32s::from_slice(self.simd, &cast_slice(&row.0)[self.lane..][..S::i32s::LEN]);
        }
        // Spelled out, so that each layer unrolls and the values stay in registers.
        macro_rules! layers {
            ($(($run:literal, $gap:literal))*) => {$(
                for low in 0..N {
                    if is_comparator(N, $run, $gap, low) {
                        order::<S, _>(&mut values, low, low + $gap);
                    }
                }
            )*};
        }
        layers!((1, 1)(2, 2)(2, 1)(4, 4)(4, 2)(4, 1)(8, 8)(8, 4)(8, 2)(8, 1));
        values
    }
}

/// The middle `N` values, sorted, of the sorted `2 N` in `known` and `N` in `extra`.
///
/// Clamping the reversed `extra` between the halves of `known` is the first two layers of a
/// bitonic merge, cut down to the quarter that is wanted. The other layers sort that quarter.
#[inline(always)]
fn middle<S: Simd, const N: usize>(known: &[S::i32s], extra: [S::i32s; N]) -> [S::i32s; N] {
    let mut values = extra;
    for i in 0..N {
        values[i] = extra[N - 1 - i].max(known[i]).min(known[N + i]);
    }
    for gap in [4, 2, 1] {
        for low in 0..N {
            if low & gap == 0 && low + gap < N {
                order::<S, _>(&mut values, low, low + gap);
            }
        }
    }
    values
}

/// Whether Batcher's odd-even merge sort of `count` values compares `low` with `low + gap` while
/// it merges runs of length `run`.
#[inline(always)]
fn is_comparator(count: usize, run: usize, gap: usize, low: usize) -> bool {
    let high = low + gap;
    run < count
        && high < count
        && low / (2 * run) == high / (2 * run)
        && (low & gap == 0) == (gap == run)
}

#[inline(always)]
fn order<S: Simd, V: SimdBase<S>>(values: &mut [V], low: usize, high: usize) {
    let (a, b) = (values[low], values[high]);
    (values[low], values[high]) = (a.min(b), a.max(b));
}

/// The comparators that sort `count` values, in order.
pub(crate) fn sorting_network(count: usize) -> Vec<(u16, u16)> {
    let powers = |limit: usize| (0..=limit.ilog2()).map(|exponent| 1usize << exponent);
    let layers = powers(count).flat_map(|run| powers(run).rev().map(move |gap| (run, gap)));
    let comparators = layers.flat_map(|(run, gap)| {
        let lows = (0..count).filter(move |&low| is_comparator(count, run, gap, low));
        lows.map(move |low| (low as u16, (low + gap) as u16))
    });
    comparators.collect()
}

/// The median of each lane. It leaves `rows` sorted by `network`.
#[simd]
pub(crate) fn median<S: Simd>(simd: S, rows: &mut [Row], network: &[(u16, u16)]) -> Row {
    for &(low, high) in network {
        let (low, high) = (usize::from(low), usize::from(high));
        let mut pair: [i32x16<S>; 2] =
            [rows[low].load(simd).bitcast(), rows[high].load(simd).bitcast()];
        order::<S, _>(&mut pair, 0, 1);
        rows[low].store::<S>(pair[0].bitcast());
        rows[high].store::<S>(pair[1].bitcast());
    }
    let sum: f32x16<S> = rows[(rows.len() - 1) / 2].load(simd) + rows[rows.len() / 2].load(simd);
    Row(*(sum * 0.5))
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::simd::run;

    fn rows(count: impl Into<proptest::sample::SizeRange>) -> impl Strategy<Value = Vec<Row>> {
        // Small whole numbers give ties.
        let value = prop_oneof![0.0..1e6f32, (0..4u8).prop_map(f32::from)];
        vec(proptest::array::uniform16(value).prop_map(Row), count)
    }

    fn plain_median(rows: &[Row]) -> Row {
        Row(std::array::from_fn(|lane| {
            let mut values: Vec<f32> = rows.iter().map(|row| row.0[lane]).collect();
            values.sort_by(f32::total_cmp);
            (values[(values.len() - 1) / 2] + values[values.len() / 2]) / 2.0
        }))
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn sliding_medians_match_a_plain_sort(rows in rows(48)) {
            let mut medians = [Row::ZERO; LANES];
            run!(sliding_medians(&std::array::from_fn(|i| &rows[i]), &mut medians));
            for (i, median) in medians.iter().enumerate() {
                prop_assert_eq!(*median, plain_median(&rows[i + 1..i + 32]));
            }
        }

        #[test]
        fn the_median_of_any_count_matches_a_plain_sort(mut rows in rows(1..150)) {
            let (expected, network) = (plain_median(&rows), sorting_network(rows.len()));
            prop_assert_eq!(run!(median(&mut rows, &network)), expected);
        }
    }
}
