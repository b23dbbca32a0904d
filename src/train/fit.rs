//! Trains a model.

use std::collections::BTreeSet;

use genrekit_classical::OutlierDetector;
use genrekit_core::probability::check_label_kind;
use genrekit_core::{Classifier, Dataset, Error, FrontEnd, Learner, Result, Sound};
use genrekit_dsp::feature_names;
use ndarray::Axis;
use serde::Serialize;

use super::corpus::Corpus;
use crate::model::columns::StandardFeatures;
use crate::model::summary::{TrainingSummary, hashes};
use crate::model::trained::Model;

impl<F: FrontEnd + Clone, C: Classifier> Model<F, C> {
    /// Fits `learner` on all of `corpus`, and keeps the learner's settings in the model. It fails
    /// if the corpus has fewer than two genres, or if the learner fails.
    pub fn train<L: Learner<Classifier = C> + Serialize>(
        corpus: &Corpus<F>,
        learner: &L,
        seed: u64,
    ) -> Result<Self> {
        let data = &corpus.data;
        data.check_learnable()?;
        let mut tracks = vec![0; data.labels().len()];
        let classes = (0..data.tracks().len()).flat_map(|track| data.classes_of(track));
        classes.for_each(|&class| tracks[class] += 1);
        let classifier = learner.fit(data, seed)?;
        check_label_kind(&classifier, data)?;
        Ok(Self {
            labels: data.labels().to_vec(),
            columns: data.columns().to_vec(),
            front_end: corpus.front_end.clone(),
            learner: serde_json::to_value(learner).map_err(|e| Error::parameter("learner", e))?,
            training: TrainingSummary {
                tracks,
                examples: data.len(),
                artists: data.artist_count(),
                seed,
                aliases: corpus.aliases.0.clone(),
                hashes: BTreeSet::from_iter(data.tracks().iter().flat_map(hashes))
                    .into_iter()
                    .collect(),
            },
            classifier,
            outlier_detector: fit_outlier_detector(corpus.features.as_ref().unwrap_or(data))?,
            accepted_sounds: sounds_in(data, &corpus.front_end),
            has_standard_genres: false,
            column_map: Default::default(),
        })
    }
}

/// The kinds of sound beside music that make up a fifth of some genre's examples.
fn sounds_in(data: &Dataset, front_end: &impl FrontEnd) -> Vec<Sound> {
    if *data.layout() != front_end.layout() {
        return Vec::new();
    }
    let sounds = Vec::from_iter(data.rows().outer_iter().map(|row| front_end.describe(row).0));
    let is_common = |sound: &Sound| {
        (0..data.labels().len()).any(|class| {
            let own = || (0..data.len()).filter(|&row| data.classes_of_row(row).contains(&class));
            5 * own().filter(|&row| sounds[row] == *sound).count() >= own().count().max(1)
        })
    };
    [Sound::Speech, Sound::Other].into_iter().filter(is_common).collect()
}

/// With under 50 tracks, the model gets the built-in outlier detector, unless that rejects one of
/// its training tracks. Data without the 57 features gets none.
fn fit_outlier_detector(data: &Dataset) -> Result<Option<OutlierDetector>> {
    let Some(positions) = StandardFeatures::among(data.columns()).positions else {
        return Ok(None);
    };
    let features =
        data.with_columns(feature_names().to_vec(), data.rows().select(Axis(1), &positions))?;
    let accepts_all =
        |detector: &OutlierDetector| matches!(detector.count_outliers(features.rows()), Ok(0));
    Ok(OutlierDetector::fit(&features)?
        .or_else(|| Some(OutlierDetector::of_common_music()).filter(accepts_all)))
}
