//! The areas under the ROC curve and under the precision-recall curve.

use crate::HeldOut;

/// Held-out tracks, from the highest probability of one label down.
pub(crate) struct Ranking(Vec<Entry>);

struct Entry {
    probability: f32,
    has_label: bool,
    group: usize,
}

impl Ranking {
    pub fn new(tracks: &[HeldOut], class: usize) -> Self {
        let entry = |track: &HeldOut| Entry {
            probability: track.probabilities[class],
            has_label: track.classes.contains(&class),
            group: track.group,
        };
        let mut entries = Vec::from_iter(tracks.iter().map(entry));
        entries.sort_unstable_by(|a, b| b.probability.total_cmp(&a.probability));
        Self(entries)
    }

    /// A ranking for each label.
    pub fn all(tracks: &[HeldOut]) -> Vec<Self> {
        let classes = tracks.first().map_or(0, |track| track.probabilities.len());
        (0..classes).map(|class| Self::new(tracks, class)).collect()
    }

    /// scikit-learn's `roc_auc_score` and `average_precision_score`, where each track counts as often
    /// as `weight` says for its group. They are `None` if no track has the label, or if all do.
    pub fn areas(&self, weight: impl Fn(usize) -> f64) -> Option<[f64; 2]> {
        let (mut positives, mut negatives, mut roc, mut precision) = (0.0, 0.0, 0.0, 0.0);
        for tied in self.0.chunk_by(|a, b| a.probability == b.probability) {
            let mut found = [0.0; 2];
            tied.iter()
                .for_each(|entry| found[usize::from(entry.has_label)] += weight(entry.group));
            roc += found[0] * (positives + found[1] / 2.0);
            (negatives, positives) = (negatives + found[0], positives + found[1]);
            if found[1] > 0.0 {
                precision += found[1] * positives / (positives + negatives);
            }
        }
        (positives * negatives > 0.0)
            .then(|| [roc / (positives * negatives), precision / positives])
    }
}

/// The mean ROC-AUC of the labels that have one.
pub(crate) fn mean_roc_auc(rankings: &[Ranking], weight: impl Fn(usize) -> f64) -> Option<f64> {
    mean(rankings.iter().filter_map(|ranking| Some(ranking.areas(&weight)?[0])))
}

/// The mean, if there are any values.
pub(crate) fn mean(values: impl Iterator<Item = f64>) -> Option<f64> {
    let (sum, count) = values.fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    (count > 0.0).then(|| sum / count)
}
