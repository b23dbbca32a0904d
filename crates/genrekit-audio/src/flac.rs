//! Strips the metadata that could stop symphonia from decoding a FLAC file.

use std::io::{self, Cursor, Read};

use genrekit_formats::{Lookahead, big_endian};

const LAST_BLOCK: u8 = 0x80;
/// The signature, a block header and STREAMINFO, which is always the first block.
const ESSENTIAL_BYTES: usize = 4 + 4 + 34;
const ID3V1_BYTES: usize = 128;

/// The file with only its first metadata block. symphonia rejects the whole file if one cue sheet,
/// comment or picture is malformed.
pub(crate) fn without_metadata<R: Read>(
    mut source: Lookahead<R>,
) -> io::Result<impl Read + use<R>> {
    let mut head = [0; ESSENTIAL_BYTES];
    source.read_exact(&mut head)?;
    let mut kind = head[4];
    head[4] |= LAST_BLOCK;
    while kind & LAST_BLOCK == 0 {
        let header = source.peek(4)?;
        // A frame starts with this byte, and a block never does.
        let (Some(&next @ 0..=0xfe), Some(size)) = (header.first(), big_endian(header, 1, 3))
        else {
            break;
        };
        kind = next;
        source.skip(4 + size)?;
    }
    Ok(Cursor::new(head).chain(WithoutId3v1(source)))
}

/// A reader that stops before an ID3v1 tag, which would be read as part of the last frame. A pipe
/// needs this, since its end cannot be examined in advance.
struct WithoutId3v1<R>(Lookahead<R>);

impl<R: Read> Read for WithoutId3v1<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let ahead = self.0.peek(out.len() + ID3V1_BYTES)?;
        let count = match ahead.len().checked_sub(ID3V1_BYTES) {
            Some(0) if ahead.starts_with(b"TAG") => 0,
            Some(0) | None => ahead.len().min(out.len()),
            Some(before_tag) => before_tag,
        };
        self.0.read(&mut out[..count])
    }
}
