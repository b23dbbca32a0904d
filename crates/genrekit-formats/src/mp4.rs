//! The boxes of an MP4 file, which QuickTime calls atoms.

use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;

use crate::big_endian;

/// The largest `moov` box that is read. One for ten hours of audio has about 10 MB.
const MAX_MOVIE_BYTES: u64 = 256 << 20;

/// A box in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Atom<'a> {
    /// The box's four-letter type.
    pub name: &'a [u8; 4],
    /// The offset of the box's header in the bytes that were parsed.
    pub start: usize,
    /// The size of the box's header: 8, or 16 with a 64-bit size.
    pub header: usize,
    /// The bytes that follow the header.
    pub content: &'a [u8],
}

impl<'a> Atom<'a> {
    /// The consecutive boxes in `bytes`, up to the first that does not fit.
    pub fn all(bytes: &'a [u8]) -> impl Iterator<Item = Self> + use<'a> {
        Self::all_at(bytes, 0)
    }

    fn all_at(mut bytes: &'a [u8], mut start: usize) -> impl Iterator<Item = Self> + use<'a> {
        std::iter::from_fn(move || {
            let (header, size) = sizes(bytes, bytes.len() as u64)?;
            let whole = bytes.split_off(..usize::try_from(size).ok()?)?;
            let name = whole[4..].first_chunk()?;
            let atom = Self { name, start, header, content: &whole[header..] };
            start += whole.len();
            Some(atom)
        })
    }

    /// The box's byte range, including its header.
    pub fn range(&self) -> Range<usize> {
        self.start..self.start + self.header + self.content.len()
    }

    /// The offset of the box's first child. A `meta` box starts with a version, except in
    /// QuickTime.
    pub fn children_start(&self) -> usize {
        let has_version =
            self.name == b"meta" && matches!(self.content, [0, 0, 0, 0, ..] | [_, _, _, _, 0, ..]);
        self.start + self.header + if has_version { 4 } else { 0 }
    }

    /// The boxes directly inside this box.
    pub fn children(&self) -> impl Iterator<Item = Self> + use<'a> {
        let start = self.children_start();
        Self::all_at(&self.content[start - self.start - self.header..], start)
    }

    /// The boxes of type `name` directly inside this box.
    pub fn named(&self, name: &'a [u8; 4]) -> impl Iterator<Item = Self> + use<'a> {
        self.children().filter(move |child| child.name == name)
    }

    /// Descends from this box through the types in `path`, taking the first match at each level.
    pub fn find(&self, path: &[&'a [u8; 4]]) -> Option<Self> {
        path.iter().try_fold(*self, |parent, name| parent.named(name).next())
    }
}

/// The sizes of a box's header and of the whole box. A size of 0 means all `remaining` bytes.
fn sizes(head: &[u8], remaining: u64) -> Option<(usize, u64)> {
    let (header, size) = match big_endian(head, 0, 4)? {
        0 => (8, remaining),
        1 => (16, big_endian(head, 8, 8)?),
        size => (8, size),
    };
    (size >= header as u64 && head.len() >= header).then_some((header, size))
}

/// The type and byte range of each top-level box, from the source's position on. The last one may
/// claim more bytes than the file has. It fails if reading or seeking fails.
pub fn outer_boxes(source: &mut (impl Read + Seek)) -> io::Result<Vec<([u8; 4], Range<u64>)>> {
    let (mut start, end) = (source.stream_position()?, source.seek(SeekFrom::End(0))?);
    let (mut boxes, mut head) = (Vec::new(), Vec::new());
    while start < end {
        head.clear();
        source.seek(SeekFrom::Start(start))?;
        source.take(16).read_to_end(&mut head)?;
        let Some((_, size)) = sizes(&head, end - start) else { break };
        let name = [head[4], head[5], head[6], head[7]];
        boxes.push((name, start..start.saturating_add(size)));
        start = start.saturating_add(size);
    }
    Ok(boxes)
}

/// Reads the `moov` box, which holds the index and the tags, with its header. The search starts at
/// the source's position, and the result is empty if there is no such box. It fails if reading or
/// seeking fails.
pub fn read_movie(source: &mut (impl Read + Seek)) -> io::Result<Vec<u8>> {
    let mut movie = Vec::new();
    if let Some((_, bytes)) = outer_boxes(source)?.into_iter().find(|(name, _)| name == b"moov") {
        source.seek(SeekFrom::Start(bytes.start))?;
        source.take((bytes.end - bytes.start).min(MAX_MOVIE_BYTES)).read_to_end(&mut movie)?;
    }
    Ok(movie)
}
