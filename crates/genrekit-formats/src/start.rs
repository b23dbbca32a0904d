//! Finds where a file's audio starts, and which format it is in.

use std::io::{self, Read};

use crate::frames::{Codec, Frame, count_ahead};
use crate::tag_blocks::{self, TagBlock};
use crate::{Format, Lookahead};

/// The most bytes, apart from tags, that are searched for the start of the audio.
const MAX_GAP_BYTES: u64 = 4 << 20;
/// The consecutive frames needed to accept MPEG audio or ADTS: at the start, and after unknown
/// bytes.
const FRAMES_AT_START: usize = 3;
const FRAMES_AFTER_GAP: usize = 6;
/// The signatures that are long enough to be trusted after other bytes. WAV's is not among them,
/// since lossless formats keep the header of the WAV file that they were made from.
const LONG_SIGNATURES: [&[u8]; 3] = [b"fLaC\0\0\0\x22", b"fLaC\x80\0\0\x22", b"OggS\0\x02"];

/// The format and the leading tags that [`find_start`] has found.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Start {
    /// The format of the audio, or `None` if no known format was found.
    pub format: Option<Format>,
    /// The tags before the audio. The last may claim more bytes than the file has.
    pub tags: Vec<TagBlock>,
}

/// Consumes the tags, padding and other bytes before the audio, and identifies its format. It fails
/// if the source cannot be read.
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
        let by_signature = may_have_signature.then(|| Format::from_signature(head)).flatten();
        let by_frames = Frame::parse(head).map(|frame| match frame.setup.codec {
            Codec::Layer(_) => Format::MPEG,
            Codec::Aac(_) => Format::ADTS,
        });
        if by_frames.is_some() {
            let needed = if is_only_padding { FRAMES_AT_START } else { FRAMES_AFTER_GAP };
            let (count, is_end) = count_ahead(source, needed)?;
            // A file may be too short to have that many.
            if count == needed || (is_end && count > usize::from(!is_only_padding)) {
                return Ok(Start { format: by_frames, tags });
            }
        }
        if by_signature.is_some() {
            return Ok(Start { format: by_signature, tags });
        }
        is_only_padding &= first == 0;
        gap += 1;
        source.skip(1)?;
    }
    Ok(Start { format: None, tags })
}
