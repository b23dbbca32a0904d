//! The difference between two learners on the same folds.

use std::collections::BTreeSet;

use ndarray::Array1;
use rand::SeedableRng;
use rand::seq::IndexedRandom;
use rand_chacha::ChaCha8Rng;
use serde::Serialize;

use crate::ranking::{Ranking, mean_roc_auc};
use crate::{Evaluation, HeldOut, Metrics};

const RESAMPLES: usize = 500;

/// How much better one learner is than another: in accuracy, or for multi-label data in ROC-AUC.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Comparison {
    /// The other learner.
    pub with: String,
    /// The learner's score minus the other's.
    pub difference: f64,
    /// The 95% interval of the difference, from resampling the artists.
    pub interval: [f64; 2],
}

impl Evaluation {
    /// Compares this learner with another. It returns `None` unless both were tested on the same
    /// tracks in the same folds, and on at least three artists or other groups.
    pub fn compare(&self, other: &Self) -> Option<Comparison> {
        let (own, others) = (&self.metrics.held_out, &other.metrics.held_out);
        fn place(track: &HeldOut) -> (&str, &str, usize, usize) {
            (&track.name, &track.label, track.fold, track.group)
        }
        let groups = Vec::from_iter(BTreeSet::from_iter(own.iter().map(|track| track.group)));
        if groups.len() < 3 || !own.iter().map(place).eq(others.iter().map(place)) {
            return None;
        }
        let count = groups.last()? + 1;
        let [own, others] = [self, other].map(|learner| Score::new(&learner.metrics, count));
        let gain = |weights: &[f64]| Some(own.with(weights)? - others.with(weights)?);
        let mut random = ChaCha8Rng::seed_from_u64(0);
        let resample = |_| {
            let mut weights = vec![0.0; count];
            let drawn = (0..groups.len()).filter_map(|_| groups.choose(&mut random));
            drawn.for_each(|&group| weights[group] += 1.0);
            gain(&weights)
        };
        let gains = Array1::from_iter((0..RESAMPLES).filter_map(resample));
        let spread = (gains.len() > 1).then(|| gains.std(1.0))?;
        // A bootstrap's percentiles are too narrow for few groups, so this widens its standard error
        // as Student's t does. The series gives that quantile within 5% from two degrees of freedom.
        let freedom = (groups.len() - 1) as f64;
        let quantile = 1.96 + 2.372 / freedom + 2.823 / freedom.powi(2) + 2.556 / freedom.powi(3);
        let (difference, margin) =
            (gain(&vec![1.0; count])?, quantile * spread * (1.0 + 1.0 / freedom).sqrt());
        let interval = [(difference - margin).max(-1.0), (difference + margin).min(1.0)];
        Some(Comparison { with: other.learner.clone(), difference, interval })
    }
}

/// What a learner's score is computed from.
enum Score {
    /// For each group, how many of its tracks are right, and how many there are.
    Accuracy(Vec<[f64; 2]>),
    RocAuc(Vec<Ranking>),
}

impl Score {
    fn new(metrics: &Metrics, groups: usize) -> Self {
        if !metrics.label_kind.is_exclusive() {
            return Self::RocAuc(Ranking::all(&metrics.held_out));
        }
        let mut sums = vec![[0.0; 2]; groups];
        for track in &metrics.held_out {
            let [right, count] = sums[track.group];
            sums[track.group] = [right + f64::from(track.is_right()), count + 1.0];
        }
        Self::Accuracy(sums)
    }

    /// The score when each group counts as often as its weight says.
    fn with(&self, weights: &[f64]) -> Option<f64> {
        match self {
            Self::Accuracy(sums) => {
                let total = |part: usize| {
                    sums.iter().zip(weights).map(|(sums, w)| w * sums[part]).sum::<f64>()
                };
                Some(total(0) / total(1))
            }
            Self::RocAuc(rankings) => mean_roc_auc(rankings, |group| weights[group]),
        }
    }
}
