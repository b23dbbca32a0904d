//! Scores a finished model on data whose genres may differ from its own.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use genrekit_core::probability::{FLOOR, ranking};
use genrekit_core::{AudioModel, Classifier, Dataset, Error, Result, Track};
use genrekit_data::{Collection, Table};
use genrekit_eval::Metrics;
use genrekit_support::parallel;
use ndarray::Axis;
use serde::Serialize;

use super::corpus_options::CorpusOptions;
use super::label_map::LabelMap;
use super::table_rows;
use crate::extract::artists::artist_and_album_in;
use crate::model::trained::Model;

/// How well a finished model does on labelled data.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Assessment {
    /// The scores, when the model chooses among the genres that it shares with the data.
    #[serde(flatten)]
    pub metrics: Metrics,
    /// The accuracy when it chooses among all its labels, and may give no genre.
    pub accuracy_among_all_labels: f64,
    /// How many of the tracks, or their artists, the model was trained on. It is `None` if the model has
    /// no record of that.
    pub tracks_known_from_training: Option<usize>,
    /// The file of each track, unless the data is a table.
    #[serde(skip)]
    pub paths: Vec<PathBuf>,
    /// Why each missing or broken file was skipped.
    #[serde(skip)]
    pub skipped: Vec<Error>,
    /// What else was left out, in words for the user.
    #[serde(skip)]
    pub notes: Vec<String>,
    #[serde(skip)]
    tracks: Vec<Track>,
}

/// A track with its file, and the probability of each of the model's labels if it gets a genre.
type Answer = (Track, Option<PathBuf>, Option<Vec<f32>>);

/// Scores a model on a folder of audio or a manifest, without training it. `progress` is told the
/// fraction that is done. Use [`Model::assess`] for a model that has a record of its training data.
///
/// The aliases in `options` apply to the labels of the data and of the model, and so map one set to the
/// other. A style such as `Electronic---House` also counts for its genre. It fails if the data cannot
/// be read, is a table, or shares fewer than two genres with the model.
pub fn assess(
    model: &(impl AudioModel + ?Sized),
    data: impl AsRef<Path>,
    options: &CorpusOptions,
    progress: impl Fn(f64) + Sync,
) -> Result<Assessment> {
    let (data, aliases) = (data.as_ref(), options.tags.read_aliases()?);
    if !Collection::is_at(data) {
        let cause = data.metadata().map_or_else(Error::from, |_| {
            Error::Unsuitable("this model takes audio, not a table".into())
        });
        return Err(cause.in_file(data));
    }
    let (Collection { mut files, notes, split, label_kind }, mut skipped) =
        options.collection(data, &aliases)?;
    let map =
        LabelMap::new(model.labels(), files.iter().map(|(_, track)| track), label_kind, &aliases)
            .map_err(|error| error.in_file(data))?;
    files.retain(|(_, track)| !map.genres_of(track).is_empty());
    if !options.ignore_tags && split.is_none() {
        let tags =
            parallel::map(&files, |(path, _)| options.cache.file(path).tags().unwrap_or_default());
        files
            .iter_mut()
            .zip(tags)
            .for_each(|((_, track), tags)| artist_and_album_in(&tags).apply(track));
    }
    let (paths, tracks): (Vec<_>, Vec<_>) = files.into_iter().unzip();
    let positions = BTreeMap::from_iter(model.labels().iter().zip(0usize..));
    let (mut answers, mut tracks) = (Vec::new(), tracks.into_iter());
    options.cache.classify_files(model, &paths, progress, |path, prediction| {
        if let (Some(track), Ok(prediction)) =
            (tracks.next(), prediction.map_err(|error| skipped.push(error)))
        {
            let mut row = vec![0.0; model.labels().len()];
            prediction
                .genres
                .iter()
                .for_each(|genre| row[positions[&genre.label]] = genre.probability);
            answers.push((track, Some(path.clone()), prediction.reason.is_none().then_some(row)));
        }
        Ok(())
    })?;
    map.score(answers, notes)
        .map(|found| Assessment { skipped, ..found })
        .map_err(|error| error.in_file(data))
}

impl Model {
    /// Scores this model as [`assess`] does, and counts the tracks that it knows from training. The data
    /// may also be a table with the model's columns.
    pub fn assess(
        &self,
        data: impl AsRef<Path>,
        options: &CorpusOptions,
        progress: impl Fn(f64) + Sync,
    ) -> Result<Assessment> {
        let data = data.as_ref();
        let mut found = match Collection::is_at(data) {
            true => assess(self, data, options, progress),
            false => self.assess_table(data, options).map_err(|error| error.in_file(data)),
        }?;
        let known = found.tracks.iter().filter(|track| self.training.knows(track)).count();
        found.tracks_known_from_training = (!self.training.hashes.is_empty()).then_some(known);
        Ok(found)
    }

    fn assess_table(&self, path: &Path, options: &CorpusOptions) -> Result<Assessment> {
        let aliases = options.tags.read_aliases()?;
        let Table { data, notes, .. } = options.read_table(path, &aliases)?;
        let (data, _) = table_rows::as_from_audio(&data, &self.front_end)?;
        let columns =
            self.columns.iter().map(|name| data.columns().iter().position(|own| own == name));
        let missing =
            || Error::Unsuitable("the table lacks the model's columns, so give the audio".into());
        let columns = columns
            .collect::<Option<Vec<_>>>()
            .filter(|columns| !columns.is_empty())
            .ok_or_else(missing)?;
        let rows = self.probabilities(data.rows().select(Axis(1), &columns).view())?;
        let answer = |(index, track): (usize, &Track)| {
            let mean = rows.slice_axis(Axis(0), data.rows_of(index).into()).mean_axis(Axis(0));
            (track.clone(), None, mean.map(|mean| mean.to_vec()))
        };
        LabelMap::new(&self.labels, data.tracks().iter(), data.label_kind(), &aliases)?
            .score(data.tracks().iter().enumerate().map(answer).collect(), notes)
    }
}

impl LabelMap {
    /// A track that gets no genre has equal probabilities, except that its own are the least.
    fn score(&self, answers: Vec<Answer>, mut notes: Vec<String>) -> Result<Assessment> {
        let (mut data, mut paths, mut tracks, mut right) = (
            Dataset::builder(self.genres.clone()).with_label_kind(self.label_kind),
            Vec::new(),
            Vec::new(),
            0.0,
        );
        for (track, path, probabilities) in answers {
            let genres = self.genres_of(&track);
            if genres.is_empty() {
                continue;
            }
            let mut row = vec![FLOOR; self.genres.len()];
            if probabilities.is_none() || self.label_kind.is_exclusive() {
                genres.iter().for_each(|&genre| row[genre] *= 0.99);
            }
            for (&probability, own) in probabilities.iter().flatten().zip(&self.of_model) {
                own.iter().for_each(|&own| row[own] += probability);
            }
            let first = probabilities.and_then(|all| self.of_model[ranking(&all)[0]]);
            right += f64::from(first.is_some_and(|first| genres.contains(&first)));
            let total = if self.label_kind.is_exclusive() { row.iter().sum() } else { 1.0 };
            let mut relabelled = track.clone();
            relabelled.set_labels(genres.iter().map(|&genre| &self.genres[genre]));
            data.push(relabelled, &Vec::from_iter(row.iter().map(|p| (p / total).min(1.0))))?;
            paths.extend(path);
            tracks.push(track);
        }
        let unknown = self.of_data.iter().filter(|(_, (genre, _))| genre.is_none());
        let unknown =
            Vec::from_iter(unknown.map(|(label, (_, count))| format!("{label} ({count})")));
        if !unknown.is_empty() {
            notes.push(format!(
                "tracks in genres that the model does not know: {}",
                unknown.join(", ")
            ));
        }
        Ok(Assessment {
            metrics: Metrics::of_answers(&data.build()?.with_labels(&self.genres)?)?,
            accuracy_among_all_labels: right / tracks.len() as f64,
            tracks_known_from_training: None,
            paths,
            skipped: Vec::new(),
            notes,
            tracks,
        })
    }
}
