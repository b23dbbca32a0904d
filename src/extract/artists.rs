//! A song's artist and album, from its own tags.

use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use genrekit_audio::tags_from_ffmpeg;
use genrekit_data::ArtistAndAlbum;
use genrekit_library::SongTags;

/// The words before a guest's name.
const FEATURING: [&str; 4] = ["feat.", "feat", "ft.", "featuring"];

/// The main artist and the album in a file's tags. Both are unknown if the file has none, if its
/// tags cannot be read, or if it is a pipe.
pub fn artist_and_album(path: &Path) -> ArtistAndAlbum {
    if !path.is_file() {
        return ArtistAndAlbum::default();
    }
    let tags = File::open(path).ok().and_then(|file| SongTags::read(BufReader::new(file)).ok());
    let mut tags = tags.unwrap_or_default();
    if !tags.is_writable() && tags.artist().is_none() {
        tags_from_ffmpeg(path).iter().for_each(|(name, value)| tags.add(name, value));
    }
    ArtistAndAlbum {
        artist: tags.artist().map(without_guests),
        album: tags.album().map(String::from),
    }
}

/// Removes guest artists. "Ann feat. Bo" sounds like Ann, so a split must treat both as one artist.
fn without_guests(artist: &str) -> String {
    let is_featuring =
        |word: &str| FEATURING.contains(&&*word.trim_start_matches(['(', '[']).to_lowercase());
    let words = Vec::from_iter(artist.split_whitespace());
    // A guest's name follows the word, so Little Feat has none.
    let end = (1..words.len().saturating_sub(1)).find(|&index| is_featuring(words[index]));
    words[..end.unwrap_or(words.len())].join(" ").trim_end_matches(',').to_owned()
}

#[cfg(test)]
mod tests {
    #[test]
    fn guests_are_left_out() {
        for (artist, main) in
            [("Ann Ft. Bo", "Ann"), ("Ann (feat. Bo)", "Ann"), ("Little Feat", "Little Feat")]
        {
            assert_eq!(super::without_guests(artist), main);
        }
    }
}
