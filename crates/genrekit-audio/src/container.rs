//! Opens the right reader of packets for a file's format.

use std::io::{Cursor, Read, Seek, SeekFrom};
use std::ops::Range;

use genrekit_core::{Error, Result};
use genrekit_formats::{Family, Format, Lookahead, find_start, tag_blocks};

use crate::cut_off::Completeness;
use crate::demuxer::Demuxer;
use crate::frames::FrameReader;
use crate::packets::{Packets, Source, ends_in_header, name_early_end};
use crate::pcm::PcmReader;
use crate::{au, flac, riff};

/// A source whose format is known.
pub(crate) struct Container<'a> {
    pub format: Format,
    pub completeness: Completeness,
    /// It is at the start of the audio.
    source: Lookahead<Source<'a>>,
    /// Where the audio is, between any tags, if the source can seek.
    bytes: Option<Range<u64>>,
}

impl<'a> Container<'a> {
    pub fn identify(source: Source<'a>) -> Result<Self> {
        let is_seekable = source.is_seekable();
        let mut source = Lookahead::new(source);
        let start = find_start(&mut source)?;
        let position = source.position();
        let Some(format) = start.format else {
            return Err(match start.tags.last() {
                _ if position == 0 => Error::Empty("the file has no content".into()),
                Some(tag) if tag.bytes.end > position => ends_in_header(),
                _ => Error::Unsupported("not audio in a known format".into()),
            });
        };
        if !is_seekable {
            return Ok(Self { format, completeness: Completeness::Unknown, source, bytes: None });
        }
        let mut file = source.into_inner();
        let mut end = file.seek(SeekFrom::End(0))?;
        // A picture in a tag would pass for frames, and FLAC's last frame has no stated end.
        if matches!(format.family, Family::Mpeg | Family::Adts | Family::Flac | Family::Ogg) {
            end = tag_blocks::trailing(&mut file)?.last().map_or(end, |tag| tag.bytes.start);
        }
        let bytes = position..end.max(position);
        let completeness = Completeness::of(format, &mut file, bytes.clone())?;
        file.seek(SeekFrom::Start(position))?;
        Ok(Self { format, completeness, source: Lookahead::new(file), bytes: Some(bytes) })
    }

    /// The reader of its packets. [`Error::Unsupported`] names a format or codec that has none.
    pub fn open(self) -> Result<Box<dyn Packets + 'a>> {
        self.open_reader().map_err(name_early_end)
    }

    fn open_reader(self) -> Result<Box<dyn Packets + 'a>> {
        let Self { format, completeness, source, bytes } = self;
        if bytes.is_some() && matches!(format.family, Family::Mp4 | Family::Matroska | Family::Caf)
        {
            // These may have their index after the audio.
            return Ok(Box::new(Demuxer::seeking(format, source.into_inner(), completeness)?));
        }
        let length = bytes.map_or(u64::MAX, |bytes| bytes.end - bytes.start);
        let mut source = Lookahead::new(source.take(length));
        let layout = match format.family {
            Family::Mpeg | Family::Adts => return Ok(Box::new(FrameReader::new(source)?)),
            Family::Flac => {
                let stream = flac::without_metadata(source)?;
                return Ok(Box::new(Demuxer::streaming(format, stream, completeness)?));
            }
            Family::Au => Some(au::layout(&mut source)?),
            Family::Wav => riff::layout(&mut source)?,
            _ => None,
        };
        if let Some(layout) = layout {
            return Ok(Box::new(PcmReader::new(source, layout)?));
        }
        if format.family == Family::Ogg {
            check_ogg_codec(&mut source)?;
        }
        let mut head = Vec::new();
        (&mut source).take(8).read_to_end(&mut head)?;
        let has_placeholders = riff::open_outer_chunk(&mut head);
        let completeness = if has_placeholders { Completeness::Whole } else { completeness };
        Ok(Box::new(Demuxer::streaming(format, Cursor::new(head).chain(source), completeness)?))
    }
}

/// symphonia would pass over a Speex stream, and then report the end of the file.
fn check_ogg_codec(source: &mut Lookahead<impl Read>) -> Result<()> {
    match source.peek(33)?.get(28..) {
        Some(b"Speex") => Err(Error::Unsupported("the Speex codec".into())),
        _ => Ok(()),
    }
}
