//! Decodes a container's packets and averages their channels, at the file's own rate.

use std::ops::Range;

use genrekit_core::{Error, Result, check_rate, check_samples};
use symphonia::core::audio::conv::IntoSample;
use symphonia::core::audio::sample::Sample;
use symphonia::core::audio::{Audio, AudioBuffer, GenericAudioBufferRef};
use symphonia::core::codecs::audio::AudioDecoder;
use symphonia::core::codecs::audio::well_known::{CODEC_ID_AAC, CODEC_ID_OPUS};
use symphonia::core::errors::Error as SymphoniaError;
use symphonia::core::io::MediaSource;

use crate::container::{Container, Step, convert};
use crate::{check_channels, he_aac};

/// The share of a file that may be missing or undecodable before it counts as broken.
const TOLERATED_LOSS: f64 = 0.05;

pub(crate) struct MonoStream<'a> {
    container: Container<'a>,
    codec: Box<dyn AudioDecoder>,
    pub(crate) sample_rate: u32,
    pub(crate) stated_seconds: Option<f64>,
    /// The frames to keep.
    music: Range<u64>,
    aac: Option<he_aac::Watch>,
    frames: u64,
    packets: u64,
    bad_packets: u64,
}

impl<'a> MonoStream<'a> {
    pub(crate) fn open(source: Box<dyn MediaSource + 'a>) -> Result<Self> {
        let container = Container::open(source)?;
        let codec = make_codec(&container)?;
        // The codec's own header is the authority: MP4 cannot state a rate above 65,535 Hz.
        let sample_rate = codec.last_decoded().spec().rate();
        let sample_rate = match sample_rate {
            0 => container.codec()?.sample_rate.unwrap_or(0),
            known => known,
        };
        check_rate(sample_rate)?;
        let stated_seconds = container.stated_seconds();
        let frame = |seconds: f64| (seconds * f64::from(sample_rate)).round() as u64;
        Ok(Self {
            music: container
                .music()
                .map_or(0..u64::MAX, |music| frame(music.start)..frame(music.end)),
            aac: (container.codec()?.codec == CODEC_ID_AAC).then(Default::default),
            container,
            codec,
            sample_rate,
            stated_seconds,
            frames: 0,
            packets: 0,
            bad_packets: 0,
        })
    }

    /// Appends the next packet's samples to `out`. Returns false at the end of the stream.
    pub(crate) fn read(&mut self, out: &mut Vec<f32>) -> Result<bool> {
        let packet = match self.container.next()? {
            Step::Packet(packet) => packet,
            Step::NewTrack => {
                self.codec = make_codec(&self.container)?;
                return Ok(true);
            }
            Step::End => return self.check_complete().map(|()| false),
        };
        self.packets += 1;
        self.aac.iter_mut().try_for_each(|watch| watch.check(&packet.data))?;
        match self.codec.decode(&packet) {
            Ok(audio) if audio.spec().rate() != self.sample_rate => {
                let (from, to) = (self.sample_rate, audio.spec().rate());
                return Err(Error::Unsupported(format!("the rate changes from {from} to {to} Hz")));
            }
            Ok(audio) => {
                let start = out.len();
                mix_down(&audio, out);
                check_samples(&out[start..])?;
                let place = |frame: u64| {
                    start + frame.saturating_sub(self.frames).min(audio.frames() as u64) as usize
                };
                out.truncate(place(self.music.end));
                out.drain(start..place(self.music.start).min(out.len()));
                self.frames += audio.frames() as u64;
            }
            // Junk between frames can look like a packet; the music goes on after it.
            Err(SymphoniaError::DecodeError(_) | SymphoniaError::IoError(_)) => {
                self.bad_packets += 1;
            }
            Err(error) => return Err(convert(error)),
        }
        Ok(true)
    }

    fn check_complete(&self) -> Result<()> {
        let (bad, all) = (self.bad_packets, self.packets);
        let seconds = self.frames as f64 / f64::from(self.sample_rate);
        if bad as f64 > TOLERATED_LOSS * all as f64 {
            return Err(Error::Malformed(format!("{bad} of {all} packets cannot be decoded")));
        }
        if let Some(stated) = self.stated_seconds
            && seconds < (1.0 - TOLERATED_LOSS) * stated
        {
            return Err(Error::Truncated(format!("it holds {seconds:.2} s of {stated:.2} s")));
        }
        if self.frames == 0 {
            return Err(Error::Empty("the file has no samples".into()));
        }
        Ok(())
    }
}

fn make_codec(container: &Container) -> Result<Box<dyn AudioDecoder>> {
    let (parameters, options) = (container.codec()?, Default::default());
    let channels = parameters.channels.as_ref().map_or(0, |channels| channels.count());
    check_channels(channels)?;
    // The first five bits of AAC's setup name its kind.
    let kind = parameters.extra_data.as_ref().and_then(|setup| Some(setup.first()? >> 3));
    match parameters.codec {
        CODEC_ID_AAC if matches!(kind, Some(5 | 29)) => Err(he_aac::refusal()),
        CODEC_ID_AAC | CODEC_ID_OPUS if channels > 2 => {
            Err(Error::Unsupported(format!("AAC or Opus with {channels} channels")))
        }
        #[cfg(feature = "opus")]
        CODEC_ID_OPUS => {
            use symphonia::core::codecs::registry::RegisterableAudioDecoder;
            symphonia_adapter_libopus::OpusDecoder::try_registry_new(parameters, &options)
                .map_err(convert)
        }
        #[cfg(not(feature = "opus"))]
        CODEC_ID_OPUS => {
            Err(Error::Unsupported("the Opus codec, in a build without `--features opus`".into()))
        }
        _ => symphonia::default::get_codecs()
            .make_audio_decoder(parameters, &options)
            .map_err(convert),
    }
}

fn mix_down(audio: &GenericAudioBufferRef, out: &mut Vec<f32>) {
    match audio {
        GenericAudioBufferRef::U8(buffer) => append_mean(buffer, out),
        GenericAudioBufferRef::U16(buffer) => append_mean(buffer, out),
        GenericAudioBufferRef::U24(buffer) => append_mean(buffer, out),
        GenericAudioBufferRef::U32(buffer) => append_mean(buffer, out),
        GenericAudioBufferRef::S8(buffer) => append_mean(buffer, out),
        GenericAudioBufferRef::S16(buffer) => append_mean(buffer, out),
        GenericAudioBufferRef::S24(buffer) => append_mean(buffer, out),
        GenericAudioBufferRef::S32(buffer) => append_mean(buffer, out),
        GenericAudioBufferRef::F32(buffer) => append_mean(buffer, out),
        GenericAudioBufferRef::F64(buffer) => append_mean(buffer, out),
    }
}

fn append_mean<S: Sample + IntoSample<f32>>(buffer: &AudioBuffer<S>, out: &mut Vec<f32>) {
    let start = out.len();
    out.resize(start + buffer.frames(), 0.0);
    for channel in buffer.iter_planes() {
        for (mean, &sample) in out[start..].iter_mut().zip(channel) {
            *mean += sample.into_sample();
        }
    }
    // Dividing last gives equal channels back exactly.
    out[start..].iter_mut().for_each(|sum| *sum /= buffer.num_planes() as f32);
}
