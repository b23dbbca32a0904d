//! Checks an edit with independent tag readers: lofty and, where that fails, symphonia.

use std::io::{Cursor, Read, Seek};
use std::panic::{AssertUnwindSafe, catch_unwind};

use genrekit_core::{Error, Result};
use genrekit_formats::Family;
use lofty::config::{ParseOptions, ParsingMode};
use lofty::file::{FileType, TaggedFile};
use lofty::prelude::*;
use lofty::probe::Probe;
use symphonia::core::io::MediaSourceStream;
use symphonia::core::meta::{MetadataContainer, StandardTag};

use super::field::{Assignment, Field};
use super::song_tags::SongTags;

/// What a reader finds in a file.
#[derive(Default)]
struct Found {
    /// The values of the field that is being set.
    values: Vec<String>,
    /// Every other field and picture, each as its description and its bytes.
    others: Vec<(String, Vec<u8>)>,
}

/// Fails unless one of the readers finds the assigned values in the `new` file, along with every other field
/// that it finds in the `old` one.
pub(super) fn confirm(
    old: &[u8],
    new: &[u8],
    family: Option<Family>,
    Assignment { field, values }: Assignment,
) -> Result<()> {
    let confirms = |read: &dyn Fn(&[u8]) -> Option<Found>| {
        let [before, after] = [old, new].map(|file| catch_panic(|| read(file)).unwrap_or_default());
        let found =
            Vec::from_iter(after.values.iter().flat_map(|text| text.split('\0')).map(str::trim));
        values.iter().all(|value| found.contains(&value.trim()))
            && before.others.iter().all(|field| after.others.contains(field))
    };
    if confirms(&|file| with_lofty(file, family, field))
        || confirms(&|file| with_symphonia(file, field))
    {
        return Ok(());
    }
    Err(Error::Unsuitable(
        "it is not tagged, since a second reader cannot confirm that only its genre would change"
            .into(),
    ))
}

/// Reads the tags of RF64, Ogg FLAC and Speex, which are never written.
pub(super) fn read_other_format(file: impl Read + Seek, tags: &mut SongTags) {
    let mut options = options();
    let read = || {
        Probe::new(file).options(options.read_cover_art(false)).guess_file_type().ok()?.read().ok()
    };
    let Some(file) = catch_panic(read) else { return };
    for tag in file.primary_tag().into_iter().chain(file.tags()) {
        for (name, key) in [
            ("genre", ItemKey::Genre),
            ("artist", ItemKey::TrackArtist),
            ("album artist", ItemKey::AlbumArtist),
            ("album", ItemKey::AlbumTitle),
        ] {
            tag.get_strings(key).for_each(|value| tags.add(name, value));
        }
    }
}

fn options() -> ParseOptions {
    ParseOptions::new()
        .read_properties(false)
        .parsing_mode(ParsingMode::Relaxed)
        .max_junk_bytes(4 << 20)
}

fn with_lofty(file: &[u8], family: Option<Family>, field: Field) -> Option<Found> {
    let probe = Probe::new(Cursor::new(file)).options(options());
    let probe = match family? {
        Family::Mpeg => probe.set_file_type(FileType::Mpeg),
        Family::Flac => probe.set_file_type(FileType::Flac),
        Family::Mp4 => probe.set_file_type(FileType::Mp4),
        _ => probe.guess_file_type().ok()?,
    };
    let (file, mut found): (TaggedFile, _) = (probe.read().ok()?, Found::default());
    for tag in file.tags() {
        for item in tag.items() {
            match (item.key(), field) {
                (ItemKey::Genre, Field::Genre) | (ItemKey::Mood, Field::Mood) => {
                    found.values.extend(item.value().text().map(String::from))
                }
                _ => found.others.push((format!("{item:?}"), Vec::new())),
            }
        }
        for picture in tag.pictures() {
            let description = (picture.pic_type(), picture.mime_type(), picture.description());
            found.others.push((format!("{description:?}"), picture.data().to_vec()));
        }
    }
    Some(found)
}

fn with_symphonia(file: &[u8], field: Field) -> Option<Found> {
    let stream = MediaSourceStream::new(Box::new(Cursor::new(file)), Default::default());
    let probe = symphonia::default::get_probe();
    let mut reader =
        probe.probe(&Default::default(), stream, Default::default(), Default::default()).ok()?;
    let (mut log, mut found) = (reader.metadata(), Found::default());
    loop {
        let revision = log.current()?;
        let tracks = revision.per_track.iter().map(|track| &track.metadata);
        for MetadataContainer { tags, visuals } in tracks.chain([&revision.media]) {
            for tag in tags {
                match (&tag.std, field) {
                    (Some(StandardTag::Genre(value)), Field::Genre)
                    | (Some(StandardTag::Mood(value)), Field::Mood) => {
                        found.values.push(value.to_string())
                    }
                    (_, Field::Genre)
                        if ["TCON", "TCO", "GENRE"].contains(&&*tag.raw.key.to_uppercase()) => {}
                    _ => found.others.push((format!("{:?}", tag.raw), Vec::new())),
                }
            }
            found.others.extend(
                visuals.iter().map(|visual| (format!("{:?}", visual.usage), visual.data.to_vec())),
            );
        }
        if log.pop().is_none() {
            return Some(found);
        }
    }
}

/// Either library can panic on damaged tags, and one bad file must not end a batch.
fn catch_panic<T>(read: impl FnOnce() -> Option<T>) -> Option<T> {
    catch_unwind(AssertUnwindSafe(read)).ok().flatten()
}
