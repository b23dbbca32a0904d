//! The built-in model's genres, as ID3 and MusicBrainz spell them.

const SPELLINGS: [&str; 14] = [
    "Ambient",
    "Blues",
    "Classical",
    "Country",
    "Disco",
    "Electronic",
    "Folk",
    "Hip-Hop",
    "Jazz",
    "Metal",
    "Pop",
    "Reggae",
    "Rock",
    "Soul",
];

/// The standard spelling of a label such as `hiphop`, or the label itself if it has none.
pub(super) fn standard(label: &str) -> &str {
    let is_same = |name: &&str| name.replace('-', "").eq_ignore_ascii_case(label);
    SPELLINGS.into_iter().find(is_same).unwrap_or(label)
}
