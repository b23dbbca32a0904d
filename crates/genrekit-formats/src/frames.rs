//! The frame headers of MPEG audio and ADTS, the two formats that are only a sequence of frames.

use std::io::{self, Read};

use crate::{Lookahead, tag_blocks};

/// The codec of a frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Codec {
    /// MPEG audio of layer 1, 2 or 3.
    Layer(u8),
    /// AAC with this object type. Type 2 is AAC-LC.
    Aac(u8),
}

/// The parameters that a decoder needs for a frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Setup {
    /// The codec.
    pub codec: Codec,
    /// The sample rate.
    pub rate: u32,
    /// The number of channels. For AAC, it is the channel configuration, which may be 0.
    pub channels: u8,
}

/// A frame's header.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Frame {
    /// The codec, rate and channels.
    pub setup: Setup,
    /// The frame's size in bytes, with its header.
    pub size: usize,
    /// The size of the header that is removed before decoding. It is 0 except in ADTS.
    pub wrapper: usize,
    /// The number of samples in the frame, for each channel.
    pub samples: u32,
}

/// Kilobits a second for the indices 1 to 14: layers 1 to 3 of MPEG-1, then layer 1 and the other
/// layers of MPEG-2.
const BIT_RATES: [[u16; 14]; 5] = [
    [32, 64, 96, 128, 160, 192, 224, 256, 288, 320, 352, 384, 416, 448],
    [32, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 384],
    [32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320],
    [32, 48, 56, 64, 80, 96, 112, 128, 144, 160, 176, 192, 224, 256],
    [8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160],
];
const AAC_RATES: [u32; 13] = [
    96_000, 88_200, 64_000, 48_000, 44_100, 32_000, 24_000, 22_050, 16_000, 12_000, 11_025, 8000,
    7350,
];

impl Frame {
    /// The number of bytes that [`Frame::parse`] needs.
    pub const HEADER_BYTES: usize = 7;

    /// The header at the start of `bytes`, if there is a valid one.
    pub fn parse(bytes: &[u8]) -> Option<Self> {
        match *bytes.first_chunk::<{ Self::HEADER_BYTES }>()? {
            header @ [0xff, second, ..] if second & 0xf6 == 0xf0 => Self::adts(header),
            [0xff, second @ 0xe0..=0xff, third, fourth, ..] => Self::mpeg(second, third, fourth),
            _ => None,
        }
    }

    fn mpeg(second: u8, third: u8, fourth: u8) -> Option<Self> {
        let divisor = [Some(4), None, Some(2), Some(1)][usize::from(second >> 3 & 3)]?;
        let layer = Some(4 - (second >> 1 & 3)).filter(|&layer| layer < 4)?;
        let rate = [44_100, 48_000, 32_000].get(usize::from(third >> 2 & 3))? / divisor;
        let table = if divisor == 1 { layer - 1 } else { 2 + layer.min(2) };
        let kilobits =
            BIT_RATES[usize::from(table)].get(usize::from(third >> 4).checked_sub(1)?)?;
        let (samples, slot_bytes) = match layer {
            1 => (384, 4),
            3 if divisor > 1 => (576, 1),
            _ => (1152, 1),
        };
        let slots = samples / 8 / slot_bytes * 1000 * u32::from(*kilobits) / rate;
        let size = ((slots + u32::from(third >> 1 & 1)) * slot_bytes) as usize;
        let channels = if fourth >> 6 == 3 { 1 } else { 2 };
        let setup = Setup { codec: Codec::Layer(layer), rate, channels };
        Some(Self { setup, size, wrapper: 0, samples })
    }

    fn adts([_, second, third, fourth, fifth, sixth, seventh]: [u8; 7]) -> Option<Self> {
        let setup = Setup {
            codec: Codec::Aac(1 + (third >> 6)),
            rate: *AAC_RATES.get(usize::from(third >> 2 & 15))?,
            channels: (third & 1) << 2 | fourth >> 6,
        };
        let size =
            usize::from(fourth & 3) << 11 | usize::from(fifth) << 3 | usize::from(sixth >> 5);
        let wrapper = if second & 1 == 1 { 7 } else { 9 };
        let samples = 1024 * (1 + u32::from(seventh & 3));
        (size > wrapper).then_some(Self { setup, size, wrapper, samples })
    }
}

/// Counts up to `most` consecutive frames of one codec and rate, without consuming them. It also
/// returns whether the audio ends after those, at a tag or at the end of the source. It fails if
/// the source cannot be read.
///
/// Other data can look like one header, but rarely like several in a row.
pub fn count_ahead(source: &mut Lookahead<impl Read>, most: usize) -> io::Result<(usize, bool)> {
    let (mut at, mut first) = (0, None);
    for count in 0..most {
        let rest = source.peek(at + 10)?.get(at..).unwrap_or_default();
        let kind = |frame: &Frame| (frame.setup.codec, frame.setup.rate);
        match Frame::parse(rest) {
            Some(frame) if *first.get_or_insert(kind(&frame)) == kind(&frame) => at += frame.size,
            _ => {
                let is_end = rest.len() < Frame::HEADER_BYTES || tag_blocks::starts_a_tag(rest);
                return Ok((count, is_end));
            }
        }
    }
    Ok((most, false))
}
