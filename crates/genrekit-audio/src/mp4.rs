//! Finds the encoder's delay and padding in an MP4 file, which symphonia passes over.

use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;

/// An index this large is searched no further. One of ten hours has about 10 MB.
const MAX_INDEX_BYTES: u64 = 64 << 20;

/// The seconds of the decoded audio that are the music, if the file says.
pub(crate) fn music(source: &mut (impl Read + Seek)) -> io::Result<Option<Range<f64>>> {
    let mut start = 0u64;
    // The index is among the first few boxes.
    for _ in 0..64 {
        let mut bytes = Vec::new();
        source.seek(SeekFrom::Start(start))?;
        source.take(16).read_to_end(&mut bytes)?;
        let size = match number(&bytes, 0, 4) {
            Some(1) => number(&bytes, 8, 8),
            size => size,
        };
        let Some(size @ 8..0x1_0000_0000_0000) = size else { break };
        if bytes.get(4..8) == Some(b"moov") {
            source.take(size.min(MAX_INDEX_BYTES).saturating_sub(16)).read_to_end(&mut bytes)?;
            return Ok(read_index(&bytes[8..]));
        }
        start += size;
    }
    Ok(None)
}

fn read_index(index: &[u8]) -> Option<Range<f64>> {
    let is_sound = |track: &&[u8]| {
        find(track, &[b"mdia", b"hdlr"]).and_then(|kind| kind.get(8..12)) == Some(b"soun")
    };
    let track = children(index, b"trak").find(is_sound)?;
    let (ticks, duration) = clock(find(track, &[b"mdia", b"mdhd"])?)?;
    let (start, length) = match itunes_note(index) {
        Some((delay, length)) => (delay, length / ticks),
        None => {
            let edits = find(track, &[b"edts", b"elst"])?;
            let width = if *edits.first()? == 1 { 8 } else { 4 };
            // Several edits make a montage, and one with a negative start is a pause.
            let start =
                number(edits, 8 + width, width).filter(|start| start >> (8 * width - 1) == 0);
            let start = start.filter(|_| number(edits, 4, 4) == Some(1))? as f64;
            let tick = clock(find(index, &[b"mvhd"])?)?.0.recip();
            // The edit counts in coarser ticks than the track does.
            let (coarse, fine) =
                (number(edits, 8, width)? as f64 * tick, (duration - start) / ticks);
            (start, if (coarse - fine).abs() <= tick { fine } else { coarse })
        }
    };
    // A fragmented file does not know its length.
    Some(start / ticks..if length > 0.0 { start / ticks + length } else { f64::INFINITY })
}

/// The delay and the length in the tag `iTunSMPB`, which is a row of hexadecimal numbers.
fn itunes_note(index: &[u8]) -> Option<(f64, f64)> {
    let tags = find(find(index, &[b"udta", b"meta"])?.get(4..)?, &[b"ilst"])?;
    let is_note =
        |tag: &&[u8]| find(tag, &[b"name"]).is_some_and(|name| name.ends_with(b"iTunSMPB"));
    let text =
        str::from_utf8(find(children(tags, b"----").find(is_note)?, &[b"data"])?.get(8..)?).ok()?;
    let field = |position| u64::from_str_radix(text.split_whitespace().nth(position)?, 16).ok();
    Some((field(1)? as f64, field(3)? as f64))
}

/// The ticks in a second and in all, from a movie's or a track's header.
fn clock(header: &[u8]) -> Option<(f64, f64)> {
    let width = if *header.first()? == 1 { 8 } else { 4 };
    let ticks = number(header, 4 + 2 * width, 4).filter(|&ticks| ticks > 0)?;
    Some((ticks as f64, number(header, 8 + 2 * width, width)? as f64))
}

fn find<'a>(content: &'a [u8], path: &[&[u8; 4]]) -> Option<&'a [u8]> {
    path.iter().try_fold(content, |content, name| children(content, name).next())
}

/// The content of each box of one name.
fn children<'a>(mut content: &'a [u8], name: &[u8; 4]) -> impl Iterator<Item = &'a [u8]> {
    let boxes = std::iter::from_fn(move || {
        let child = content.split_off(..number(content, 0, 4)? as usize)?;
        child.get(4..)?.split_at_checked(4)
    });
    boxes.filter_map(move |(found, content)| (found == name).then_some(content))
}

fn number(bytes: &[u8], at: usize, width: usize) -> Option<u64> {
    Some(bytes.get(at..at + width)?.iter().fold(0, |number, &byte| number << 8 | u64::from(byte)))
}
