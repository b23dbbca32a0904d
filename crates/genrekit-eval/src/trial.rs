//! Fits and tests a learner on a list of folds.

use std::borrow::Cow;
use std::time::Instant;

use genrekit_core::probability::{TrackMean, check_label_kind, checked, most_probable};
use genrekit_core::split::{Fold, Groups};
use genrekit_core::{Classifier, Dataset, Learner, Result};
use genrekit_support::parallel;
use ndarray::{Array2, Axis};

use crate::metrics::{FoldOutcome, Metrics, TrackOutcome};

/// The number of values that are copied for one call of a classifier: 16 MiB.
const BATCH_VALUES: usize = 4 << 20;

#[derive(Debug)]
pub(crate) struct Trial<'a> {
    pub data: Cow<'a, Dataset>,
    pub groups: Groups,
    pub folds: Vec<Fold>,
}

impl Trial<'_> {
    pub fn run(
        &self,
        learner: &impl Learner,
        seed: u64,
        tick: &(impl Fn() + Sync),
    ) -> Result<Metrics> {
        Metrics::new(&self.data, &self.groups, &self.outcomes(learner, seed, tick)?)
    }

    pub fn outcomes(
        &self,
        learner: &impl Learner,
        seed: u64,
        tick: &(impl Fn() + Sync),
    ) -> Result<Vec<FoldOutcome>> {
        let mut outcomes = Vec::new();
        let run = |fold| self.run_fold(fold, learner, seed).inspect(|_| tick());
        if learner.runs_alone() {
            outcomes = self.folds.iter().map(run).collect::<Result<_>>()?;
        } else {
            parallel::for_each(&self.folds, run, |_, outcome| {
                outcome.map(|done| outcomes.push(done))
            })?;
        }
        Ok(outcomes)
    }

    /// A track whose genre has no training track could only be wrong, so it is not scored.
    fn run_fold(&self, fold: &Fold, learner: &impl Learner, seed: u64) -> Result<FoldOutcome> {
        let train = self.data.subset(&fold.train);
        let is_learnable = train.learnable_classes();
        let can_be_right =
            |&&track: &&usize| self.data.classes_of(track).iter().any(|&class| is_learnable[class]);
        let (scored, unscored): (Vec<usize>, _) = fold.test.iter().partition(can_be_right);
        if scored.is_empty() {
            return Ok(FoldOutcome { unscored, ..FoldOutcome::default() });
        }
        let test = self.data.subset(&scored);

        let start = Instant::now();
        let model = learner.fit(&train, seed)?;
        let fit_seconds = start.elapsed().as_secs_f64();
        check_label_kind(&model, &train)?;
        let probabilities = predict(&model, &test)?;
        let predict_seconds = start.elapsed().as_secs_f64() - fit_seconds;

        let score_track = |(index, &track): (usize, &usize)| {
            let rows = probabilities.slice_axis(Axis(0), test.rows_of(index).into());
            let classes = test.classes_of(index);
            let mut mean = TrackMean::default();
            mean.add(rows);
            TrackOutcome {
                track,
                probabilities: mean.probabilities().unwrap_or_default(),
                right_segments: rows
                    .rows()
                    .into_iter()
                    .filter(|row| classes.contains(&most_probable(row)))
                    .count(),
            }
        };
        let tracks = scored.iter().enumerate().map(score_track).collect();
        Ok(FoldOutcome {
            tracks,
            unscored,
            fit_seconds,
            predict_seconds,
            history: model.history().to_vec(),
        })
    }
}

/// The probabilities of all of `data`'s rows.
fn predict(model: &impl Classifier, data: &Dataset) -> Result<Array2<f32>> {
    let (width, classes) = (data.layout().width(), data.labels().len());
    let mut all = Array2::zeros((data.len(), classes));
    let size = (BATCH_VALUES / width).max(1);
    for (index, mut out) in all.axis_chunks_iter_mut(Axis(0), size).enumerate() {
        let mut rows = Array2::zeros((out.nrows(), width));
        (index * size..)
            .zip(rows.outer_iter_mut())
            .for_each(|(row, mut copy)| copy.assign(&data.row(row)));
        out.assign(&checked(model, rows.view(), classes)?);
    }
    Ok(all)
}
