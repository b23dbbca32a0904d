//! Reads and sets a song's genre.

use std::io::{Cursor, Read, Seek};
use std::panic::{AssertUnwindSafe, catch_unwind};

use genrekit_core::{Error, Result};
use lofty::config::{ParseOptions, ParsingMode, WriteOptions};
use lofty::file::FileType;
use lofty::flac::FlacFile;
use lofty::id3::v1::Id3v1Tag;
use lofty::id3::v2::Id3v2Tag;
use lofty::mp4::{Atom, AtomData, AtomIdent, DataType, Ilst, Mp4File};
use lofty::mpeg::MpegFile;
use lofty::ogg::{OpusFile, VorbisFile};
use lofty::prelude::*;
use lofty::probe::Probe;
use lofty::tag::Tag;

use crate::id3;

/// The handler of MP4 tags that are named by a table of keys. lofty does not read that table.
const QUICKTIME_TAGS: &[u8] = b"hdlr\0\0\0\0\0\0\0\0mdta";
/// M4A's numbers of fewer than four bytes.
const SHORT_NUMBERS: &[(&[u8; 4], usize)] = &[
    (b"tmpo", 2),
    (b"\xa9mvi", 2),
    (b"\xa9mvc", 2),
    (b"rtng", 1),
    (b"stik", 1),
    (b"akID", 1),
    (b"hdvd", 1),
    (b"shwm", 1),
];

/// What a file's tags say of its genre.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Tags {
    /// It is none of MP3, FLAC, Ogg Vorbis, Opus and M4A.
    Unsupported,
    /// None of its tags has a genre.
    NoGenre,
    /// The genre in its main tag, or else in another.
    Genre(String),
}

/// Reads a file's tags, but not its audio. The content decides the format.
pub fn read_tags(mut file: impl Read + Seek) -> Result<Tags> {
    contain(|| {
        let Some(format) = format_of(&mut file)? else { return Ok(Tags::Unsupported) };
        let mut options = ParseOptions::new().read_properties(false).read_cover_art(false);
        let options = options.parsing_mode(ParsingMode::Relaxed);
        let file = Probe::with_file_type(file, format).options(options).read()?;
        let mut genres =
            file.primary_tag().into_iter().chain(file.tags()).filter_map(Accessor::genre);
        Ok(genres
            .find(|genre| !genre.trim().is_empty())
            .map_or(Tags::NoGenre, |genre| Tags::Genre(genre.into())))
    })
}

/// A file with its genre set, and all else as it was. One whose tags cannot all be read is an
/// error, since writing it would lose some.
pub fn with_genre(file: &[u8], genre: &str) -> Result<Vec<u8>> {
    let edited = contain(|| edit(file, genre))?;
    if read_tags(Cursor::new(&edited))? != Tags::Genre(genre.into()) {
        return Err(Error::Unsuitable(format!("its tags cannot hold the genre {genre:?}")));
    }
    Ok(edited)
}

type Lofty<T> = Result<T, Box<dyn std::error::Error>>;

/// A file's format, if it is one that is tagged.
fn format_of(file: &mut (impl Read + Seek)) -> Lofty<Option<FileType>> {
    let mut head = Vec::new();
    file.take(3).read_to_end(&mut head)?;
    file.rewind()?;
    let guess = Probe::new(&mut *file).guess_file_type()?.file_type();
    file.rewind()?;
    Ok(guess.filter(|guess| match guess {
        // lofty takes any unknown format for MP3 if a frame could start in its first kilobyte.
        FileType::Mpeg => matches!(head[..], [0 | 0xff, ..] | [b'I', b'D', b'3']),
        other => [FileType::Flac, FileType::Vorbis, FileType::Opus, FileType::Mp4].contains(other),
    }))
}

/// Each format is edited as its own type of tag: lofty's common one drops what it cannot represent.
fn edit(file: &[u8], genre: &str) -> Lofty<Vec<u8>> {
    let (input, mut output) = (&mut Cursor::new(file), Cursor::new(file.to_vec()));
    let lenient = ParseOptions::new().read_properties(false).implicit_conversions(false);
    let (mut strict, mut writing) = (lenient, WriteOptions::new());
    let strict = strict.parsing_mode(ParsingMode::Strict);
    match format_of(input)? {
        Some(FileType::Mpeg) if file.starts_with(b"ID3") => {
            return Ok(id3::with_genre(file, genre)?);
        }
        Some(FileType::Mpeg) => {
            let song = MpegFile::read_from(input, lenient)?;
            if song.id3v2().is_some() {
                return Err("its ID3v2 tag does not stand at its start".into());
            }
            // Players that find an ID3v2 tag look no further, so it repeats the older ones.
            let older = song.ape().cloned().map(Tag::from).filter(|tag| tag.title().is_some());
            let older = older.or(song.id3v1().cloned().map(without_padding));
            let mut tag = older.map_or_else(Id3v2Tag::new, Id3v2Tag::from);
            tag.set_genre(genre.into());
            tag.save_to(&mut output, writing.use_id3v23(true))?;
        }
        Some(FileType::Flac) => {
            let mut song = FlacFile::read_from(input, strict)?;
            // What is not saved stays in the file as it is.
            song.remove_id3v2();
            let mut comments = song.remove_vorbis_comments().unwrap_or_default();
            comments.set_genre(genre.into());
            song.set_vorbis_comments(comments);
            song.save_to(&mut output, writing)?;
        }
        Some(FileType::Vorbis) => {
            let mut song = VorbisFile::read_from(input, strict)?;
            song.vorbis_comments_mut().set_genre(genre.into());
            song.save_to(&mut output, writing)?;
        }
        Some(FileType::Opus) => {
            let mut song = OpusFile::read_from(input, strict)?;
            song.vorbis_comments_mut().set_genre(genre.into());
            song.save_to(&mut output, writing)?;
        }
        Some(FileType::Mp4) => {
            if file.windows(QUICKTIME_TAGS.len()).any(|bytes| bytes == QUICKTIME_TAGS) {
                return Err(Error::Unsupported(
                    "QuickTime's kind of tags, which would be lost".into(),
                )
                .into());
            }
            let mut tag = Mp4File::read_from(input, strict)?.remove_ilst().unwrap_or_default();
            tag.retain(|atom| *atom.ident() != AtomIdent::Fourcc(*b"gnre"));
            keep_widths(&mut tag);
            tag.set_genre(genre.into());
            tag.save_to(&mut output, writing)?;
        }
        _ => return Err(Error::Unsupported("only MP3, FLAC, Ogg and M4A are tagged".into()).into()),
    }
    Ok(output.into_inner())
}

fn without_padding(mut tag: Id3v1Tag) -> Tag {
    for text in [&mut tag.title, &mut tag.artist, &mut tag.album, &mut tag.comment] {
        *text = text.take().map(|text| text.trim_end().to_owned()).filter(|text| !text.is_empty());
    }
    tag.into()
}

/// lofty would write every number in four bytes, and players expect iTunes's widths.
fn keep_widths(tag: &mut Ilst) {
    for &(name, width) in SHORT_NUMBERS {
        let name = AtomIdent::Fourcc(*name);
        if let Some(&AtomData::SignedInteger(number)) =
            tag.get(&name).and_then(|atom| atom.data().next())
        {
            let data = number.to_be_bytes()[4 - width..].to_vec();
            tag.replace_atom(Atom::new(
                name,
                AtomData::Unknown { code: DataType::BeSignedInteger, data },
            ));
        }
    }
}

/// Gives lofty's failures their whole chain of causes, and keeps a panic from ending a batch.
fn contain<T>(work: impl FnOnce() -> Lofty<T>) -> Result<T> {
    let outcome =
        catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| Err("they are corrupt".into()));
    outcome.map_err(|error| match error.downcast::<Error>() {
        Ok(own) => *own,
        Err(error) => {
            let causes = std::iter::successors(Some(&*error), |error| (*error).source());
            let causes = Vec::from_iter(causes.map(ToString::to_string));
            Error::Malformed(format!("its tags: {}", causes.join(": ")))
        }
    })
}
