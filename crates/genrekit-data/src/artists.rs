//! Lists of who made each track.

use std::path::Path;

use genrekit_core::{Error, Result, Track, fold_name};

use crate::names::NameIndex;
use crate::sheet::{self, Sheet, text};
use crate::table::{ARTIST, NAME};

/// The artist of each of some tracks.
#[derive(Clone, Debug, Default)]
pub struct Artists {
    /// File names, each with its artist.
    pub entries: Vec<(String, String)>,
}

impl Artists {
    /// Reads a file that [`Artists::parse`] understands.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        sheet::read_with(path.as_ref(), Self::parse)
    }

    /// Parses lines of `file ::: artist ::: title`, as in GTZAN's index, or a table with the
    /// columns `filename` and `artist`. A blank artist is unknown.
    pub fn parse(list: &str) -> Result<Self> {
        let mut entries = Vec::new();
        let mut add = |name: &str, artist: &str| {
            if !artist.is_empty() {
                entries.push((name.to_owned(), artist.to_owned()));
            }
        };
        if list.contains(":::") {
            for line in list.split(['\r', '\n']).filter(|line| !line.starts_with('#')) {
                let mut fields = line.split(":::").map(str::trim);
                add(fields.next().unwrap_or_default(), fields.next().unwrap_or_default());
            }
        } else {
            let sheet = Sheet::parse(list, &ARTIST)?;
            let (Some(name), Some(artist)) = (sheet.column(&NAME), sheet.column(&ARTIST)) else {
                return Err(Error::Malformed("the list has no column named filename".into()));
            };
            sheet.rows.iter().for_each(|row| add(text(row, name), text(row, artist)));
        }
        Ok(Self { entries })
    }

    /// Sets the artist of each listed track. It is an error if the list has none of them, or
    /// gives one of them two artists.
    pub fn apply(&self, tracks: &mut [Track]) -> Result<()> {
        let index = NameIndex::new(tracks);
        let mut found: Vec<Option<&String>> = vec![None; tracks.len()];
        for (name, artist) in &self.entries {
            for track in index.find(name) {
                if let Some(other) = found[track].replace(artist)
                    && fold_name(other) != fold_name(artist)
                {
                    return Err(Error::Unsuitable(format!(
                        "{name} is listed for both {other} and {artist}; add its folder to its name"
                    )));
                }
            }
        }
        if found.iter().all(Option::is_none) {
            return Err(Error::Unsuitable("the list of artists has none of the tracks".into()));
        }
        for (track, artist) in tracks.iter_mut().zip(found) {
            track.artist = artist.cloned().or(track.artist.take());
        }
        Ok(())
    }
}
