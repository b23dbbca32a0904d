//! Audio files with their genres.

use std::path::{Path, PathBuf};

use genrekit_core::{Error, Result, Track};

use crate::files::{AudioSearch, GTZAN_FOLDERS};
use crate::fma::{self, Fma, FmaSubset};
use crate::split_lists::SplitLists;

/// Labelled audio files. A listed file may still turn out to be missing or broken.
#[derive(Clone, Debug, Default)]
pub struct Collection {
    /// Each file, with its track.
    pub files: Vec<(PathBuf, Track)>,
    /// The split that the collection's makers published, if it has one.
    pub split: Option<SplitLists>,
    /// Messages for the user about what was left out.
    pub notes: Vec<String>,
}

impl Collection {
    /// Opens `folder` as the Free Music Archive (FMA) if it is or holds that data set, and
    /// otherwise as a folder of genre folders. It fails as [`Collection::fma`] or
    /// [`Collection::genre_folders`] does.
    pub fn open(folder: impl AsRef<Path>) -> Result<Self> {
        let folder = folder.as_ref();
        if fma::is_fma(folder) { Self::fma(folder, None) } else { Self::genre_folders(folder) }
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
        Ok(Self { files: files.collect(), split: None, notes })
    }

    /// Opens the Free Music Archive data set, with its top genres, artists and official split.
    ///
    /// `folder` holds `fma_metadata` and an audio folder such as `fma_small`, or is that audio
    /// folder. `subset` defaults to that of the smallest audio folder.
    ///
    /// It fails if no audio folder covers the subset, or if `tracks.csv` is missing or malformed.
    pub fn fma(folder: impl AsRef<Path>, subset: Option<FmaSubset>) -> Result<Self> {
        let Fma { files, split, unlabelled } =
            fma::open(folder.as_ref(), subset).map_err(|error| error.in_file(folder))?;
        let notes = (unlabelled > 0).then(|| format!("tracks with no top genre: {unlabelled}"));
        Ok(Self { files, split: Some(split), notes: notes.into_iter().collect() })
    }
}
