//! A manifest: a table that lists audio files with their labels, and has no features.

use std::collections::HashMap;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use genrekit_core::{Error, Result, Track, fold_name};

use crate::artists::ArtistAndAlbum;
use crate::cells::Cells;
use crate::columns::{ALBUM, ARTIST, LABEL, ROW_NUMBERS};
use crate::names::{name_from_text, split_extension};
use crate::sheet::{self, Sheet};

const PATH: [&str; 7] =
    ["path", "file_path", "filepath", "filename", "file_name", "file", "location"];
/// Columns of numbers that describe a file, and are not features of its sound.
const DETAILS: &str = "\
    id track track_id track_number tracknumber disc disc_number year date duration length seconds \
    size bitrate bit_rate sample_rate rating plays play_count title unnamed:_0";
const HEAD_BYTES: u64 = 64 << 10;

/// Whether the start of a file is that of a manifest.
pub(crate) fn is_at(path: &Path) -> bool {
    let mut head = Vec::new();
    if !path.is_file()
        || File::open(path).and_then(|file| file.take(HEAD_BYTES).read_to_end(&mut head)).is_err()
    {
        return false;
    }
    Sheet::parse(&encoding_rs::UTF_8.decode(&head).0, &LABEL).is_ok_and(|sheet| {
        let is_detail = |name: &str| {
            let known =
                DETAILS.split(' ').chain(ROW_NUMBERS).chain(LABEL).chain(ARTIST).chain(ALBUM);
            name.is_empty() || known.chain(PATH).any(|known| known == name)
        };
        let mut columns = sheet.header().iter().enumerate();
        let names_audio = |column| {
            (0..sheet.row_count())
                .any(|row| !split_extension(&sheet.text(row, column)).1.is_empty())
        };
        sheet.column(&PATH).is_some_and(names_audio)
            && columns.all(|(column, name)| is_detail(name) || !sheet.holds_numbers(column))
    })
}

/// The listed files with their tracks, and the number of rows without a label.
pub(crate) fn read(path: &Path) -> Result<(Vec<(PathBuf, Track)>, usize)> {
    sheet::read_with(path, |text| {
        let sheet = Sheet::parse(text, &LABEL)?;
        let columns = sheet.column(&PATH).zip(sheet.column(&LABEL));
        let (file, label) =
            columns.ok_or_else(|| Error::Malformed("it has no column named path".into()))?;
        let (mut files, mut labels, mut unlabelled) = (Vec::new(), HashMap::new(), 0);
        for row in 0..sheet.row_count() {
            let (name, genre) = (sheet.text(row, file), sheet.text(row, label));
            if name.is_empty() || genre.is_empty() {
                unlabelled += 1;
                continue;
            }
            let earlier = labels.insert(name.clone(), fold_name(&genre));
            if genre.contains([';', '|'])
                || earlier.as_ref().is_some_and(|other| *other != fold_name(&genre))
            {
                return Err(sheet.error(row, label, "the file has several genres; keep one"));
            }
            let with_slashes = name.replace('\\', "/");
            let [own, portable] = [&name, &*with_slashes]
                .map(|name| path.with_file_name("").join(name_from_text(name)));
            let cell = |names: &[&str]| {
                Some(sheet.text(row, sheet.column(names)?).into_owned())
                    .filter(|text| !text.is_empty())
            };
            let mut track = Track::new(split_extension(&with_slashes).0, genre);
            ArtistAndAlbum { artist: cell(&ARTIST), album: cell(&ALBUM) }.apply(&mut track);
            let file = if !own.exists() && portable.exists() { portable } else { own };
            files.extend(earlier.is_none().then_some((file, track)));
        }
        Ok((files, unlabelled))
    })
}
