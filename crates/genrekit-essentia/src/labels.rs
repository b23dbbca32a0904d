//! Which of the published models' labels are genres, and how a genre tag spells them.

use genrekit_core::split_style;

/// Words in the name of a model, or in the part of a label before `---`, that announce other labels
/// than genres.
const OTHER_SUBJECTS: &str = "acoustic|approachability|arousal|danceability|engagement|gender|\
    instrument|loop|mood|non-music|nsynth|timbre|tonal|urbansound|voice";

/// The labels of the taggers trained on the Million Song Dataset, MagnaTagATune and MTG-Jamendo that
/// name a mood, an instrument, a voice or a tempo.
const OTHER_TAGS: &str = "acoustic|acousticguitar|bass|beat|beats|beautiful|catchy|cello|chill|\
    choir|computer|drummachine|drums|electricguitar|electricpiano|emotional|energetic|fast|female|\
    female vocal|female vocalist|female vocalists|female voice|film|flute|guitar|happy|harp|\
    harpsichord|instrumental|keyboard|loud|male|male vocal|male vocalists|male voice|man|mellow|\
    no vocal|no vocals|no voice|party|piano|quiet|relaxing|sad|sexy|singing|sitar|slow|soft|solo|\
    spe|strings|synth|synthesizer|violin|vocal|vocals|voice|weird|woman";

/// The genres that the heads trained on GTZAN, Rosamerica and Dortmund abbreviate.
const ABBREVIATIONS: [(&str, &str); 15] = [
    ("blu", "Blues"),
    ("cla", "Classical"),
    ("cou", "Country"),
    ("dan", "Dance"),
    ("dis", "Disco"),
    ("dnb", "Drum & Bass"),
    ("folkcountry", "Folk/Country"),
    ("funksoulrnb", "Funk/Soul/R&B"),
    ("hip", "Hip-Hop"),
    ("jaz", "Jazz"),
    ("met", "Metal"),
    ("raphiphop", "Rap/Hip-Hop"),
    ("reg", "Reggae"),
    ("rhy", "Rhythm & Blues"),
    ("roc", "Rock"),
];

/// What a genre tag says for a label of the model `name`, or `None` if the label is no genre.
pub(crate) fn genre_tag<'a>(name: &str, label: &'a str) -> Option<&'a str> {
    let (subject, own) = split_style(label).unwrap_or((name, label));
    let (subject, lower) = (subject.to_lowercase(), own.to_lowercase());
    let is_other_subject = OTHER_SUBJECTS.split('|').any(|word| subject.contains(word));
    let is_decade = lower.strip_suffix("0s").is_some_and(|tens| tens.parse::<u16>().is_ok());
    let is_negation = ["not_", "non_", "not "].iter().any(|start| lower.starts_with(start));
    // Under a genre, even "Acoustic" and "Vocal" are styles.
    let is_other_tag = own == label && OTHER_TAGS.split('|').any(|tag| tag == lower);
    let long = ABBREVIATIONS.iter().find(|(short, _)| *short == label).map(|(_, long)| *long);
    (!(is_other_subject || is_decade || is_negation || is_other_tag)).then_some(long.unwrap_or(own))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_genres_and_styles_are_tagged() {
        for (name, label, tag) in [
            ("EffnetDiscogs", "Electronic---House", Some("House")),
            ("EffnetDiscogs", "Rock---Acoustic", Some("Acoustic")),
            ("EffnetDiscogs", "Non-Music---Audiobook", None),
            ("mtg_jamendo_top50tags", "mood/theme---epic", None),
            ("MSD MusiCNN", "Hip-Hop", Some("Hip-Hop")),
            ("MSD MusiCNN", "female vocalists", None),
            ("MSD MusiCNN", "Mellow", None),
            ("MSD MusiCNN", "00s", None),
            ("genre_rosamerica", "roc", Some("Rock")),
            ("genre_rosamerica", "spe", None),
            ("mood electronic", "electronic", None),
            ("", "non_happy", None),
        ] {
            assert_eq!(genre_tag(name, label), tag, "{label}");
        }
    }
}
