//! Brings a table's file up to date, and replaces only what genrekit wrote.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use genrekit_core::{Error, Result};
use genrekit_data::{
    ArtistAndAlbum, AudioFile, Checksum, Journal, Stamp, Table, TableFormat, TableWriter,
};
use genrekit_support::files::{check_output, write_atomically};

use super::artists::artist_and_album;
use super::feature_table::{FeatureTable, Row};
use crate::predict::batch::{self, FileProgress};

/// Changes whenever the same settings give different rows, or store them in another way.
const ROWS_VERSION: u32 = 2;

/// What [`FeatureTable::update`] has done.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Update {
    /// The rows in the table.
    pub rows: usize,
    /// The number of files that did not have to be read again.
    pub reused: usize,
}

impl FeatureTable {
    /// Writes the table of `files` to `path`, in the format that its extension names. It computes
    /// only the files that are new or have changed since the last call, even if that was killed.
    ///
    /// It keeps the rows in a hidden [`Journal`] beside the table, and replaces the table
    /// atomically at the end. It fails if no file could be read, or if `path` has an unknown
    /// extension, cannot be written, or holds anything but an unedited genrekit table. A bad file
    /// goes to `skip`, and `progress` is told the fraction that is done.
    pub fn update(
        &self,
        files: &[AudioFile],
        path: impl AsRef<Path>,
        progress: impl Fn(f64) + Sync,
        mut skip: impl FnMut(Error),
    ) -> Result<Update> {
        let path = path.as_ref();
        let format = TableFormat::of_path(path)?;
        check_output(path, "table", Self::is_header)?;
        // A device, such as `/dev/stdout`.
        if path.exists() && !path.is_file() {
            let rows =
                write_atomically(path, |out| self.write_as(format, files, out, progress, skip))?;
            return Ok(Update { rows, reused: 0 });
        }
        let real = path.canonicalize().unwrap_or_else(|_| path.into());
        let name = real.file_name().unwrap_or_default().to_string_lossy();
        let recipe = (
            env!("CARGO_PKG_VERSION"),
            ROWS_VERSION,
            &self.front_end,
            self.is_segmented,
            &self.embedder,
        );
        let recipe = serde_json::to_string(&recipe).map_err(io::Error::from)?;
        let mut journal = Journal::open(&real.with_file_name(format!(".{name}.journal")), &recipe)?;
        let mut update = || {
            let stamps = Vec::from_iter(files.iter().map(|file| Stamp::of(&file.path)));
            // If no file exists, "no file could be read" below is the more useful error.
            if stamps.iter().any(Option::is_some) {
                check_is_unedited(path, &journal, files)?;
            }
            let is_current = |index: usize| journal.is_current(&files[index].path, stamps[index]);
            let mut is_done = Vec::from_iter((0..files.len()).map(is_current));
            let pending = Vec::from_iter((0..files.len()).filter(|&index| !is_done[index]));
            let work = |&index: &usize, file_progress: &FileProgress| {
                let path = &files[index].path;
                encode(&artist_and_album(path), &self.values(path, file_progress)?)
            };
            batch::run(&pending, &progress, work, |&index, record| {
                let Ok(record) = record.map_err(&mut skip) else { return Ok(()) };
                is_done[index] = true;
                journal.put(&files[index].path, stamps[index], &record)
            })?;
            let done = Vec::from_iter(
                files.iter().zip(is_done).filter_map(|(file, is_done)| is_done.then_some(file)),
            );
            let rows = write_atomically(path, |out| {
                let mut out = Checksum::around(out);
                let rows = self.write_from_journal(&journal, &done, format, &mut out)?;
                // Someone may have edited the table during a long run.
                check_is_unedited(path, &journal, files)?;
                journal.note_table(path, out.value()).map(|()| rows)
            })?;
            Ok(Update { rows, reused: files.len() - pending.len() })
        };
        let updated = update();
        journal.close().and(updated)
    }

    fn write_from_journal(
        &self,
        journal: &Journal,
        files: &[&AudioFile],
        format: TableFormat,
        out: impl Write,
    ) -> Result<usize> {
        let (columns, mut count) = (self.columns(), 0);
        let read =
            |file: &AudioFile| decode(&journal.get(&file.path)?.unwrap_or_default(), columns.len());
        let has_artists = self.has_artists
            && files
                .iter()
                .any(|file| read(file).is_ok_and(|(artist_album, _)| artist_album.is_known()));
        let mut table = TableWriter::with_format(out, &columns, format, has_artists)?;
        for file in files {
            let (artist_album, rows) = read(file)?;
            count += rows.len();
            self.write_rows(&mut table, file, &artist_album, &rows)?;
        }
        match count {
            // A mistyped path must not replace a good table with an empty one.
            0 => Err(Error::Unsuitable("not written, since no file could be read".into())),
            _ => table.finish().map(|()| count),
        }
    }
}

/// Refuses to replace a table that someone has changed since genrekit wrote it.
fn check_is_unedited(path: &Path, journal: &Journal, files: &[AudioFile]) -> Result<()> {
    let is_empty =
        File::open(path).and_then(|file| file.metadata()).map_or(true, |file| file.len() == 0);
    if is_empty || journal.knows_table(path)?.unwrap_or_else(|| matches_files(path, files)) {
        return Ok(());
    }
    let problem = "has been edited, or is not genrekit's table of these files; \
                   remove it or choose another name";
    Err(Error::parameter("output", format!("{} {problem}", path.display())))
}

/// For a table without a journal: whether it has rows of `files`, and gives each of those the label
/// and the artist that it would get in a new table.
fn matches_files(path: &Path, files: &[AudioFile]) -> bool {
    let Ok((table, rows)) = Table::read_with_files(path) else { return false };
    let names = HashSet::<&str>::from_iter(files.iter().map(|file| &*file.name));
    let by_label =
        HashMap::<_, _>::from_iter(files.iter().map(|file| ((&*file.label, &*file.name), file)));
    let mut current = rows
        .iter()
        .zip(table.data.tracks())
        .filter(|((_, name), _)| names.contains(&**name))
        .peekable();
    current.peek().is_some()
        && table.notes.is_empty()
        && current.all(|((label, name), track)| {
            by_label.get(&(&**label, &**name)).is_some_and(|file| {
                track.artist.is_none() || track.artist == artist_and_album(&file.path).artist
            })
        })
}

/// A line of JSON with the artist and the album, and then each row's numbers.
fn encode(ArtistAndAlbum { artist, album }: &ArtistAndAlbum, rows: &[Row]) -> Result<Vec<u8>> {
    let mut bytes = serde_json::to_vec(&(artist, album)).map_err(io::Error::from)?;
    bytes.push(b'\n');
    for Row { number, length, values } in rows {
        bytes.extend([*number as u64, *length as u64].into_iter().flat_map(u64::to_le_bytes));
        bytes.extend(values.iter().flat_map(|value| value.to_le_bytes()));
    }
    Ok(bytes)
}

fn decode(bytes: &[u8], width: usize) -> Result<(ArtistAndAlbum, Vec<Row>)> {
    let mut parts = bytes.splitn(2, |&byte| byte == b'\n');
    let (artist, album) =
        serde_json::from_slice(parts.next().unwrap_or_default()).map_err(io::Error::from)?;
    let row = |bytes: &[u8]| {
        let [number, length] =
            [0, 1].map(|index| u64::from_le_bytes(bytes.as_chunks().0[index]) as usize);
        let values = bytes[16..].as_chunks().0.iter().map(|&value| f32::from_le_bytes(value));
        Row { number, length, values: values.collect() }
    };
    let rows = parts.next().unwrap_or_default().chunks_exact(16 + 4 * width).map(row);
    Ok((ArtistAndAlbum { artist, album }, rows.collect()))
}
