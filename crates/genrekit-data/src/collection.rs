//! Audio files with their genres.

use std::path::{Path, PathBuf};

use genrekit_core::{Error, LabelKind, Result, Track};

use crate::files::{AudioSearch, GTZAN_FOLDERS};
use crate::fma::{self, FmaSubset};
use crate::manifest;
use crate::split_lists::SplitLists;
use crate::table::Table;

/// Labelled audio files. A listed file may still turn out to be missing or broken.
#[derive(Clone, Debug, Default)]
pub struct Collection {
    /// Each file, with its track.
    pub files: Vec<(PathBuf, Track)>,
    /// The split that the collection's makers published, if it has one.
    pub split: Option<SplitLists>,
    /// Whether each track has one label, or [lists several](Track::labels).
    pub label_kind: LabelKind,
    /// Messages for the user about what was left out.
    pub notes: Vec<String>,
}

/// How to read a [`Collection`].
#[derive(Clone, Debug, Default)]
pub struct CollectionOptions {
    /// The part of FMA to read. By default, it is what the smallest audio folder holds.
    pub subset: Option<FmaSubset>,
    /// Reads all of a track's labels: FMA's `genres_all`, or lists in a manifest's `label` column.
    pub multi_label: bool,
    /// The folder that a manifest's relative paths start at. By default, it is the manifest's own.
    pub root: Option<PathBuf>,
}

impl Collection {
    /// Whether `path` is a folder of audio or a manifest, and not a feature table.
    pub fn is_at(path: &Path) -> bool {
        !Table::is_at(path) || manifest::is_at(path)
    }

    /// Opens a manifest, FMA or a folder of genre folders, whichever `path` is. It fails as
    /// [`Collection::manifest`], [`Collection::fma`] or [`Collection::genre_folders`] does.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::open_with(path, &CollectionOptions::default())
    }

    /// Opens a collection with these options. It fails as [`Collection::open`] does, and if an option
    /// is for another kind of collection.
    pub fn open_with(path: impl AsRef<Path>, options: &CollectionOptions) -> Result<Self> {
        match path.as_ref() {
            path if options.subset.is_none() && manifest::is_at(path) => {
                manifest::read(path, options)
            }
            _ if options.root.is_some() => Err(Error::parameter("root", "it is for a manifest")),
            folder if options.subset.is_some() || fma::is_fma(folder) => {
                fma::open(folder, options).map_err(|error| error.in_file(folder))
            }
            _ if options.multi_label => Err(Error::parameter(
                "labels",
                "a genre folder gives a track one label; take several from tags or a manifest",
            )),
            folder => Self::genre_folders(folder),
        }
    }

    /// Opens a table with the columns `path` and `label`, and optionally `artist` and `album`.
    /// Relative paths start at its folder. For several labels, it has a column `labels`, `genres` or
    /// `tags`, as MTG-Jamendo does, or a column of 0 and 1 for each, as MagnaTagATune does.
    ///
    /// It fails if the file is not such a table, or gives several genres where one is expected.
    pub fn manifest(path: impl AsRef<Path>) -> Result<Self> {
        manifest::read(path.as_ref(), &CollectionOptions::default())
    }

    /// Opens a folder that has one folder for each genre, with audio at any depth under them.
    /// For GTZAN, `folder` may also be the one that either download was unpacked in.
    ///
    /// It fails if `folder` cannot be read, or if no genre folder holds audio.
    pub fn genre_folders(folder: impl AsRef<Path>) -> Result<Self> {
        let folder = folder.as_ref();
        folder.read_dir().map_err(|error| Error::from(error).in_file(folder))?;
        let search = AudioSearch::run(&[folder]);
        let mut notes = search.notes();
        let genre_of = |path: &Path| {
            path.strip_prefix(folder)
                .ok()
                .and_then(|path| path.iter().next())
                .map(ToOwned::to_owned)
        };
        let repeats =
            search.repeats.iter().filter(|(link, first)| genre_of(link) != genre_of(first));
        notes.extend(
            repeats.map(|(link, first)| {
                format!("{} is the same as {}", link.display(), first.display())
            }),
        );

        let tops = Vec::from_iter(
            GTZAN_FOLDERS.iter().map(|name| folder.join(name)).chain([folder.into()]),
        );
        let (loose, labelled): (Vec<_>, Vec<_>) = (search.files.into_iter())
            .filter(|file| file.path != folder)
            .partition(|file| tops.iter().any(|top| file.path.parent() == Some(top)));
        if labelled.is_empty() {
            let cause = "no audio in genre folders, such as jazz/song.mp3".into();
            return Err(Error::Empty(cause).in_file(folder));
        }
        notes.extend(
            loose.iter().map(|file| format!("{} is in no genre folder", file.path.display())),
        );
        let files = labelled.into_iter().map(|file| {
            let track = file.track();
            (file.path, track)
        });
        Ok(Self { files: files.collect(), notes, ..Self::default() })
    }

    /// Opens the Free Music Archive data set, with its top genres, artists and official split.
    ///
    /// `folder` holds `fma_metadata` and an audio folder such as `fma_small`, or is that audio
    /// folder. `subset` defaults to that of the smallest audio folder.
    ///
    /// It fails if no audio folder covers the subset, or if `tracks.csv` is missing or malformed.
    pub fn fma(folder: impl AsRef<Path>, subset: Option<FmaSubset>) -> Result<Self> {
        let options = CollectionOptions { subset, ..CollectionOptions::default() };
        fma::open(folder.as_ref(), &options).map_err(|error| error.in_file(folder))
    }
}
