//! Decodes a container's packets to mono samples.

use std::ops::Range;

use genrekit_core::{Error, Result, check_rate};
use symphonia::core::codecs::audio::AudioDecoder;
use symphonia::core::codecs::audio::well_known::CODEC_ID_AAC;
use symphonia::core::errors::Error as SymphoniaError;

use crate::codec::make_decoder;
use crate::cut_off::TOLERATED_LOSS;
use crate::downmix::Downmix;
use crate::he_aac;
use crate::packets::{Packets, Step, convert};

/// A decoder that fails on this many packets and succeeds on none is given up.
const MAX_FIRST_FAILURES: u64 = 32;

pub(crate) struct MonoStream<'a> {
    packets: Box<dyn Packets + 'a>,
    decoder: Box<dyn AudioDecoder>,
    downmix: Downmix,
    /// The rate of the samples that the next [`MonoStream::read`] gives.
    pub(crate) sample_rate: u32,
    /// The frames to keep.
    music: Range<u64>,
    aac: Option<he_aac::Watch>,
    frames: u64,
    seconds: f64,
    good_packets: u64,
    bad_packets: u64,
}

impl<'a> MonoStream<'a> {
    pub(crate) fn new(packets: Box<dyn Packets + 'a>) -> Result<Self> {
        let (decoder, sample_rate, aac) = set_up(&*packets)?;
        let frame = |seconds: f64| (seconds * f64::from(sample_rate)).round() as u64;
        Ok(Self {
            music: packets
                .music()
                .map_or(0..u64::MAX, |music| frame(music.start)..frame(music.end)),
            packets,
            decoder,
            downmix: Downmix::default(),
            sample_rate,
            aac,
            frames: 0,
            seconds: 0.0,
            good_packets: 0,
            bad_packets: 0,
        })
    }

    pub(crate) fn stated_seconds(&self) -> Option<f64> {
        self.packets.stated_seconds()
    }

    /// Whether the stream could yet prove to be HE-AAC, at twice the rate.
    pub(crate) fn may_be_he_aac(&self) -> bool {
        self.aac.as_ref().is_some_and(he_aac::Watch::is_undecided)
    }

    /// Decodes one packet, and appends any samples that are ready to `out`. Returns false at the
    /// end of the stream.
    pub(crate) fn read(&mut self, out: &mut Vec<f32>) -> Result<bool> {
        let packet = match self.packets.next()? {
            Step::Packet(packet) => packet,
            Step::NewCodec => {
                self.downmix.flush(out);
                (self.decoder, self.sample_rate, self.aac) = set_up(&*self.packets)?;
                return Ok(true);
            }
            Step::End => {
                self.downmix.flush(out);
                return Ok(false);
            }
        };
        self.aac.iter_mut().try_for_each(|watch| watch.check(&packet.data))?;
        match self.decoder.decode(&packet) {
            Ok(audio) if audio.spec().rate() != self.sample_rate => {
                return Err(Error::Unsupported("a rate that differs from the header's".into()));
            }
            Ok(audio) => {
                let count = audio.frames() as u64;
                let place = |frame: u64| frame.saturating_sub(self.frames).min(count) as usize;
                let end = place(self.music.end);
                self.downmix.push(&audio, place(self.music.start).min(end)..end, out);
                self.frames += count;
                self.seconds += count as f64 / f64::from(self.sample_rate);
                self.good_packets += 1;
            }
            // The music goes on after a damaged packet.
            Err(SymphoniaError::DecodeError(_) | SymphoniaError::IoError(_)) => {
                self.bad_packets += 1;
                if self.good_packets == 0 && self.bad_packets == MAX_FIRST_FAILURES {
                    return Err(Error::Malformed("its first packets cannot be decoded".into()));
                }
            }
            Err(error) => return Err(convert(error)),
        }
        Ok(true)
    }

    /// After the end, refuses a stream that was damaged, cut off or empty.
    pub(crate) fn check_whole(&self) -> Result<()> {
        let (bad, all) = (self.bad_packets, self.bad_packets + self.good_packets);
        if bad as f64 > TOLERATED_LOSS * all as f64 {
            return Err(Error::Malformed(format!("{bad} of {all} packets cannot be decoded")));
        }
        self.packets.check_whole(self.seconds)?;
        if self.frames == 0 {
            return Err(Error::Empty("the file has no samples".into()));
        }
        Ok(())
    }
}

/// The decoder for the next packets, their rate, and for AAC the check of its kind.
fn set_up(packets: &dyn Packets) -> Result<(Box<dyn AudioDecoder>, u32, Option<he_aac::Watch>)> {
    let parameters = packets.codec()?;
    let decoder = make_decoder(&parameters)?;
    // The codec's own header is the authority: MP4 cannot state a rate above 65,535 Hz.
    let sample_rate = match decoder.last_decoded().spec().rate() {
        0 => parameters.sample_rate.unwrap_or(0),
        known => known,
    };
    check_rate(sample_rate)?;
    Ok((decoder, sample_rate, (parameters.codec == CODEC_ID_AAC).then(Default::default)))
}
