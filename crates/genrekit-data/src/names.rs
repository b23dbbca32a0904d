//! How files and segments are named, and which track a name means.

use std::collections::HashMap;

use genrekit_core::{Track, fold_name, without_segment_number};

/// The extensions that promise audio. Those that cannot be decoded are listed too, so that such a
/// file is reported instead of passed over.
const AUDIO_EXTENSIONS: [&str; 22] = [
    "aac", "aif", "aifc", "aiff", "alac", "ape", "au", "caf", "flac", "m4a", "m4b", "mka", "mp2",
    "mp3", "oga", "ogg", "opus", "snd", "wav", "wave", "wma", "wv",
];

/// Splits a name before the dot of its audio extension, if it has one.
pub(crate) fn split_extension(name: &str) -> (&str, &str) {
    let is_audio =
        |extension: &str| AUDIO_EXTENSIONS.iter().any(|e| e.eq_ignore_ascii_case(extension));
    match name.rsplit_once('.') {
        Some((stem, extension)) if is_audio(extension) => name.split_at(stem.len()),
        _ => (name, ""),
    }
}

/// The name of a file's segment: number 7 of `blues.00000.wav` is `blues.00000.7.wav`.
pub fn segment_name(file_name: &str, index: usize) -> String {
    let (stem, extension) = split_extension(file_name);
    format!("{stem}.{index}{extension}")
}

/// The track that a table's row belongs to: the name without its extension and segment number.
pub(crate) fn track_of_row(name: &str) -> &str {
    without_segment_number(split_extension(name).0)
}

/// The tracks that a name means, whatever its case and extension, with or without its folders.
pub fn find_tracks(tracks: &[Track], name: &str) -> Vec<usize> {
    NameIndex::new(tracks).find(name)
}

/// Finds tracks by the names in a list, whatever their case and extension, and however many of
/// their folders the list spells out.
pub(crate) struct NameIndex {
    /// Each tail of `label/name`, with the tracks that end so and whether it is all of that path.
    by_tail: HashMap<String, Vec<(usize, bool)>>,
}

impl NameIndex {
    pub fn new(tracks: &[Track]) -> Self {
        let mut by_tail = HashMap::<String, Vec<_>>::new();
        for (index, track) in tracks.iter().enumerate() {
            let path = key(&format!("{}/{}", track.label, track.name));
            for tail in tails(&path) {
                by_tail.entry(tail.into()).or_default().push((index, tail == path));
            }
        }
        Self { by_tail }
    }

    /// The tracks whose path ends with `name`, or with whose whole path `name` ends. So `01.mp3`
    /// and `music/jazz/01.mp3` both find `jazz/01`, but `rock/01.mp3` does not.
    pub fn find(&self, name: &str) -> Vec<usize> {
        let name = key(split_extension(name.trim()).0);
        let matches = tails(&name).flat_map(|tail| {
            let tracks = self.by_tail.get(tail).into_iter().flatten();
            let is_whole_name = tail == name;
            tracks.filter(move |(_, is_whole_path)| is_whole_name || *is_whole_path)
        });
        matches.map(|&(track, _)| track).collect()
    }
}

fn key(path: &str) -> String {
    fold_name(&path.replace('\\', "/"))
}

/// A path, then the same with one leading folder fewer, and so on.
fn tails(path: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(path), |path| path.split_once('/').map(|(_, tail)| tail))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn segments_belong_to_their_track() {
        for name in ["blues.00000.wav", "blues.00000.0.WAV", "blues.00000.17.flac", "blues.00000"] {
            assert_eq!(track_of_row(name), "blues.00000");
        }
        assert_eq!(track_of_row(&segment_name("Op. 9 no.2.mp3", 3)), "Op. 9 no.2");
        assert_eq!(track_of_row(&segment_name("no extension", 10)), "no extension");
    }

    #[test]
    fn lists_may_spell_out_any_number_of_folders() {
        let index = NameIndex::new(&[Track::new("live/01", "jazz"), Track::new("01", "rock")]);
        assert_eq!(index.find("01.mp3"), [0, 1]);
        assert_eq!(index.find("Rock/01.WAV"), [1]);
        assert_eq!(index.find(r"C:\music\jazz\live\01.mp3"), [0]);
        assert!(index.find("pop/01.mp3").is_empty());
    }
}
