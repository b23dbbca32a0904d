//! The Sun `.au` header: six big-endian words, and a comment.

use std::io::Read;

use genrekit_core::{Error, Result};
use symphonia::core::codecs::audio::well_known as codec;

use crate::pcm::Layout;

pub(crate) const MAGIC: &[u8] = b".snd";
const HEADER_BYTES: usize = 24;
const UNKNOWN_SIZE: u32 = u32::MAX;

/// `head` holds the first bytes of `source`, and grows by what is read here.
pub(crate) fn layout(head: &mut Vec<u8>, source: &mut impl Read) -> Result<Layout> {
    let known = head.len();
    head.resize(HEADER_BYTES, 0);
    source.read_exact(&mut head[known..])?;
    let [_magic, offset, size, encoding, rate, channels] =
        std::array::from_fn(|word| u32::from_be_bytes(head.as_chunks().0[word]));
    let (codec, sample_bytes) = match encoding {
        1 => (codec::CODEC_ID_PCM_MULAW, 1),
        2 => (codec::CODEC_ID_PCM_S8, 1),
        3 => (codec::CODEC_ID_PCM_S16BE, 2),
        4 => (codec::CODEC_ID_PCM_S24BE, 3),
        5 => (codec::CODEC_ID_PCM_S32BE, 4),
        6 => (codec::CODEC_ID_PCM_F32BE, 4),
        7 => (codec::CODEC_ID_PCM_F64BE, 8),
        27 => (codec::CODEC_ID_PCM_ALAW, 1),
        _ => return Err(Error::Unsupported(format!(".au encoding {encoding}"))),
    };
    if (offset as usize) < HEADER_BYTES {
        return Err(Error::Malformed(format!("an .au header with its data at {offset}")));
    }
    let size = (size != UNKNOWN_SIZE).then_some(size.into());
    Ok(Layout { codec, sample_bytes, rate, channels, offset: offset.into(), size })
}
