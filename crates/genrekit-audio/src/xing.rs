//! The Xing header: the first frame of most MP3 files, which holds their length instead of audio.

use genrekit_formats::big_endian;
use genrekit_formats::frames::{Codec, Frame};
use symphonia::core::checksum::Crc16AnsiLe;
use symphonia::core::io::Monitor;

/// The samples by which every MP3 decoder lags.
const DECODER_DELAY: u64 = 529;

/// What a Xing, Info or VBRI header states.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Xing {
    pub frames: Option<u64>,
    pub bytes: Option<u64>,
    /// The encoder's delay and padding, in samples.
    pub delay: u64,
    pub padding: u64,
}

impl Xing {
    /// The most bytes of a frame that the header can occupy.
    pub const MAX_BYTES: usize = 192;

    /// Parses the header in the frame at the start of `frame`, if it has one.
    pub fn parse(frame: &[u8]) -> Option<Self> {
        let header = Frame::parse(frame).filter(|header| header.setup.codec == Codec::Layer(3))?;
        let count = |at| big_endian(frame, at, 4).filter(|&count| count > 0);
        if frame.get(36..42) == Some(b"VBRI\0\x01") {
            return Some(Self { bytes: count(46), frames: count(50), ..Self::default() });
        }
        // It follows the side information, whose size depends on the version and the channels.
        let start = match (header.samples, header.setup.channels) {
            (1152, 2) => 36,
            (576, 1) => 13,
            _ => 21,
        };
        if !matches!(frame.get(start..start + 4)?, b"Xing" | b"Info") {
            return None;
        }
        let (flags, mut end) = (big_endian(frame, start + 4, 4)?, start + 8);
        let [frames, bytes, _seek_table, _quality] =
            [(1, 4), (2, 4), (4, 100), (8, 4)].map(|(flag, size)| {
                let place = (flags & flag != 0).then_some(end)?;
                end += size;
                count(place)
            });
        let (delay, padding) = lame_trim(frame, end).unwrap_or_default();
        Some(Self { frames, bytes, delay, padding })
    }

    /// The number of samples without delay and padding, if each frame has `frame_samples`.
    pub fn trimmed_samples(&self, frame_samples: u32) -> Option<u64> {
        Some((self.frames? * u64::from(frame_samples)).saturating_sub(self.delay + self.padding))
    }
}

/// The delay and the padding in LAME's extension of the header, which starts at `at`.
fn lame_trim(frame: &[u8], at: usize) -> Option<(u64, u64)> {
    let (encoder, trim) = (frame.get(at..at + 4)?, big_endian(frame, at + 21, 3)?);
    if let (b"LAME", Some(stated @ 1..)) = (encoder, big_endian(frame, at + 34, 2)) {
        let mut checksum = Crc16AnsiLe::new(0);
        checksum.process_buf_bytes(&frame[..at + 34]);
        if u64::from(checksum.crc()) != stated {
            return None;
        }
    }
    matches!(encoder, b"LAME" | b"Lavf" | b"Lavc")
        .then(|| ((trim >> 12) + DECODER_DELAY, (trim & 0xfff).saturating_sub(DECODER_DELAY)))
}
