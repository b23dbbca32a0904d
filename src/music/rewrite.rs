//! Changes the fields of a file's tags, and nothing else.

use std::hash::Hasher;
use std::io::{Cursor, Write};
use std::path::Path;

use genrekit_core::{Error, Result};
use genrekit_data::Stamp;
use genrekit_library::{Edited, Field, SongTags, with_field};
use genrekit_store::Fields;
use genrekit_support::files::{check_replaceable, hard_links, read_at_most, write_atomically};
use twox_hash::XxHash3_64;

/// A file is edited in memory. This is ten hours of CD audio as FLAC.
const MAX_BYTES: u64 = 4 << 30;

pub(super) fn fields_in(tags: &SongTags) -> Fields {
    let values = |field| tags.values(field).into_iter().map(String::from).collect();
    Fields { genres: values(Field::Genre), moods: values(Field::Mood) }
}

pub(super) fn changed_meanwhile() -> Error {
    Error::Unsuitable("not written, since another program has changed it".into())
}

/// Fails unless a file can be replaced atomically.
pub(super) fn check_can_replace(path: &Path) -> Result<()> {
    if hard_links(path)? > 1 {
        let cause = "it has several hard links, which an atomic replacement would break";
        return Err(Error::Unsuitable(cause.into()));
    }
    check_replaceable(path)
}

/// A file that has been read in order to change it.
pub(super) struct Original<'a> {
    path: &'a Path,
    stamp: Option<Stamp>,
    pub bytes: Vec<u8>,
    pub tags: SongTags,
}

impl<'a> Original<'a> {
    pub fn read(path: &'a Path) -> Result<Self> {
        let stamp = Stamp::of(path);
        let too_large = || Error::Limit("a file to tag may have at most 4 GiB".into());
        let bytes = read_at_most(path, MAX_BYTES)?.ok_or_else(too_large)?;
        Ok(Self { path, stamp, tags: SongTags::read(Cursor::new(&bytes))?, bytes })
    }

    /// The file with these fields, and the hash of its audio. It fails if the audio would change.
    pub fn with_fields(&self, new: &Fields) -> Result<(Edited, u64)> {
        let (old, mut edited) = (fields_in(&self.tags), None::<Edited>);
        for (field, old, new) in
            [(Field::Genre, &old.genres, &new.genres), (Field::Mood, &old.moods, &new.moods)]
        {
            if old != new {
                let file = edited.as_ref().map_or(&self.bytes, |edited| &edited.file);
                let mut next =
                    with_field(file, field, &Vec::from_iter(new.iter().map(String::as_str)))?;
                next.undo.extend(edited.into_iter().flat_map(|earlier| earlier.undo));
                edited = Some(next);
            }
        }
        let edited =
            edited.unwrap_or_else(|| Edited { file: self.bytes.clone(), undo: Vec::new() });
        let audio = audio_hash(&self.bytes)?;
        if audio_hash(&edited.file).ok() != Some(audio) {
            return Err(Error::Unsuitable(
                "it cannot be tagged, since its audio would change".into(),
            ));
        }
        Ok((edited, audio))
    }

    /// Replaces the file atomically, unless another program has changed it.
    pub fn replace(&self, new: &[u8]) -> Result<()> {
        write_atomically(self.path, |file| {
            file.write_all(new)?;
            // The same file may already have been tagged through another path.
            if Stamp::of(self.path) != self.stamp
                && read_at_most(self.path, MAX_BYTES)?.as_deref() != Some(new)
            {
                return Err(changed_meanwhile());
            }
            Ok(())
        })
    }
}

fn audio_hash(file: &[u8]) -> Result<u64> {
    let mut hasher = XxHash3_64::new();
    genrekit_audio::scan_bytes(file, &mut hasher).map(|_| hasher.finish())
}
