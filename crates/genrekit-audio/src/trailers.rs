//! Finds the tags at the end of an MP3 file. A picture in them would pass for frames.

use std::io::{self, Read, Seek, SeekFrom};

/// The bytes before any ID3v1, APE, Lyrics3 or appended ID3v2 tags. The position is kept.
pub(crate) fn audio_bytes(source: &mut (impl Read + Seek)) -> io::Result<u64> {
    let (position, mut end) = (source.stream_position()?, source.seek(SeekFrom::End(0))?);
    let mut tail = [0; 128];
    for _ in 0..4 {
        let Some(start) = end.checked_sub(128) else { break };
        source.seek(SeekFrom::Start(start))?;
        source.read_exact(&mut tail)?;
        let Some(before) = tag_bytes(&tail).and_then(|size| end.checked_sub(size)) else { break };
        end = before;
    }
    source.seek(SeekFrom::Start(position)).map(|_| end)
}

/// The size of the tag that ends with `tail`.
fn tag_bytes(tail: &[u8; 128]) -> Option<u64> {
    if tail[96..].starts_with(b"APETAGEX") {
        // The last bit of its flags tells of a header, which the size leaves out.
        let header = u64::from(tail[119] >> 7) * 32;
        Some(u64::from(u32::from_le_bytes(*tail[108..].first_chunk()?)) + header)
    } else if tail.ends_with(b"LYRICS200") {
        Some(u64::from(str::from_utf8(&tail[113..119]).ok()?.parse::<u32>().ok()?) + 15)
    } else if tail[118..].starts_with(b"3DI\x04") {
        Some(tail[124..].iter().fold(0, |size, &byte| size << 7 | u64::from(byte)) + 20)
    } else {
        tail.starts_with(b"TAG").then_some(128)
    }
}
