//! Values under 64-bit keys. Any of them may be lost, so a failure is only a miss.

use std::path::{Path, PathBuf};

use genrekit_core::{Error, Result};
use rusqlite::ErrorCode;

use crate::database::{self, Database};

const SET_UP: &str = "
    PRAGMA page_size = 16384;
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = NORMAL;
    PRAGMA mmap_size = 2000000000;
    CREATE TABLE IF NOT EXISTS files (key INTEGER PRIMARY KEY, checksum INTEGER, value BLOB);
    CREATE TABLE IF NOT EXISTS analyses (key INTEGER PRIMARY KEY, checksum INTEGER, value BLOB);";

/// The kinds of value in a [`CacheStore`].
#[derive(Clone, Copy, Debug)]
pub enum Table {
    /// What is known about the file at a path.
    Files,
    /// What a model has computed from some audio.
    Analyses,
}

/// The database of the cache.
#[derive(Debug)]
pub struct CacheStore(Database);

impl CacheStore {
    /// The folder that `GENREKIT_CACHE_DIR` names, or else `genrekit` in the user's cache folder.
    pub fn default_folder() -> Option<PathBuf> {
        // Windows has one folder for caches and for data, and the history must outlive the cache.
        let name = if cfg!(windows) { r"genrekit\cache" } else { "genrekit" };
        database::folder("GENREKIT_CACHE_DIR", dirs::cache_dir(), name)
    }

    /// Opens or creates `songs.sqlite` in `folder`. A damaged one is replaced. It fails, and names
    /// the file, if that cannot be written.
    pub fn open(folder: &Path) -> Result<Self> {
        database::create_private(folder).map_err(|error| Error::from(error).in_file(folder))?;
        let store = Self(Database::new(folder.join("songs.sqlite"), SET_UP));
        let connect =
            || store.0.run(|_| Ok(())).inspect_err(|error| store.remove_if_damaged(error));
        connect()
            .or_else(|_| connect())
            .map_err(|error| Error::other(error).in_file(&store.0.path))?;
        Ok(store)
    }

    /// Passes the value under `key` to `read`, if there is an intact one.
    pub fn get<T>(
        &self,
        table: Table,
        key: u64,
        read: impl FnOnce(&[u8]) -> Option<T>,
    ) -> Option<T> {
        let query = match table {
            Table::Files => "SELECT checksum, value FROM files WHERE key = ?",
            Table::Analyses => "SELECT checksum, value FROM analyses WHERE key = ?",
        };
        let found = self.0.run(|connection| {
            connection.prepare_cached(query)?.query_row([key as i64], |row| {
                let (checksum, value) = (row.get::<_, u32>(0)?, row.get_ref(1)?.as_blob()?);
                Ok((crc32fast::hash(value) == checksum).then(|| read(value)).flatten())
            })
        });
        found.inspect_err(|error| self.remove_if_damaged(error)).ok().flatten()
    }

    /// Stores a value, unless that fails, as on a full disk.
    pub fn put(&self, table: Table, key: u64, value: &[u8]) {
        let query = match table {
            Table::Files => "REPLACE INTO files VALUES (?, ?, ?)",
            Table::Analyses => "REPLACE INTO analyses VALUES (?, ?, ?)",
        };
        let row = (key as i64, crc32fast::hash(value), value);
        if let Err(error) = self.0.run(|connection| connection.prepare_cached(query)?.execute(row))
        {
            self.remove_if_damaged(&error);
        }
    }

    fn remove_if_damaged(&self, error: &rusqlite::Error) {
        if matches!(
            error.sqlite_error_code(),
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase)
        ) {
            for ending in ["sqlite-wal", "sqlite-shm", "sqlite"] {
                // Another program may have removed it already.
                let _ = std::fs::remove_file(self.0.path.with_extension(ending));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn several_openers_share_values_and_a_damaged_file_is_replaced() {
        let folder = tempfile::tempdir().unwrap();
        let open = || CacheStore::open(folder.path()).unwrap();
        let get = |key| open().get(Table::Files, key, |value| Some(value.to_vec()));
        std::thread::scope(|scope| {
            for byte in 0..8 {
                scope.spawn(move || {
                    open().put(Table::Files, u64::MAX - u64::from(byte), &[byte; 3])
                });
            }
        });
        assert!((0..8).all(|byte| get(u64::MAX - u64::from(byte)) == Some(vec![byte; 3])));

        std::fs::write(folder.path().join("songs.sqlite"), [7; 5000]).unwrap();
        open().put(Table::Files, 1, b"new");
        assert_eq!((get(u64::MAX), get(1)), (None, Some(b"new".to_vec())));
    }
}
