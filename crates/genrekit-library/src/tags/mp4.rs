//! The tags of MP4, which are a list of boxes at `moov/udta/meta/ilst`.

use std::io::{Read, Seek};

use encoding_rs::UTF_16BE;
use genrekit_core::{Error, Result};
use genrekit_formats::mp4::{Atom, read_movie};
use genrekit_formats::{big_endian, find};

use super::bytes::damaged;
use super::edits::Edits;
use super::field::{Assignment, Field};
use super::id3v1::genre_name;
use super::song_tags::{SongTags, Spoken};

const GENRE: &[u8; 4] = b"\xa9gen";
const NUMBERED_GENRE: &[u8; 4] = b"gnre";
const PATH: [&[u8; 4]; 3] = [b"udta", b"meta", b"ilst"];
/// The start of a `data` box that holds text.
const UTF_8_DATA: &[u8] = b"\0\0\0\x01\0\0\0\0";
/// The content of the `hdlr` box that declares iTunes-style tags.
const HANDLER: &[u8] = b"\0\0\0\0\0\0\0\0mdirappl\0\0\0\0\0\0\0\0\0";

pub(super) fn read(file: &mut (impl Read + Seek), tags: &mut SongTags) -> Result<()> {
    let mut head = [0; 12];
    file.read_exact(&mut head)?;
    if matches!(&head[4..], b"ftypM4B " | b"ftypaax ") {
        tags.spoken = Some(Spoken::Audiobook);
    }
    file.seek_relative(-12)?;
    let bytes = read_movie(file)?;
    let movie = Atom::all(&bytes).next().ok_or_else(no_movie)?;
    for meta in metas(movie) {
        let keys = meta.find(&[b"keys"]).and_then(|keys| keys.content.get(8..));
        let keys = Vec::from_iter(Atom::all(keys.unwrap_or_default()).map(|key| key.content));
        for list in meta.named(b"ilst") {
            let unread = &bytes[end_of_children(list)..list.range().end];
            if find(unread, GENRE).or(find(unread, NUMBERED_GENRE)).is_some() {
                return Err(damaged("a box before its genre has a wrong size"));
            }
            list.children().for_each(|item| read_item(item, &keys, tags));
        }
    }
    // QuickTime's oldest tags are directly in `udta`, with a length and a language before the text.
    for item in movie.named(b"udta").flat_map(|data| data.children()) {
        if let (Some(name), Some(text)) = (field_name(item.name), item.content.get(4..)) {
            match text.starts_with(b"data") {
                true => read_item(item, &[], tags),
                false => tags.add(name, &String::from_utf8_lossy(text)),
            }
        }
    }
    Ok(())
}

fn metas(movie: Atom) -> impl Iterator<Item = Atom> {
    movie.named(b"udta").flat_map(|data| data.named(b"meta")).chain(movie.named(b"meta"))
}

fn field_name(name: &[u8; 4]) -> Option<&'static str> {
    Some(match name {
        GENRE => "genre",
        b"\xa9ART" => "artist",
        b"aART" => "album artist",
        b"\xa9alb" => "album",
        b"cpil" => "compilation",
        b"stik" => "media type",
        b"pcst" | b"purl" => "podcast",
        _ => return None,
    })
}

/// Reads one tag item. In QuickTime's newer metadata, its name is a 1-based index into `keys`.
fn read_item(item: Atom, keys: &[&[u8]], tags: &mut SongTags) {
    let key = (u32::from_be_bytes(*item.name) as usize).checked_sub(1).and_then(|at| keys.get(at));
    let key = key.and_then(|key| key.rsplit(|&byte| byte == b'.').next());
    let own_name = item.find(&[b"name"]).and_then(|name| name.content.get(4..));
    let name = field_name(item.name).map(str::as_bytes).or(key).or(own_name);
    for data in item.named(b"data") {
        let Some(([.., kind, _, _, _, _], value)) = data.content.split_first_chunk::<8>() else {
            continue;
        };
        let number = big_endian(value, 0, value.len().min(8)).unwrap_or_default();
        let text = match (item.name, kind) {
            (NUMBERED_GENRE, 0 | 21 | 22) => genre_name((number as usize).wrapping_sub(1)).into(),
            (b"stik" | b"pcst" | b"cpil", _) | (_, 21 | 22) => number.to_string().into(),
            (_, 2) => UTF_16BE.decode(value).0,
            _ if name.is_none() && item.name != NUMBERED_GENRE => continue,
            _ => String::from_utf8_lossy(value),
        };
        let name = if item.name == NUMBERED_GENRE { b"genre" } else { name.unwrap_or_default() };
        tags.add(&String::from_utf8_lossy(name), &text);
    }
}

/// Sets the field in the first list of tags, and removes it everywhere else.
pub(super) fn set(file: &[u8], start: usize, new: Assignment, edits: &mut Edits) -> Result<()> {
    if start > 0 {
        return Err(Error::Unsupported(
            "tagging an MP4 file with data before its first box".into(),
        ));
    }
    let movie = Atom::all(file).find(|atom| atom.name == b"moov").ok_or_else(no_movie)?;
    if movie
        .named(b"udta")
        .any(|data| data.named(b"meta").any(|meta| meta.find(&[b"keys"]).is_some()))
    {
        return Err(Error::Unsupported("QuickTime metadata can be read but not written".into()));
    }
    let mut item = (!new.values.is_empty()).then(|| new_item(new));
    let mut own = Edits::default();
    let growth = edit_box(movie, &PATH, new.field, &mut item, &mut own)?;
    shift_offsets(file, movie, growth, &mut own)?;
    edits.include(0, own);
    Ok(())
}

fn new_item(Assignment { field, values }: Assignment) -> Vec<u8> {
    let text = |name, head: &[u8], text: &str| new_box(name, &[head, text.as_bytes()].concat());
    let data = Vec::from_iter(values.iter().flat_map(|value| text(b"data", UTF_8_DATA, value)));
    if field == Field::Genre {
        return new_box(GENRE, &data);
    }
    let names = [text(b"mean", &[0; 4], "com.apple.iTunes"), text(b"name", &[0; 4], field.name())];
    new_box(b"----", &[names.concat(), data].concat())
}

fn holds(item: &Atom, field: Field) -> bool {
    if field == Field::Genre {
        return matches!(item.name, GENRE | NUMBERED_GENRE);
    }
    let name = item.find(&[b"name"]).and_then(|name| name.content.get(4..)).unwrap_or_default();
    item.name == b"----" && name.eq_ignore_ascii_case(field.name().as_bytes())
}

/// Removes the field under `parent`, and puts `item` into the first list along `path`, which is
/// made if it is missing. Returns the bytes by which `parent` grows.
fn edit_box(
    parent: Atom,
    path: &[&[u8; 4]],
    field: Field,
    item: &mut Option<Vec<u8>>,
    edits: &mut Edits,
) -> Result<i64> {
    let before = edits.growth();
    for old in parent.children().filter(|child| holds(child, field)) {
        edits.remove(old.range());
    }
    if let Some((&name, below)) = path.split_first() {
        // Prefer the box that already has tags, since that is where readers look.
        let mut children = Vec::from_iter(parent.named(name));
        children.sort_by_key(|child| child.find(below).is_none());
        for child in children {
            edit_box(child, below, field, item, edits)?;
        }
    }
    if let Some(item) = item.take() {
        let wrap = |inner: Vec<u8>, name: &&[u8; 4]| match *name {
            b"meta" => new_box(name, &[&[0; 4], &new_box(b"hdlr", HANDLER)[..], &inner].concat()),
            _ => new_box(name, &inner),
        };
        // The item goes first in the list, since many readers stop at the first malformed item.
        let at = if path.is_empty() { parent.children_start() } else { end_of_children(parent) };
        let unread = &parent.content[at - parent.start - parent.header..];
        if !path.is_empty() && unread.iter().any(|&byte| byte != 0) {
            return Err(damaged("a box has a wrong size"));
        }
        edits.replace(at..at, path.iter().rev().fold(item, wrap));
    }
    let growth = edits.growth() - before;
    let size = (parent.range().len() as u64).saturating_add_signed(growth);
    match parent.header {
        16 => edits.set_number(parent.start + 8, 8, size)?,
        _ => edits.set_number(parent.start, 4, size)?,
    }
    Ok(growth)
}

/// Corrects every offset into the part of the file that follows `movie`.
fn shift_offsets(file: &[u8], movie: Atom, growth: i64, edits: &mut Edits) -> Result<()> {
    // Each table is: its box, the position and width of its first offset, the stride and the count.
    let mut tables = Vec::new();
    let number = |atom: &Atom, at| big_endian(atom.content, at, 4).unwrap_or_default() as usize;
    let samples = movie.named(b"trak").filter_map(|track| track.find(&[b"mdia", b"minf", b"stbl"]));
    let fragments =
        Atom::all(file).filter(|atom| atom.name == b"moof").flat_map(|atom| atom.named(b"traf"));
    let indexes = Atom::all(file).filter(|atom| atom.name == b"mfra");
    for atom in samples.chain(fragments).chain(indexes).flat_map(|atom| atom.children()) {
        match atom.name {
            b"stco" => tables.push((atom, 8, 4, 4, number(&atom, 4))),
            b"co64" => tables.push((atom, 8, 8, 8, number(&atom, 4))),
            b"tfhd" if number(&atom, 0) & 1 != 0 => tables.push((atom, 8, 8, 8, 1)),
            b"tfra" => {
                let width = if number(&atom, 0) >> 24 == 1 { 8 } else { 4 };
                let others: usize =
                    [0, 2, 4].map(|bit| 1 + (number(&atom, 8) >> bit & 3)).iter().sum();
                tables.push((atom, 16 + width, width, 2 * width + others, number(&atom, 12)));
            }
            _ => {}
        }
    }
    for (atom, first, width, step, count) in tables {
        for at in (first..atom.content.len()).step_by(step).take(count) {
            if let Some(offset) = big_endian(atom.content, at, width)
                && offset >= movie.range().end as u64
            {
                edits.set_number(
                    atom.start + atom.header + at,
                    width,
                    offset.saturating_add_signed(growth),
                )?;
            }
        }
    }
    Ok(())
}

/// Where the last readable box in `parent` ends. Zeros or damage may follow.
fn end_of_children(parent: Atom) -> usize {
    parent.children().last().map_or(parent.children_start(), |last| last.range().end)
}

fn new_box(name: &[u8; 4], content: &[u8]) -> Vec<u8> {
    [&(8 + content.len() as u32).to_be_bytes(), name, content].concat()
}

fn no_movie() -> Error {
    damaged("the moov box that holds them is missing or cut off")
}
