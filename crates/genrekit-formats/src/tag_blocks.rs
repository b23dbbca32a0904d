//! The tags that come before or after the audio: ID3v2, ID3v1, APE and Lyrics3.

use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;

use crate::little_endian;

/// The kind of a [`TagBlock`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "each is named for its format")]
pub enum TagKind {
    Ape,
    Id3v1,
    Id3v2,
    Lyrics3,
}

/// A tag's kind and position in a file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TagBlock {
    /// The tag's format.
    pub kind: TagKind,
    /// The tag's byte range, including any header and footer.
    pub bytes: Range<u64>,
}

/// The number of bytes that [`leading`] needs.
pub const HEADER_BYTES: usize = 32;

/// The kind and size of the ID3v2 or APE tag that starts `head`.
pub fn leading(head: &[u8]) -> Option<(TagKind, u64)> {
    match *head {
        [b'I', b'D', b'3', version @ 2..=4, 0..=0xfe, flags, ref size @ ..] => {
            let footer = if version == 4 && flags & 0x10 != 0 { 10 } else { 0 };
            Some((TagKind::Id3v2, 10 + synchsafe(size.get(..4)?)? + footer))
        }
        _ if head.starts_with(b"APETAGEX") && head.get(23)? & 0x20 != 0 => {
            Some((TagKind::Ape, 32 + little_endian(head, 12, 4)?))
        }
        _ => None,
    }
}

/// Decodes an ID3v2 synchsafe integer, which has seven bits in each byte. Returns `None` if a byte
/// has its top bit set.
pub fn synchsafe(bytes: &[u8]) -> Option<u64> {
    bytes.iter().try_fold(0, |number, &byte| (byte < 128).then_some(number << 7 | u64::from(byte)))
}

pub(crate) fn starts_a_tag(head: &[u8]) -> bool {
    [&b"ID3"[..], b"TAG", b"APETAGEX", b"LYRICSBEG"].iter().any(|mark| head.starts_with(mark))
}

/// The tags at the end of a file, last first. The source's position is unspecified afterwards. It
/// fails if reading or seeking fails.
pub fn trailing(source: &mut (impl Read + Seek)) -> io::Result<Vec<TagBlock>> {
    let (mut end, mut tail, mut tags) = (source.seek(SeekFrom::End(0))?, [0; 128], Vec::new());
    while let Some(start) = end.checked_sub(128).filter(|_| tags.len() < 8) {
        source.seek(SeekFrom::Start(start))?;
        source.read_exact(&mut tail)?;
        let Some((kind, size)) = ending_with(&tail).filter(|&(_, size)| (1..=end).contains(&size))
        else {
            break;
        };
        tags.push(TagBlock { kind, bytes: end - size..end });
        end -= size;
    }
    Ok(tags)
}

fn ending_with(tail: &[u8; 128]) -> Option<(TagKind, u64)> {
    if tail[96..].starts_with(b"APETAGEX") {
        // The top bit of the flags says that the tag has a header, which the size leaves out.
        let header = u64::from(tail[119] >> 7) * 32;
        Some((TagKind::Ape, little_endian(tail, 108, 4)? + header))
    } else if tail.ends_with(b"LYRICS200") {
        Some((TagKind::Lyrics3, str::from_utf8(&tail[113..119]).ok()?.parse::<u64>().ok()? + 15))
    } else if tail[118..].starts_with(b"3DI\x04") {
        Some((TagKind::Id3v2, synchsafe(&tail[124..])? + 20))
    } else {
        tail.starts_with(b"TAG").then_some((TagKind::Id3v1, 128))
    }
}
