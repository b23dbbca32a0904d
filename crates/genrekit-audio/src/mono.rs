//! Decodes a container's packets to mono samples.

use std::ops::Range;

use genrekit_core::{Error, Result, check_rate};
use symphonia::core::codecs::audio::AudioDecoder;
use symphonia::core::codecs::audio::well_known::CODEC_ID_AAC;
use symphonia::core::errors::Error as SymphoniaError;

use crate::codec::make_decoder;
use crate::cut_off::TOLERATED_LOSS;
use crate::downmix::Downmix;
use crate::excerpts::Excerpts;
use crate::he_aac;
use crate::packets::{Packets, Step, convert};

/// Decoding stops after this many failed packets if none has succeeded.
const MAX_FIRST_FAILURES: u64 = 32;

pub(crate) struct MonoStream<'a> {
    packets: Box<dyn Packets + 'a>,
    decoder: Box<dyn AudioDecoder>,
    downmix: Downmix,
    /// The rate of the samples that the next [`MonoStream::read`] gives.
    pub(crate) sample_rate: u32,
    /// The frames to keep: those between the encoder's delay and its padding.
    trimmed_range: Range<u64>,
    he_aac_detector: Option<he_aac::Detector>,
    excerpts: Option<Excerpts>,
    /// Whether the latest packet was passed over, since it lies between excerpts.
    has_skipped: bool,
    frames: u64,
    seconds: f64,
    good_packets: u64,
    bad_packets: u64,
}

impl<'a> MonoStream<'a> {
    pub(crate) fn new(packets: Box<dyn Packets + 'a>, excerpts: Option<Excerpts>) -> Result<Self> {
        let (decoder, sample_rate, he_aac_detector) = set_up(&*packets)?;
        let frame = |seconds: f64| (seconds * f64::from(sample_rate)).round() as u64;
        Ok(Self {
            trimmed_range: packets
                .trimmed_range()
                .map_or(0..u64::MAX, |range| frame(range.start)..frame(range.end)),
            packets,
            decoder,
            downmix: Downmix::default(),
            sample_rate,
            he_aac_detector,
            excerpts,
            has_skipped: false,
            frames: 0,
            seconds: 0.0,
            good_packets: 0,
            bad_packets: 0,
        })
    }

    pub(crate) fn stated_seconds(&self) -> Option<f64> {
        self.packets.stated_seconds()
    }

    /// Whether the stream may still turn out to be HE-AAC, which has twice the stated rate.
    pub(crate) fn may_be_he_aac(&self) -> bool {
        self.he_aac_detector.as_ref().is_some_and(he_aac::Detector::is_undecided)
    }

    /// Decodes one packet, and appends any samples that are ready to `out`. Returns false at the
    /// end of the stream.
    pub(crate) fn read(&mut self, out: &mut Vec<f32>) -> Result<bool> {
        let packet = match self.packets.next()? {
            Step::Packet(packet) => packet,
            Step::NewCodec => {
                self.downmix.flush(out);
                (self.decoder, self.sample_rate, self.he_aac_detector) = set_up(&*self.packets)?;
                return Ok(true);
            }
            Step::End => {
                self.downmix.flush(out);
                return Ok(false);
            }
        };
        self.he_aac_detector.iter_mut().try_for_each(|detector| detector.check(&packet.data))?;
        // Between excerpts, time is kept by the container, since not every packet is decoded.
        let stated = self.excerpts.and_then(|_| self.packets.seconds_in(&packet));
        let (rate, start) = (f64::from(self.sample_rate), (self.seconds, self.frames));
        if let Some((excerpts, seconds)) = self.excerpts.zip(stated) {
            self.seconds += seconds;
            self.frames += (seconds * rate).round() as u64;
            let is_skipped = !(excerpts.is_near(start.0, seconds, packet.data.len())
                || (!self.has_skipped && excerpts.is_ahead(start.0)));
            if std::mem::replace(&mut self.has_skipped, is_skipped) && !is_skipped {
                self.decoder.reset();
            } else if is_skipped {
                return Ok(true);
            }
        }
        let wanted = self
            .excerpts
            .map_or(0..u64::MAX, |excerpts| excerpts.frames_from(start.0, self.sample_rate));
        match self.decoder.decode(&packet) {
            Ok(audio) if audio.spec().rate() != self.sample_rate => {
                return Err(Error::Unsupported(
                    "a sample rate that differs from the header's".into(),
                ));
            }
            Ok(audio) => {
                let count = audio.frames() as u64;
                let kept = [self.trimmed_range.start, self.trimmed_range.end];
                let [first, end] = kept.map(|frame| frame.saturating_sub(start.1));
                let end = end.min(wanted.end).min(count) as usize;
                self.downmix.push(&audio, (first.max(wanted.start) as usize).min(end)..end, out);
                if stated.is_none() {
                    self.frames += count;
                    self.seconds += count as f64 / rate;
                }
                self.good_packets += 1;
            }
            // The first packets before an excerpt may refer to ones that were skipped.
            Err(_) if stated.is_some_and(|seconds| wanted.start as f64 >= seconds * rate) => {}
            // Decoding continues after a damaged packet.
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

    /// Fails if the stream was damaged, truncated or empty. Call it after the end.
    pub(crate) fn check_complete(&self) -> Result<()> {
        let (bad, all) = (self.bad_packets, self.bad_packets + self.good_packets);
        if bad as f64 > TOLERATED_LOSS * all as f64 {
            return Err(Error::Malformed(format!("{bad} of {all} packets cannot be decoded")));
        }
        self.packets.check_complete(self.seconds)?;
        if self.frames == 0 {
            return Err(Error::Empty("the file has no samples".into()));
        }
        Ok(())
    }
}

/// The decoder for the next packets, their sample rate and, for AAC, an HE-AAC detector.
fn set_up(packets: &dyn Packets) -> Result<(Box<dyn AudioDecoder>, u32, Option<he_aac::Detector>)> {
    let parameters = packets.codec()?;
    let decoder = make_decoder(&parameters)?;
    // The codec's own header takes precedence, since MP4 cannot state a rate above 65,535 Hz.
    let sample_rate = match decoder.last_decoded().spec().rate() {
        0 => parameters.sample_rate.unwrap_or(0),
        known => known,
    };
    check_rate(sample_rate)?;
    Ok((decoder, sample_rate, (parameters.codec == CODEC_ID_AAC).then(Default::default)))
}
