//! APE tags, which WavPack, Monkey's Audio and Musepack use, and some MP3 files too.

use genrekit_formats::{find, little_endian};

use super::song_tags::SongTags;

const HEADER_BYTES: usize = 32;

pub(super) fn read(tag: &[u8], tags: &mut SongTags) {
    let mut rest = tag;
    if rest.starts_with(b"APETAGEX") {
        rest = rest.get(HEADER_BYTES..).unwrap_or_default();
    }
    // An item is its value's size, flags, a name that ends in a zero, and the value.
    while let Some(size) = little_endian(rest, 0, 4)
        && let Some(flags) = rest.split_off(..8).map(|head| head[4])
        && let Some(name) = find(rest, &[0]).and_then(|end| rest.split_off(..=end))
        && let Some(value) = rest.split_off(..size as usize)
    {
        if flags & 6 == 0 {
            let name = String::from_utf8_lossy(&name[..name.len() - 1]);
            tags.add(&name, &String::from_utf8_lossy(value));
        }
    }
}
