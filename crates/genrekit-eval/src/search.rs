//! Chooses among a learner's settings, by cross-validation within its training data.

use std::borrow::Cow;

use genrekit_core::probability::most_probable;
use genrekit_core::split::Groups;
use genrekit_core::{Dataset, Error, Learner, Result};

use crate::metrics::{FoldOutcome, TrackOutcome, held_out};
use crate::ranking::{Ranking, mean, mean_roc_auc};
use crate::trial::Trial;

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
    /// artist on one side. For multi-label data, ROC-AUC decides. Of equal ones, it is the first.
    ///
    /// It fails if there is no candidate, if the data cannot be split, or if a candidate fails.
    pub fn choose(&self, data: &Dataset, seed: u64) -> Result<usize> {
        data.check_learnable()?;
        let groups = Groups::of(data);
        let folds = groups.folds(data, FOLDS.min(groups.count()), seed)?;
        let (trial, mut best) = (Trial { data: Cow::Borrowed(data), groups, folds }, None);
        for (index, candidate) in self.0.iter().enumerate() {
            let folds = trial.outcomes(candidate, seed, &|| {})?;
            let score =
                mean(folds.iter().filter_map(|fold| score(&trial, fold))).ok_or_else(|| {
                    Error::Unsuitable("the search has too few artists to hold any genre out".into())
                })?;
            best = best.filter(|&(_, highest)| highest >= score).or(Some((index, score)));
        }
        best.map(|(index, _)| index)
            .ok_or_else(|| Error::parameter("search", "it has no candidate"))
    }
}

fn score(Trial { data, groups, .. }: &Trial, fold: &FoldOutcome) -> Option<f64> {
    if data.label_kind().is_exclusive() {
        let is_right =
            |own: &TrackOutcome| most_probable(&own.probabilities) == data.class_of(own.track);
        return mean(fold.tracks.iter().map(|track| is_right(track).into()));
    }
    mean_roc_auc(&Ranking::all(&held_out(data, groups, std::slice::from_ref(fold))), |_| 1.0)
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
