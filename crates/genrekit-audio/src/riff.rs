//! The header of WAV and RF64. symphonia reads no RF64, and refuses many that are merely odd.

use std::io::{self, Read};
use std::ops::Range;

use symphonia::core::codecs::audio::well_known as codec;

use crate::pcm::Layout;

/// The sizes, about 2 GiB, that SoX and arecord state when they cannot go back to write the true
/// ones. Others state 0, or all ones.
const PLACEHOLDERS: Range<u32> = 0x7eff_0000..0x8000_1000;
/// A longer header is left to symphonia, which does not hold it in memory.
const MAX_HEADER_BYTES: usize = 64 << 20;
const EXTENSIBLE: u32 = 0xfffe;

/// The layout of a WAV file with plain samples, and `None` for any other file. `head` holds the
/// first bytes of `source`, and grows by what is read here.
pub(crate) fn layout(head: &mut Vec<u8>, source: &mut impl Read) -> io::Result<Option<Layout>> {
    if !matches!(head.get(..4), Some(b"RIFF" | b"RF64" | b"BW64")) {
        return Ok(None);
    }
    let mut word = |at: usize| -> io::Result<Option<[u8; 4]>> {
        source.take((at + 4).saturating_sub(head.len()) as u64).read_to_end(head)?;
        Ok(head.get(at..).and_then(|rest| rest.first_chunk().copied()))
    };
    let (mut at, mut large, mut format) = (12, 0, None);
    while at < MAX_HEADER_BYTES
        && let (Some(name), Some(size)) = (word(at)?, word(at + 4)?.map(u32::from_le_bytes))
    {
        at += 8;
        let mut field = |offset| word(at + offset).map(|word| word.map_or(0, u32::from_le_bytes));
        match &name {
            b"ds64" => large = u64::from(field(8)?) | u64::from(field(12)?) << 32,
            b"fmt " => {
                let (tag, channels, bits) = (field(0)? & 0xffff, field(0)? >> 16, field(12)? >> 16);
                let tag = if tag == EXTENSIBLE { field(24)? } else { tag };
                // A sample may lie in more bytes than its bits need.
                let sample_bytes = ((field(12)? & 0xffff) / channels.max(1)).max(bits.div_ceil(8));
                format = Some((tag, sample_bytes, field(4)?, channels));
            }
            b"data" => {
                let Some((tag, sample_bytes, rate, channels)) = format else { break };
                let codec = match (tag, sample_bytes) {
                    (1, 1) => codec::CODEC_ID_PCM_U8,
                    (1, 2) => codec::CODEC_ID_PCM_S16LE,
                    (1, 3) => codec::CODEC_ID_PCM_S24LE,
                    (1, 4) => codec::CODEC_ID_PCM_S32LE,
                    (3, 4) => codec::CODEC_ID_PCM_F32LE,
                    (3, 8) => codec::CODEC_ID_PCM_F64LE,
                    (6, 1) => codec::CODEC_ID_PCM_ALAW,
                    (7, 1) => codec::CODEC_ID_PCM_MULAW,
                    _ => break,
                };
                let size = match size {
                    _ if large > 0 => Some(large),
                    // Tags may follow audio that really is empty.
                    0 => {
                        matches!(&field(0)?.to_le_bytes(), b"LIST" | b"id3 " | b"ID3 ").then_some(0)
                    }
                    _ if size == u32::MAX || PLACEHOLDERS.contains(&size) => None,
                    _ => Some(size.into()),
                };
                return Ok(Some(Layout {
                    codec,
                    sample_bytes,
                    rate,
                    channels,
                    offset: at as u64,
                    size,
                }));
            }
            _ => {}
        }
        at = at.saturating_add(size as usize).saturating_add(size as usize % 2);
    }
    Ok(None)
}

/// For a WAV or AIFF file that symphonia will read: sets the outer size to the largest, since
/// writers often get it wrong and the audio has a size of its own. Returns whether it was a
/// placeholder.
pub(crate) fn open_outer_chunk(head: &mut [u8]) -> bool {
    let size = match *head {
        [b'R', b'I', b'F', b'F', a, b, c, d, ..] => u32::from_le_bytes([a, b, c, d]),
        [b'F', b'O', b'R', b'M', a, b, c, d, ..] => u32::from_be_bytes([a, b, c, d]),
        _ => return false,
    };
    head[4..8].fill(0xff);
    PLACEHOLDERS.contains(&size)
}
