//! Finds the songs whose genre tag a model doubts.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use genrekit_core::probability::checked;
use genrekit_core::split::{Fold, Groups};
use genrekit_core::{AudioModel, Dataset, Error, LabelKind, Learner, Result, Track, check_range};
use genrekit_data::{Aliases, Collection};
use genrekit_support::parallel;
use ndarray::Axis;
use serde::{Deserialize, Serialize};

use super::corpus::Corpus;
use super::corpus_options::CorpusOptions;
use super::labels::{GenreTagOptions, tagged_files};
use super::method::AnyMethod;
use super::styles::LabelKeys;
use crate::model::trained::Model;
use crate::predict::prediction::{Genre, Reason};
use crate::stored::cache::Cache;

const FOLDS: usize = 10;

/// Which genre tags count as doubtful.
#[derive(Clone, Debug)]
pub struct CheckOptions {
    /// A tag is doubted if its probability is under this, and another genre is at least twice as
    /// likely. The default is 0.2.
    pub max_probability: f32,
    /// How to read the tags.
    pub tags: GenreTagOptions,
    /// The cache. By default there is none.
    pub cache: Cache,
}

impl Default for CheckOptions {
    fn default() -> Self {
        Self { max_probability: 0.2, tags: Default::default(), cache: Cache::default() }
    }
}

/// A song whose genre tag a model doubts.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Doubt {
    /// The song's file.
    #[serde(skip)]
    pub path: PathBuf,
    /// The genre in its tags, with the probability that the model gives it.
    pub tag: Genre,
    /// The model's most likely genre, if it gives one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub genre: Option<Genre>,
    /// Why it gives none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<Reason>,
}

/// The result of checking genre tags.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct TagCheck {
    /// The doubted songs, the most doubtful first.
    pub doubts: Vec<Doubt>,
    /// The number of songs that were judged.
    pub judged: usize,
    /// How many of those were judged by a model that was fitted again without their artist.
    pub held_out: usize,
    /// Why each missing or broken file was skipped.
    pub skipped: Vec<Error>,
    /// What else was left out, in words for the user.
    pub notes: Vec<String>,
}

/// A song with a genre tag, and the labels that agree with that.
struct Song {
    path: PathBuf,
    track: Track,
    labels: Vec<usize>,
}

/// Judges the genre tags of files by a model as it is. `progress` is told the fraction that is done.
/// For a model that may have been trained on them, use [`Model::check_tags`].
///
/// Genres that genrekit wrote, or that the model does not know, are left out. It fails if the options
/// are out of range, if the aliases or the history cannot be read, or if the model cannot take audio.
pub fn check_tags(
    model: &(impl AudioModel + ?Sized),
    paths: &[impl AsRef<Path> + Sync],
    options: &CheckOptions,
    progress: impl Fn(f64) + Sync,
) -> Result<TagCheck> {
    let (mut check, songs) = TagCheck::start(model, paths, &options.tags.read_aliases()?, options)?;
    check.predict(model, &songs, options, progress).map(|()| check)
}

impl Model {
    /// Judges the genre tags of files as [`check_tags`] does, but never by a model that knows the
    /// song's artist. For the artists that this model was trained on, its learner is fitted again in
    /// folds of these files. They are left out if the files are under half of its training data.
    ///
    /// The aliases that the model was trained with apply too. It fails as that function does, and if a network would have to be trained again.
    pub fn check_tags(
        &self,
        paths: &[impl AsRef<Path> + Sync],
        options: &CheckOptions,
        progress: impl Fn(f64) + Sync,
    ) -> Result<TagCheck> {
        let mut aliases = Aliases(self.training.aliases.clone());
        aliases.0.extend(options.tags.read_aliases()?.0);
        let (mut check, songs) = TagCheck::start(self, paths, &aliases, options)?;
        // The built-in model was trained on no user's tags.
        let is_known = |song: &Song| !self.has_standard_genres && self.training.knows(&song.track);
        let (known, new): (Vec<_>, Vec<_>) = songs.into_iter().partition(is_known);
        if 2 * known.len() >= self.training.tracks.iter().sum::<usize>().max(1) {
            self.judge_in_folds(&known, options, &mut check, &progress)?;
        } else if !known.is_empty() {
            check.notes.push(format!(
                "songs by artists that the model was trained on, which need the whole library to be checked: {}",
                known.len()
            ));
        }
        check.predict(self, &new, options, progress).map(|()| check)
    }

    fn judge_in_folds(
        &self,
        songs: &[Song],
        options: &CheckOptions,
        check: &mut TagCheck,
        progress: impl Fn(f64) + Sync,
    ) -> Result<()> {
        let Ok(learner @ AnyMethod::Classical(_)) = AnyMethod::deserialize(&self.learner) else {
            let cause = "the model is a network that was trained on these songs; check them with a classical learner";
            return Err(Error::Unsuitable(cause.into()));
        };
        let relabelled = |song: &Song| {
            (
                song.path.clone(),
                Track { label: self.labels[song.labels[0]].clone(), ..song.track.clone() },
            )
        };
        let collection =
            Collection { files: songs.iter().map(relabelled).collect(), ..Default::default() };
        let reading = CorpusOptions { cache: options.cache.clone(), ..Default::default() };
        let Corpus { data, skipped, notes, .. } =
            Corpus::gather(collection, self.front_end.clone(), &reading, progress)?;
        check.skipped.extend(skipped);
        check.notes.extend(notes);

        let by_name: HashMap<_, _> = songs.iter().map(|song| (&song.track.name, song)).collect();
        let (groups, before) = (Groups::of(&data), check.judged);
        let folds = groups.folds(&data, FOLDS.min(groups.count()), self.training.seed)?;
        for found in
            parallel::map(&folds, |fold| held_out_genres(&data, fold, &learner, self.training.seed))
        {
            for (track, genres) in found? {
                check.judge(self, by_name[&data.tracks()[track].name], &genres, None, options);
            }
        }
        check.held_out = check.judged - before;
        let alone = data.tracks().len() - check.held_out;
        check.notes.extend(
            (alone > 0).then(|| format!("songs whose genre has too few other artists: {alone}")),
        );
        Ok(())
    }
}

/// The genres of each test track of a fold, if its own genre is among the training tracks.
fn held_out_genres(
    data: &Dataset,
    fold: &Fold,
    learner: &AnyMethod,
    seed: u64,
) -> Result<Vec<(usize, Vec<Genre>)>> {
    let train = data.subset(&fold.train);
    if train.check_learnable().is_err() {
        return Ok(Vec::new());
    }
    let classifier = learner.fit(&train, seed)?;
    let genres = |&track: &usize| {
        let rows = checked(&classifier, data.subset(&[track]).rows(), data.labels().len())?;
        let pairs = data.labels().iter().cloned().zip(rows.mean_axis(Axis(0)).unwrap_or_default());
        Ok((track, pairs.map(|(label, probability)| Genre { label, probability }).collect()))
    };
    fold.test
        .iter()
        .filter(|&&track| train.classes().contains(&data.class_of(track)))
        .map(genres)
        .collect()
}

impl TagCheck {
    fn start(
        model: &(impl AudioModel + ?Sized),
        paths: &[impl AsRef<Path> + Sync],
        aliases: &Aliases,
        options: &CheckOptions,
    ) -> Result<(Self, Vec<Song>)> {
        check_range("maximum probability", options.max_probability, 0.0, 1.0)?;
        model.check_takes_audio()?;
        let (mut check, keys) = (Self::default(), LabelKeys::of(model));
        let tagged = tagged_files(
            paths,
            LabelKind::Exclusive,
            aliases,
            &options.tags,
            &options.cache,
            |error| check.skipped.push(error),
        )?;
        let (mut songs, mut agreeing, mut unknown) =
            (Vec::new(), HashMap::new(), BTreeMap::<_, usize>::new());
        for (path, track) in tagged.files {
            match agreeing
                .entry(track.label.clone())
                .or_insert_with(|| keys.agreeing_with(&track.label))
            {
                labels if labels.is_empty() => *unknown.entry(track.label).or_default() += 1,
                labels => songs.push(Song { path, track, labels: labels.clone() }),
            }
        }
        check.notes = tagged.notes;
        if !unknown.is_empty() {
            let genres =
                Vec::from_iter(unknown.iter().map(|(genre, count)| format!("{genre} ({count})")));
            check.notes.push(format!(
                "files in genres that the model does not know: {}",
                genres.join(", ")
            ));
        }
        Ok((check, songs))
    }

    /// Judges songs by a model's predictions, and puts all the doubts in order.
    fn predict(
        &mut self,
        model: &(impl AudioModel + ?Sized),
        songs: &[Song],
        options: &CheckOptions,
        progress: impl Fn(f64) + Sync,
    ) -> Result<()> {
        options.cache.classify_files(model, songs, progress, |song, prediction| {
            match prediction {
                Ok(found) => self.judge(model, song, &found.genres, found.reason, options),
                Err(error) => self.skipped.push(error),
            }
            Ok(())
        })?;
        self.doubts.sort_by(|a, b| {
            a.tag.probability.total_cmp(&b.tag.probability).then_with(|| a.path.cmp(&b.path))
        });
        Ok(())
    }

    fn judge(
        &mut self,
        model: &(impl AudioModel + ?Sized),
        song: &Song,
        genres: &[Genre],
        reason: Option<Reason>,
        options: &CheckOptions,
    ) {
        self.judged += 1;
        let agrees =
            |genre: &&Genre| song.labels.iter().any(|&label| model.labels()[label] == genre.label);
        let probability =
            genres.iter().filter(agrees).fold(0.0, |sum, genre| sum + genre.probability);
        let genre = genres
            .iter()
            .filter_map(|genre| genre.as_tag(model))
            .max_by(|a, b| a.probability.total_cmp(&b.probability));
        if probability < options.max_probability
            && genre.as_ref().is_none_or(|best| best.probability >= 2.0 * probability)
        {
            let tag = Genre { label: song.track.label.clone(), probability };
            self.doubts.push(Doubt { path: song.path.clone(), tag, genre, reason });
        }
    }
}

impl AsRef<Path> for Song {
    fn as_ref(&self) -> &Path {
        &self.path
    }
}
