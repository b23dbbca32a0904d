//! How to read training data, up to its list of labelled files or its table.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use genrekit_core::{Error, LabelKind, Result, Track};
use genrekit_data::{
    Aliases, Artists, Collection, CollectionOptions, FmaSubset, Table, TableOptions,
};
use genrekit_spectrogram::SliceRecipe;

use super::labels::{self, GenreTagOptions, Labels};
use super::vocabulary;
use crate::model::front_ends::AnyFrontEnd;
use crate::model::registry::{EncoderOptions, Request};
use crate::predict::windows::DEFAULT_WINDOW_SECONDS;
use crate::stored::cache::Cache;

/// How to read training data.
#[derive(Clone, Debug, Default)]
pub struct CorpusOptions {
    /// The length of the windows that audio is cut into: 30 seconds by default. For a table, it
    /// is the length that a row describes, if there is no `length` column to say so.
    pub segment_seconds: Option<f64>,
    /// Spectrogram slices in place of the 57 features. They need audio, and the recipe sets the
    /// window length.
    pub slices: Option<SliceRecipe>,
    /// An encoder's embeddings in place of the 57 features. A table must hold just those.
    pub encoder: Option<EncoderOptions>,
    /// Keeps only this many examples from the start of each file. Classifying still uses all of a
    /// song.
    pub examples_per_track: Option<NonZeroUsize>,
    /// A list of each track's artist, which overrides the tags: see [`Artists`].
    pub artists: Option<PathBuf>,
    /// Ignores the artists and albums in the files' tags. Otherwise splits keep each artist and
    /// album on one side.
    pub ignore_tags: bool,
    /// The part of FMA to read.
    pub subset: Option<FmaSubset>,
    /// How to read a table.
    pub table: TableOptions,
    /// Where the labels of a folder come from.
    pub labels: Labels,
    /// Gives each track all the genres in its tags, in FMA's `genres_all` or in its label cell. A table
    /// or a manifest whose layout shows that it is multi-label needs no such option.
    pub multi_label: bool,
    /// Of tags or multi-label data, keeps only this many labels, those with the most tracks.
    pub top_labels: Option<NonZeroUsize>,
    /// Of tags or multi-label data, keeps only these labels, if there are any.
    pub only_labels: Vec<String>,
    /// The folder that a manifest's relative paths start at, if that is not the manifest's own.
    pub root: Option<PathBuf>,
    /// How to read [`Labels::Tags`]. The aliases and the fewest artists apply to multi-label data too.
    pub tags: GenreTagOptions,
    /// The cache for the tags and embeddings of audio. By default there is none.
    pub cache: Cache,
}

impl CorpusOptions {
    /// Checks these options for [`Corpus::open`](crate::Corpus::open) without reading the data. It fails if slices are
    /// requested from a table, if a length is out of range, or if the encoder or the list of
    /// artists cannot be read.
    pub fn check(&self, path: impl AsRef<Path>) -> Result<()> {
        if self.slices.is_some() && !Collection::is_at(path.as_ref()) {
            return Err(needs_audio("a network", path.as_ref()));
        }
        self.read_artists()
            .and(self.front_end(self.segment_seconds.unwrap_or(DEFAULT_WINDOW_SECONDS)))
            .map(drop)
    }

    /// Reads the list of artists, and returns a function that assigns them to tracks.
    fn read_artists(&self) -> Result<impl FnOnce(&mut [Track]) -> Result<()>> {
        let artists = self.artists.as_ref().map(Artists::read).transpose()?;
        Ok(move |tracks: &mut [Track]| match artists.zip(self.artists.as_ref()) {
            Some((artists, list)) => artists.apply(tracks).map_err(|error| error.in_file(list)),
            None => Ok(()),
        })
    }

    /// The labelled files of a folder or a manifest, and the errors of those whose tags are unreadable.
    pub(super) fn collection(
        &self,
        path: &Path,
        aliases: &Aliases,
    ) -> Result<(Collection, Vec<Error>)> {
        if self.table.group.is_some() || !self.table.ignore.is_empty() {
            return Err(Error::parameter("column", "a folder of audio has no columns to name"));
        }
        let (assign_artists, mut skipped) = (self.read_artists()?, Vec::new());
        let (subset, multi_label, root) = (self.subset, self.multi_label, self.root.clone());
        let mut collection = match self.labels {
            Labels::Tags => {
                let kind = if multi_label { LabelKind::Independent } else { LabelKind::Exclusive };
                let skip = |error| skipped.push(error);
                labels::from_tags(path, kind, aliases, &self.tags, &self.cache, skip)
            }
            _ => Collection::open_with(path, &CollectionOptions { subset, multi_label, root }),
        }
        .map_err(|error| error.in_file(path))?;
        let (paths, mut tracks): (Vec<_>, Vec<_>) = collection.files.into_iter().unzip();
        if self.ignore_tags && self.labels == Labels::Tags {
            tracks.iter_mut().for_each(|track| (track.artist, track.group) = (None, None));
        }
        assign_artists(&mut tracks)?;
        self.tidy_labels(&mut tracks, collection.label_kind, aliases, &mut collection.notes)
            .map_err(|error| error.in_file(path))?;
        collection.files =
            paths.into_iter().zip(tracks).filter(|(_, track)| !track.label.is_empty()).collect();
        if self.labels == Labels::GenreFolders && path.is_dir() && collection.split.is_none() {
            labels::check_are_genres(&collection, &self.cache)
                .map_err(|error| error.in_file(path))?;
        }
        Ok((collection, skipped))
    }

    /// A feature table, with the artists from the list. A track may be left with an empty label.
    pub(super) fn read_table(&self, path: &Path, aliases: &Aliases) -> Result<Table> {
        if self.root.is_some() {
            return Err(Error::parameter("root", "it is for a manifest"));
        }
        let multi_label = self.multi_label || self.table.multi_label;
        let assign_artists = self.read_artists()?;
        let mut table = Table::read(path, &TableOptions { multi_label, ..self.table.clone() })?;
        assign_artists(table.data.tracks_mut())?;
        let kind = table.data.label_kind();
        let tidied = self.tidy_labels(table.data.tracks_mut(), kind, aliases, &mut table.notes);
        tidied.map(|()| table).map_err(|error| error.in_file(path))
    }

    fn tidy_labels(
        &self,
        tracks: &mut [Track],
        kind: LabelKind,
        aliases: &Aliases,
        notes: &mut Vec<String>,
    ) -> Result<()> {
        match self.top_labels {
            _ if self.has_free_labels(kind) => {
                vocabulary::tidy_labels(tracks, aliases, self, notes)
            }
            Some(_) => {
                Err(Error::parameter("top labels", "they are for tags and multi-label data"))
            }
            None => Ok(()),
        }
    }

    fn has_free_labels(&self, kind: LabelKind) -> bool {
        self.labels == Labels::Tags || !kind.is_exclusive()
    }

    /// Fails if there are aliases that training on such labels would ignore.
    pub(super) fn check_aliases_apply(&self, kind: LabelKind) -> Result<()> {
        if self.tags.aliases.is_some() && !self.has_free_labels(kind) {
            return Err(Error::parameter("aliases", "they are for tags and multi-label data"));
        }
        Ok(())
    }

    pub(super) fn front_end(&self, seconds: f64) -> Result<AnyFrontEnd> {
        AnyFrontEnd::open(Request {
            window_seconds: seconds,
            slices: self.slices,
            encoder: self.encoder.as_ref(),
        })
    }
}

pub(super) fn needs_audio(who: &str, table: &Path) -> Error {
    let cause = format!("{who} learns from a folder of audio, not from a table");
    table.metadata().map_or_else(Error::from, |_| Error::Unsuitable(cause)).in_file(table)
}
