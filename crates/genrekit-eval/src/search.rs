//! Chooses among a learner's settings, by cross-validation within its training data.

use std::collections::BTreeMap;

use genrekit_core::split::Groups;
use genrekit_core::{Dataset, Error, Learner, Result};

use crate::{Metrics, Plan, Protocol};

/// The number of inner folds, unless there are fewer artists.
const FOLDS: usize = 5;

/// A learner that fits the best of several candidates, as scikit-learn's `GridSearchCV` does.
///
/// It sees only the data that it is fitted on. Evaluating it is therefore a nested search, whose score
/// is not flattered by the choice.
#[derive(Clone, Debug)]
pub struct Search<L>(pub Vec<L>);

impl<L: Learner> Search<L> {
    /// The position of the candidate with the highest mean accuracy in five folds that keep each
    /// artist on one side. Of equal ones, it is the first.
    ///
    /// It fails if there is no candidate, if the data cannot be split, or if a candidate fails.
    pub fn choose(&self, data: &Dataset, seed: u64) -> Result<usize> {
        let folds = FOLDS.min(Groups::of(data).count());
        let plan = Plan::new(data, Protocol::Folds { folds, repeats: 1 }, seed)?;
        let mut best = None;
        for (index, candidate) in self.0.iter().enumerate() {
            let accuracy = mean_of_folds(&plan.evaluate("candidate", candidate, |_| {})?.metrics);
            best = best.filter(|&(_, highest)| highest >= accuracy).or(Some((index, accuracy)));
        }
        best.map(|(index, _)| index)
            .ok_or_else(|| Error::parameter("search", "it has no candidate"))
    }
}

fn mean_of_folds(metrics: &Metrics) -> f64 {
    let mut folds = BTreeMap::<_, (f64, f64)>::new();
    for track in &metrics.held_out {
        let (right, count) = folds.entry(track.fold).or_default();
        (*right, *count) = (*right + f64::from(track.predicted == track.label), *count + 1.0);
    }
    folds.values().map(|(right, count)| right / count).sum::<f64>() / folds.len() as f64
}

impl<L: Learner> Learner for Search<L> {
    type Classifier = L::Classifier;

    fn fit(&self, data: &Dataset, seed: u64) -> Result<L::Classifier> {
        self.0[self.choose(data, seed)?].fit(data, seed)
    }

    fn runs_alone(&self) -> bool {
        self.0.iter().any(Learner::runs_alone)
    }
}
