//! Writes a model's genres into songs' tags.

use std::fs::File;
use std::hash::{DefaultHasher, Hasher};
use std::io::{BufReader, Write};
use std::path::Path;

use genrekit_audio::Decoder;
use genrekit_core::{AudioModel, Classifier, Error, FrontEnd, Result, check_range};
use genrekit_data::Stamp;
use genrekit_library::{SongTags, Spoken, with_genre};
use genrekit_support::files::{check_replaceable, read_at_most, write_atomically};
use serde::Serialize;

use crate::model::trained::Model;
use crate::predict::batch::{self, FileProgress};
use crate::predict::classify::predict_file;
use crate::predict::prediction::{Genre, Reason};

/// A file is edited in memory. This is ten hours of CD audio as FLAC.
const MAX_BYTES: u64 = 4 << 30;

/// Which songs get a genre.
#[derive(Clone, Debug)]
pub struct TagOptions {
    /// Whether files are changed. Off by default, which is a dry run.
    pub write: bool,
    /// Whether a genre that a song already has is replaced. Off by default.
    pub overwrite: bool,
    /// The minimum probability for a genre to be written. The default is 0.5.
    pub min_confidence: f32,
}

impl Default for TagOptions {
    fn default() -> Self {
        Self { write: false, overwrite: false, min_confidence: 0.5 }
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
        /// The genre that the song had before.
        #[serde(skip_serializing_if = "Option::is_none")]
        replaces: Option<String>,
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
    /// The file is audio in a format that genrekit does not tag, such as WAV.
    Unsupported,
}

/// Tags MP3, FLAC, Ogg and M4A files with a model's most likely genre, in parallel, and passes each
/// result to `emit` in order. `progress` is told the fraction that is done.
///
/// A file is replaced atomically, and only after the new version has decoded to the same samples. A
/// bad file's error goes to `emit` too. It fails if `emit` does, if the options are out of range,
/// if the model cannot classify audio, or if none of its labels is a genre.
pub fn tag_files<'a, P: AsRef<Path> + Sync>(
    model: &(impl AudioModel + ?Sized),
    paths: &'a [P],
    options: &TagOptions,
    progress: impl Fn(f64) + Sync,
    emit: impl FnMut(&'a P, Result<Tagging>) -> Result<()>,
) -> Result<()> {
    model.check_takes_audio()?;
    if model.labels().iter().all(|label| model.genre_tag(label).is_none()) {
        return Err(Error::Unsuitable("none of the model's labels is a genre".into()));
    }
    check_range("minimum confidence", options.min_confidence, 0.0, 1.0)?;
    let work = |path: &P, file_progress: &FileProgress| {
        tag(model, path.as_ref(), options, file_progress).map_err(|error| error.in_file(path))
    };
    batch::run(paths, progress, work, emit)
}

impl<F: FrontEnd, C: Classifier> Model<F, C> {
    /// Tags files with this model's most likely genre, as the function [`tag_files`] describes. It
    /// fails as that function does.
    pub fn tag_files<'a, P: AsRef<Path> + Sync>(
        &self,
        paths: &'a [P],
        options: &TagOptions,
        progress: impl Fn(f64) + Sync,
        emit: impl FnMut(&'a P, Result<Tagging>) -> Result<()>,
    ) -> Result<()> {
        tag_files(self, paths, options, progress, emit)
    }
}

fn tag(
    model: &(impl AudioModel + ?Sized),
    path: &Path,
    options: &TagOptions,
    file_progress: &FileProgress,
) -> Result<Tagging> {
    // For a file that is not audio, the decoder's error is the most useful one.
    let decodable = Decoder::open(path).map(drop);
    let tags = if path.is_file() {
        SongTags::read(BufReader::new(File::open(path)?))
    } else {
        Ok(SongTags::default())
    };
    let tags = match tags {
        Ok(tags) if tags.is_writable() => tags,
        Ok(_) => return decodable.map(|()| Tagging::Unsupported),
        Err(error) => return decodable.and(Err(error)),
    };
    let existing = tags.genre().map(String::from);
    if let Some(existing) = existing.clone().filter(|_| !options.overwrite) {
        return Ok(Tagging::Kept { existing });
    }
    let is_book = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("m4b"));
    if let Some(kind) = tags.spoken().or(is_book.then_some(Spoken::Audiobook)) {
        return Ok(Tagging::Spoken { kind: kind.to_string() });
    }
    let prediction = predict_file(model, path, file_progress, &mut |_| Ok(()))?;
    let as_tag =
        |found: &Genre| Some(Genre { label: model.genre_tag(&found.label)?.into(), ..*found });
    let Some(genre) = prediction.genres.iter().find_map(as_tag) else {
        return Ok(Tagging::NoGenre { reason: prediction.reason.unwrap_or(Reason::TooShort) });
    };
    if genre.probability < options.min_confidence {
        return Ok(Tagging::Unsure { genre });
    }
    if let Some(existing) = existing.clone().filter(|own| own.eq_ignore_ascii_case(&genre.label)) {
        return Ok(Tagging::Kept { existing });
    }
    set_genre(path, &genre.label, options.write)?;
    Ok(Tagging::Set { genre, replaces: existing, written: options.write })
}

/// Writes the genre tag. Without `write`, it only checks that this would succeed.
fn set_genre(path: &Path, genre: &str, write: bool) -> Result<()> {
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::nlink(&path.metadata()?) > 1 {
        let cause = "it has several hard links, which an atomic replacement would break";
        return Err(Error::Unsuitable(cause.into()));
    }
    check_replaceable(path)?;
    let stamp = Stamp::of(path);
    let too_large = || Error::Limit("a file to tag may have at most 4 GiB".into());
    let old = read_at_most(path, MAX_BYTES)?.ok_or_else(too_large)?;
    let new = with_genre(&old, genre)?;
    if fingerprint(&new).ok() != Some(fingerprint(&old)?) {
        return Err(Error::Unsuitable("it cannot be tagged, since its audio would change".into()));
    }
    if !write {
        return Ok(());
    }
    write_atomically(path, |file| {
        file.write_all(&new)?;
        // The same file may already have been tagged through another path.
        if Stamp::of(path) != stamp && read_at_most(path, MAX_BYTES)?.as_ref() != Some(&new) {
            return Err(Error::Unsuitable(
                "not written, since another program has changed it".into(),
            ));
        }
        Ok(())
    })
}

fn fingerprint(file: &[u8]) -> Result<u64> {
    let mut hasher = DefaultHasher::new();
    Decoder::from_bytes(file)?.for_each_chunk(|chunk| {
        hasher.write(bytemuck::cast_slice(chunk));
        Ok(())
    })?;
    Ok(hasher.finish())
}
