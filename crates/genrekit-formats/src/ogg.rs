//! The pages of an Ogg file.

use std::io::{self, Read};

use crate::{Lookahead, little_endian};

/// The size of a page's header, up to its table of segment sizes.
const HEADER_BYTES: usize = 27;
/// The size of the largest page.
pub const MAX_PAGE_BYTES: usize = HEADER_BYTES + 255 + 255 * 255;

/// A page of an Ogg stream.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Page {
    /// Any of [`Page::CONTINUED`], [`Page::FIRST`] and [`Page::LAST`].
    pub flags: u8,
    /// The granule position of the last packet that ends on this page, or all ones if none does.
    pub granule: u64,
    /// The serial number of the page's stream.
    pub serial: u32,
    /// The page's number within its stream.
    pub sequence: u32,
    /// The size of each segment. A packet ends with the first segment of under 255 bytes.
    pub segments: Vec<u8>,
    /// The segments, concatenated.
    pub content: Vec<u8>,
}

impl Page {
    /// The flag of a page that starts in the middle of a packet.
    pub const CONTINUED: u8 = 1;
    /// The flag of a stream's first page.
    pub const FIRST: u8 = 2;
    /// The flag of a stream's last page.
    pub const LAST: u8 = 4;

    /// Reads the next complete page with a valid checksum, skipping any other bytes before it.
    /// Returns `None` at the end, and fails if the source cannot be read.
    pub fn read(source: &mut Lookahead<impl Read>) -> io::Result<Option<Self>> {
        loop {
            if let Some(page) = Self::peek(source)? {
                return source.skip(page.size() as u64).map(|_| Some(page));
            }
            if !source.skip(1)? {
                return Ok(None);
            }
        }
    }

    fn peek(source: &mut Lookahead<impl Read>) -> io::Result<Option<Self>> {
        let [b'O', b'g', b'g', b'S', 0, flags, ref fields @ .., count] =
            *source.peek(HEADER_BYTES)?
        else {
            return Ok(None);
        };
        let field = |at, width| little_endian(fields, at, width).unwrap_or_default();
        let (granule, serial, sequence) = (field(0, 8), field(8, 4) as u32, field(12, 4) as u32);
        let content_start = HEADER_BYTES + usize::from(count);
        let segments = source.peek(content_start)?.get(HEADER_BYTES..).unwrap_or_default().to_vec();
        let size = content_start + segments.iter().map(|&size| usize::from(size)).sum::<usize>();
        let bytes = source.peek(size)?;
        let content = bytes.get(content_start..).unwrap_or_default().to_vec();
        let page = Self { flags, granule, serial, sequence, segments, content };
        Ok((bytes.len() == size && page.to_bytes() == bytes).then_some(page))
    }

    /// The page's size in bytes, including its header.
    pub fn size(&self) -> usize {
        HEADER_BYTES + self.segments.len() + self.content.len()
    }

    /// Serializes the page, with its checksum.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = [
            &b"OggS\0"[..],
            &[self.flags],
            &self.granule.to_le_bytes(),
            &self.serial.to_le_bytes(),
            &self.sequence.to_le_bytes(),
            &[0, 0, 0, 0, self.segments.len() as u8],
            &self.segments,
            &self.content,
        ]
        .concat();
        let checksum = ogg_pager::crc32(&bytes);
        bytes[22..26].copy_from_slice(&checksum.to_le_bytes());
        bytes
    }
}
