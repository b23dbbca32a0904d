//! WAV and AIFF, which keep an ID3v2 tag in a chunk. WAV may also have a list of `INFO` chunks.

use std::io::{Cursor, Read, Seek, SeekFrom};
use std::ops::Range;

use genrekit_core::{Error, Result};
use genrekit_formats::{big_endian, little_endian};

use super::bytes::{read_range, too_large};
use super::edits::Edits;
use super::field::{Assignment, Field};
use super::id3v2;
use super::song_tags::SongTags;

/// A chunk starts with its name and its size. Its content is padded to an even size.
const HEADER_BYTES: u64 = 8;
const MAX_CHUNKS: usize = 10_000;

/// A chunk's name, and the byte range of its content.
type Chunk = ([u8; 4], Range<u64>);

struct Form {
    is_wav: bool,
    /// The content of the outer chunk, which may state more than the file has.
    content: Range<u64>,
    chunks: Vec<Chunk>,
}

impl Form {
    /// Returns `None` for the variants that are not tagged, such as RF64.
    fn read(file: &mut (impl Read + Seek), start: u64) -> Result<Option<Self>> {
        let head = read_range(file, start..start + 12)?;
        let is_wav = match (&head[..4], &head[8..]) {
            (b"RIFF", b"WAVE") => true,
            (b"FORM", b"AIFF" | b"AIFC") => false,
            _ => return Ok(None),
        };
        let content = start + HEADER_BYTES..start + HEADER_BYTES + size_in(&head, is_wav);
        // Some taggers append their chunk without correcting the outer size.
        let end = file.seek(SeekFrom::End(0))?;
        Ok(Some(Self { is_wav, content, chunks: chunks(file, start + 12..end, is_wav)? }))
    }

    fn id3_chunks(&self) -> impl Iterator<Item = &Chunk> {
        self.chunks.iter().filter(|(name, _)| name.eq_ignore_ascii_case(b"id3 "))
    }

    /// Each list of `INFO` chunks, with its items.
    fn info_lists(&self, file: &mut (impl Read + Seek)) -> Result<Vec<(&Chunk, Vec<Chunk>)>> {
        let mut lists = Vec::new();
        for list @ (name, Range { start, end }) in &self.chunks {
            if name == b"LIST"
                && start + 4 <= *end
                && read_range(file, *start..start + 4)? == b"INFO"
            {
                lists.push((list, chunks(file, start + 4..*end, self.is_wav)?));
            }
        }
        Ok(lists)
    }

    fn size_bytes(&self, size: u64) -> Result<[u8; 4]> {
        let size = u32::try_from(size).map_err(|_| too_large())?;
        Ok(if self.is_wav { size.to_le_bytes() } else { size.to_be_bytes() })
    }

    fn new_chunk(&self, name: &[u8; 4], content: &[u8]) -> Result<Vec<u8>> {
        let padding = &[0][..content.len() % 2];
        Ok([name, &self.size_bytes(content.len() as u64)?, content, padding].concat())
    }

    /// Makes `edits` inside a chunk, and corrects its size and its padding.
    fn edit_chunk(
        &self,
        content: &Range<u64>,
        mut edits: Edits,
        file_size: usize,
    ) -> Result<Edits> {
        let (start, end) = (content.start as usize, content.end as usize);
        let size = (content.end - content.start).saturating_add_signed(edits.growth());
        edits.replace(start - 4..start, self.size_bytes(size)?);
        edits
            .replace(end..(padded_end(content) as usize).min(file_size), &[0][..size as usize % 2]);
        Ok(edits)
    }
}

fn size_in(header: &[u8], is_wav: bool) -> u64 {
    let size = if is_wav { little_endian(header, 4, 4) } else { big_endian(header, 4, 4) };
    size.unwrap_or_default()
}

fn padded_end(content: &Range<u64>) -> u64 {
    content.end + (content.end - content.start) % 2
}

/// The chunks in `bytes`, up to the first that is damaged or does not fit.
fn chunks(file: &mut (impl Read + Seek), bytes: Range<u64>, is_wav: bool) -> Result<Vec<Chunk>> {
    let (mut at, mut chunks) = (bytes.start, Vec::new());
    while at + HEADER_BYTES <= bytes.end && chunks.len() < MAX_CHUNKS {
        let header = read_range(file, at..at + HEADER_BYTES)?;
        let name = [header[0], header[1], header[2], header[3]];
        let content = at + HEADER_BYTES..at + HEADER_BYTES + size_in(&header, is_wav);
        if content.end > bytes.end || !name.iter().all(|byte| (b' '..=b'~').contains(byte)) {
            break;
        }
        at = padded_end(&content);
        chunks.push((name, content));
    }
    Ok(chunks)
}

/// Reads the tags, and returns whether the file is of a kind that can be tagged.
pub(super) fn read(file: &mut (impl Read + Seek), start: u64, tags: &mut SongTags) -> Result<bool> {
    let Some(form) = Form::read(file, start)? else { return Ok(false) };
    for (_, content) in form.id3_chunks() {
        id3v2::Tag::parse(&read_range(file, content.clone())?)?.read(tags);
    }
    let items = form.info_lists(file)?.into_iter().flat_map(|(_, items)| items);
    for (name, content) in items.chain(form.chunks.iter().cloned()) {
        let field = match &name {
            b"IGNR" => "genre",
            b"IART" | b"AUTH" => "artist",
            b"IPRD" => "album",
            _ => continue,
        };
        tags.add(
            field,
            String::from_utf8_lossy(&read_range(file, content)?).trim_end_matches('\0'),
        );
    }
    Ok(true)
}

/// Sets the field in the ID3v2 tag, which is added if there is none. A list of `INFO` chunks gets the
/// first genre too, since some players read nothing else.
pub(super) fn set(file: &[u8], start: usize, new: Assignment, edits: &mut Edits) -> Result<()> {
    let mut source = Cursor::new(file);
    let form = Form::read(&mut source, start as u64)?.filter(|form| {
        let end = form.chunks.last().map(|(_, last)| last.end..=padded_end(last));
        end.is_some_and(|end| end.contains(&form.content.end))
            && form.content.end <= file.len() as u64
    });
    let wrong_sizes =
        "its chunks have wrong sizes, as after writing to a pipe, so it cannot be tagged";
    let form = form.ok_or_else(|| Error::Unsuitable(wrong_sizes.into()))?;
    let (mut all, last) = (Edits::default(), &form.chunks[form.chunks.len() - 1].1);
    let mut is_last_padded = padded_end(last) == form.content.end;
    let mut edit = |content: &Range<u64>, inner| {
        is_last_padded |= content == last;
        form.edit_chunk(content, inner, form.content.end as usize)
            .map(|edits| all.include(0, edits))
    };
    for (_, content) in form.id3_chunks() {
        let mut inner = Edits::default();
        let tag = id3v2::Tag::parse(&file[content.start as usize..content.end as usize])?;
        inner.include(content.start as usize, tag.set(new)?);
        edit(content, inner)?;
    }
    for ((_, list), items) in
        form.info_lists(&mut source)?.iter().filter(|_| new.field == Field::Genre)
    {
        let (mut inner, first) = (Edits::default(), list.start as usize + 4);
        for genre in new.values.iter().take(1) {
            inner.replace(
                first..first,
                form.new_chunk(b"IGNR", &[genre.as_bytes(), &[0]].concat())?,
            );
        }
        for (_, old) in items.iter().filter(|(name, _)| name == b"IGNR") {
            inner.remove(
                (old.start - HEADER_BYTES) as usize..padded_end(old).min(list.end) as usize,
            );
        }
        edit(list, inner)?;
    }
    if form.id3_chunks().next().is_none() && !new.values.is_empty() {
        let (name, end) = (if form.is_wav { b"id3 " } else { b"ID3 " }, form.content.end as usize);
        let chunk = form.new_chunk(name, &id3v2::new_tag(new, &[])?)?;
        all.replace(end..end, [&[0][..usize::from(!is_last_padded)], &chunk].concat());
    }
    let size = (form.content.end - form.content.start).saturating_add_signed(all.growth());
    all.replace(start + 4..start + 8, form.size_bytes(size)?);
    edits.include(0, all);
    Ok(())
}
