//! The tags that genrekit wrote, with what they replaced.

use std::path::{Path, PathBuf};

use genrekit_core::{Error, Result};
use rusqlite::types::Type;
use rusqlite::{Connection, Row, ToSql};
use serde::{Deserialize, Serialize};

use crate::database::{self, Database};

const SET_UP: &str = "
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = FULL;
    CREATE TABLE IF NOT EXISTS writes (
        id INTEGER PRIMARY KEY AUTOINCREMENT, path TEXT NOT NULL, audio INTEGER NOT NULL,
        checksum INTEGER NOT NULL, before TEXT NOT NULL, after TEXT NOT NULL, patch BLOB,
        id3v1_genre INTEGER, file INTEGER, retired INTEGER NOT NULL
    );
    CREATE INDEX IF NOT EXISTS by_path ON writes (path);
    CREATE INDEX IF NOT EXISTS by_audio ON writes (audio);";

/// The values of the fields that genrekit writes.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Fields {
    /// The genres.
    pub genres: Vec<String>,
    /// The moods.
    pub moods: Vec<String>,
}

/// One change to a file. It is recorded first, so after a kill it may not have been made.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TagWrite {
    /// The file's real path.
    pub path: String,
    /// A hash of its audio, which finds it after a move.
    pub audio: u64,
    /// A hash of all the new file's bytes.
    pub checksum: u64,
    /// The values from before genrekit's first change.
    pub before: Fields,
    /// The new values.
    pub after: Fields,
    /// The patch that restores the old file exactly, if the new one is unchanged.
    pub patch: Option<Vec<u8>>,
    /// The old genre's number in an ID3v1 tag, to which other taggers may copy the new one.
    pub id3v1_genre: Option<u8>,
    /// The new file's identity on its disk, which a move keeps and a copy does not.
    pub file: Option<u64>,
    /// Whether the write has been undone or replaced. Copies of the file may still need it.
    pub is_retired: bool,
}

impl TagWrite {
    /// Whether it changed the genre, and not only the moods.
    pub fn sets_genre(&self) -> bool {
        self.before.genres != self.after.genres
    }
}

/// The database of [`TagWrite`]s. Each method fails, and names the file, if that cannot be used.
#[derive(Debug)]
pub struct History(Database);

impl History {
    /// The history in `tags.sqlite` in `folder`, which is created with the first write.
    ///
    /// The default folder is the one that `GENREKIT_HISTORY_DIR` names, or else `genrekit` in the
    /// user's data folder. It fails if there is neither.
    pub fn new(folder: Option<&Path>) -> Result<Self> {
        let default =
            || database::folder("GENREKIT_HISTORY_DIR", dirs::data_local_dir(), "genrekit");
        let unknown =
            || Error::parameter("history", "there is no home folder; set GENREKIT_HISTORY_DIR");
        let folder = folder.map(PathBuf::from).or_else(default).ok_or_else(unknown)?;
        Ok(Self(Database::new(folder.join("tags.sqlite"), SET_UP)))
    }

    /// Whether no write is recorded.
    pub fn is_empty(&self) -> Result<bool> {
        let query = "SELECT NOT EXISTS (SELECT * FROM writes)";
        Ok(!self.0.path.exists()
            || self.run(|connection| connection.query_row(query, [], |row| row.get(0)))?)
    }

    /// Creates the database if it is missing.
    pub fn create(&self) -> Result<()> {
        let folder = self.0.path.with_file_name("");
        database::create_private(&folder).map_err(|error| Error::from(error).in_file(folder))?;
        self.run(|_| Ok(()))
    }

    /// Records a write on the disk, and returns its number.
    pub fn add(&self, write: &TagWrite) -> Result<i64> {
        let TagWrite { path, audio, checksum, before, after, patch, id3v1_genre, file, is_retired } =
            write;
        let json = |fields| serde_json::to_string(fields).map_err(Error::other);
        let row = (
            path,
            *audio as i64,
            *checksum as i64,
            json(before)?,
            json(after)?,
            patch,
            id3v1_genre,
            file.map(|file| file as i64),
            is_retired,
        );
        self.run(|connection| {
            connection
                .prepare_cached("INSERT INTO writes VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)")?
                .insert(row)
        })
    }

    /// The writes to a path with their numbers, the latest first.
    pub fn at_path(&self, path: &str) -> Result<Vec<(i64, TagWrite)>> {
        self.select("SELECT * FROM writes WHERE path = ? ORDER BY id DESC", path)
    }

    /// The writes to files with this audio with their numbers, the latest first.
    pub fn with_audio(&self, audio: u64) -> Result<Vec<(i64, TagWrite)>> {
        self.select("SELECT * FROM writes WHERE audio = ? ORDER BY id DESC", audio as i64)
    }

    /// Records the identity of the file that a write has made.
    pub fn set_file(&self, id: i64, file: u64) -> Result<()> {
        let query = "UPDATE writes SET file = ? WHERE id = ?";
        self.run(|connection| connection.execute(query, [file as i64, id]).map(drop))
    }

    /// Marks a write as undone or replaced.
    pub fn retire(&self, id: i64) -> Result<()> {
        let query = "UPDATE writes SET retired = 1 WHERE id = ?";
        self.run(|connection| connection.execute(query, [id]).map(drop))
    }

    fn select(&self, query: &str, value: impl ToSql) -> Result<Vec<(i64, TagWrite)>> {
        self.run(|connection| connection.prepare_cached(query)?.query_map([value], read)?.collect())
    }

    fn run<T>(&self, work: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Result<T> {
        self.0.run(work).map_err(|error| {
            Error::other(format!("the history of tags cannot be used: {error}"))
                .in_file(&self.0.path)
        })
    }
}

fn read(row: &Row) -> rusqlite::Result<(i64, TagWrite)> {
    let hash = |column| row.get::<_, i64>(column).map(|hash| hash as u64);
    let fields = |column| {
        serde_json::from_str(row.get_ref(column)?.as_str()?).map_err(|error| {
            rusqlite::Error::FromSqlConversionFailure(column, Type::Text, error.into())
        })
    };
    let write = TagWrite {
        path: row.get(1)?,
        audio: hash(2)?,
        checksum: hash(3)?,
        before: fields(4)?,
        after: fields(5)?,
        patch: row.get(6)?,
        id3v1_genre: row.get(7)?,
        file: row.get::<_, Option<i64>>(8)?.map(|file| file as u64),
        is_retired: row.get(9)?,
    };
    Ok((row.get(0)?, write))
}
