//! A song's artist and album, from its own tags.

use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use genrekit_audio::tags_from_ffmpeg;
use genrekit_core::Result;
use genrekit_data::ArtistAndAlbum;
use genrekit_library::SongTags;

/// The words before a guest's name.
const FEATURING: [&str; 4] = ["feat.", "feat", "ft.", "featuring"];

/// The main artist and the album in a file's tags. Both are unknown if the file has none, if its
/// tags cannot be read, or if it is a pipe.
pub fn artist_and_album(path: &Path) -> ArtistAndAlbum {
    artist_and_album_in(&read_tags(path).unwrap_or_default())
}

/// The tags of a file in any format. A pipe has none.
pub(crate) fn read_tags(path: &Path) -> Result<SongTags> {
    if !path.is_file() {
        return Ok(SongTags::default());
    }
    let mut tags = SongTags::read(BufReader::new(File::open(path)?))?;
    if !tags.is_writable() && tags.artist().is_none() {
        tags_from_ffmpeg(path).iter().for_each(|(name, value)| tags.add(name, value));
    }
    Ok(tags)
}

pub(crate) fn artist_and_album_in(tags: &SongTags) -> ArtistAndAlbum {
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

/// Whether most of the folders that would be labels are named for artists. Each song is given as its
/// folder's name and its tags.
#[cfg(any(feature = "library", feature = "train"))]
pub(crate) fn are_artist_folders<'a>(songs: impl Iterator<Item = (&'a str, &'a SongTags)>) -> bool {
    /// So many songs of a folder are enough to tell.
    const SAMPLE: usize = 4;
    let words = |name: &str| {
        let name = genrekit_core::fold_name(name);
        let words = name.split(|letter: char| !letter.is_alphanumeric());
        Vec::from_iter(words.filter(|word| !matches!(*word, "" | "the" | "and")).map(String::from))
    };
    // For each folder: the songs with an artist, and those of them whose artist is in its name.
    let mut counts = std::collections::HashMap::<_, (usize, usize)>::new();
    for (folder, tags) in songs.filter(|(_, tags)| tags.artist().is_some()) {
        let (tagged, named) = counts.entry(folder).or_default();
        if *tagged < SAMPLE {
            let (folder, artists) = (words(folder), [tags.artist(), tags.album_artist()]);
            let mut artists =
                artists.into_iter().flatten().map(|artist| words(&without_guests(artist)));
            *tagged += 1;
            *named += usize::from(artists.any(|artist| {
                !artist.is_empty() && artist.iter().all(|word| folder.contains(word))
            }));
        }
    }
    2 * counts.values().filter(|(tagged, named)| 2 * named > *tagged).count() > counts.len()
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
