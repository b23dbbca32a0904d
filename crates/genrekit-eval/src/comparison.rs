//! The difference between two learners on the same folds.

use std::collections::BTreeMap;

use ndarray::Array1;
use rand::SeedableRng;
use rand::seq::IndexedRandom;
use rand_chacha::ChaCha8Rng;
use serde::Serialize;

use crate::{Evaluation, HeldOut};

const RESAMPLES: usize = 500;

/// How much more accurate one learner is than another.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Comparison {
    /// The other learner.
    pub with: String,
    /// The learner's accuracy minus the other's.
    pub difference: f64,
    /// The 95% interval of the difference, from resampling the artists.
    pub interval: [f64; 2],
}

impl Evaluation {
    /// Compares this learner with another. It returns `None` unless both were tested on the same
    /// tracks in the same folds, and on at least three artists or other groups.
    pub fn compare(&self, other: &Self) -> Option<Comparison> {
        let (own, others) = (&self.metrics.held_out, &other.metrics.held_out);
        fn place(track: &HeldOut) -> (&str, &str, usize) {
            (&track.name, &track.label, track.fold)
        }
        if !own.iter().map(place).eq(others.iter().map(place)) {
            return None;
        }
        // For each group: how many more are right, and how many there are.
        let mut groups = BTreeMap::<_, [f64; 2]>::new();
        for (a, b) in own.iter().zip(others) {
            let [gain, count] = groups.entry(a.group).or_default();
            *gain += f64::from(a.predicted == a.label) - f64::from(b.predicted == b.label);
            *count += 1.0;
        }
        let groups =
            Some(Vec::from_iter(groups.into_values())).filter(|groups| groups.len() >= 3)?;
        let mut random = ChaCha8Rng::seed_from_u64(0);
        let resample = |_| ratio((0..groups.len()).filter_map(|_| groups.choose(&mut random)));
        let spread = Array1::from_shape_fn(RESAMPLES, resample).std(1.0);
        // A bootstrap's percentiles are too narrow for few groups, so this widens its standard error
        // as Student's t does. The series gives that quantile within 5% from two degrees of freedom.
        let freedom = (groups.len() - 1) as f64;
        let quantile = 1.96 + 2.372 / freedom + 2.823 / freedom.powi(2) + 2.556 / freedom.powi(3);
        let (difference, margin) =
            (ratio(groups.iter()), quantile * spread * (1.0 + 1.0 / freedom).sqrt());
        let interval = [(difference - margin).max(-1.0), (difference + margin).min(1.0)];
        Some(Comparison { with: other.learner.clone(), difference, interval })
    }
}

fn ratio<'a>(groups: impl Iterator<Item = &'a [f64; 2]>) -> f64 {
    let [gain, count] =
        groups.fold([0.0; 2], |sums, group| [sums[0] + group[0], sums[1] + group[1]]);
    gain / count
}
