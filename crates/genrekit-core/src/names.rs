//! Normalizes the names of genres, artists and recordings, so that they can be compared.

use unicode_normalization::UnicodeNormalization;

/// Normalizes a genre or artist name for comparison, ignoring letter case, Unicode form, spacing
/// and a final full stop.
pub fn fold_name(name: &str) -> String {
    if name.bytes().all(|byte| byte.is_ascii_graphic()) {
        return name.trim_end_matches('.').to_ascii_lowercase();
    }
    let name = if name.is_ascii() {
        name.to_ascii_lowercase()
    } else {
        String::from_iter(name.nfkc()).to_lowercase()
    };
    let words = name.trim_end_matches('.').split(|c: char| c.is_whitespace() || c.is_control());
    Vec::from_iter(words.filter(|word| !word.is_empty())).join(" ")
}

/// Words after which a number is part of the title, as in `Symphony No.5`.
const COUNTING_WORDS: &str = "\
    no nos nr n num op opus vol volume pt part parte partie teil mov mvt mvmt movement act scene \
    ch chap chapter ep episode track take disc cd side book v ver version bwv k kv d rv hob woo";

/// Splits `blues.00000.7` into `blues.00000` and 7. A number with a leading zero is part of a name.
pub fn split_number(stem: &str) -> Option<(&str, u32)> {
    let (rest, digits) = stem.rsplit_once('.')?;
    digits
        .parse::<u32>()
        .ok()
        .filter(|number| number.to_string() == digits)
        .map(|number| (rest, number))
}

/// Whether `text` ends in a word such as `No` or `Vol`, after which a number is part of the title
/// and not a segment number.
pub fn ends_in_counting_word(text: &str) -> bool {
    let last = text.rsplit(|letter: char| !letter.is_alphanumeric()).next().unwrap_or_default();
    COUNTING_WORDS.split(' ').any(|word| word.eq_ignore_ascii_case(last))
}

/// A key that is equal for the copies and segments of one recording. The folder is ignored, except
/// for names such as `01` or `Track 1`, which every album has.
pub(crate) fn recording(name: &str) -> String {
    let segment = split_number(name).filter(|(rest, _)| !ends_in_counting_word(rest));
    let path = fold_name(segment.map_or(name, |(rest, _)| rest));
    let file = path.rsplit('/').next().unwrap_or_default();
    let is_title = file.split("track").flat_map(str::chars).any(char::is_alphabetic);
    if is_title && file.len() < path.len() { file.to_owned() } else { path }
}

#[cfg(test)]
mod tests {
    use super::recording;

    #[test]
    fn copies_and_segments_are_one_recording() {
        for name in ["So What", "ogg/SO WHAT", "So What.0", "cut/So What.12"] {
            assert_eq!(recording(name), "so what");
        }
        assert_ne!(recording("Symphony No.5"), recording("Symphony No.9"));
        assert_ne!(recording("a/Track 01"), recording("b/Track 01"));
        assert_ne!(recording("blues.00001"), recording("blues.00002"));
    }
}
