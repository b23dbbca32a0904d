//! Vorbis comments, the tags of FLAC and Ogg: a vendor, a count, and `NAME=value` strings.

use std::ops::Range;

use genrekit_core::Result;
use genrekit_formats::little_endian;

use super::bytes::damaged;
use super::edits::Edits;
use super::field::{Assignment, Field};
use super::song_tags::SongTags;

/// Comments of this size or more are pictures or lyrics, and are not read.
const MAX_COMMENT_BYTES: usize = 64 << 10;

pub(super) struct Comments<'a> {
    bytes: &'a [u8],
    count_at: usize,
    /// The byte range of each comment, including its four-byte length.
    entries: Vec<Range<usize>>,
}

impl<'a> Comments<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Self> {
        let entry = |at: usize| {
            let end = (at + 4).checked_add(little_endian(bytes, at, 4)? as usize)?;
            (end <= bytes.len()).then_some(at..end)
        };
        let parse = || {
            let (count_at, mut entries) = (entry(0)?.end, Vec::<Range<usize>>::new());
            for _ in 0..little_endian(bytes, count_at, 4)? {
                entries.push(entry(entries.last().map_or(count_at + 4, |last| last.end))?);
            }
            Some(Self { bytes, count_at, entries })
        };
        parse().ok_or_else(|| damaged("its Vorbis comments run past their end"))
    }

    fn text(&self, entry: &Range<usize>) -> &'a [u8] {
        &self.bytes[entry.start + 4..entry.end]
    }

    pub fn read(&self, tags: &mut SongTags) {
        for entry in self.entries.iter().filter(|entry| entry.len() < MAX_COMMENT_BYTES) {
            if let Some((name, value)) = String::from_utf8_lossy(self.text(entry)).split_once('=') {
                tags.add(name, value);
            }
        }
    }

    fn entries_of(&self, field: Field) -> impl Iterator<Item = &Range<usize>> {
        let start = format!("{}=", field.name());
        self.entries.iter().filter(move |entry| {
            let own = self.text(entry).get(..start.len());
            own.is_some_and(|own| own.eq_ignore_ascii_case(start.as_bytes()))
        })
    }

    pub fn has(&self, field: Field) -> bool {
        self.entries_of(field).next().is_some()
    }

    /// The comments, and whatever follows them, with the new values in place of any that they had.
    pub fn with(&self, Assignment { field, values }: Assignment) -> Vec<u8> {
        let (mut edits, mut old) = (Edits::default(), self.entries_of(field));
        let end = self.entries.last().map_or(self.count_at + 4, |last| last.end);
        let (place, name) = match old.next() {
            Some(first) => (first.clone(), &self.text(first)[..field.name().len()]),
            None => (end..end, field.name().as_bytes()),
        };
        let entry = |value: &&str| {
            let size = (name.len() + 1 + value.len()) as u32;
            [&size.to_le_bytes(), name, b"=", value.as_bytes()].concat()
        };
        edits.replace(place, Vec::from_iter(values.iter().flat_map(entry)));
        old.for_each(|other| edits.remove(other.clone()));
        let count = (self.entries.len() + values.len() - self.entries_of(field).count()) as u32;
        edits.replace(self.count_at..self.count_at + 4, count.to_le_bytes());
        edits.apply(self.bytes)
    }
}
