//! From a folder or a table to examples that a model can learn from.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use genrekit_classical::CopyFinder;
use genrekit_core::{Dataset, Error, FrontEnd, Result, Track};
use genrekit_data::{Aliases, Collection, SplitLists, Table};
use genrekit_dsp::feature_names;
use ndarray::{Array2, Axis};

use super::corpus_options::{CorpusOptions, needs_audio};
use super::labels::Labels;
use super::table_rows;
use crate::extract::artists::artist_and_album_in;
use crate::extract::row_length::row_seconds;
use crate::model::analysis;
use crate::model::columns::positions_by_name;
use crate::model::embedder::Embedder;
use crate::model::front_ends::AnyFrontEnd;
use crate::predict::batch::{self, FileProgress};
use crate::predict::prediction::Reason;
use crate::predict::windows::DEFAULT_WINDOW_SECONDS;
use crate::stored::reader::Reader;

/// Labelled examples, with the front end that makes more like them from audio.
#[derive(Debug)]
#[non_exhaustive]
pub struct Corpus<F = AnyFrontEnd> {
    /// The examples.
    pub data: Dataset,
    /// The front end that a model trained on the examples applies to audio.
    pub front_end: F,
    /// The split that was published with the data, as for FMA.
    pub split: Option<SplitLists>,
    /// The file of each track. It is empty unless the examples were computed from audio.
    pub paths: Vec<PathBuf>,
    /// Why each missing or broken file was skipped.
    pub skipped: Vec<Error>,
    /// What else was left out, in words for the user.
    pub notes: Vec<String>,
    /// What was kept but looks wrong, in words for the user.
    pub warnings: Vec<String>,
    /// The 57 features of the same windows, where the examples are something else.
    pub(crate) features: Option<Dataset>,
    /// The aliases that were applied to the labels.
    pub(crate) aliases: Aliases,
}

impl Corpus {
    /// Reads a feature table, or computes the examples of a folder of audio, a manifest or FMA.
    /// `progress` is told the fraction that is done. It fails if [`CorpusOptions::check`] would, if
    /// the table or folder cannot be read, or if it has no usable track. A bad audio file goes into
    /// `skipped`.
    pub fn open(
        path: impl AsRef<Path>,
        options: &CorpusOptions,
        progress: impl Fn(f64) + Sync,
    ) -> Result<Self> {
        let path = path.as_ref();
        if options.labels != Labels::default() && path.is_file() {
            return Err(Error::parameter("labels", "a table or a manifest has labels of its own"));
        }
        if Collection::is_at(path) {
            let front_end =
                options.front_end(options.segment_seconds.unwrap_or(DEFAULT_WINDOW_SECONDS))?;
            return Self::of_folder(path, front_end, options, progress);
        }
        if options.slices.is_some() {
            return Err(needs_audio("a network", path));
        }
        let aliases = options.tags.read_aliases()?;
        let table = options.read_table(path, &aliases)?;
        options.check_aliases_apply(table.data.label_kind())?;
        Ok(Self { aliases, ..Self::of_table(table, options).map_err(|error| error.in_file(path))? })
    }

    /// Makes a corpus from a table. As with audio, the columns are in the front end's order, and
    /// silent rows are left out. It fails if `segment_seconds` contradicts the table's own lengths,
    /// or if every row is silent.
    pub fn from_table(table: Table, segment_seconds: Option<f64>) -> Result<Self> {
        Self::of_table(table, &CorpusOptions { segment_seconds, ..CorpusOptions::default() })
    }

    fn of_table(table: Table, options: &CorpusOptions) -> Result<Self> {
        let front_end = options.front_end(row_seconds(&table, options.segment_seconds)?)?;
        let (Table { data, mut notes, warnings, .. }, layout) = (table, front_end.layout());
        let known = positions_by_name(&layout);
        if options.encoder.is_some() && !data.columns().iter().any(|name| known.contains_key(name))
        {
            return Err(Error::Unsuitable(
                "the table does not hold this encoder's embeddings".into(),
            ));
        }
        let (data, silent) = table_rows::as_from_audio(&data, &front_end)?;
        notes.extend((silent > 0).then(|| format!("silent rows: {silent}")));
        Ok(Self { notes, warnings, ..Self::new(data, front_end)? })
    }
}

impl<F: FrontEnd> Corpus<F> {
    /// Makes a corpus from your own examples, and the front end that computes such examples from
    /// audio. A model uses the front end's columns that `data` names. It fails if a layout is
    /// invalid, or if either has images and the two layouts differ.
    pub fn new(data: Dataset, front_end: F) -> Result<Self> {
        let layout = front_end.layout();
        layout.check().and(data.layout().check())?;
        let has_images = data.columns().is_empty() || layout.columns().is_empty();
        if has_images && *data.layout() != layout {
            return Err(Error::parameter(
                "front end",
                "its examples are not shaped like the data's",
            ));
        }
        let (paths, skipped, notes, warnings, aliases) = Default::default();
        Ok(Self {
            data,
            front_end,
            split: None,
            paths,
            skipped,
            notes,
            warnings,
            features: None,
            aliases,
        })
    }

    /// Computes the examples of a folder of audio with your own front end. It fails if `options`
    /// sets a segment length, slices or an encoder, if `path` is a table, if the folder or the list
    /// of artists cannot be read, or if no file is usable.
    pub fn open_with(
        path: impl AsRef<Path>,
        front_end: F,
        options: &CorpusOptions,
        progress: impl Fn(f64) + Sync,
    ) -> Result<Self> {
        let CorpusOptions { segment_seconds: None, slices: None, encoder: None, .. } = options
        else {
            let reason = "your own front end takes no segment length, slices or encoder";
            return Err(Error::parameter("options", reason));
        };
        let path = path.as_ref();
        if !Collection::is_at(path) {
            return Err(needs_audio("a model with your own front end", path));
        }
        Self::of_folder(path, front_end, options, progress)
    }

    /// Applies any front end to a collection's files, in parallel. It fails if the front end's
    /// layout is invalid, or if no file is usable.
    pub fn from_collection(
        collection: Collection,
        front_end: F,
        progress: impl Fn(f64) + Sync,
    ) -> Result<Self> {
        Self::gather(collection, front_end, &CorpusOptions::default(), progress)
    }

    fn of_folder(
        path: &Path,
        front_end: F,
        options: &CorpusOptions,
        progress: impl Fn(f64) + Sync,
    ) -> Result<Self> {
        let aliases = options.tags.read_aliases()?;
        let (collection, skipped) = options.collection(path, &aliases)?;
        options.check_aliases_apply(collection.label_kind)?;
        let mut corpus = Self::gather(collection, front_end, options, progress)
            .map_err(|error| error.in_file(path))?;
        corpus.skipped.extend(skipped);
        Ok(Self { aliases, ..corpus })
    }

    pub(super) fn gather(
        collection: Collection,
        front_end: F,
        options: &CorpusOptions,
        progress: impl Fn(f64) + Sync,
    ) -> Result<Self> {
        let layout = front_end.layout();
        layout.check()?;
        let max_examples = options.examples_per_track.map_or(usize::MAX, NonZeroUsize::get);
        let max_values = max_examples.saturating_mul(layout.width());
        // They are for the outlier detector, which a front end that recognizes music does not need.
        let keeps_features =
            (options.slices.is_some() || options.encoder.is_some()) && front_end.tags().is_empty();
        let Collection { files, split, label_kind, mut notes } = collection;
        // A published collection has lists of its own.
        let reads_tags = !options.ignore_tags && split.is_none();
        let (copy_finder, embedder) = (CopyFinder::built_in(), Embedder::new(front_end));
        let reader = Reader::new(&embedder, &options.cache);
        let work = |(path, track): &(PathBuf, Track), file_progress: &FileProgress| {
            let (mut values, mut standard_rows) =
                (Vec::new(), Array2::zeros((0, feature_names().len())));
            let (mut file, mut track) = (options.cache.file(path), track.clone());
            let (windows, _) =
                reader.analyse(&mut file, file_progress, embedder.front_end.takes_excerpts())?;
            for (_, analysis) in windows.iter().flatten() {
                let [rows, features] = analysis::split(analysis, embedder.width)?;
                standard_rows.append(Axis(0), features).map_err(Error::other)?;
                values.extend(rows.iter().take(max_values - values.len()));
            }
            if reads_tags {
                artist_and_album_in(&file.tags().unwrap_or_default()).apply(&mut track);
            }
            let reason = if windows.contains(&None) { Reason::Silent } else { Reason::TooShort };
            let reason = values.is_empty().then_some(reason);
            Ok((track, values, standard_rows, reason))
        };
        let (mut builder, mut features) = (
            Dataset::builder(layout).with_label_kind(label_kind),
            Dataset::builder(feature_names().to_vec()),
        );
        let (mut positions, mut paths, mut skipped) = (Vec::new(), Vec::new(), Vec::new());
        batch::run(&files, progress, work, |(path, _), outcome: Result<_>| {
            let added = outcome.and_then(|(track, values, standard_rows, reason)| {
                if let Some(reason) = reason {
                    notes.push(format!("{} is {reason}", path.display()));
                    return Ok(());
                }
                builder.push(track.clone(), &values)?;
                paths.push(path.clone());
                positions.push(copy_finder.position(standard_rows.view()));
                if keeps_features && !standard_rows.is_empty() {
                    features.push(track, &Vec::from_iter(standard_rows))?;
                }
                Ok(())
            });
            skipped.extend(added.err().map(|error| error.in_file(path)));
            Ok(())
        })?;
        let mut data = builder.build().map_err(|error| match skipped.first() {
            Some(first) => {
                Error::Empty(format!("none of its {} files is usable; {first}", files.len()))
            }
            None => error,
        })?;
        data.set_recordings(CopyFinder::recordings(&positions))?;
        Ok(Self {
            data,
            front_end: embedder.front_end,
            split,
            paths,
            skipped,
            notes,
            warnings: Vec::new(),
            features: features.build().ok(),
            aliases: Aliases::default(),
        })
    }
}
