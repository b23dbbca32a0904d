//! FLAC's metadata blocks, one of which holds Vorbis comments.

use std::io::{Cursor, Read, Seek, SeekFrom};
use std::ops::Range;

use genrekit_core::Result;

use super::bytes::{damaged, read_range};
use super::edits::{Edits, encode_number};
use super::field::Assignment;
use super::song_tags::SongTags;
use super::vorbis_comments::Comments;

const COMMENTS: u8 = 4;
/// The flag of the last block before the audio.
const LAST: u8 = 0x80;
const HEADER_BYTES: usize = 4;

/// The first byte of each block's header, and its content's byte range. `file` must be at `fLaC`.
fn blocks(file: &mut (impl Read + Seek)) -> Result<Vec<(u8, Range<u64>)>> {
    let (mut at, end) = (file.stream_position()? + 4, file.seek(SeekFrom::End(0))?);
    let mut blocks = Vec::new();
    loop {
        let &[kind, a, b, c] = &read_range(file, at..at + 4)?[..] else {
            unreachable!("four bytes")
        };
        // This is the first frame of audio, after a last block that lacks its flag.
        if kind == 0xff && !blocks.is_empty() {
            return Ok(blocks);
        }
        let content = at + 4..at + 4 + u64::from(u32::from_be_bytes([0, a, b, c]));
        if content.end > end {
            return Err(damaged("a metadata block runs past the end of the file"));
        }
        at = content.end;
        blocks.push((kind, content));
        if kind & LAST != 0 {
            return Ok(blocks);
        }
    }
}

pub(super) fn read(file: &mut (impl Read + Seek), tags: &mut SongTags) -> Result<()> {
    for (_, content) in blocks(file)?.into_iter().filter(|(kind, _)| kind & !LAST == COMMENTS) {
        Comments::parse(&read_range(file, content)?)?.read(tags);
    }
    Ok(())
}

/// Sets the field in the first comment block, and in any other comment block that has it.
pub(super) fn set(file: &[u8], start: usize, new: Assignment, edits: &mut Edits) -> Result<()> {
    let mut source = Cursor::new(file);
    source.set_position(start as u64);
    let blocks = blocks(&mut source)?.into_iter();
    let blocks =
        Vec::from_iter(blocks.map(|(kind, at)| (kind, at.start as usize..at.end as usize)));
    let block = |kind: u8, content: Vec<u8>| {
        encode_number(content.len() as u64, 3, 8).map(|size| [vec![kind], size, content].concat())
    };
    let mut is_set = false;
    for (kind, content) in blocks.iter().filter(|(kind, _)| kind & !LAST == COMMENTS) {
        let comments = Comments::parse(&file[content.clone()])?;
        if !std::mem::replace(&mut is_set, true) || comments.has(new.field) {
            let whole = content.start - HEADER_BYTES..content.end;
            edits.replace(whole, block(*kind, comments.with(new))?);
        }
    }
    if !is_set {
        // The new block follows STREAMINFO, which must be the first.
        let (first, Range { start, end }) = blocks[0].clone();
        let comments = Comments::parse(&[0; 8])?.with(new);
        edits.replace(start - HEADER_BYTES..start - HEADER_BYTES + 1, [first & !LAST]);
        edits.replace(end..end, block(COMMENTS | first & LAST, comments)?);
    }
    Ok(())
}
