//! When two names mean the same thing.

use unicode_normalization::UnicodeNormalization;

/// What two spellings of one genre or artist have in common: letter case, Unicode form, spacing
/// and a final full stop do not count.
pub fn fold_name(name: &str) -> String {
    let name = String::from_iter(name.nfkc()).to_lowercase();
    let words = name.trim_end_matches('.').split(|c: char| c.is_whitespace() || c.is_control());
    Vec::from_iter(words.filter(|word| !word.is_empty())).join(" ")
}

/// `blues.00000` for its segment `blues.00000.7`. A number with a leading zero is part of a name.
pub fn without_segment_number(stem: &str) -> &str {
    let is_index = |text: &str| text.parse::<u32>().is_ok_and(|index| index.to_string() == text);
    stem.rsplit_once('.').filter(|(_, number)| is_index(number)).map_or(stem, |(track, _)| track)
}

/// What the copies and pieces of one recording have in common. A title counts in any folder, but
/// `01` or `Track 1` is another song on every album.
pub(crate) fn recording(name: &str) -> String {
    let path = fold_name(without_segment_number(name));
    let file = path.rsplit('/').next().unwrap_or_default();
    let is_title = file.replace("track", "").chars().any(char::is_alphabetic);
    if is_title { file.to_owned() } else { path }
}

#[cfg(test)]
mod tests {
    use super::recording;

    #[test]
    fn copies_and_pieces_are_one_recording() {
        for name in ["So What", "ogg/SO WHAT", "So What.0", "cut/So What.12"] {
            assert_eq!(recording(name), "so what");
        }
        assert_ne!(recording("a/Track 01"), recording("b/Track 01"));
        assert_ne!(recording("blues.00001"), recording("blues.00002"));
    }
}
