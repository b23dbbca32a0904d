//! The tag fields that genrekit uses, independent of the tag format.

use std::fmt;

use genrekit_core::fold_name;
use serde::{Deserialize, Serialize};

use super::field::Field;

/// The placeholders that rippers and players write for an unknown genre. "Other" is ID3's genre 12,
/// and 255 is ID3's number for no genre.
const NO_GENRE: [&str; 9] =
    ["12", "255", "-1", "other", "genre", "no genre", "none", "n/a", "undefined"];
const NO_NAME: [&str; 14] = [
    "artist",
    "no artist",
    "various",
    "various artists",
    "va",
    "v.a",
    "v/a",
    "album",
    "title",
    "untitled",
    "none",
    "n/a",
    "non-album",
    "non-album tracks",
];
const VARIOUS: [&str; 5] = ["various", "various artists", "va", "v.a", "v/a"];
/// These start a placeholder such as "Unknown Artist", in the languages of the common players.
const UNKNOWN: [&str; 7] =
    ["unknown", "unbekannt", "inconnu", "desconocid", "desconhecid", "sconosciut", "onbekend"];
/// The words that may accompany one of `UNKNOWN` in a placeholder.
const FIELD_WORDS: [&str; 13] = [
    "artist",
    "artista",
    "artiste",
    "artiest",
    "interpret",
    "intérprete",
    "künstler",
    "album",
    "álbum",
    "disc",
    "genre",
    "género",
    "genere",
];

/// A kind of recording that is not music.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Spoken {
    /// An audiobook or an audio drama.
    Audiobook,
    /// An episode of a podcast.
    Podcast,
}

impl fmt::Display for Spoken {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Audiobook => "audiobook",
            Self::Podcast => "podcast",
        })
    }
}

/// A song's genre, artist and album, from all of its tags. Where they differ, the main tag wins.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct SongTags {
    genres: Vec<String>,
    moods: Vec<String>,
    /// The numbers of genres and of moods that are from tags which genrekit writes. Those come first.
    editable: [usize; 2],
    is_compilation: bool,
    artist: Option<String>,
    album_artist: Option<String>,
    album: Option<String>,
    pub(super) spoken: Option<Spoken>,
    pub(super) is_writable: bool,
}

impl SongTags {
    /// The first genre that is neither blank nor a placeholder such as "Unknown" or "Other".
    pub fn genre(&self) -> Option<&str> {
        self.genres().next()
    }

    /// All the genres that are neither blank nor placeholders.
    pub fn genres(&self) -> impl Iterator<Item = &str> {
        self.genres.iter().map(String::as_str).filter(|genre| !is_placeholder(genre, &NO_GENRE))
    }

    /// The artist, or else the album artist. Placeholders such as "Various Artists" are ignored.
    pub fn artist(&self) -> Option<&str> {
        self.artist.as_deref().or(self.album_artist.as_deref())
    }

    /// The album's title. Placeholders such as "Unknown Album" are ignored.
    pub fn album(&self) -> Option<&str> {
        self.album.as_deref()
    }

    /// The album artist. Placeholders such as "Various Artists" are ignored.
    pub fn album_artist(&self) -> Option<&str> {
        self.album_artist.as_deref()
    }

    /// Whether the album is marked as a compilation, or is by "Various Artists".
    pub fn is_compilation(&self) -> bool {
        self.is_compilation
    }

    /// A field's distinct values, placeholders too, in the tags that [`with_field`](crate::with_field)
    /// writes. Those leave out ID3v1 and APE.
    pub fn values(&self, field: Field) -> Vec<&str> {
        let mut distinct = Vec::new();
        let all = if field == Field::Genre { &self.genres } else { &self.moods };
        for value in all.iter().take(self.editable[field as usize]) {
            if !value.is_empty() && !distinct.contains(&value.as_str()) {
                distinct.push(value.as_str());
            }
        }
        distinct
    }

    /// Marks the values so far as coming from tags that genrekit writes.
    pub(super) fn mark_editable(&mut self) {
        self.editable = [self.genres.len(), self.moods.len()];
    }

    /// Whether the file is marked as an audiobook or a podcast.
    pub fn spoken(&self) -> Option<Spoken> {
        self.spoken
    }

    /// Whether the file is in a format that [`with_genre`](crate::with_genre) can write.
    pub fn is_writable(&self) -> bool {
        self.is_writable
    }

    /// Adds a field, named as in Vorbis comments or ffmpeg, in any letter case. Earlier values take
    /// precedence, and unknown names are ignored.
    pub fn add(&mut self, name: &str, value: &str) {
        let name = name.to_lowercase().replace([' ', '_'], "");
        // One field may hold several values.
        for value in value.split('\0').map(|value| value.trim_start_matches('\u{feff}').trim()) {
            let known = || (!is_placeholder(value, &NO_NAME)).then(|| value.to_owned());
            match name.as_str() {
                "genre" => {
                    self.spoken = self.spoken.or(spoken_kind(value));
                    self.genres.push(value.to_owned());
                }
                "artist" => self.artist = self.artist.take().or_else(known),
                "albumartist" => {
                    self.is_compilation |= VARIOUS.contains(&&*fold_name(value));
                    self.album_artist = self.album_artist.take().or_else(known);
                }
                "compilation" | "tcmp" => self.is_compilation |= value == "1",
                "mood" => self.moods.push(value.to_owned()),
                "album" => self.album = self.album.take().or_else(known),
                "podcast" | "podcasturl" | "podcastid" if !matches!(value, "" | "0") => {
                    self.spoken = self.spoken.or(Some(Spoken::Podcast));
                }
                "mediatype" | "itunesmediatype" | "releasetype" | "musicbrainzalbumtype" => {
                    let by_number = match value {
                        "2" => Some(Spoken::Audiobook),
                        "21" => Some(Spoken::Podcast),
                        _ => None,
                    };
                    self.spoken = self.spoken.or(by_number).or(spoken_kind(value));
                }
                _ => {}
            }
        }
    }
}

fn spoken_kind(text: &str) -> Option<Spoken> {
    let letters = fold_name(text).replace([' ', '-', '_'], "");
    let has = |words: &[&str]| words.iter().any(|word| letters.contains(word));
    if has(&["audiobook", "audiodrama", "books&spoken", "hörbuch", "hörspiel", "livreaudio"]) {
        return Some(Spoken::Audiobook);
    }
    has(&["podcast"]).then_some(Spoken::Podcast)
}

fn is_placeholder(text: &str, others: &[&str]) -> bool {
    let text = fold_name(text);
    let text = text.trim_matches(['<', '>', '[', ']', '(', ')', '?', ' ']);
    // Windows Media Player adds the date, as in "Unknown Album (1/2/2003 4:05:06 PM)".
    let words = text.split(" (").next().unwrap_or_default().split(' ');
    let is_unknown = |word: &str| UNKNOWN.iter().any(|start| word.starts_with(start));
    matches!(text, "" | "-")
        || others.contains(&text)
        || words.clone().any(is_unknown)
            && words.into_iter().all(|word| is_unknown(word) || FIELD_WORDS.contains(&word))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn placeholders_are_ignored_but_similar_real_names_are_kept() {
        let read = |name, value| {
            let mut tags = SongTags::default();
            tags.add(name, value);
            tags.genre().or(tags.artist()).or(tags.album()).map(String::from)
        };
        for blank in [" ", "\0", "UNKNOWN", "<Unknown>", "Other", "(255)", "Genre inconnu", "???"] {
            assert_eq!(read("GENRE", blank), None, "{blank}");
        }
        assert_eq!(read("Album Artist", "Various Artists"), None);
        assert_eq!(read("album", "Unknown Album (1/2/2003 4:05:06 PM)"), None);
        assert_eq!(read("genre", "\0Other\0Jazz").as_deref(), Some("Jazz"));
        for (name, value) in
            [("album", "Unknown Pleasures"), ("artist", "!!!"), ("genre", "Other Rock")]
        {
            assert_eq!(read(name, value).as_deref(), Some(value));
        }
    }
}
