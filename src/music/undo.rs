//! Takes back the tags that genrekit wrote.

use std::io::Cursor;
use std::path::Path;

use genrekit_core::Result;
use genrekit_library::{SongTags, apply_patch, restore_id3v1_genre};
use genrekit_store::{Fields, TagWrite};
use genrekit_support::files::remove_leftover;
use serde::Serialize;

use super::rewrite::{Original, changed_meanwhile, check_can_replace, fields_in};
use super::tag_options::TagOptions;
use crate::predict::batch::{self, FileProgress};
use crate::stored::history::{OwnTags, checksum, has_genres, real_path};

/// What was undone in a song, or would be.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "action", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Undoing {
    /// The song gets back the tags that it had before genrekit's first write.
    Restored {
        /// The genre that it gets back, if it had one.
        #[serde(skip_serializing_if = "Option::is_none")]
        restores: Option<String>,
        /// The genres that genrekit wrote, or else the moods.
        replaces: String,
        /// Whether the file was changed.
        written: bool,
    },
    /// Its genre has been changed since genrekit wrote it, so it is left alone.
    Changed {
        /// The genre that it has now, if any.
        #[serde(skip_serializing_if = "Option::is_none")]
        existing: Option<String>,
    },
    /// genrekit has not changed it.
    Untouched,
}

/// Restores the tags that [`tag_files`](crate::tag_files) replaced, also after a kill, and in files
/// that have moved. It passes each result to `emit` in order, and tells `progress` the fraction that
/// is done. Of the options, only `write`, `cache` and `history` apply.
///
/// A file that is otherwise unchanged gets back exactly its old bytes. A bad file's error goes to
/// `emit` too. It fails if `emit` does, or if the history cannot be used.
pub fn undo_tags<'a, P: AsRef<Path> + Sync>(
    paths: &'a [P],
    options: &TagOptions,
    progress: impl Fn(f64) + Sync,
    emit: impl FnMut(&'a P, Result<Undoing>) -> Result<()>,
) -> Result<()> {
    let own = OwnTags::open(options.history.as_deref())?;
    let work = |path: &P, _: &FileProgress| {
        undo(path.as_ref(), options, &own).map_err(|error| error.in_file(path))
    };
    batch::run(paths, progress, work, emit)
}

fn undo(path: &Path, options: &TagOptions, own: &OwnTags) -> Result<Undoing> {
    let real = real_path(path)?;
    if own.is_empty {
        return Ok(Undoing::Untouched);
    }
    let mut file = options.cache.file(path);
    let tags = match file.audio().and_then(|_| file.tags()) {
        Err(_) if own.history.at_path(&real)?.iter().all(|(_, write)| write.is_retired) => {
            return Ok(Undoing::Untouched);
        }
        tags => tags?,
    };
    let writes = own.writes_to(&mut file)?;
    let undoing = match own
        .current(&mut file, &tags, &writes)?
        .filter(|write| write.before != fields_in(&tags))
    {
        Some(write) => restore(path, &write, options.write)?,
        None if writes.iter().any(|(_, write)| !has_genres(&tags, &write.before.genres)) => {
            return Ok(Undoing::Changed { existing: tags.genre().map(String::from) });
        }
        None => Undoing::Untouched,
    };
    if options.write && !writes.is_empty() {
        // A run may have been killed between recording a write and making it.
        remove_leftover(path)?;
        writes.iter().try_for_each(|(id, _)| own.history.retire(*id))?;
    }
    Ok(undoing)
}

fn restore(path: &Path, write: &TagWrite, writes: bool) -> Result<Undoing> {
    check_can_replace(path)?;
    let original = Original::read(path)?;
    if !has_genres(&original.tags, &write.after.genres) {
        return Err(changed_meanwhile());
    }
    let old = match write.patch.as_ref().filter(|_| checksum(&original.bytes) == write.checksum) {
        Some(patch) => apply_patch(original.bytes.clone(), patch)?,
        None => {
            let now = fields_in(&original.tags);
            let is_unchanged = now.moods.join("/") == write.after.moods.join("/");
            let moods = if is_unchanged { write.before.moods.clone() } else { now.moods };
            let genres = if write.sets_genre() { write.before.genres.clone() } else { now.genres };
            let mut old = original.with_fields(&Fields { genres, moods })?.0.file;
            if let Some(genre) = write.after.genres.first().filter(|_| write.sets_genre()) {
                restore_id3v1_genre(&mut old, genre, write.id3v1_genre);
            }
            old
        }
    };
    let restores = SongTags::read(Cursor::new(&old))?.genre().map(String::from);
    if writes {
        original.replace(&old)?;
    }
    let replaced = if write.sets_genre() { &write.after.genres } else { &write.after.moods };
    Ok(Undoing::Restored {
        restores: restores.filter(|_| write.sets_genre()),
        replaces: replaced.join(", "),
        written: writes,
    })
}
