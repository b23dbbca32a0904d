//! Tells the genres that genrekit wrote from those that a person did.

use std::cell::LazyCell;
use std::collections::HashSet;
use std::path::Path;

use genrekit_core::Result;
use genrekit_data::name_as_text;
use genrekit_library::{Field, SongTags};
use genrekit_store::{History, TagWrite};

use super::cache::CachedFile;

/// The writes that the history held when a run began.
pub(crate) struct OwnTags {
    pub history: History,
    pub is_empty: bool,
}

impl OwnTags {
    pub fn open(folder: Option<&Path>) -> Result<Self> {
        let history = History::new(folder)?;
        Ok(Self { is_empty: history.is_empty()?, history })
    }

    /// The writes to any file with this one's audio, the latest first. A broken file has none.
    fn with_audio_of(&self, file: &mut CachedFile) -> Result<Vec<Numbered>> {
        let audio = (!self.is_empty).then(|| file.audio().ok()).flatten();
        audio.map_or_else(|| Ok(Vec::new()), |audio| self.history.with_audio(audio))
    }

    /// Whether genrekit may have written a file's genre, which is then no label. That holds for any
    /// file with the audio and the genre of a write, unless it was undone in this very file.
    pub fn may_be_own(&self, file: &mut CachedFile, tags: &SongTags) -> Result<bool> {
        let writes = if tags.genre().is_some() { self.with_audio_of(file)? } else { Vec::new() };
        let real = LazyCell::new(|| real_path(file.path).ok());
        Ok(writes.iter().any(|(_, write)| {
            let is_undone_here = || write.is_retired && real.as_ref() == Some(&write.path);
            write.sets_genre() && has_genres(tags, &write.after.genres) && !is_undone_here()
        }))
    }

    /// The writes that were surely to this file, under this path or before a move, and that are not
    /// retired. The latest is first.
    #[cfg(feature = "library")]
    pub fn writes_to(&self, file: &mut CachedFile) -> Result<Vec<Numbered>> {
        let mut writes = self.with_audio_of(file)?;
        writes.retain(|(_, write)| !write.is_retired);
        if writes.is_empty() {
            return Ok(writes);
        }
        let (real, identity) = (real_path(file.path)?, identity(file.path));
        // Duplicates may have swapped names, so the identity comes first.
        let is_same = |write: &TagWrite| write.file.is_some() && write.file == identity;
        let has_moved = writes.iter().any(|(_, write)| is_same(write) && write.path != real);
        writes.retain(|(_, write)| {
            is_same(write) || (write.path == real && (!has_moved || write.file.is_none()))
        });
        Ok(writes)
    }

    /// The write that gave a file its genres: one of its `own`, or else one that it is an exact copy
    /// of. It fails if that may be any of several which replaced different genres.
    #[cfg(feature = "library")]
    pub fn current(
        &self,
        file: &mut CachedFile,
        tags: &SongTags,
        own: &[Numbered],
    ) -> Result<Option<TagWrite>> {
        let path = file.path;
        let bytes = LazyCell::new(|| std::fs::read(path).ok().map(|bytes| checksum(&bytes)));
        let fits = |write: &&TagWrite| has_genres(tags, &write.after.genres);
        let is_exact = |write: &&TagWrite| *bytes == Some(write.checksum);
        match &Vec::from_iter(own.iter().map(|(_, write)| write).filter(fits))[..] {
            [] => {}
            [only] => return Ok(Some((*only).clone())),
            all => return Ok(Some(all.iter().copied().find(is_exact).unwrap_or(all[0]).clone())),
        }
        let all = self.with_audio_of(file)?;
        if all.is_empty() {
            return Ok(None);
        }
        let real = real_path(path)?;
        let mut exact =
            Vec::from_iter(all.iter().map(|(_, write)| write).filter(fits).filter(is_exact));
        let likeness = |write: &TagWrite| {
            let parts = Path::new(&write.path).iter().rev().zip(Path::new(&real).iter().rev());
            (parts.take_while(|(a, b)| a == b).count(), !write.is_retired)
        };
        let best = exact.iter().map(|write| likeness(write)).max();
        exact.retain(|write| Some(likeness(write)) == best);
        if exact.iter().any(|write| write.before != exact[0].before) {
            let cause =
                "it is a copy of several files that had different genres, so its own is unknown";
            return Err(genrekit_core::Error::Unsuitable(cause.into()));
        }
        Ok(exact.first().copied().cloned())
    }
}

/// A write with its number in the history.
pub(crate) type Numbered = (i64, TagWrite);

/// Whether a file has just these genres, which another tagger may have joined into one value.
pub(crate) fn has_genres(tags: &SongTags, genres: &[String]) -> bool {
    // A WAV file repeats the first in its other tag.
    fn distinct<'a>(values: impl IntoIterator<Item = &'a str>) -> Vec<&'a str> {
        let (parts, mut seen) =
            (values.into_iter().flat_map(|value| value.split(['/', ';'])), HashSet::new());
        parts.map(str::trim).filter(|part| seen.insert(*part)).collect()
    }
    distinct(tags.values(Field::Genre)) == distinct(genres.iter().map(String::as_str))
}

/// What tells a file from its copies, and stays the same when it is moved on its disk.
#[cfg(feature = "library")]
pub(crate) fn identity(path: &Path) -> Option<u64> {
    let metadata = path.metadata().ok()?;
    let created =
        metadata.created().ok().and_then(|time| time.duration_since(std::time::UNIX_EPOCH).ok());
    #[cfg(unix)]
    let number = Some(std::os::unix::fs::MetadataExt::ino(&metadata));
    #[cfg(not(unix))]
    let number = created.map(|_| 0u64);
    let parts = [number?, created.unwrap_or_default().as_nanos() as u64];
    Some(checksum(parts.map(u64::to_le_bytes).as_flattened()))
}

/// A file's path in the history.
pub(crate) fn real_path(path: &Path) -> Result<String> {
    Ok(name_as_text(path.canonicalize()?))
}

#[cfg(feature = "library")]
pub(crate) fn checksum(file: &[u8]) -> u64 {
    twox_hash::XxHash3_64::oneshot(file)
}
