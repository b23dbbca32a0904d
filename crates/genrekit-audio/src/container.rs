//! Identifies a file's format, and opens the packet reader for it.

use std::io::{Cursor, Read, Seek, SeekFrom};
use std::ops::Range;

use genrekit_core::{Error, Result};
use genrekit_formats::{Family, Format, Lookahead, find_start, tag_blocks};

use crate::cut_off::Completeness;
use crate::demuxer::Demuxer;
use crate::frames::FrameReader;
use crate::packets::{Packets, Source, ends_in_header, eof_as_truncated};
use crate::pcm::PcmReader;
use crate::{au, flac, riff};

/// A source whose format is known.
pub(crate) struct Container<'a> {
    pub format: Format,
    pub completeness: Completeness,
    /// Positioned at the start of the audio.
    source: Lookahead<Source<'a>>,
    /// The byte range of the audio without its tags, if the source can seek.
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
        // Trailing tags are excluded: a picture in one could be mistaken for frames, and FLAC's
        // last frame does not state where it ends.
        if matches!(format.family, Family::Mpeg | Family::Adts | Family::Flac | Family::Ogg) {
            end = tag_blocks::trailing(&mut file)?.last().map_or(end, |tag| tag.bytes.start);
        }
        let bytes = position..end.max(position);
        let completeness = Completeness::of(format, &mut file, bytes.clone())?;
        file.seek(SeekFrom::Start(position))?;
        Ok(Self { format, completeness, source: Lookahead::new(file), bytes: Some(bytes) })
    }

    /// Opens the packet reader. [`Error::Unsupported`] names a format or codec that has no reader.
    pub fn open(self) -> Result<Box<dyn Packets + 'a>> {
        self.open_reader().map_err(eof_as_truncated)
    }

    fn open_reader(self) -> Result<Box<dyn Packets + 'a>> {
        let Self { format, completeness, source, bytes } = self;
        if bytes.is_some() && matches!(format.family, Family::Mp4 | Family::Matroska | Family::Caf)
        {
            // These formats may have their index after the audio.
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
        let has_placeholders = riff::maximize_outer_size(&mut head);
        let completeness = if has_placeholders { Completeness::Whole } else { completeness };
        Ok(Box::new(Demuxer::streaming(format, Cursor::new(head).chain(source), completeness)?))
    }
}

/// Rejects Speex, since symphonia would skip the stream and then report the end of the file.
fn check_ogg_codec(source: &mut Lookahead<impl Read>) -> Result<()> {
    match source.peek(33)?.get(28..) {
        Some(b"Speex") => Err(Error::Unsupported("the Speex codec".into())),
        _ => Ok(()),
    }
}
