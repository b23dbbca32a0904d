//! The Sun `.au` container: six big-endian words, a comment, then interleaved samples.

use genrekit_core::{Error, Result};
use symphonia::core::audio::Channels;
use symphonia::core::codecs::audio::{AudioCodecParameters, well_known as codec};
use symphonia::core::io::{MediaSourceStream, ReadBytes};
use symphonia::core::packet::Packet;
use symphonia::core::units::{Duration, Timestamp};

use crate::check_channels;

pub(crate) const MAGIC: &[u8] = b".snd";
const HEADER_BYTES: u32 = 24;
const UNKNOWN_SIZE: u32 = u32::MAX;
const PACKET_FRAMES: u64 = 4096;

/// Hands out an `.au` file's samples as packets for a PCM codec.
pub(crate) struct AuReader<'a> {
    stream: MediaSourceStream<'a>,
    pub(crate) codec: AudioCodecParameters,
    pub(crate) stated_frames: Option<u64>,
    frame_bytes: u64,
    frames_left: u64,
}

impl<'a> AuReader<'a> {
    pub(crate) fn new(mut stream: MediaSourceStream<'a>) -> Result<Self> {
        let mut words = [0; 6];
        for word in &mut words {
            *word = stream.read_be_u32()?;
        }
        let [_magic, offset, size, encoding, rate, channels] = words;
        let (id, sample_bytes) = match encoding {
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
        if offset < HEADER_BYTES || channels == 0 {
            let header = format!("an .au header with {channels} channels and data at {offset}");
            return Err(Error::Malformed(header));
        }
        check_channels(channels as usize)?;
        stream.ignore_bytes((offset - HEADER_BYTES).into())?;

        let mut codec = AudioCodecParameters::new();
        codec
            .for_codec(id)
            .with_sample_rate(rate)
            .with_channels(Channels::Discrete(channels as u16))
            .with_max_frames_per_packet(PACKET_FRAMES);
        let frame_bytes = u64::from(sample_bytes * channels);
        let stated_frames = (size != UNKNOWN_SIZE).then(|| u64::from(size) / frame_bytes);
        let frames_left = stated_frames.unwrap_or(u64::MAX);
        Ok(Self { stream, codec, stated_frames, frame_bytes, frames_left })
    }

    pub(crate) fn next_packet(&mut self) -> std::io::Result<Option<Packet>> {
        use std::io::Read;
        let wanted = self.frames_left.min(PACKET_FRAMES) * self.frame_bytes;
        let mut data = Vec::with_capacity(wanted as usize);
        (&mut self.stream).take(wanted).read_to_end(&mut data)?;
        let frames = data.len() as u64 / self.frame_bytes;
        data.truncate((frames * self.frame_bytes) as usize);
        self.frames_left -= frames;
        Ok((frames > 0).then(|| Packet::new(0, Timestamp::ZERO, Duration::from(frames), data)))
    }
}
