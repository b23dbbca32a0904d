//! Scores from held-out probabilities.

use std::collections::BTreeSet;

use genrekit_core::probability::{check_rows, most_probable};
use genrekit_core::split::Groups;
use genrekit_core::{Dataset, Epoch, Error, LabelKind, Result};
use serde::Serialize;

use crate::proportion::Proportion;
use crate::ranking::{Ranking, mean};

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
///
/// In multi-label data, the predicted genre is the most probable label, and is correct if it is one of
/// the track's.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Metrics {
    /// Whether the data is multi-label.
    pub label_kind: LabelKind,
    /// The fraction of held-out tracks whose predicted genre is correct.
    pub accuracy: f64,
    /// The 95% confidence interval of `accuracy`. Tracks by one artist, and repeats, do not count
    /// as independent evidence.
    pub accuracy_interval: [f64; 2],
    /// The accuracy of always predicting the most common genre.
    pub chance_accuracy: f64,
    /// The fraction of held-out segments whose predicted genre is correct.
    pub segment_accuracy: f64,
    /// The 95% confidence interval of `segment_accuracy`.
    pub segment_accuracy_interval: [f64; 2],
    /// The mean recall of the scored genres.
    pub balanced_accuracy: f64,
    /// The fraction of tracks whose true genre is among the three most probable.
    pub top3_accuracy: f64,
    /// The mean of the genres' [ROC-AUC](ClassMetrics::roc_auc).
    pub roc_auc: Option<f64>,
    /// The mean of the genres' [PR-AUC](ClassMetrics::pr_auc).
    pub pr_auc: Option<f64>,
    /// The mean of `-ln` of the probability of the true genre, or of the truth about each label.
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
    /// predicted one. It is empty for multi-label data.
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
    /// The track's true genre, or its list of labels.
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
    #[serde(skip)]
    pub(crate) classes: Vec<usize>,
    #[serde(skip)]
    predicted_class: usize,
}

/// One genre's scores. A score is `None` if its denominator is zero or the genre has no scored
/// track. In multi-label data, a label counts as predicted if its probability is over 0.5.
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
    /// The area under the ROC curve, over the tracks of all folds together. Chance is 0.5.
    pub roc_auc: Option<f64>,
    /// The average precision, over those tracks. Chance is the fraction that has this genre.
    pub pr_auc: Option<f64>,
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
            let right_segments =
                answers.classes_of(track).contains(&most_probable(&probabilities)).into();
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

        let (held_out, label_kind) = (held_out(data, groups, folds), data.label_kind());
        let size = if label_kind.is_exclusive() { labels.len() } else { 0 };
        let mut confusion = vec![vec![0; size]; size];
        let mut bins = [ConfidenceBin::default(); CONFIDENCE_BINS];
        let (mut by_track, mut by_segment) = (Proportion::default(), Proportion::default());
        for (track, outcome) in held_out.iter().zip(&outcomes) {
            if label_kind.is_exclusive() {
                confusion[track.classes[0]][track.predicted_class] += 1;
            }
            by_track.add(track.group, track.is_right().into(), 1);
            by_segment.add(track.group, outcome.right_segments, data.rows_of(track.track).len());
            let confidence = f64::from(track.confidence());
            let bin = &mut bins
                [((confidence * CONFIDENCE_BINS as f64) as usize).min(CONFIDENCE_BINS - 1)];
            bin.count += 1;
            bin.confidence += (confidence - bin.confidence) / bin.count as f64;
            bin.accuracy += (f64::from(track.is_right()) - bin.accuracy) / bin.count as f64;
        }

        let tracks = BTreeSet::from_iter(outcomes.iter().map(|outcome| outcome.track));
        let segments = tracks.iter().map(|&track| data.rows_of(track).len()).sum();
        let mut counts = vec![0; labels.len()];
        tracks
            .iter()
            .flat_map(|&track| data.classes_of(track))
            .for_each(|&class| counts[class] += 1);
        let classes = Vec::from_iter(labels.iter().enumerate().map(|(class, label)| {
            ClassMetrics::new(label, counts[class], class, &held_out, label_kind)
        }));
        let by_tracks =
            |score: &dyn Fn(&HeldOut) -> f64| mean(held_out.iter().map(score)).unwrap_or_default();
        let is_in_top3 = |HeldOut { classes, probabilities: all, .. }: &HeldOut| {
            let is_before = |a: usize, b: usize| all[a] > all[b] || (all[a] == all[b] && a < b);
            classes
                .iter()
                .any(|&own| (0..all.len()).filter(|&other| is_before(other, own)).count() < 3)
        };
        let fitted = || folds.iter().filter(|fold| !fold.tracks.is_empty());
        Ok(Self {
            label_kind,
            accuracy: by_track.fraction(),
            accuracy_interval: by_track.interval(tracks.len()),
            chance_accuracy: counts.into_iter().max().unwrap_or_default() as f64
                / tracks.len() as f64,
            segment_accuracy: by_segment.fraction(),
            segment_accuracy_interval: by_segment.interval(segments),
            balanced_accuracy: mean(classes.iter().filter_map(|class| class.recall))
                .unwrap_or_default(),
            top3_accuracy: by_tracks(&|track| is_in_top3(track).into()),
            roc_auc: mean(classes.iter().filter_map(|class| class.roc_auc)),
            pr_auc: mean(classes.iter().filter_map(|class| class.pr_auc)),
            log_loss: by_tracks(&|track| track.loss(label_kind)),
            mean_confidence: by_tracks(&|track| track.confidence().into()),
            fit_seconds: mean(fitted().map(|fold| fold.fit_seconds)).unwrap_or_default(),
            predict_seconds: mean(fitted().map(|fold| fold.predict_seconds)).unwrap_or_default(),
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

impl HeldOut {
    /// Whether the predicted genre is the track's, or one of its labels.
    pub fn is_right(&self) -> bool {
        self.classes.contains(&self.predicted_class)
    }

    /// The probability of the predicted genre.
    pub fn confidence(&self) -> f32 {
        self.probabilities[self.predicted_class]
    }

    fn loss(&self, kind: LabelKind) -> f64 {
        let surprise = |probability: f32| -f64::from(probability.max(f32::MIN_POSITIVE)).ln();
        if kind.is_exclusive() {
            return surprise(self.probabilities[self.classes[0]]);
        }
        let of_label = |(class, &probability)| match self.classes.contains(&class) {
            true => surprise(probability),
            false => surprise(1.0 - probability),
        };
        mean(self.probabilities.iter().enumerate().map(of_label)).unwrap_or_default()
    }
}

impl ClassMetrics {
    fn new(
        label: &str,
        tracks: usize,
        class: usize,
        held_out: &[HeldOut],
        kind: LabelKind,
    ) -> Self {
        let (mut right, mut actual, mut predicted) = (0, 0, 0);
        for track in held_out {
            let has_label = track.classes.contains(&class);
            let is_predicted = match kind {
                LabelKind::Exclusive => track.predicted_class == class,
                LabelKind::Independent => track.probabilities[class] > 0.5,
            };
            right += usize::from(has_label && is_predicted);
            (actual, predicted) =
                (actual + usize::from(has_label), predicted + usize::from(is_predicted));
        }
        let ratio = |part: usize, whole: usize| {
            (actual > 0 && whole > 0).then(|| part as f64 / whole as f64)
        };
        let areas = Ranking::new(held_out, class).areas(|_| 1.0);
        Self {
            label: label.to_owned(),
            tracks,
            precision: ratio(right, predicted),
            recall: ratio(right, actual),
            f1: ratio(2 * right, actual + predicted),
            roc_auc: areas.map(|[roc, _]| roc),
            pr_auc: areas.map(|[_, precision]| precision),
        }
    }
}

/// The prediction for each track that was scored, fold after fold.
pub(crate) fn held_out(data: &Dataset, groups: &Groups, folds: &[FoldOutcome]) -> Vec<HeldOut> {
    let outcomes = folds.iter().enumerate();
    let outcomes =
        outcomes.flat_map(|(number, fold)| fold.tracks.iter().map(move |track| (number, track)));
    let prediction = |(fold, TrackOutcome { track, probabilities, .. }): (usize, &TrackOutcome)| {
        let (own, predicted_class) = (data.track(*track), most_probable(probabilities));
        let label = match data.label_kind() {
            LabelKind::Exclusive => &data.labels()[data.class_of(*track)],
            LabelKind::Independent => &own.label,
        };
        HeldOut {
            name: own.name.clone(),
            label: label.clone(),
            predicted: data.labels()[predicted_class].clone(),
            probabilities: probabilities.clone(),
            track: *track,
            fold,
            group: groups.of_track(*track),
            classes: data.classes_of(*track).to_vec(),
            predicted_class,
        }
    };
    outcomes.map(prediction).collect()
}
