//! Reads interleaved PCM samples that follow a header, as in WAV and Sun `.au` files.

use std::io::Read;

use genrekit_core::{Error, Result};
use genrekit_formats::Lookahead;
use symphonia::core::audio::Channels;
use symphonia::core::codecs::audio::{AudioCodecId, AudioCodecParameters};
use symphonia::core::packet::Packet;
use symphonia::core::units::{Duration, Timestamp};

use crate::packets::{Packets, Step, check_channels, ends_in_header};

const PACKET_FRAMES: u64 = 4096;

/// The encoding and position of the samples, as a header states them.
pub(crate) struct Layout {
    pub codec: AudioCodecId,
    pub sample_bytes: u32,
    /// The number of bits in use, if only the low bits of each sample are.
    pub low_bits: Option<u32>,
    pub rate: u32,
    pub channels: u32,
    /// Where the samples start, and their size in bytes if it is known.
    pub offset: u64,
    pub size: Option<u64>,
    /// The fewest bytes of samples in a complete file: under `size` if the header contradicts
    /// itself.
    pub min_size: Option<u64>,
}

/// Splits the samples into packets for a PCM codec.
pub(crate) struct PcmReader<R> {
    source: Lookahead<R>,
    codec: AudioCodecParameters,
    stated_seconds: Option<f64>,
    frame_bytes: u64,
    frames_left: u64,
}

impl<R: Read> PcmReader<R> {
    pub(crate) fn new(mut source: Lookahead<R>, layout: Layout) -> Result<Self> {
        if layout.channels == 0 {
            return Err(Error::Malformed("the header states 0 channels".into()));
        }
        check_channels(layout.channels as usize)?;
        if !source.skip(layout.offset)? {
            return Err(ends_in_header());
        }
        let mut codec = AudioCodecParameters::new();
        codec
            .for_codec(layout.codec)
            .with_sample_rate(layout.rate)
            .with_channels(Channels::Discrete(layout.channels as u16))
            .with_max_frames_per_packet(PACKET_FRAMES);
        codec.bits_per_coded_sample = layout.low_bits;
        let frame_bytes = u64::from(layout.sample_bytes * layout.channels);
        let frames_left = layout.size.map_or(u64::MAX, |size| size / frame_bytes);
        let stated_seconds =
            layout.min_size.map(|size| (size / frame_bytes) as f64 / f64::from(layout.rate));
        Ok(Self { source, codec, stated_seconds, frame_bytes, frames_left })
    }
}

impl<R: Read + Send + Sync> Packets for PcmReader<R> {
    fn codec(&self) -> Result<AudioCodecParameters> {
        Ok(self.codec.clone())
    }

    fn stated_seconds(&self) -> Option<f64> {
        self.stated_seconds
    }

    fn seconds_in(&self, packet: &Packet) -> Option<f64> {
        Some(packet.dur.get() as f64 / f64::from(self.codec.sample_rate?))
    }

    fn next(&mut self) -> Result<Step> {
        let wanted = self.frames_left.min(PACKET_FRAMES) * self.frame_bytes;
        let ahead = self.source.peek(wanted as usize)?;
        let frames = ahead.len() as u64 / self.frame_bytes;
        let data = &ahead[..(frames * self.frame_bytes) as usize];
        let packet = Packet::new(0, Timestamp::ZERO, Duration::from(frames), data);
        self.source.skip(frames * self.frame_bytes)?;
        self.frames_left -= frames;
        Ok(if frames > 0 { Step::Packet(packet) } else { Step::End })
    }
}
