//! Reads the Sun `.au` header: six big-endian 32-bit words, followed by a comment.

use std::io::Read;

use genrekit_core::{Error, Result};
use genrekit_formats::Lookahead;
use symphonia::core::codecs::audio::well_known as codec;

use crate::packets::ends_in_header;
use crate::pcm::Layout;

const HEADER_BYTES: usize = 24;
const UNKNOWN_SIZE: u32 = u32::MAX;

/// Reads the header at the start of `source`, without consuming it.
pub(crate) fn layout(source: &mut Lookahead<impl Read>) -> Result<Layout> {
    let words =
        source.peek(HEADER_BYTES)?.as_chunks().0.first_chunk().ok_or_else(ends_in_header)?;
    let [_magic, offset, size, encoding, rate, channels] = words.map(u32::from_be_bytes);
    let (codec, sample_bytes) = match encoding {
        1 => (codec::CODEC_ID_PCM_MULAW, 1),
        2 => (codec::CODEC_ID_PCM_S8, 1),
        3 => (codec::CODEC_ID_PCM_S16BE, 2),
        4 => (codec::CODEC_ID_PCM_S24BE, 3),
        5 => (codec::CODEC_ID_PCM_S32BE, 4),
        6 => (codec::CODEC_ID_PCM_F32BE, 4),
        7 => (codec::CODEC_ID_PCM_F64BE, 8),
        27 => (codec::CODEC_ID_PCM_ALAW, 1),
        _ => return Err(Error::Unsupported(format!("encoding {encoding}"))),
    };
    if (offset as usize) < HEADER_BYTES {
        return Err(Error::Malformed(format!("the .au data offset {offset} is inside the header")));
    }
    let size = (size != UNKNOWN_SIZE).then_some(size.into());
    Ok(Layout {
        codec,
        sample_bytes,
        low_bits: None,
        rate,
        channels,
        offset: offset.into(),
        size,
        min_size: size,
    })
}
