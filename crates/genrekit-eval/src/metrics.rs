//! Scores from held-out probabilities.

use std::collections::{BTreeMap, BTreeSet};

use genrekit_core::probability::{check_rows, ranking};
use genrekit_core::split::Groups;
use genrekit_core::{Dataset, Epoch, Error, Result};
use serde::Serialize;

/// The normal quantile of a two-sided 95% interval.
const Z: f64 = 1.959_964;
const CONFIDENCE_BINS: usize = 10;

/// The results of one fold. It has no tracks if none could be scored.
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
    /// The fraction of held-out tracks whose predicted genre is correct.
    pub accuracy: f64,
    /// The 95% confidence interval of `accuracy`. Tracks by one artist, and repeats, do not count
    /// as independent evidence.
    pub accuracy_interval: [f64; 2],
    /// The fraction of held-out segments whose predicted genre is correct.
    pub segment_accuracy: f64,
    /// The 95% confidence interval of `segment_accuracy`.
    pub segment_accuracy_interval: [f64; 2],
    /// The mean recall of the scored genres.
    pub balanced_accuracy: f64,
    /// The fraction of tracks whose true genre is among the three most probable.
    pub top3_accuracy: f64,
    /// The mean of `-ln` of the probability of the true genre.
    pub log_loss: f64,
    /// The mean probability of the predicted genre. A calibrated model's is near its accuracy.
    pub mean_confidence: f64,
    /// The mean time of one fit.
    pub fit_seconds: f64,
    /// The mean time to predict one fold.
    pub predict_seconds: f64,
    /// The number of tracks that were scored, each counted once.
    pub tracks: usize,
    /// The number of segments in the scored tracks.
    pub segments: usize,
    /// Each genre's scores, in the order of the data's labels.
    pub classes: Vec<ClassMetrics>,
    /// The confusion matrix, summed over all repeats: a row for each true genre, a column for each
    /// predicted one.
    pub confusion: Vec<Vec<usize>>,
    /// Genres with tracks that could not be scored, since holding them out left none to fit on.
    pub unscored: Vec<String>,
    /// The calibration curve: accuracy against confidence.
    pub reliability: Vec<ConfidenceBin>,
    /// Each fold's training history, for a learner that trains in epochs.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub curves: Vec<Vec<Epoch>>,
    /// The prediction for each held-out track, fold after fold. It is not serialized.
    #[serde(skip)]
    pub held_out: Vec<HeldOut>,
}

/// A model's prediction for a track that it was not fitted on.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct HeldOut {
    /// The track's name. A paper's protocol numbers its rows instead.
    pub name: String,
    /// The track's true genre.
    pub label: String,
    /// The predicted genre.
    pub predicted: String,
    /// The probability of each genre, in the order of the data's labels.
    pub probabilities: Vec<f32>,
    /// The track's position in the data, except under a paper's protocol.
    pub track: usize,
    /// The fold that held it out, counting from 0 through all repeats.
    pub fold: usize,
    /// The number of the group that it is held out with, such as its artist.
    pub group: usize,
}

/// One genre's scores. A score is `None` if its denominator is zero or the genre has no scored
/// track.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ClassMetrics {
    /// The genre.
    pub label: String,
    /// The number of this genre's tracks that were scored.
    pub tracks: usize,
    /// The fraction of the tracks predicted as this genre that truly are.
    pub precision: Option<f64>,
    /// The fraction of this genre's tracks that were predicted as it.
    pub recall: Option<f64>,
    /// The harmonic mean of precision and recall.
    pub f1: Option<f64>,
}

/// The predictions whose confidence lies in one tenth of the range.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct ConfidenceBin {
    /// The number of predictions in the bin.
    pub count: usize,
    /// The mean confidence of the bin's predictions.
    pub confidence: f64,
    /// The fraction of the bin's predictions that were correct.
    pub accuracy: f64,
}

impl Metrics {
    /// A sentence that names the [unscored](Metrics::unscored) genres, if there are any.
    pub fn warning(&self) -> Option<String> {
        (!self.unscored.is_empty()).then(|| {
            let genres = self.unscored.join(", ");
            format!("These genres have too few artists or tracks to be scored: {genres}.")
        })
    }

    /// Scores predictions that a model has already given. Each track of `answers` has one row,
    /// which holds its probability for each of the data's labels. It fails for rows of another
    /// length.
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
                 one to hold out, and these genres have fewer: {}",
                unscored.join(", ")
            )));
        }

        let mut confusion = vec![vec![0; labels.len()]; labels.len()];
        let mut bins = [ConfidenceBin::default(); CONFIDENCE_BINS];
        let (mut by_track, mut by_segment) = (Proportion::default(), Proportion::default());
        let (mut top3, mut log_loss, mut confidence) = (0.0, 0.0, 0.0);
        let mut held_out = Vec::with_capacity(outcomes.len());
        let numbers = folds
            .iter()
            .enumerate()
            .flat_map(|(number, fold)| fold.tracks.iter().map(move |_| number));
        for (TrackOutcome { track, probabilities, right_segments }, fold) in
            outcomes.iter().copied().zip(numbers)
        {
            let (class, order) = (data.class_of(*track), ranking(probabilities));
            let (is_right, top_probability) =
                (order[0] == class, f64::from(probabilities[order[0]]));
            held_out.push(HeldOut {
                name: data.tracks()[*track].name.clone(),
                label: labels[class].clone(),
                predicted: labels[order[0]].clone(),
                probabilities: probabilities.clone(),
                track: *track,
                fold,
                group: groups.of_track(*track),
            });
            confusion[class][order[0]] += 1;
            by_track.add(groups.of_track(*track), is_right.into(), 1);
            by_segment.add(groups.of_track(*track), *right_segments, data.rows_of(*track).len());
            top3 += f64::from(order.iter().take(3).any(|&other| other == class));
            log_loss -= f64::from(probabilities[class].max(f32::MIN_POSITIVE)).ln();
            confidence += top_probability;
            let bin = &mut bins
                [((top_probability * CONFIDENCE_BINS as f64) as usize).min(CONFIDENCE_BINS - 1)];
            bin.count += 1;
            bin.confidence += (top_probability - bin.confidence) / bin.count as f64;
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
            accuracy: by_track.fraction(),
            accuracy_interval: by_track.interval(tracks.len()),
            segment_accuracy: by_segment.fraction(),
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
        let predicted = confusion.iter().map(|row| row[class]).sum::<usize>();
        let ratio = |part: usize, whole: usize| {
            (actual > 0 && whole > 0).then(|| part as f64 / whole as f64)
        };
        Self {
            label: label.to_owned(),
            tracks,
            precision: ratio(right, predicted),
            recall: ratio(right, actual),
            f1: ratio(2 * right, actual + predicted),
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

    fn fraction(&self) -> f64 {
        self.groups.values().map(|(right, _)| right).sum::<f64>() / self.tried()
    }

    /// Wilson's score interval, with an effective sample size: the number of independent trials
    /// that would vary as much as the groups do. It lies between the number of groups and `items`.
    fn interval(&self, items: usize) -> [f64; 2] {
        let (p, groups) = (self.fraction(), self.groups.len() as f64);
        let squared_errors: f64 =
            self.groups.values().map(|(right, tried)| (right - p * tried).powi(2)).sum();
        let variance = squared_errors / self.tried().powi(2);
        let n =
            if variance > 0.0 { p * (1.0 - p) / variance } else { 0.0 }.clamp(groups, items as f64);
        let (centre, denominator) = (p + Z * Z / (2.0 * n), 1.0 + Z * Z / n);
        let half_width = Z * (p * (1.0 - p) / n + Z * Z / (4.0 * n * n)).sqrt();
        [
            ((centre - half_width) / denominator).clamp(0.0, p),
            ((centre + half_width) / denominator).clamp(p, 1.0),
        ]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_interval_is_wilsons_and_repeated_results_do_not_narrow_it() {
        for copies in [1, 10] {
            let mut proportion = Proportion::default();
            (0..100)
                .for_each(|group| proportion.add(group, usize::from(group < 80) * copies, copies));
            let [low, high] = proportion.interval(100 * copies);
            assert!((low - 0.7112).abs() < 1e-4 && (high - 0.8666).abs() < 1e-4);
        }
    }
}
