//! Sets the genre in an ID3v2 tag, and keeps every other frame byte for byte.
//!
//! lofty would write the tag anew. It then drops all but one of the frames that share a name, and
//! those that the tag's version does not define, and real libraries are full of both.

use genrekit_core::{Error, Result};

const HEADER: usize = 10;
const UNSYNCHRONIZED: u8 = 0x80;
const EXTENDED: u8 = 0x40;
const FOOTER: u8 = 0x10;

/// `file` starts with the tag.
pub(crate) fn with_genre(file: &[u8], genre: &str) -> Result<Vec<u8>> {
    edit(file, genre)
        .ok_or_else(|| Error::Malformed("its ID3v2 tag is damaged or too large".into()))
}

fn edit(file: &[u8], genre: &str) -> Option<Vec<u8>> {
    let (&[_, _, _, version @ 2..=4, revision, mut flags, ref size @ ..], rest) =
        file.split_first_chunk::<HEADER>()?
    else {
        return None;
    };
    let (body, mut audio) = rest.split_at_checked(number(size, 7))?;
    let mut body = body.to_vec();
    if version < 4 && flags & UNSYNCHRONIZED != 0 {
        // A zero was put after each 0xff. In version 4, each frame does that for itself.
        let mut before = 0;
        body.retain(|&byte| (std::mem::replace(&mut before, byte), byte) != (0xff, 0));
        flags &= !UNSYNCHRONIZED;
    }
    let mut frames = &body[..];
    if flags & EXTENDED != 0 {
        // It holds a checksum that would no longer be true. In version 2, the flag means compression.
        let size = frames.get(..4).filter(|_| version > 2)?;
        frames = frames.get(if version == 3 { 4 + number(size, 8) } else { number(size, 7) }..)?;
    }
    if version == 4 && flags & FOOTER != 0 {
        audio = audio.get(HEADER..)?;
    }

    let (name, bits): (&[u8], _) =
        (if version == 2 { b"TCO" } else { b"TCON" }, if version == 4 { 7 } else { 8 });
    let (width, frame_header) = (name.len(), if version == 2 { 6 } else { 10 });
    let text = encode(genre, version);
    let mut tag =
        [name, &digits(text.len(), width, bits)?, &[0, 0][..frame_header - 2 * width], &text]
            .concat();
    // The padding, or whatever cannot be walked, is kept as it is.
    while let Some(size) = frames.get(width..2 * width).filter(|_| frames[0].is_ascii_uppercase())
        && let Some(frame) = frames.split_off(..frame_header + number(size, bits))
    {
        if !frame.starts_with(name) {
            tag.extend_from_slice(frame);
        }
    }
    tag.extend_from_slice(frames);
    let header = [b'I', b'D', b'3', version, revision, flags & !(EXTENDED | FOOTER)];
    Some([&header, &digits(tag.len(), 4, 7)?[..], &tag, audio].concat())
}

/// A frame's content: a byte that names the encoding, and the text.
fn encode(text: &str, version: u8) -> Vec<u8> {
    match version {
        _ if text.is_ascii() => [&[0], text.as_bytes()].concat(),
        4 => [&[3], text.as_bytes()].concat(),
        _ => [1, 0xff, 0xfe]
            .into_iter()
            .chain(text.encode_utf16().flat_map(u16::to_le_bytes))
            .collect(),
    }
}

/// A big-endian number with so many `bits` in a byte.
fn number(bytes: &[u8], bits: usize) -> usize {
    bytes.iter().fold(0, |number, &byte| number << bits | usize::from(byte))
}

fn digits(number: usize, count: usize, bits: usize) -> Option<Vec<u8>> {
    let digit = |place: usize| (number >> (bits * place) & ((1 << bits) - 1)) as u8;
    (number as u64 >> (bits * count) == 0).then(|| (0..count).rev().map(digit).collect())
}
