//! Scores from held-out probabilities.

use std::collections::{BTreeMap, BTreeSet};

use genrekit_core::probability::{check_rows, ranking};
use genrekit_core::split::Groups;
use genrekit_core::{Dataset, Epoch, Error, Result};
use serde::Serialize;

/// The normal quantile of a two-sided 95% interval.
const Z: f64 = 1.959_964;
const CONFIDENCE_BINS: usize = 10;

/// What one fold gave. It has no tracks if none could be scored.
#[derive(Debug, Default)]
pub(crate) struct FoldOutcome {
    pub tracks: Vec<TrackOutcome>,
    pub unscored: Vec<usize>,
    pub fit_seconds: f64,
    pub predict_seconds: f64,
    pub history: Vec<Epoch>,
}

#[derive(Debug)]
pub(crate) struct TrackOutcome {
    pub track: usize,
    pub probabilities: Vec<f32>,
    pub right_segments: usize,
}

/// Scores over all folds. A track's probabilities are the mean of its segments', and every figure
/// is by track unless its name says otherwise.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Metrics {
    /// The share of held-out tracks whose first genre is right.
    pub accuracy: f64,
    /// Its 95% confidence interval. Tracks by one artist, and repeats, do not count as
    /// independent evidence.
    pub accuracy_interval: [f64; 2],
    /// The share of held-out segments whose first genre is right.
    pub segment_accuracy: f64,
    /// Its 95% confidence interval.
    pub segment_accuracy_interval: [f64; 2],
    /// The mean recall of the scored genres.
    pub balanced_accuracy: f64,
    /// The share of tracks whose genre is among the first three.
    pub top3_accuracy: f64,
    /// The mean of `-ln` of the probability of the right genre.
    pub log_loss: f64,
    /// The mean probability of the first genre. A calibrated model's is near its accuracy.
    pub mean_confidence: f64,
    /// The mean time of one fit.
    pub fit_seconds: f64,
    /// The mean time to predict one fold.
    pub predict_seconds: f64,
    /// The tracks that were scored, each counted once.
    pub tracks: usize,
    /// Their segments.
    pub segments: usize,
    /// Each genre's scores, in the order of the data's labels.
    pub classes: Vec<ClassMetrics>,
    /// Counts over all repeats: a row for each true genre, a column for each predicted one.
    pub confusion: Vec<Vec<usize>>,
    /// Genres with tracks that could not be scored, since holding them out left none to fit on.
    pub unscored: Vec<String>,
    /// Accuracy against confidence.
    pub reliability: Vec<ConfidenceBin>,
    /// For a learner that trains in epochs, each fold's.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub curves: Vec<Vec<Epoch>>,
    /// What each track was taken for, fold after fold. It is not serialized.
    #[serde(skip)]
    pub held_out: Vec<HeldOut>,
}

/// What a model made of a track that it was not fitted on.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct HeldOut {
    /// The track's name. A paper's protocol numbers its rows instead.
    pub name: String,
    /// Its genre.
    pub label: String,
    /// The model's first genre.
    pub predicted: String,
    /// The probability of each genre, in the order of the data's labels.
    pub probabilities: Vec<f32>,
}

/// One genre's scores. A ratio with nothing to count is `None`.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ClassMetrics {
    /// The genre.
    pub label: String,
    /// Its tracks that were scored.
    pub tracks: usize,
    /// Of the tracks called this genre, the share that are.
    pub precision: Option<f64>,
    /// Of this genre's tracks, the share that were called so.
    pub recall: Option<f64>,
    /// The harmonic mean of the two.
    pub f1: Option<f64>,
}

/// The predictions whose confidence lies in one tenth of the range.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct ConfidenceBin {
    /// Their number.
    pub count: usize,
    /// Their mean confidence.
    pub confidence: f64,
    /// The share that were right.
    pub accuracy: f64,
}

impl Metrics {
    /// A sentence that names the [unscored](Metrics::unscored) genres, if there are any.
    pub fn warning(&self) -> Option<String> {
        (!self.unscored.is_empty()).then(|| {
            let genres = self.unscored.join(", ");
            format!(
                "Too few artists or tracks to be held out, so left out of the scores: {genres}."
            )
        })
    }

    /// Measures answers that a model has already given. Each track of `answers` has one row, which
    /// holds its probability for each of the data's labels. It fails for rows of another length.
    pub fn of_answers(answers: &Dataset) -> Result<Self> {
        check_rows(&answers.rows(), answers.labels().len())?;
        let outcome = |track| {
            let probabilities = answers.row(answers.rows_of(track).start).to_vec();
            let right_segments = usize::from(ranking(&probabilities)[0] == answers.class_of(track));
            TrackOutcome { track, probabilities, right_segments }
        };
        let fold = FoldOutcome {
            tracks: (0..answers.tracks().len()).map(outcome).collect(),
            ..FoldOutcome::default()
        };
        Self::new(answers, &Groups::of(answers), &[fold])
    }

    pub(crate) fn new(data: &Dataset, groups: &Groups, folds: &[FoldOutcome]) -> Result<Self> {
        let labels = data.labels();
        let unscored =
            folds.iter().flat_map(|fold| &fold.unscored).map(|&t| &labels[data.class_of(t)]);
        let unscored = Vec::from_iter(BTreeSet::from_iter(unscored).into_iter().cloned());
        let outcomes = Vec::from_iter(folds.iter().flat_map(|fold| &fold.tracks));
        if outcomes.is_empty() {
            return Err(Error::Unsuitable(format!(
                "no track can be scored: each genre needs two artists or tracks, one to fit on and \
                 one to hold out, and these lack them: {}",
                unscored.join(", ")
            )));
        }

        let mut confusion = vec![vec![0; labels.len()]; labels.len()];
        let mut bins = [ConfidenceBin::default(); CONFIDENCE_BINS];
        let (mut by_track, mut by_segment) = (Proportion::default(), Proportion::default());
        let (mut top3, mut log_loss, mut confidence) = (0.0, 0.0, 0.0);
        let mut held_out = Vec::with_capacity(outcomes.len());
        for TrackOutcome { track, probabilities, right_segments } in outcomes.iter().copied() {
            let (class, order) = (data.class_of(*track), ranking(probabilities));
            let (is_right, sureness) = (order[0] == class, f64::from(probabilities[order[0]]));
            held_out.push(HeldOut {
                name: data.tracks()[*track].name.clone(),
                label: labels[class].clone(),
                predicted: labels[order[0]].clone(),
                probabilities: probabilities.clone(),
            });
            confusion[class][order[0]] += 1;
            by_track.add(groups.of_track(*track), is_right.into(), 1);
            by_segment.add(groups.of_track(*track), *right_segments, data.rows_of(*track).len());
            top3 += f64::from(order.iter().take(3).any(|&other| other == class));
            log_loss -= f64::from(probabilities[class].max(f32::MIN_POSITIVE)).ln();
            confidence += sureness;
            let bin =
                &mut bins[((sureness * CONFIDENCE_BINS as f64) as usize).min(CONFIDENCE_BINS - 1)];
            bin.count += 1;
            bin.confidence += (sureness - bin.confidence) / bin.count as f64;
            bin.accuracy += (f64::from(is_right) - bin.accuracy) / bin.count as f64;
        }

        let tracks = BTreeSet::from_iter(outcomes.iter().map(|outcome| outcome.track));
        let segments = tracks.iter().map(|&track| data.rows_of(track).len()).sum();
        let classes = Vec::from_iter(labels.iter().enumerate().map(|(class, label)| {
            let count = tracks.iter().filter(|&&track| data.class_of(track) == class).count();
            ClassMetrics::new(label, count, class, &confusion)
        }));
        let fitted = || folds.iter().filter(|fold| !fold.tracks.is_empty());
        let count = outcomes.len() as f64;
        Ok(Self {
            accuracy: by_track.share(),
            accuracy_interval: by_track.interval(tracks.len()),
            segment_accuracy: by_segment.share(),
            segment_accuracy_interval: by_segment.interval(segments),
            balanced_accuracy: mean(classes.iter().filter_map(|class| class.recall)),
            top3_accuracy: top3 / count,
            log_loss: log_loss / count,
            mean_confidence: confidence / count,
            fit_seconds: mean(fitted().map(|fold| fold.fit_seconds)),
            predict_seconds: mean(fitted().map(|fold| fold.predict_seconds)),
            tracks: tracks.len(),
            segments,
            classes,
            confusion,
            unscored,
            reliability: bins.into_iter().filter(|bin| bin.count > 0).collect(),
            curves: fitted()
                .map(|fold| fold.history.clone())
                .filter(|epochs| !epochs.is_empty())
                .collect(),
            held_out,
        })
    }
}

impl ClassMetrics {
    fn new(label: &str, tracks: usize, class: usize, confusion: &[Vec<usize>]) -> Self {
        let (right, actual) = (confusion[class][class], confusion[class].iter().sum::<usize>());
        let called = confusion.iter().map(|row| row[class]).sum::<usize>();
        let ratio = |part: usize, whole: usize| {
            (actual > 0 && whole > 0).then(|| part as f64 / whole as f64)
        };
        Self {
            label: label.to_owned(),
            tracks,
            precision: ratio(right, called),
            recall: ratio(right, actual),
            f1: ratio(2 * right, actual + called),
        }
    }
}

fn mean(values: impl Iterator<Item = f64>) -> f64 {
    let (sum, count) = values.fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    sum / count
}

/// Successes and attempts, by the group that they come from.
#[derive(Default)]
struct Proportion {
    groups: BTreeMap<usize, (f64, f64)>,
}

impl Proportion {
    fn add(&mut self, group: usize, right: usize, tried: usize) {
        let sums = self.groups.entry(group).or_default();
        *sums = (sums.0 + right as f64, sums.1 + tried as f64);
    }

    fn tried(&self) -> f64 {
        self.groups.values().map(|(_, tried)| tried).sum()
    }

    fn share(&self) -> f64 {
        self.groups.values().map(|(right, _)| right).sum::<f64>() / self.tried()
    }

    /// Wilson's interval, for the number of independent trials that would vary as much as the
    /// groups do. That number lies between the count of groups and `items`.
    fn interval(&self, items: usize) -> [f64; 2] {
        let (p, groups) = (self.share(), self.groups.len() as f64);
        let scatter: f64 =
            self.groups.values().map(|(right, tried)| (right - p * tried).powi(2)).sum();
        let variance = scatter / self.tried().powi(2);
        let n =
            if variance > 0.0 { p * (1.0 - p) / variance } else { 0.0 }.clamp(groups, items as f64);
        let (centre, shrink) = (p + Z * Z / (2.0 * n), 1.0 + Z * Z / n);
        let reach = Z * (p * (1.0 - p) / n + Z * Z / (4.0 * n * n)).sqrt();
        [((centre - reach) / shrink).clamp(0.0, p), ((centre + reach) / shrink).clamp(p, 1.0)]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_interval_is_wilsons_and_copies_of_evidence_do_not_narrow_it() {
        for copies in [1, 10] {
            let mut proportion = Proportion::default();
            (0..100)
                .for_each(|group| proportion.add(group, usize::from(group < 80) * copies, copies));
            let [low, high] = proportion.interval(100 * copies);
            assert!((low - 0.7112).abs() < 1e-4 && (high - 0.8666).abs() < 1e-4);
        }
    }
}
