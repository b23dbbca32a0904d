//! Converts file names to text, and matches names to tracks.

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};

use genrekit_core::{Track, fold_name};
use genrekit_formats::is_audio_extension;

/// Splits a name before the dot of its audio extension, if it has one.
pub(crate) fn split_extension(name: &str) -> (&str, &str) {
    match name.rsplit_once('.') {
        Some((stem, extension)) if is_audio_extension(extension) => name.split_at(stem.len()),
        _ => (name, ""),
    }
}

/// Converts a name or a path to text. A byte that is not UTF-8 is escaped, as in `caf\xE9.mp3`, so
/// that different names stay different and [`name_from_text`] can restore them.
pub fn name_as_text(name: impl AsRef<OsStr>) -> String {
    let mut text = String::new();
    for chunk in name.as_ref().as_encoded_bytes().utf8_chunks() {
        text.push_str(chunk.valid());
        text.extend(chunk.invalid().iter().map(|byte| format!("\\x{byte:02X}")));
    }
    text
}

/// Restores a name that [`name_as_text`] has escaped. Except on Unix, the text is left as it is.
pub fn name_from_text(text: &str) -> OsString {
    #[cfg(unix)]
    {
        let mut parts = text.split("\\x");
        let mut bytes = Vec::from(parts.next().unwrap_or_default());
        for part in parts {
            match part.get(..2).map(|digits| u8::from_str_radix(digits, 16)) {
                Some(Ok(byte @ 0x80..)) => {
                    bytes.extend([byte].into_iter().chain(part[2..].bytes()))
                }
                _ => bytes.extend("\\x".bytes().chain(part.bytes())),
            }
        }
        std::os::unix::ffi::OsStringExt::from_vec(bytes)
    }
    #[cfg(not(unix))]
    text.into()
}

/// The indices of the tracks that match `name`, with or without its folders. Letter case and the
/// audio extension are ignored.
pub fn find_tracks(tracks: &[Track], name: &str) -> Vec<usize> {
    NameIndex::new(tracks).find(name)
}

/// Finds tracks by the names in a list. Letter case and the audio extension are ignored, and a name
/// may include any number of folders.
pub(crate) struct NameIndex {
    /// Maps each suffix of `label/name` to the tracks that have it, and whether it is their whole
    /// path.
    by_suffix: HashMap<String, Vec<(usize, bool)>>,
}

impl NameIndex {
    pub fn new(tracks: &[Track]) -> Self {
        let mut by_suffix = HashMap::<String, Vec<_>>::new();
        for (index, track) in tracks.iter().enumerate() {
            let path = key(&format!("{}/{}", track.label, track.name));
            for suffix in suffixes(&path) {
                by_suffix.entry(suffix.into()).or_default().push((index, suffix == path));
            }
        }
        Self { by_suffix }
    }

    /// The tracks whose path ends with `name`, or whose whole path is a suffix of `name`. So
    /// `01.mp3` and `music/jazz/01.mp3` both find `jazz/01`, but `rock/01.mp3` does not.
    pub fn find(&self, name: &str) -> Vec<usize> {
        let name = key(split_extension(name.trim()).0);
        let matches = suffixes(&name).flat_map(|suffix| {
            let tracks = self.by_suffix.get(suffix).into_iter().flatten();
            let is_whole_name = suffix == name;
            tracks.filter(move |(_, is_whole_path)| is_whole_name || *is_whole_path)
        });
        matches.map(|&(track, _)| track).collect()
    }
}

fn key(path: &str) -> String {
    fold_name(&path.replace('\\', "/"))
}

/// The suffixes of a path: the whole path, then without its first folder, and so on.
fn suffixes(path: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(path), |path| path.split_once('/').map(|(_, suffix)| suffix))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_may_include_any_number_of_folders() {
        let index = NameIndex::new(&[Track::new("live/01", "jazz"), Track::new("01", "rock")]);
        assert_eq!(index.find("01.mp3"), [0, 1]);
        assert_eq!(index.find("Rock/01.WAV"), [1]);
        assert_eq!(index.find(r"C:\music\jazz\live\01.mp3"), [0]);
        assert!(index.find("pop/01.mp3").is_empty());
    }
}
