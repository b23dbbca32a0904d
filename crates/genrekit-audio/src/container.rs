//! Recognizes a container by its content, and reads its audio packets.

use std::io::{ErrorKind, Read, Seek};
use std::ops::Range;

use genrekit_core::{Error, Result};
use symphonia::core::codecs::audio::AudioCodecParameters;
use symphonia::core::codecs::audio::well_known::CODEC_ID_AAC;
use symphonia::core::errors::Error as SymphoniaError;
use symphonia::core::formats::probe::Hint;
use symphonia::core::formats::{FormatReader, Track, TrackType};
use symphonia::core::io::{MediaSource, MediaSourceStream, ReadOnlySource};
use symphonia::core::packet::Packet;
use symphonia::core::units::Duration;

use crate::pcm::PcmReader;
use crate::{au, mp4, riff, trailers};

/// Containers that are refused by name. Their samples could pass for MP3 frames.
const UNREAD: [(&[u8], &str); 3] =
    [(b"RIFX", "big-endian WAV"), (b"caff", "CAF"), (b"riff", "Wave64")];

pub(crate) enum Container<'a> {
    Pcm(PcmReader<'a>),
    Other { reader: Box<dyn FormatReader + 'a>, track: Track, music: Option<Range<f64>> },
}

impl<'a> Container<'a> {
    pub(crate) fn open(mut source: Box<dyn MediaSource + 'a>) -> Result<Self> {
        let mut head = Vec::new();
        (&mut source).take(8).read_to_end(&mut head)?;
        if head.is_empty() {
            return Err(Error::Empty("the file has no content".into()));
        }
        if let Some((_, name)) = UNREAD.iter().find(|(magic, _)| head.starts_with(magic)) {
            return Err(Error::Unsupported(format!("the {name} container")));
        }
        let layout = match head.starts_with(au::MAGIC) {
            true => Some(au::layout(&mut head, &mut source).map_err(name_early_end)?),
            false => riff::layout(&mut head, &mut source)?,
        };
        let (has_placeholders, mut music) = (riff::open_outer_chunk(&mut head), None);
        // Only MP4 needs to seek, for an index at its end. Given the chance, symphonia would
        // also guess the length of an MP3 from its first frames, and drop the rest.
        if matches!(head.get(4..), Some(b"ftyp" | b"moov" | b"mdat")) && source.is_seekable() {
            music = mp4::music(&mut source)?;
            source.rewind()?;
        } else {
            let may_have_trailers =
                matches!(head[..], [b'I', b'D', b'3', ..] | [0xff, ..]) && source.is_seekable();
            let length =
                if may_have_trailers { trailers::audio_bytes(&mut source)? } else { u64::MAX };
            source = Box::new(ReadOnlySource::new(
                std::io::Cursor::new(head).chain(source).take(length),
            ));
        }
        let stream = MediaSourceStream::new(source, Default::default());
        if let Some(layout) = layout {
            return PcmReader::new(stream, layout).map(Self::Pcm).map_err(name_early_end);
        }
        let reader = symphonia::default::get_probe()
            .probe(&Hint::new(), stream, Default::default(), Default::default())
            .map_err(convert)?;
        let mut track = audio_track(&*reader)?;
        if has_placeholders {
            (track.num_frames, track.duration) = (None, None);
        }
        Ok(Self::Other { reader, track, music })
    }

    pub(crate) fn codec(&self) -> Result<&AudioCodecParameters> {
        match self {
            Self::Pcm(reader) => Ok(&reader.codec),
            Self::Other { track, .. } => (track.codec_params.as_ref())
                .and_then(|parameters| parameters.audio())
                .ok_or_else(no_audio),
        }
    }

    /// The length that the file states, in seconds.
    pub(crate) fn stated_seconds(&self) -> Option<f64> {
        let rate = f64::from(self.codec().ok()?.sample_rate?);
        match self {
            Self::Pcm(reader) => Some(reader.stated_frames? as f64 / rate),
            Self::Other { track, .. } => {
                // MP4 counts in ticks of its own, which need not be samples.
                let ticks = track.time_base.zip(track.duration);
                let from_ticks = ticks.map(|(base, ticks)| {
                    ticks.get() as f64 * f64::from(base.numer.get()) / f64::from(base.denom.get())
                });
                from_ticks.or(Some(track.num_frames? as f64 / rate))
            }
        }
    }

    /// The seconds that are neither an encoder's delay nor its padding, where symphonia leaves
    /// those in.
    pub(crate) fn music(&self) -> Option<Range<f64>> {
        let Self::Other { music, .. } = self else { return None };
        music.clone().filter(|_| self.codec().is_ok_and(|codec| codec.codec == CODEC_ID_AAC))
    }

    /// The next step through the audio track.
    pub(crate) fn next(&mut self) -> Result<Step> {
        let (reader, track) = match self {
            Self::Pcm(reader) => return Ok(reader.next_packet()?.map_or(Step::End, Step::Packet)),
            Self::Other { reader, track, .. } => (reader, track),
        };
        loop {
            return match reader.next_packet() {
                Ok(Some(packet)) if packet.track_id != track.id => continue,
                Ok(Some(packet)) => Ok(Step::Packet(keep_if_past_end(packet, track))),
                Ok(None) => Ok(Step::End),
                Err(SymphoniaError::ResetRequired) => {
                    *track = audio_track(&**reader)?;
                    Ok(Step::NewTrack)
                }
                Err(SymphoniaError::IoError(error)) if error.kind() == ErrorKind::UnexpectedEof => {
                    // An Ogg stream states no length, but marks its last page.
                    match reader.format_info().short_name {
                        "ogg" => Err(Error::Truncated("the stream's last page is missing".into())),
                        _ => Ok(Step::End),
                    }
                }
                Err(error) => Err(convert(error)),
            };
        }
    }
}

pub(crate) enum Step {
    Packet(Packet),
    /// A chained Ogg stream goes on with another codec setup.
    NewTrack,
    End,
}

/// Joined MP3 files state the length of the first alone, and symphonia marks all the rest as
/// padding. True padding ends where the file says that it does.
fn keep_if_past_end(mut packet: Packet, track: &Track) -> Packet {
    let padded_end = track.num_frames.map(|end| end + u64::from(track.padding.unwrap_or(0)));
    if padded_end.is_some_and(|end| packet.pts.get() >= end as i64) {
        packet.trim_end = Duration::ZERO;
    }
    packet
}

fn audio_track(reader: &dyn FormatReader) -> Result<Track> {
    reader.default_track(TrackType::Audio).cloned().ok_or_else(no_audio)
}

fn no_audio() -> Error {
    Error::Unsupported("the file has no audio track in a known codec".into())
}

fn name_early_end(error: Error) -> Error {
    match error {
        Error::Io(error) if error.kind() == ErrorKind::UnexpectedEof => {
            Error::Truncated("the file ends inside its header".into())
        }
        other => other,
    }
}

pub(crate) fn convert(error: SymphoniaError) -> Error {
    match error {
        SymphoniaError::IoError(error) => name_early_end(error.into()),
        SymphoniaError::Unsupported(what) if what.contains("no suitable format") => {
            Error::Unsupported("not audio in a known format".into())
        }
        SymphoniaError::Unsupported(what) => Error::Unsupported(what.into()),
        SymphoniaError::LimitError(what) => Error::Limit(what.into()),
        SymphoniaError::DecodeError(what) => Error::Malformed(what.into()),
        other => Error::Malformed(other.to_string()),
    }
}
