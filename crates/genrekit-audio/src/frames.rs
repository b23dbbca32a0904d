//! Reads the frames of MPEG audio and ADTS.
//!
//! symphonia's readers assume that the first frame's rate and channels never change, and that the
//! Xing header is right. Radio recordings and joined or edited files break both assumptions.

use std::io::{self, Read};

use genrekit_core::{Error, Result};
use genrekit_formats::frames::{Codec, Frame, Setup, count_ahead};
use genrekit_formats::{Lookahead, big_endian, tag_blocks};
use symphonia::core::audio::{Channels, Position};
use symphonia::core::codecs::audio::{AudioCodecParameters, well_known as codec};
use symphonia::core::packet::Packet;
use symphonia::core::units::{Duration, Timestamp};

use crate::cut_off::{TOLERATED_LOSS, check_length};
use crate::packets::{Packets, Step};
use crate::xing::Xing;

/// The consecutive frames needed to accept a change of codec, rate or channels.
const FRAMES_FOR_A_CHANGE: usize = 4;

pub(crate) struct FrameReader<R> {
    source: Lookahead<R>,
    setup: Setup,
    /// The latest Xing header. Joined files have several.
    xing: Xing,
    /// The number of frames since the latest Xing header.
    frames: u64,
    stated_seconds: Option<f64>,
    stated_bytes: Option<u64>,
    audio_bytes: u64,
    ends_inside_a_frame: bool,
}

impl<R: Read> FrameReader<R> {
    /// `source` must start with a frame.
    pub(crate) fn new(mut source: Lookahead<R>) -> Result<Self> {
        let first = Frame::parse(source.peek(Frame::HEADER_BYTES)?);
        let first = first.ok_or_else(|| Error::Malformed("its first frame is damaged".into()))?;
        let xing = Xing::parse(source.peek(first.size)?);
        // The Xing frame may have other channels than the audio.
        let next =
            xing.and(Frame::parse(source.peek(2 * first.size)?.get(first.size..).unwrap_or(&[])));
        let xing = xing.unwrap_or_default();
        let samples = xing.trimmed_samples(first.samples);
        Ok(Self {
            source,
            setup: next.unwrap_or(first).setup,
            xing,
            frames: 0,
            stated_seconds: samples.map(|samples| samples as f64 / f64::from(first.setup.rate)),
            stated_bytes: xing.bytes,
            audio_bytes: 0,
            ends_inside_a_frame: false,
        })
    }

    /// Consumes any tags and other bytes before the next frame, and returns its header.
    fn find_frame(&mut self) -> io::Result<Option<Frame>> {
        let mut is_in_sync = true;
        loop {
            let head = self.source.peek(tag_blocks::HEADER_BYTES)?;
            let (frame, tag) = (Frame::parse(head), tag_blocks::leading(head));
            if let Some(frame) = frame {
                let needed = match frame.setup == self.setup {
                    true if is_in_sync => return Ok(Some(frame)),
                    true => 2,
                    false => FRAMES_FOR_A_CHANGE,
                };
                let (count, is_end) = count_ahead(&mut self.source, needed)?;
                if count == needed || (is_end && count >= needed / 2) {
                    return Ok(Some(frame));
                }
            }
            if !self.source.skip(tag.map_or(1, |(_, size)| size))? {
                return Ok(None);
            }
            is_in_sync = tag.is_some();
        }
    }

    /// The number of samples at the end of the next frame that are encoder padding. If the audio
    /// continues past its stated end, the frame count is wrong, and nothing is trimmed.
    fn padding_in(&mut self, frame: Frame) -> io::Result<u64> {
        let later = self.xing.frames.and_then(|all| all.checked_sub(self.frames + 1));
        let padding = later
            .map_or(0, |later| self.xing.padding.saturating_sub(later * u64::from(frame.samples)));
        let Some(later) = later.filter(|_| padding > 0) else { return Ok(0) };
        let mut end = 0;
        for _ in 0..=later {
            let rest = self.source.peek(end + Frame::HEADER_BYTES)?.get(end..).unwrap_or(&[]);
            end += Frame::parse(rest).map_or(0, |frame| frame.size);
        }
        let rest = self.source.peek(end + Xing::MAX_BYTES)?.get(end..).unwrap_or(&[]);
        let continues = Frame::parse(rest).is_some() && Xing::parse(rest).is_none();
        Ok(if continues { 0 } else { padding })
    }
}

impl<R: Read + Send + Sync> Packets for FrameReader<R> {
    fn codec(&self) -> Result<AudioCodecParameters> {
        let Setup { codec, rate, channels } = self.setup;
        let codec = match codec {
            Codec::Layer(1) => codec::CODEC_ID_MP1,
            Codec::Layer(2) => codec::CODEC_ID_MP2,
            Codec::Layer(_) => codec::CODEC_ID_MP3,
            Codec::Aac(2) => codec::CODEC_ID_AAC,
            Codec::Aac(_) => return Err(Error::Unsupported("AAC other than AAC-LC".into())),
        };
        let channels = match channels {
            1 => Position::FRONT_LEFT,
            2 => Position::FRONT_LEFT | Position::FRONT_RIGHT,
            _ => return Err(Error::Unsupported("AAC in surround sound".into())),
        };
        let mut parameters = AudioCodecParameters::new();
        parameters
            .for_codec(codec)
            .with_sample_rate(rate)
            .with_channels(Channels::Positioned(channels));
        Ok(parameters)
    }

    fn stated_seconds(&self) -> Option<f64> {
        self.stated_seconds
    }

    fn next(&mut self) -> Result<Step> {
        loop {
            let Some(frame) = self.find_frame()? else { return Ok(Step::End) };
            let bytes = self.source.peek(frame.size)?;
            if bytes.len() < frame.size {
                self.ends_inside_a_frame = true;
                return Ok(Step::End);
            }
            if let Some(xing) = Xing::parse(bytes) {
                (self.xing, self.frames) = (xing, 0);
                self.audio_bytes += frame.size as u64;
                self.source.skip(frame.size as u64)?;
                continue;
            }
            if std::mem::replace(&mut self.setup, frame.setup) != frame.setup {
                return Ok(Step::NewCodec);
            }
            if frame.wrapper > 0 && frame.samples > 1024 {
                return Err(Error::Unsupported("ADTS with several blocks in a frame".into()));
            }
            if has_mixed_blocks(frame, bytes) {
                return Err(Error::Unsupported("MP3's mixed blocks".into()));
            }
            let (data, samples) = (&bytes[frame.wrapper..], u64::from(frame.samples));
            let mut packet = Packet::new(0, Timestamp::ZERO, Duration::from(samples), data);
            let delay = self.xing.delay.saturating_sub(self.frames * samples).min(samples);
            packet.trim_start = delay.into();
            packet.trim_end = self.padding_in(frame)?.min(samples - delay).into();
            self.frames += 1;
            self.audio_bytes += frame.size as u64;
            self.source.skip(frame.size as u64)?;
            return Ok(Step::Packet(packet));
        }
    }

    fn seconds_in(&self, packet: &Packet) -> Option<f64> {
        let samples = packet.dur.get() - packet.trim_start.get() - packet.trim_end.get();
        Some(samples as f64 / f64::from(self.setup.rate))
    }

    /// A wrong frame count is accepted if the byte count is right.
    fn check_complete(&self, seconds: f64) -> Result<()> {
        let is_whole = match self.stated_bytes {
            Some(stated) => self.audio_bytes as f64 >= (1.0 - TOLERATED_LOSS) * stated as f64,
            None => !self.ends_inside_a_frame,
        };
        if is_whole { Ok(()) } else { check_length(seconds, self.stated_seconds) }
    }
}

/// Whether an MP3 frame mixes long and short blocks. Few encoders do, and symphonia decodes such a
/// frame to loud noise.
fn has_mixed_blocks(frame: Frame, bytes: &[u8]) -> bool {
    let channels = usize::from(frame.setup.channels);
    // The side information has a record for each granule and channel. Offsets and sizes are in
    // bits.
    let (records, first, size, flags_at) = match (frame.setup.codec, frame.samples) {
        (Codec::Layer(3), 1152) => (2 * channels, 16 + 2 * channels, 59, 33),
        (Codec::Layer(3), _) => (channels, 8 + channels, 63, 38),
        _ => return false,
    };
    let header = if bytes[1] & 1 == 0 { 48 } else { 32 };
    (0..records).map(|record| header + first + record * size + flags_at).any(|at| {
        // The bits are the window switching flag, the block type and the mixed block flag.
        let flags = big_endian(bytes, at / 8, 2).map(|pair| pair >> (12 - at % 8) & 0b1001);
        flags == Some(0b1001)
    })
}
