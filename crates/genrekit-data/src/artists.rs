//! The artist and album of each track, from its own tags or from a list.

use std::path::Path;

use genrekit_core::{Error, Result, Track, fold_name};

use crate::cells::Cells;
use crate::columns::{ARTIST, NAME};
use crate::names::NameIndex;
use crate::sheet::{self, Sheet};

/// A track's artist and album, as its tags or its row in a table give them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ArtistAndAlbum {
    /// The main artist.
    pub artist: Option<String>,
    /// The album's title.
    pub album: Option<String>,
}

impl ArtistAndAlbum {
    /// Whether the artist or the album is known.
    pub fn is_known(&self) -> bool {
        self.artist.is_some() || self.album.is_some()
    }

    /// Gives `track` this artist, and this album as its group, unless it has them already.
    ///
    /// Many artists have an album called "Greatest Hits". So if the artist is known, the group
    /// covers only the album's tracks in one folder. The artist already keeps the rest together.
    pub fn apply(self, track: &mut Track) {
        let folder = track.name.rsplit_once('/').unwrap_or_default().0;
        let group = self.album.map(|album| match self.artist {
            Some(_) => format!("{album} in {}/{folder}", track.label),
            None => album,
        });
        track.group = track.group.take().or(group);
        track.artist = track.artist.take().or(self.artist);
    }
}

/// A list that maps file names to artists.
#[derive(Clone, Debug, Default)]
pub struct Artists {
    /// File names, each with its artist.
    pub entries: Vec<(String, String)>,
}

impl Artists {
    /// Reads a list from a file. It fails if the file cannot be read as text, or if
    /// [`Artists::parse`] fails.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        sheet::read_with(path.as_ref(), Self::parse)
    }

    /// Parses lines of `file ::: artist ::: title`, as in GTZAN's index, or a table with the
    /// columns `filename` and `artist`. Entries with a blank artist are skipped.
    ///
    /// It fails if the text has no `:::` and is not a table with those columns.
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
            (0..sheet.row_count())
                .for_each(|row| add(&sheet.text(row, name), &sheet.text(row, artist)));
        }
        Ok(Self { entries })
    }

    /// Sets the artist of each listed track. It fails if the list names none of the tracks, or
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
