//! The cache, and what it knows about one file.

use std::fs::Metadata;
use std::hash::{Hash, Hasher};
use std::path::Path;
use std::sync::Arc;

use genrekit_core::{Error, Result};
use genrekit_library::SongTags;
use genrekit_store::{CacheStore, Table};
use serde::{Deserialize, Serialize};
use twox_hash::XxHash3_64;

use crate::extract::artists::read_tags;

/// A cache of songs' tags and embeddings, so that each song is analysed once.
///
/// A song is recognized by its audio, also after it has been retagged or moved. Several programs may
/// use one cache at once, and deleting it costs only time. The default value caches nothing.
///
/// ```
/// use genrekit::{Cache, Model};
///
/// # let folder = tempfile::tempdir()?;
/// let cache = Cache::open(&folder)?; // Or `Cache::of_user()`, which the command uses.
/// cache.classify_files(&Model::built_in(), &["fixtures/demo.mp3"], |_| {}, |path, prediction| {
///     println!("{path}: {}", prediction?);
///     Ok(())
/// })?;
/// # Ok::<(), genrekit::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Cache(pub(super) Option<Arc<CacheStore>>);

impl Cache {
    /// Opens the cache in `folder`, which is created if it is missing. It fails if that cannot be
    /// written to.
    pub fn open(folder: impl AsRef<Path>) -> Result<Self> {
        CacheStore::open(folder.as_ref()).map(|store| Self(Some(store.into())))
    }

    /// Opens the cache in the folder that `GENREKIT_CACHE_DIR` names, or else in the user's cache
    /// folder. It fails if there is neither, or if the folder cannot be written to.
    pub fn of_user() -> Result<Self> {
        let unknown = || Error::Unsuitable("there is no home folder for the cache".into());
        Self::open(CacheStore::default_folder().ok_or_else(unknown)?)
    }

    pub(crate) fn file<'a>(&'a self, path: &'a Path) -> CachedFile<'a> {
        let place = self.0.as_deref().and_then(|store| {
            Some((store, key(std::path::absolute(path).ok()?.as_os_str()), stamp(path)?))
        });
        let record = place.map(|(store, key, stamp)| {
            let stored =
                store.get(Table::Files, key, |json| serde_json::from_slice::<Record>(json).ok());
            stored
                .filter(|record| record.stamp == stamp)
                .unwrap_or(Record { stamp, ..Record::default() })
        });
        let place = place.map(|(store, key, _)| (store, key));
        CachedFile { path, place, record: record.unwrap_or_default(), is_changed: false }
    }
}

/// A key in the cache. Another release may compute other values, so it has other keys.
pub(crate) fn key(value: impl Hash) -> u64 {
    // The standard hasher is quicker to set up than XXH3.
    let mut hasher = std::hash::DefaultHasher::new();
    (env!("CARGO_PKG_VERSION"), value).hash(&mut hasher);
    hasher.finish()
}

/// A number that changes whenever a regular file does.
fn stamp(path: &Path) -> Option<u64> {
    let metadata = path.metadata().ok().filter(Metadata::is_file)?;
    // Many taggers keep the size and restore the modification time, but they cannot restore these.
    #[cfg(unix)]
    let status = {
        use std::os::unix::fs::MetadataExt;
        (metadata.ino(), metadata.ctime(), metadata.ctime_nsec())
    };
    #[cfg(not(unix))]
    let status = metadata.created().ok();
    Some(key((metadata.len(), metadata.modified().ok()?, status)))
}

#[derive(Default, Serialize, Deserialize)]
struct Record {
    stamp: u64,
    audio: Option<u64>,
    tags: Option<SongTags>,
    /// The [`key`] of the values that the file was last found able to take.
    accepts: Option<u64>,
}

/// A file whose facts are read only if the cache lacks them. New ones are stored on drop.
pub(crate) struct CachedFile<'a> {
    pub path: &'a Path,
    place: Option<(&'a CacheStore, u64)>,
    record: Record,
    is_changed: bool,
}

impl CachedFile<'_> {
    /// A hash of the file's audio. The history stores it, so it must stay the same in every release.
    pub fn audio(&mut self) -> Result<u64> {
        if let Some(audio) = self.record.audio {
            return Ok(audio);
        }
        let mut hasher = XxHash3_64::new();
        genrekit_audio::scan(self.path, &mut hasher)?;
        self.is_changed = true;
        Ok(*self.record.audio.insert(hasher.finish()))
    }

    #[cfg_attr(not(any(feature = "library", feature = "train")), expect(dead_code))]
    pub fn tags(&mut self) -> Result<SongTags> {
        // Only on Unix does the stamp show an edit that kept the size and the modification time.
        if !cfg!(unix) {
            return read_tags(self.path);
        }
        if self.record.tags.is_none() {
            (self.record.tags, self.is_changed) = (Some(read_tags(self.path)?), true);
        }
        Ok(self.record.tags.clone().unwrap_or_default())
    }

    /// Runs `check`, unless it has succeeded on this file for the same `values`.
    #[cfg(feature = "library")]
    pub fn check_once(
        &mut self,
        values: impl Hash,
        check: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let values = Some(key(values));
        if self.record.accepts != values {
            check()?;
            (self.record.accepts, self.is_changed) = (values, true);
        }
        Ok(())
    }

    /// Whether the cache is on, and the path is of a regular file.
    pub fn is_cacheable(&self) -> bool {
        self.place.is_some()
    }

    /// Whether the file is still as it was when it was looked up.
    pub fn is_current(&self) -> bool {
        stamp(self.path) == Some(self.record.stamp)
    }
}

impl Drop for CachedFile<'_> {
    fn drop(&mut self) {
        if let Some((store, key)) = self.place.filter(|_| self.is_changed)
            && let Ok(json) = serde_json::to_vec(&self.record)
        {
            store.put(Table::Files, key, &json);
        }
    }
}
