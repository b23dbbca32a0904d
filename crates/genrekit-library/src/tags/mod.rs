//! Reads a song's tags, and sets its genre and its moods.
//!
//! A tag is never parsed and written again, since that loses whatever the parser does not
//! understand. Each format's module lists the few [`Edits`] that replace the field's bytes and
//! correct the sizes and offsets that depend on them. [`second_reader`] then checks the result.

mod ape;
mod bytes;
mod chunks;
mod edits;
mod field;
mod flac;
mod id3v1;
mod id3v2;
mod mp4;
mod ogg;
mod patch;
mod second_reader;
mod song_tags;
mod vorbis_comments;

use std::io::{Cursor, Read, Seek, SeekFrom};

use genrekit_core::{Error, Result};
use genrekit_formats::tag_blocks::{self, TagBlock, TagKind};
use genrekit_formats::{Family, Lookahead, find_start};

use self::bytes::read_range;
use self::edits::Edits;
use self::field::Assignment;
pub use self::field::Field;
pub use self::id3v1::{ID3_GENRES, id3v1_genre, restore_id3v1_genre};
pub use self::patch::{Edited, apply_patch};
pub use self::song_tags::{SongTags, Spoken};

/// The genre in a file's tags, as [`read_tags`] finds it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Tags {
    /// The file is not MP3, FLAC, Ogg Vorbis, Opus, M4A, WAV or AIFF.
    Unsupported,
    /// None of the file's tags has a genre, other than a placeholder such as "Unknown".
    NoGenre,
    /// The genre in the file's main tag, or else in another of its tags.
    Genre(String),
}

/// Reads a file's genre. The format is detected from the content.
///
/// It fails if the file cannot be read, or if its tags are too damaged to parse.
pub fn read_tags(file: impl Read + Seek) -> Result<Tags> {
    let tags = SongTags::read(file)?;
    Ok(match tags.genre() {
        _ if !tags.is_writable() => Tags::Unsupported,
        Some(genre) => Tags::Genre(genre.into()),
        None => Tags::NoGenre,
    })
}

/// A copy of a file that has `genre` as its only genre. It fails as [`with_field`] does.
pub fn with_genre(file: &[u8], genre: &str) -> Result<Vec<u8>> {
    with_field(file, Field::Genre, &[genre]).map(|edited| edited.file)
}

/// A copy of an MP3, FLAC, Ogg Vorbis, Opus, M4A, WAV or AIFF file in which `field` has just these
/// values, or is removed if there are none.
///
/// Only the bytes of that field change, with the sizes and offsets that depend on them. ID3v1 and
/// APE tags are never changed.
///
/// It fails for other formats, if the tags are damaged or cannot hold the values, and if an
/// independent reader does not find the new values and all the other tags in the result.
pub fn with_field(file: &[u8], field: Field, values: &[&str]) -> Result<Edited> {
    let (old, layout) = (SongTags::read(Cursor::new(file))?, Layout::find(&mut Cursor::new(file))?);
    if !old.is_writable() {
        return Err(Error::Unsupported(
            "only MP3, FLAC, Ogg, M4A, WAV and AIFF can be tagged".into(),
        ));
    }
    let (new, start) = (Assignment { field, values }, layout.audio_start as usize);
    let bytes_of = |tag: &TagBlock| tag.bytes.start as usize..tag.bytes.end as usize;
    let of_kind = |kind| layout.tags.iter().filter(move |tag| tag.kind == kind).map(bytes_of);
    let (is_mpeg, mut edits) = (layout.family == Some(Family::Mpeg), Edits::default());
    let main_tag = of_kind(TagKind::Id3v2).next().filter(|bytes| is_mpeg && bytes.end <= start);
    for bytes in of_kind(TagKind::Id3v2) {
        let tag = id3v2::Tag::parse(&file[bytes.clone()])?;
        if tag.has(field) || main_tag.as_ref() == Some(&bytes) {
            edits.include(bytes.start, tag.set(new)?);
        }
    }
    match layout.family {
        Some(Family::Flac) => flac::set(file, start, new, &mut edits)?,
        Some(Family::Ogg) => ogg::set(file, start, new, &mut edits)?,
        Some(Family::Mp4) => mp4::set(file, start, new, &mut edits)?,
        Some(Family::Wav | Family::Aiff) => chunks::set(file, start, new, &mut edits)?,
        _ if main_tag.is_some() || values.is_empty() => {}
        _ => {
            // Players ignore ID3v1 once they find ID3v2, so the new tag copies the ID3v1 fields.
            let older = of_kind(TagKind::Id3v1).next().map(|bytes| id3v1::frames(&file[bytes]));
            edits.replace(0..0, id3v2::new_tag(new, &older.unwrap_or_default())?);
        }
    }
    let edited = edits.apply_with_undo(file);
    let found = SongTags::read(Cursor::new(&edited.file))?;
    if !found.values(field).into_iter().eq(values.iter().map(|value| value.trim())) {
        let name = field.name().to_lowercase();
        return Err(Error::Unsuitable(format!(
            "its tags cannot hold the {name} {:?}",
            values.join(", ")
        )));
    }
    second_reader::confirm(file, &edited.file, layout.family, new)?;
    Ok(edited)
}

impl SongTags {
    /// Reads a file's tags, but not its audio. The format is detected from the content, and a file
    /// that is not audio gives empty tags.
    ///
    /// It fails if the file cannot be read, or if its tags are too damaged to parse.
    pub fn read(mut file: impl Read + Seek) -> Result<Self> {
        let (layout, mut tags) = (Layout::find(&mut file)?, Self::default());
        file.seek(SeekFrom::Start(layout.audio_start))?;
        tags.is_writable = match layout.family {
            Some(Family::Mpeg) => true,
            Some(Family::Flac) => flac::read(&mut file, &mut tags).map(|()| true)?,
            Some(Family::Mp4) => mp4::read(&mut file, &mut tags).map(|()| true)?,
            Some(Family::Ogg) => ogg::read(&mut file, &mut tags)?,
            Some(Family::Wav | Family::Aiff) => {
                chunks::read(&mut file, layout.audio_start, &mut tags)?
            }
            _ => false,
        };
        if !tags.is_writable
            && matches!(layout.family, Some(Family::Wav | Family::Aiff | Family::Ogg))
        {
            file.rewind()?;
            second_reader::read_other_format(&mut file, &mut tags);
        }
        tags.mark_editable();
        for TagBlock { kind, bytes } in layout.tags {
            let bytes = read_range(&mut file, bytes)?;
            match kind {
                TagKind::Id3v2 => {
                    id3v2::Tag::parse(&bytes)?.read(&mut tags);
                    tags.mark_editable();
                }
                TagKind::Ape => ape::read(&bytes, &mut tags),
                TagKind::Id3v1 => id3v1::read(&bytes, &mut tags),
                TagKind::Lyrics3 => {}
            }
        }
        Ok(tags)
    }
}

/// Where a file's audio starts, and the tags before and after it.
struct Layout {
    family: Option<Family>,
    audio_start: u64,
    /// In order of precedence: ID3v2, APE, then ID3v1. Tags of one kind are in file order.
    tags: Vec<TagBlock>,
}

impl Layout {
    fn find(file: &mut (impl Read + Seek)) -> Result<Self> {
        file.rewind()?;
        let mut source = Lookahead::new(&mut *file);
        let start = find_start(&mut source)?;
        let (audio_start, family) = (source.position(), start.format.map(|format| format.family));
        let mut tags = if family.is_some() { start.tags } else { Vec::new() };
        // In these formats, the last bytes belong to a chunk or a box, even if they look like a
        // tag.
        if !matches!(family, None | Some(Family::Mp4 | Family::Wav | Family::Aiff | Family::Au)) {
            let trailing = tag_blocks::trailing(file)?.into_iter().rev();
            tags.extend(trailing.filter(|tag| tag.bytes.start > audio_start));
        }
        tags.sort_by_key(|tag| (tag.kind != TagKind::Id3v2, tag.kind != TagKind::Ape));
        Ok(Self { family, audio_start, tags })
    }
}
