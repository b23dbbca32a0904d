//! The options and the results of tagging.

use std::path::PathBuf;

use serde::Serialize;

use crate::predict::prediction::{Genre, Reason};
use crate::stored::cache::Cache;

/// Which songs get a genre, and what is written.
#[derive(Clone, Debug)]
pub struct TagOptions {
    /// Whether files are changed. Off by default, which is a dry run.
    pub write: bool,
    /// Whether a genre that a song already has is replaced. Off by default.
    pub overwrite: bool,
    /// Whether a genre that genrekit wrote earlier is replaced. Off by default.
    pub refresh: bool,
    /// The minimum probability for a genre to be written. The default is 0.5.
    pub min_confidence: f32,
    /// Whether the [tracks of an album inform each other](crate::classify_albums). On by default.
    pub by_album: bool,
    /// Whether a second genre is added, if its probability is at least 0.2. Off by default.
    pub second_genre: bool,
    /// Whether a song gets its moods, if it has none. Off by default.
    pub moods: bool,
    /// The cache. By default there is none.
    pub cache: Cache,
    /// The folder for the history of writes. By default it is the one that `GENREKIT_HISTORY_DIR`
    /// names, or else `genrekit` in the user's data folder.
    pub history: Option<PathBuf>,
}

impl Default for TagOptions {
    fn default() -> Self {
        Self {
            write: false,
            overwrite: false,
            refresh: false,
            min_confidence: 0.5,
            by_album: true,
            second_genre: false,
            moods: false,
            cache: Cache::default(),
            history: None,
        }
    }
}

/// What was done with a song, or would be.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "action", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Tagging {
    /// The song gets a genre.
    Set {
        /// The model's most likely genre.
        genre: Genre,
        /// The second genre, if one is added.
        #[serde(skip_serializing_if = "Option::is_none")]
        second_genre: Option<Genre>,
        /// The moods that are written with it.
        #[serde(skip_serializing_if = "Vec::is_empty")]
        moods: Vec<String>,
        /// The genre that the song had before.
        #[serde(skip_serializing_if = "Option::is_none")]
        replaces: Option<String>,
        /// Whether the file was changed.
        written: bool,
    },
    /// The song keeps its genre, and gets moods.
    SetMoods {
        /// The genre in the song's tags.
        existing: String,
        /// The moods.
        moods: Vec<String>,
        /// Whether the file was changed.
        written: bool,
    },
    /// The song keeps the genre that it has.
    Kept {
        /// The genre in the song's tags.
        existing: String,
    },
    /// The file is marked as an audiobook or a podcast, and is not changed.
    Spoken {
        /// `audiobook` or `podcast`.
        kind: String,
    },
    /// The most likely genre is below the minimum confidence.
    Unsure {
        /// The model's most likely genre.
        genre: Genre,
    },
    /// The model predicts no genre for the song.
    NoGenre {
        /// Why there is no genre.
        reason: Reason,
    },
    /// The file is audio in a format that genrekit does not tag, such as WMA.
    Unsupported,
}
