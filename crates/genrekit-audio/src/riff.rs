//! Reads the header of WAV and RF64. symphonia cannot read RF64, and rejects many WAV files that
//! are unusual but decodable.

use std::io::Read;
use std::ops::Range;

use genrekit_core::{Error, Result};
use genrekit_formats::{Lookahead, little_endian};
use symphonia::core::codecs::audio::{AudioCodecId, well_known as codec};

use crate::pcm::Layout;

/// The sizes, about 2 GiB, that SoX and arecord state when they cannot go back to write the true
/// ones. Others state 0, or all ones.
const PLACEHOLDERS: Range<u32> = 0x7eff_0000..0x8000_1000;
/// A longer header is left to symphonia, which does not hold it in memory.
const MAX_HEADER_BYTES: usize = 64 << 20;
const EXTENSIBLE: u32 = 0xfffe;
/// The bytes of audio that are searched for a compressed stream.
const SEARCHED_BYTES: usize = 16 << 10;

/// The `fmt ` chunk.
#[derive(Clone, Copy)]
struct Encoding {
    tag: u32,
    sample_bytes: u32,
    low_bits: Option<u32>,
    rate: u32,
    channels: u32,
}

/// Reads the header at the start of `source`, without consuming it. Returns `None` for a file that
/// is left to symphonia, such as ADPCM.
pub(crate) fn layout(source: &mut Lookahead<impl Read>) -> Result<Option<Layout>> {
    let outer_size = little_endian(source.peek(8)?, 4, 4).unwrap_or_default();
    let (mut at, mut rf64_size, mut encoding) = (12, 0, None);
    while at < MAX_HEADER_BYTES {
        let chunk = source.peek(at + 8 + 28)?.get(at..).unwrap_or_default();
        let Some(size) = little_endian(chunk, 4, 4).map(|size| size as u32) else { break };
        let field = |offset: usize, width| little_endian(chunk, 8 + offset, width).unwrap_or(0);
        at += 8;
        match (&chunk[..4], encoding) {
            (b"ds64", _) => rf64_size = field(8, 8),
            (b"fmt ", _) => {
                let [tag, channels, frame_bytes, bits] =
                    [0, 2, 12, 14].map(|at| field(at, 2) as u32);
                // This is how ALSA writes its format S24_LE.
                let low_bits = ((tag, bits, frame_bytes) == (1, 24, 4 * channels)).then_some(24);
                let tag = if tag == EXTENSIBLE { field(24, 2) as u32 } else { tag };
                // A sample may occupy more bytes than its bits need.
                let sample_bytes = (frame_bytes / channels.max(1)).max(bits.div_ceil(8));
                encoding = Some(Encoding {
                    tag,
                    sample_bytes,
                    low_bits,
                    rate: field(4, 4) as u32,
                    channels,
                });
            }
            (b"data", None) => break,
            (b"data", Some(encoding @ Encoding { sample_bytes, low_bits, rate, channels, .. })) => {
                let Some(codec) = encoding.codec()? else { break };
                let size = match size {
                    _ if rf64_size > 0 => Some(rf64_size),
                    // Tags may follow audio that really is empty.
                    0 => matches!(chunk.get(8..12), Some(b"LIST" | b"id3 " | b"ID3 ")).then_some(0),
                    _ if size == u32::MAX || PLACEHOLDERS.contains(&size) => None,
                    _ => Some(size.into()),
                };
                let offset = at as u64;
                let room =
                    (outer_size + 8).checked_sub(offset).filter(|&room| room > 0 && rf64_size == 0);
                let min_size = size.map(|size| size.min(room.unwrap_or(size)));
                if codec == codec::CODEC_ID_PCM_S16LE {
                    check_is_not_compressed(&source.peek(at + SEARCHED_BYTES)?[at..])?;
                }
                let layout = Layout {
                    codec,
                    sample_bytes,
                    low_bits,
                    rate,
                    channels,
                    offset,
                    size,
                    min_size,
                };
                return Ok(Some(layout));
            }
            _ => {}
        }
        at = at.saturating_add(size as usize).saturating_add(size as usize % 2);
    }
    Ok(None)
}

impl Encoding {
    /// The PCM codec, or `None` for ADPCM. It fails for any other codec, and names it.
    fn codec(self) -> Result<Option<AudioCodecId>> {
        let name = match (self.tag, self.sample_bytes) {
            (1, 1) => return Ok(Some(codec::CODEC_ID_PCM_U8)),
            (1, 2) => return Ok(Some(codec::CODEC_ID_PCM_S16LE)),
            (1, 3) => return Ok(Some(codec::CODEC_ID_PCM_S24LE)),
            (1, 4) => return Ok(Some(codec::CODEC_ID_PCM_S32LE)),
            (3, 4) => return Ok(Some(codec::CODEC_ID_PCM_F32LE)),
            (3, 8) => return Ok(Some(codec::CODEC_ID_PCM_F64LE)),
            (6, 1) => return Ok(Some(codec::CODEC_ID_PCM_ALAW)),
            (7, 1) => return Ok(Some(codec::CODEC_ID_PCM_MULAW)),
            (2 | 0x11, _) => return Ok(None),
            (0x31, _) => "GSM 6.10",
            (0x45 | 0x64, _) => "G.726",
            (0x50, _) => "MP2",
            (0x55, _) => "MP3",
            (0xff | 0x1610, _) => "AAC",
            (0x160..=0x163, _) => "WMA",
            (0x270, _) => "ATRAC3",
            (0x28f, _) => "G.722",
            (0x92 | 0x2000, _) => "AC-3",
            (8 | 0x2001, _) => "DTS",
            (tag, _) => return Err(Error::Unsupported(format!("the unknown codec {tag:#06x}"))),
        };
        Err(Error::Unsupported(format!("the {name} codec")))
    }
}

/// Rejects the compressed frames of surround CDs and S/PDIF captures, which as PCM are loud noise.
fn check_is_not_compressed(samples: &[u8]) -> Result<()> {
    let sync_words = [
        (b"\xff\x1f\x00\xe8", "the DTS codec"),
        (b"\xfe\x7f\x01\x80", "the DTS codec"),
        (b"\x72\xf8\x1f\x4e", "AC-3 or DTS as sent over S/PDIF"),
    ];
    // Frames start on a stereo sample, and are a constant distance apart.
    let is_regular = |sync_word: &[u8; 4]| {
        let words = samples.as_chunks::<4>().0.iter().enumerate();
        let places =
            Vec::from_iter(words.filter(|(_, word)| *word == sync_word).map(|(at, _)| at).take(3));
        matches!(places[..], [a, b, c] if b - a == c - b && b - a >= 256)
    };
    match sync_words.iter().find(|(sync_word, _)| is_regular(sync_word)) {
        Some(&(_, name)) => Err(Error::Unsupported(name.into())),
        None => Ok(()),
    }
}

/// Sets the outer chunk's size to the maximum, for a WAV or AIFF file that symphonia will read.
/// Writers often get that size wrong, and the audio chunk has its own. Returns whether the old size
/// was a placeholder.
pub(crate) fn maximize_outer_size(head: &mut [u8]) -> bool {
    let size = match *head {
        [b'R', b'I', b'F', b'F', a, b, c, d, ..] => u32::from_le_bytes([a, b, c, d]),
        [b'F', b'O', b'R', b'M', a, b, c, d, ..] => u32::from_be_bytes([a, b, c, d]),
        _ => return false,
    };
    head[4..8].fill(0xff);
    PLACEHOLDERS.contains(&size)
}
