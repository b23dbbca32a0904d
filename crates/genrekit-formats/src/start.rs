//! Finds where a file's audio starts, and which format it is in.

use std::io::{self, Read};

use crate::frames::{Codec, Frame, count_ahead};
use crate::tag_blocks::{self, TagBlock};
use crate::{Format, Lookahead};

/// The most bytes, apart from tags, that are searched for the start of the audio.
const MAX_GAP_BYTES: u64 = 4 << 20;
/// The frames in a row that prove MPEG audio or ADTS: at once, and after other bytes.
const FRAMES_AT_START: usize = 3;
const FRAMES_AFTER_GAP: usize = 6;
/// The signatures that are long enough to be trusted after other bytes. WAV's is not among them,
/// since lossless formats keep the header of the WAV file that they were made from.
const LONG_SIGNATURES: [&[u8]; 3] = [b"fLaC\0\0\0\x22", b"fLaC\x80\0\0\x22", b"OggS\0\x02"];

/// What [`find_start`] has found.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Start {
    /// The format of the audio, or `None` if there is none that is known.
    pub format: Option<Format>,
    /// The tags before the audio. The last may claim more bytes than the file has.
    pub tags: Vec<TagBlock>,
}

/// Consumes the tags, padding and other bytes before the audio, and identifies its format.
pub fn find_start(source: &mut Lookahead<impl Read>) -> io::Result<Start> {
    let (mut tags, mut gap, mut is_only_padding) = (Vec::new(), 0, true);
    while gap < MAX_GAP_BYTES {
        let position = source.position();
        let head = source.peek(Format::SIGNATURE_BYTES)?;
        let Some(&first) = head.first() else { break };
        if let Some((kind, size)) = tag_blocks::leading(head) {
            tags.push(TagBlock { kind, bytes: position..position + size });
            source.skip(size)?;
            continue;
        }
        let may_have_signature = gap == 0
            || (is_only_padding && first != 0)
            || (matches!(first, b'f' | b'O')
                && LONG_SIGNATURES.iter().any(|s| head.starts_with(s)));
        let signed = may_have_signature.then(|| Format::from_signature(head)).flatten();
        let framed = Frame::parse(head).map(|frame| match frame.setup.codec {
            Codec::Layer(_) => Format::MPEG,
            Codec::Aac(_) => Format::ADTS,
        });
        if framed.is_some() {
            let needed = if is_only_padding { FRAMES_AT_START } else { FRAMES_AFTER_GAP };
            let (count, is_end) = count_ahead(source, needed)?;
            // A file may be too short to have that many.
            if count == needed || (is_end && count > usize::from(!is_only_padding)) {
                return Ok(Start { format: framed, tags });
            }
        }
        if signed.is_some() {
            return Ok(Start { format: signed, tags });
        }
        is_only_padding &= first == 0;
        gap += 1;
        source.skip(1)?;
    }
    Ok(Start { format: None, tags })
}
