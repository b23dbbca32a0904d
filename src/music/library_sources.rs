//! The tracks of a library, from a folder or from a table.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use genrekit_core::{Dataset, Error, Result};
use genrekit_data::{AudioFile, GTZAN_FOLDERS, Table, find_audio, genre_key, name_from_text};

use crate::extract::artists::{are_artist_folders, artist_and_album_in};
use crate::extract::row_length::row_seconds;
use crate::predict::batch::{self, FileProgress};
use crate::stored::cache::{Cache, CachedFile};
use crate::stored::history::OwnTags;

/// The tracks of a folder with the rows that `describe` gives, and their files. A track's label is its
/// top folder, or a person's genre tag if those folders are artists.
pub(super) fn of_folder(
    folder: &Path,
    cache: &Cache,
    columns: impl Fn(usize) -> Vec<String>,
    describe: impl Fn(&mut CachedFile, &FileProgress) -> Result<Vec<f32>> + Sync,
    progress: impl Fn(f64) + Sync,
    mut skip: impl FnMut(Error),
) -> Result<(Dataset, Vec<PathBuf>)> {
    let (files, own, mut songs) = (find_audio(&[folder]), OwnTags::open(None), Vec::new());
    let work = |file: &AudioFile, progress: &FileProgress| {
        let (mut cached, mut track) = (cache.file(&file.path), file.track());
        let (rows, tags) = (describe(&mut cached, progress)?, cached.tags().unwrap_or_default());
        artist_and_album_in(&tags).apply(&mut track);
        let is_own =
            own.as_ref().is_ok_and(|own| own.may_be_own(&mut cached, &tags).unwrap_or(true));
        Ok((track, rows, tags, is_own))
    };
    batch::run(&files, progress, work, |file, song| {
        songs.extend(song.map_err(&mut skip).map(|song| (&file.path, song)));
        Ok(())
    })?;
    let uses_tags =
        are_artist_folders(songs.iter().map(|(_, (track, _, tags, _))| (&*track.label, tags)));
    let width = songs.first().map_or(0, |(_, (_, rows, ..))| rows.len());
    let (mut data, mut paths, mut spellings) =
        (Dataset::builder(columns(width)), Vec::new(), HashMap::new());
    for (path, (mut track, rows, tags, is_own)) in songs {
        if uses_tags {
            track.name = format!("{}/{}", track.label, track.name);
            let genre = tags.genre().filter(|_| !is_own).unwrap_or_default();
            track.label =
                spellings.entry(genre_key(genre)).or_insert_with(|| genre.to_owned()).clone();
        }
        data.push(track, &rows)?;
        paths.push(path.clone());
    }
    Ok((data.build()?, paths))
}

/// The tracks of a table, their files, and the length of the segments that they are cut into.
pub(super) fn of_table(
    path: &Path,
    root: Option<&Path>,
) -> Result<(Dataset, Vec<PathBuf>, Option<f64>)> {
    let (table, names) = Table::read_with_files(path)?;
    let has_segments = table.data.len() > table.data.tracks().len();
    let segment = has_segments.then(|| row_seconds(&table, None)).transpose()?;
    let root = root.or(path.parent()).unwrap_or(path);
    // A file directly in the folder that was searched has that folder's name as its label.
    let locate = |(folder, name): (String, String)| {
        let inside = |wrapper: &str| Path::new(wrapper).join(&folder).join(&name);
        let places = [inside(""), name.clone().into()].into_iter().chain(GTZAN_FOLDERS.map(inside));
        let spellings = places.flat_map(|place| {
            let unescaped = PathBuf::from(name_from_text(&place.to_string_lossy()));
            let other = (unescaped != place).then_some(place);
            std::iter::once(unescaped).chain(other).map(|place| root.join(place))
        });
        spellings
            .clone()
            .find(|path| path.exists())
            .or(spellings.into_iter().next())
            .unwrap_or_default()
    };
    Ok((table.data, names.into_iter().map(locate).collect(), segment))
}
