//! Reads and edits ID3v2.2 to 2.4, tolerating wrongly encoded sizes, malformed frames and junk.

use std::borrow::Cow;
use std::io::Read;
use std::ops::Range;

use encoding_rs::{UTF_16BE, UTF_16LE};
use flate2::read::ZlibDecoder;
use genrekit_core::Result;
use genrekit_formats::big_endian;
use genrekit_formats::tag_blocks::synchsafe;

use super::bytes::{damaged, latin1};
use super::edits::{Edits, encode_number};
use super::field::{Assignment, Field};
use super::id3v1::genre_name;
use super::song_tags::{SongTags, Spoken};

const HEADER_BYTES: usize = 10;
/// The flags in a tag's header.
const UNSYNCHRONIZED: u8 = 0x80;
const EXTENDED: u8 = 0x40;
const FOOTER: u8 = 0x10;
/// The most text that is inflated from a compressed frame.
const MAX_TEXT_BYTES: u64 = 1 << 20;

pub(super) struct Tag<'a> {
    /// The whole tag, as it is in the file.
    bytes: &'a [u8],
    version: u8,
    /// The bytes after the header. Unsynchronization puts a zero after each 0xff. Those zeros are
    /// removed here, and `zeros` records their positions.
    body: Cow<'a, [u8]>,
    zeros: Option<Vec<usize>>,
    /// `frames_start` and `frames` are offsets into `body`.
    frames_start: usize,
    frames: Vec<Range<usize>>,
}

impl<'a> Tag<'a> {
    /// Parses `bytes`, which are a whole tag with its header and any footer.
    pub fn parse(bytes: &'a [u8]) -> Result<Self> {
        let [b'I', b'D', b'3', version @ 2..=4, _, flags, ..] = *bytes else {
            return Err(damaged("an ID3v2 footer has no header"));
        };
        let body = bytes
            .get(6..HEADER_BYTES)
            .and_then(synchsafe)
            .and_then(|size| bytes[HEADER_BYTES..].get(..size as usize));
        let body = body.ok_or_else(|| damaged("an ID3v2 tag has a wrong size"))?;
        if version == 2 && flags & EXTENDED != 0 {
            return Err(damaged("an ID3v2.2 tag is compressed, which no standard defines"));
        }
        // Version 4 unsynchronizes each frame separately, and some taggers set the flag wrongly.
        let is_unsynchronized = version < 4
            && flags & UNSYNCHRONIZED != 0
            && !body.windows(2).any(|pair| matches!(pair, [0xff, 0xe0..=0xff]));
        let (body, zeros) = match is_unsynchronized.then(|| resynchronize(body)) {
            Some((body, zeros)) => (body.into(), Some(zeros)),
            None => (body.into(), None),
        };
        let mut tag = Self { bytes, version, body, zeros, frames_start: 0, frames: Vec::new() };
        // The extended header flag may also be set wrongly.
        if flags & EXTENDED != 0 && tag.body.first() == Some(&0) {
            let size = match version {
                3 => big_endian(&tag.body, 0, 4).map(|size| size + 4),
                _ => tag.body.get(..4).and_then(synchsafe),
            };
            let size = size.filter(|&size| size <= tag.body.len() as u64);
            tag.frames_start = size.ok_or_else(|| damaged("an ID3v2 header is too long"))? as usize;
        }
        tag.frames = tag.find_frames();
        Ok(tag)
    }

    /// The width in bytes of a frame's name and size fields, and the size of its whole header.
    fn widths(&self) -> (usize, usize) {
        if self.version == 2 { (3, 6) } else { (4, 10) }
    }

    fn find_frames(&self) -> Vec<Range<usize>> {
        let padding = self.body.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1);
        let starts_frame = |at| self.has_valid_name(at) && self.frame_ends(at).next().is_some();
        let sure_end = |at| self.frame_ends(at).find(|&end| end >= padding || starts_frame(end));
        let (mut at, mut frames) = (self.frames_start, Vec::new());
        // What follows a zero is padding, or the remains of an earlier tag.
        while self.body.get(at).is_some_and(|&byte| byte != 0) {
            let likely_end = || self.frame_ends(at).next().filter(|_| self.has_valid_name(at));
            at = match sure_end(at).or_else(likely_end) {
                Some(end) => {
                    frames.push(at..end);
                    end
                }
                None => {
                    let is_frame = |&at: &usize| self.has_valid_name(at) && sure_end(at).is_some();
                    (at + 1..padding).find(is_frame).unwrap_or(usize::MAX)
                }
            };
        }
        frames
    }

    fn has_valid_name(&self, at: usize) -> bool {
        let is_letter = |byte: &u8| byte.is_ascii_uppercase() || byte.is_ascii_digit();
        self.name(at).len() >= 3 && self.name(at).iter().all(is_letter)
    }

    /// iTunes has written the three-letter names of version 2 into later versions.
    fn name(&self, at: usize) -> &[u8] {
        let name = self.body.get(at..at + self.widths().0).unwrap_or_default();
        name.strip_suffix(b"\0").or(name.strip_suffix(b" ")).unwrap_or(name)
    }

    /// The possible ends of the frame at `at`, the standard one first. Old releases of iTunes wrote
    /// version 4 with the plain sizes of version 3, and a few programs do the reverse.
    fn frame_ends(&self, at: usize) -> impl Iterator<Item = usize> {
        let (width, header) = self.widths();
        let size = self.body.get(at + width..at + 2 * width).unwrap_or_default();
        let mut sizes = [big_endian(size, 0, width), synchsafe(size)];
        if self.version == 4 {
            sizes.reverse();
        }
        let ends = sizes.into_iter().flatten().map(move |size| (at + header) as u64 + size);
        ends.filter(|&end| end <= self.body.len() as u64).map(|end| end as usize)
    }

    fn frames_of(&self, field: Field) -> impl Iterator<Item = &Range<usize>> {
        self.frames.iter().filter(move |frame| match (field, self.name(frame.start)) {
            (Field::Genre, b"TCON" | b"TCO") | (Field::Mood, b"TMOO") => true,
            (Field::Mood, b"TXXX" | b"TXX") => {
                self.text(frame).is_some_and(|text| text.to_uppercase().starts_with("MOOD\0"))
            }
            _ => false,
        })
    }

    pub fn has(&self, field: Field) -> bool {
        self.frames_of(field).next().is_some()
    }

    pub fn read(&self, tags: &mut SongTags) {
        for frame in &self.frames {
            let text = || self.text(frame).unwrap_or_default();
            match self.name(frame.start) {
                b"TCON" | b"TCO" => match self.text(frame) {
                    Some(text) => text.split('\0').for_each(|value| read_genre(value, tags)),
                    None => tags.add("genre", "an unreadable genre"),
                },
                b"TPE1" | b"TP1" => tags.add("artist", &text()),
                b"TPE2" | b"TP2" => tags.add("album artist", &text()),
                b"TALB" | b"TAL" => tags.add("album", &text()),
                b"TCMP" | b"TCP" => tags.add("compilation", &text()),
                b"TMOO" => tags.add("mood", &text()),
                b"TXXX" | b"TXX" => {
                    text()
                        .split_once('\0')
                        .into_iter()
                        .for_each(|(name, value)| tags.add(name, value));
                }
                b"PCST" | b"PCS" | b"WFED" | b"WFD" | b"TGID" | b"TID" => {
                    tags.spoken = tags.spoken.or(Some(Spoken::Podcast));
                }
                _ => {}
            }
        }
    }

    /// A text frame's values, separated by NUL. Returns `None` if the frame is encrypted or cannot
    /// be decompressed.
    fn text(&self, frame: &Range<usize>) -> Option<String> {
        let (header, content) = self.body[frame.clone()].split_at(self.widths().1);
        let has = |flag: u8| self.version > 2 && header[9] & flag != 0;
        let [is_compressed, is_encrypted, has_group, has_size] = match self.version {
            4 => [0x08, 0x04, 0x40, 0x01].map(has),
            _ => [0x80, 0x40, 0x20, 0x80].map(has),
        };
        let mut content = Cow::from(content);
        if self.version == 4 && (has(0x02) || self.bytes[5] & UNSYNCHRONIZED != 0) {
            content = resynchronize(&content).0.into();
        }
        let content = content.get(usize::from(has_group) + 4 * usize::from(has_size)..);
        let (content, mut inflated) = (content.filter(|_| !is_encrypted)?, Vec::new());
        if is_compressed {
            ZlibDecoder::new(content).take(MAX_TEXT_BYTES).read_to_end(&mut inflated).ok()?;
        }
        // Drops a stray byte at the end of UTF-16 text.
        let even = |text: &'_ [u8]| text[..text.len() & !1].to_vec();
        Some(match if is_compressed { &inflated[..] } else { content } {
            [1, text @ ..] => UTF_16LE.decode(&even(text)).0.into(),
            [2, text @ ..] => UTF_16BE.decode(&even(text)).0.into(),
            [3, text @ ..] => String::from_utf8_lossy(text).into(),
            [0, text @ ..] | text => latin1(text),
        })
    }

    /// The edits that put one frame for the new values in place of any that the tag has. That frame
    /// comes first, since many readers stop at the first malformed frame.
    pub fn set(&self, new: Assignment) -> Result<Edits> {
        let mut changes =
            vec![(self.frames_start..self.frames_start, text_frame(new, self.version)?)];
        changes.extend(self.frames_of(new.field).map(|frame| (frame.clone(), Vec::new())));
        changes.extend(self.new_checksum(&changes)?);

        let mut edits = Edits::default();
        for (Range { start, end }, mut bytes) in changes {
            let zeros = self.zeros.as_deref().unwrap_or_default();
            let in_tag = |at| HEADER_BYTES + at + zeros.partition_point(|&zero| zero <= at);
            if self.zeros.is_some() {
                bytes = unsynchronize(&bytes);
            }
            edits.replace(in_tag(start)..in_tag(end), bytes);
        }
        let old_size = synchsafe(&self.bytes[6..HEADER_BYTES]).unwrap_or_default();
        let size = encode_number(old_size.saturating_add_signed(edits.growth()), 4, 7)?;
        if self.version == 4 && self.bytes[5] & FOOTER != 0 {
            edits.replace(self.bytes.len() - 4..self.bytes.len(), size.clone());
        }
        edits.replace(6..HEADER_BYTES, size);
        Ok(edits)
    }

    /// The change that updates the extended header's CRC, if it has one, after the other `changes`.
    fn new_checksum(&self, changes: &[Change]) -> Result<Option<Change>> {
        let (place, padding, bits) = match (self.version, &self.body[..self.frames_start]) {
            (3, &[_, _, _, _, 0x80..=0xff, _, a, b, c, d, _, _, _, _, ..]) => {
                (10..14, u32::from_be_bytes([a, b, c, d]) as usize, 8)
            }
            (4, &[_, _, _, _, 1, flags, ..]) if flags & 0x20 != 0 => {
                let start = 7 + usize::from(flags & 0x40 != 0);
                (start..start + 5, 0, 7)
            }
            _ => return Ok(None),
        };
        let mut edits = Edits::default();
        changes.iter().for_each(|(range, bytes)| edits.replace(range.clone(), bytes.clone()));
        let body = edits.apply(&self.body);
        let covered = body.get(self.frames_start..body.len().saturating_sub(padding));
        let covered = covered.filter(|_| place.end <= self.frames_start);
        let checksum =
            covered.map(|bytes| encode_number(crc32fast::hash(bytes).into(), place.len(), bits));
        Ok(checksum.transpose()?.map(|checksum| (place, checksum)))
    }
}

/// A range of a tag's body, and its replacement.
type Change = (Range<usize>, Vec<u8>);

/// An ID3v2.3 tag with the new values and with other frames, given by their names and contents.
pub(super) fn new_tag(new: Assignment, others: &[(&[u8], Vec<u8>)]) -> Result<Vec<u8>> {
    let mut body = text_frame(new, 3)?;
    for (name, content) in others {
        body.extend(frame(name, content, 3)?);
    }
    Ok([&b"ID3\x03\0\0"[..], &encode_number(body.len() as u64, 4, 7)?, &body].concat())
}

/// The frame for the values, or nothing if there are none. A NUL separates them.
fn text_frame(Assignment { field, values }: Assignment, version: u8) -> Result<Vec<u8>> {
    let (name, description): (&[u8], _) = match (field, version) {
        _ if values.is_empty() => return Ok(Vec::new()),
        (Field::Genre, 2) => (b"TCO", None),
        (Field::Genre, _) => (b"TCON", None),
        (Field::Mood, 2) => (b"TXX", Some(field.name())),
        (Field::Mood, _) => (b"TMOO", None),
    };
    let parts = Vec::from_iter(description.iter().chain(values).copied());
    let text = parts.join("\0");
    // The first byte names the encoding. In UTF-16, each value has a byte order mark.
    let content = match version {
        _ if text.is_ascii() => [&[0], text.as_bytes()].concat(),
        4 => [&[3], text.as_bytes()].concat(),
        _ => {
            let marked = format!("\u{feff}{}", parts.join("\0\u{feff}"));
            [1].into_iter().chain(marked.encode_utf16().flat_map(u16::to_le_bytes)).collect()
        }
    };
    frame(name, &content, version)
}

fn frame(name: &[u8], content: &[u8], version: u8) -> Result<Vec<u8>> {
    let size = encode_number(content.len() as u64, name.len(), if version == 4 { 7 } else { 8 })?;
    let flags: &[u8] = if version == 2 { &[] } else { &[0, 0] };
    Ok([name, &size, flags, content].concat())
}

/// Reads a genre: a name, a number, or numbers in parentheses that a more specific name may follow.
fn read_genre(value: &str, tags: &mut SongTags) {
    let name_of = |code: &str| match code {
        "RX" => Some("Remix"),
        "CR" => Some("Cover"),
        _ => code.parse::<u8>().ok().map(|number| genre_name(number.into())),
    };
    let (mut rest, mut names) = (value.trim_start_matches('\u{feff}').trim(), Vec::new());
    while let Some((code, after)) = rest.strip_prefix('(').and_then(|rest| rest.split_once(')'))
        && let Some(name) = name_of(code)
    {
        names.push(name);
        rest = after;
    }
    tags.add("genre", name_of(rest).unwrap_or(rest));
    names.into_iter().for_each(|name| tags.add("genre", name));
}

/// Removes the zero after each 0xff, and also returns the position of each in the result.
fn resynchronize(bytes: &[u8]) -> (Vec<u8>, Vec<usize>) {
    let (mut plain, mut zeros, mut before) = (Vec::with_capacity(bytes.len()), Vec::new(), 0);
    for &byte in bytes {
        match (std::mem::replace(&mut before, byte), byte) {
            (0xff, 0) => zeros.push(plain.len()),
            _ => plain.push(byte),
        }
    }
    (plain, zeros)
}

fn unsynchronize(bytes: &[u8]) -> Vec<u8> {
    let padded = |&byte: &u8| [byte, 0].into_iter().take(1 + usize::from(byte == 0xff));
    bytes.iter().flat_map(padded).collect()
}
