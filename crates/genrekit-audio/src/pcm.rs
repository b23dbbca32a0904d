//! Plain interleaved samples after a header, as in WAV and Sun `.au` files.

use std::io::Read;

use genrekit_core::{Error, Result};
use symphonia::core::audio::Channels;
use symphonia::core::codecs::audio::{AudioCodecId, AudioCodecParameters};
use symphonia::core::io::{MediaSourceStream, ReadBytes};
use symphonia::core::packet::Packet;
use symphonia::core::units::{Duration, Timestamp};

use crate::check_channels;

const PACKET_FRAMES: u64 = 4096;

/// What a header says.
pub(crate) struct Layout {
    pub codec: AudioCodecId,
    pub sample_bytes: u32,
    pub rate: u32,
    pub channels: u32,
    /// Where the samples start, and their bytes if those are known.
    pub offset: u64,
    pub size: Option<u64>,
}

/// Hands out the samples as packets for a PCM codec.
pub(crate) struct PcmReader<'a> {
    stream: MediaSourceStream<'a>,
    pub(crate) codec: AudioCodecParameters,
    pub(crate) stated_frames: Option<u64>,
    frame_bytes: u64,
    frames_left: u64,
}

impl<'a> PcmReader<'a> {
    pub(crate) fn new(mut stream: MediaSourceStream<'a>, layout: Layout) -> Result<Self> {
        if layout.channels == 0 {
            return Err(Error::Malformed("the header states no channel".into()));
        }
        check_channels(layout.channels as usize)?;
        stream.ignore_bytes(layout.offset)?;
        let mut codec = AudioCodecParameters::new();
        codec
            .for_codec(layout.codec)
            .with_sample_rate(layout.rate)
            .with_channels(Channels::Discrete(layout.channels as u16))
            .with_max_frames_per_packet(PACKET_FRAMES);
        let frame_bytes = u64::from(layout.sample_bytes * layout.channels);
        let stated_frames = layout.size.map(|size| size / frame_bytes);
        let frames_left = stated_frames.unwrap_or(u64::MAX);
        Ok(Self { stream, codec, stated_frames, frame_bytes, frames_left })
    }

    pub(crate) fn next_packet(&mut self) -> std::io::Result<Option<Packet>> {
        let wanted = self.frames_left.min(PACKET_FRAMES) * self.frame_bytes;
        let mut data = Vec::with_capacity(wanted as usize);
        (&mut self.stream).take(wanted).read_to_end(&mut data)?;
        let frames = data.len() as u64 / self.frame_bytes;
        data.truncate((frames * self.frame_bytes) as usize);
        self.frames_left -= frames;
        Ok((frames > 0).then(|| Packet::new(0, Timestamp::ZERO, Duration::from(frames), data)))
    }
}
