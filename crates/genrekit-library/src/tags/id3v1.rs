//! ID3v1: 128 bytes of fixed fields at the end of a file.

use std::ops::Range;

use lofty::id3::v1::GENRES;

use super::bytes::latin1;
use super::song_tags::SongTags;

const TITLE: Range<usize> = 3..33;
const ARTIST: Range<usize> = 33..63;
const ALBUM: Range<usize> = 63..93;
const YEAR: Range<usize> = 93..97;
const COMMENT: Range<usize> = 97..127;

pub(super) fn read(tag: &[u8], tags: &mut SongTags) {
    tags.add("artist", &latin1(text(tag, ARTIST)));
    tags.add("album", &latin1(text(tag, ALBUM)));
    tags.add("genre", genre_name(tag[127].into()));
}

/// The name of a numbered genre, or an empty string for an unknown number.
pub(super) fn genre_name(number: usize) -> &'static str {
    GENRES.get(number).copied().unwrap_or_default()
}

/// The tag's fields other than the genre, as the names and contents of ID3v2.3 frames.
pub(super) fn frames(tag: &[u8]) -> Vec<(&'static [u8], Vec<u8>)> {
    let track = if tag[125] == 0 && tag[126] > 0 { tag[126].to_string() } else { String::new() };
    // Readers disagree on a non-numeric year, and on where a comment that fills its field ends.
    let year =
        Some(text(tag, YEAR)).filter(|year| year.len() == 4 && year.iter().all(u8::is_ascii_digit));
    let comment = Some(text(tag, COMMENT)).filter(|comment| comment.len() <= 28);
    let fields: [(&[u8], &[u8], &[u8]); 6] = [
        (b"TIT2", b"\0", text(tag, TITLE)),
        (b"TPE1", b"\0", text(tag, ARTIST)),
        (b"TALB", b"\0", text(tag, ALBUM)),
        (b"TYER", b"\0", year.unwrap_or_default()),
        (b"COMM", b"\0engID3v1 Comment\0", comment.unwrap_or_default()),
        (b"TRCK", b"\0", track.as_bytes()),
    ];
    let filled = fields.into_iter().filter(|(.., text)| !text.is_empty());
    filled.map(|(name, head, text)| (name, [head, text].concat())).collect()
}

fn text(tag: &[u8], field: Range<usize>) -> &[u8] {
    tag[field].split(|&byte| byte == 0).next().unwrap_or_default().trim_ascii()
}

/// The genres that ID3v1 numbers, which are the ones that most players list.
pub const ID3_GENRES: &[&str] = &GENRES;

/// The genre's number in the ID3v1 tag at the end of a file, if it has one.
pub fn id3v1_genre(file: &[u8]) -> Option<u8> {
    file.last_chunk::<128>().filter(|tag| tag.starts_with(b"TAG")).map(|tag| tag[127])
}

/// Puts the `old` number, or none, back in an ID3v1 tag whose genre is `written`. Many taggers copy
/// ID3v2's genre there.
pub fn restore_id3v1_genre(file: &mut [u8], written: &str, old: Option<u8>) {
    if id3v1_genre(file)
        .is_some_and(|number| genre_name(number.into()).eq_ignore_ascii_case(written))
    {
        file[file.len() - 1] = old.unwrap_or(u8::MAX);
    }
}
