//! Reads packets from the containers that symphonia supports.

use std::io::{ErrorKind, Read, Seek, SeekFrom};
use std::ops::Range;

use genrekit_core::{Error, Result};
use genrekit_formats::{Family, Format};
use symphonia::core::codecs::audio::AudioCodecParameters;
use symphonia::core::codecs::audio::well_known::CODEC_ID_AAC;
use symphonia::core::errors::Error as SymphoniaError;
use symphonia::core::formats::{FormatReader, Track, TrackType};
use symphonia::core::io::{MediaSourceStream, ReadOnlySource};
use symphonia::core::packet::Packet;
use symphonia::default::formats::{
    AiffReader, CafReader, FlacReader, IsoMp4Reader, MkvReader, OggReader, WavReader,
};

use crate::cut_off::{Completeness, check_length};
use crate::mp4;
use crate::packets::{Packets, Source, Step, convert};

pub(crate) struct Demuxer<'a> {
    family: Family,
    reader: Box<dyn FormatReader + 'a>,
    track: Track,
    trimmed_range: Option<Range<f64>>,
    completeness: Completeness,
    /// The durations of the first packet and of the latest.
    durations: Option<(u64, u64)>,
}

impl<'a> Demuxer<'a> {
    pub fn streaming(
        format: Format,
        source: impl Read + Send + Sync + 'a,
        completeness: Completeness,
    ) -> Result<Self> {
        Self::new(format, Box::new(ReadOnlySource::new(source)), completeness)
    }

    pub fn seeking(
        format: Format,
        mut source: Source<'a>,
        completeness: Completeness,
    ) -> Result<Self> {
        let start = source.stream_position()?;
        let trimmed_range =
            if format.family == Family::Mp4 { mp4::trimmed_range(&mut source)? } else { None };
        source.seek(SeekFrom::Start(start))?;
        let demuxer = Self::new(format, source, completeness)?;
        Ok(Self {
            trimmed_range: trimmed_range.or_else(|| demuxer.trimmed_range.clone()),
            ..demuxer
        })
    }

    /// Picks the reader by `format`, since symphonia's own probe can mistake a header embedded in
    /// another format for the file's own.
    fn new(format: Format, source: Source<'a>, completeness: Completeness) -> Result<Self> {
        fn boxed<'a>(reader: impl FormatReader + 'a) -> Box<dyn FormatReader + 'a> {
            Box::new(reader)
        }
        let (stream, options) =
            (MediaSourceStream::new(source, Default::default()), Default::default());
        let reader = match format.family {
            Family::Aiff => AiffReader::try_new(stream, options).map(boxed),
            Family::Caf => CafReader::try_new(stream, options).map(boxed),
            Family::Flac => FlacReader::try_new(stream, options).map(boxed),
            Family::Matroska => MkvReader::try_new(stream, options).map(boxed),
            Family::Mp4 => IsoMp4Reader::try_new(stream, options).map(boxed),
            Family::Ogg => OggReader::try_new(stream, options).map(boxed),
            Family::Wav => WavReader::try_new(stream, options).map(boxed),
            _ => return Err(Error::Unsupported(format.name.into())),
        };
        let (reader, family) = (reader.map_err(convert)?, format.family);
        let track = audio_track(&*reader)?;
        let mut demuxer =
            Self { family, reader, track, trimmed_range: None, completeness, durations: None };
        if let (Some(delay), Some(rate)) = (demuxer.track.delay, demuxer.codec()?.sample_rate) {
            demuxer.trimmed_range = Some(f64::from(delay) / f64::from(rate)..f64::INFINITY);
        }
        Ok(demuxer)
    }
}

impl Packets for Demuxer<'_> {
    fn codec(&self) -> Result<AudioCodecParameters> {
        let parameters = self.track.codec_params.as_ref();
        parameters.and_then(|parameters| parameters.audio()).cloned().ok_or_else(no_known_audio)
    }

    fn stated_seconds(&self) -> Option<f64> {
        // MP4 measures time in its own ticks, which need not be samples.
        let from_ticks = self.track.time_base.zip(self.track.duration).map(|(base, ticks)| {
            ticks.get() as f64 * f64::from(base.numer.get()) / f64::from(base.denom.get())
        });
        let rate = f64::from(self.codec().ok()?.sample_rate?);
        let seconds = from_ticks.or_else(|| Some(self.track.num_frames? as f64 / rate));
        // WAV or AIFF is marked `Whole` when its sizes are placeholders, so it states no length.
        let is_riff = matches!(self.family, Family::Wav | Family::Aiff);
        seconds.filter(|_| !(is_riff && self.completeness == Completeness::Whole))
    }

    /// Only AAC needs this. The other codecs trim their own packets, or have no delay.
    fn trimmed_range(&self) -> Option<Range<f64>> {
        self.trimmed_range
            .clone()
            .filter(|_| self.codec().is_ok_and(|codec| codec.codec == CODEC_ID_AAC))
    }

    /// Matroska rounds its times to milliseconds.
    fn seconds_in(&self, packet: &Packet) -> Option<f64> {
        let base = self.track.time_base.filter(|_| self.family != Family::Matroska)?;
        Some(packet.dur.get() as f64 * f64::from(base.numer.get()) / f64::from(base.denom.get()))
    }

    fn next(&mut self) -> Result<Step> {
        loop {
            return match self.reader.next_packet() {
                Ok(Some(packet)) if packet.track_id != self.track.id => continue,
                Ok(Some(packet)) => {
                    let duration = packet.dur.get();
                    self.durations.get_or_insert((duration, duration)).1 = duration;
                    Ok(Step::Packet(packet))
                }
                Ok(None) => Ok(Step::End),
                Err(SymphoniaError::ResetRequired) => {
                    self.track = audio_track(&*self.reader)?;
                    Ok(Step::NewCodec)
                }
                Err(SymphoniaError::IoError(error)) if error.kind() == ErrorKind::UnexpectedEof => {
                    if self.family == Family::Mp4 && self.completeness == Completeness::Whole {
                        self.completeness = Completeness::Unknown;
                    }
                    Ok(Step::End)
                }
                Err(error) => Err(convert(error)),
            };
        }
    }

    fn check_complete(&self, seconds: f64) -> Result<()> {
        // Only the last frame of a FLAC file is shorter than the others.
        let has_last_frame = self.family == Family::Flac
            && self.completeness == Completeness::WholeIfLastFrameIsShort
            && self.durations.is_some_and(|(first, last)| last < first);
        if has_last_frame || self.completeness == Completeness::Whole {
            return Ok(());
        }
        check_length(seconds, self.stated_seconds()).and_then(|()| self.completeness.check())
    }
}

fn audio_track(reader: &dyn FormatReader) -> Result<Track> {
    reader.default_track(TrackType::Audio).cloned().ok_or_else(no_known_audio)
}

fn no_known_audio() -> Error {
    Error::Unsupported("an unknown codec or no audio track".into())
}
