//! A manifest: a table that lists audio files with their labels, and has no features.

use std::collections::HashMap;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use genrekit_core::{Error, Result, Track, fold_name};

use crate::artists::ArtistAndAlbum;
use crate::cells::Cells;
use crate::collection::{Collection, CollectionOptions};
use crate::columns::{ALBUM, ARTIST, LABEL, ROW_NUMBERS};
use crate::label_columns::LabelColumns;
use crate::multi_label::ADVICE;
use crate::names::{name_from_text, split_extension};
use crate::sheet::{self, Sheet};

const PATH: [&str; 8] =
    ["path", "file_path", "filepath", "filename", "file_name", "file", "location", MAGNATAGATUNE];
/// MagnaTagATune's paths are such as `f/artist-album-01-title-30-59.mp3`.
const MAGNATAGATUNE: &str = "mp3_path";
/// Columns of numbers that describe a file, and are not features of its sound.
const DETAILS: &str = "\
    id track track_id track_number tracknumber disc disc_number year date duration length seconds \
    size bitrate bit_rate sample_rate rating plays play_count title clip_id unnamed:_0";
const HEAD_BYTES: u64 = 64 << 10;

/// Whether the start of a file is that of a manifest.
pub(crate) fn is_at(path: &Path) -> bool {
    let mut head = Vec::new();
    if !path.is_file()
        || File::open(path).and_then(|file| file.take(HEAD_BYTES).read_to_end(&mut head)).is_err()
    {
        return false;
    }
    let text = encoding_rs::UTF_8.decode(&head).0;
    // The last row may be cut off.
    let whole_rows = text.rsplit_once(['\r', '\n']).filter(|_| head.len() as u64 == HEAD_BYTES);
    Sheet::parse(whole_rows.map_or(&text, |(rows, _)| rows), &PATH).is_ok_and(|sheet| {
        let names_audio = |column| {
            (0..sheet.row_count())
                .any(|row| !split_extension(&sheet.text(row, column)).1.is_empty())
        };
        let has_no_features = |labels: LabelColumns| {
            sheet.header().iter().enumerate().all(|(column, name)| {
                let is_flag =
                    matches!(&labels, LabelColumns::Flags(flags) if flags.contains(&column));
                is_flag || is_detail(name) || !sheet.holds_numbers(column)
            })
        };
        sheet.column(&PATH).is_some_and(names_audio)
            && label_columns(&sheet, false).is_some_and(has_no_features)
    })
}

fn is_detail(name: &str) -> bool {
    let known = DETAILS.split(' ').chain(ROW_NUMBERS).chain(LABEL).chain(ARTIST).chain(ALBUM);
    name.is_empty() || known.chain(PATH).any(|known| known == name)
}

fn label_columns(sheet: &Sheet, multi_label: bool) -> Option<LabelColumns> {
    LabelColumns::find(sheet, multi_label, |name| !is_detail(name))
}

pub(crate) fn read(path: &Path, options: &CollectionOptions) -> Result<Collection> {
    let root = options.root.clone().unwrap_or_else(|| path.with_file_name(""));
    sheet::read_with(path, |text| {
        let sheet = Sheet::parse(text, &PATH)?;
        let (file, columns) = (sheet.column(&PATH).zip(label_columns(&sheet, options.multi_label)))
            .ok_or_else(|| Error::Malformed("it has no column named label".into()))?;
        let labels = columns.read(&sheet);
        // A list may also go on in further rows for the same file.
        let mut first_labels = HashMap::new();
        let has_lists = labels.iter().enumerate().any(|(row, label)| {
            let name = sheet.text(row, file);
            if name.is_empty() || label.is_empty() {
                return false;
            }
            let first = *first_labels.entry(name).or_insert(label);
            first != label && fold_name(first) != fold_name(label)
        });
        let label_kind = columns.kind(&sheet, &labels, options.multi_label || has_lists)?;
        let (mut files, mut positions, mut unlabelled) =
            (Vec::<(_, Track)>::new(), HashMap::new(), 0);
        for (row, label) in labels.iter().enumerate() {
            let name = sheet.text(row, file);
            if name.is_empty() || label.is_empty() {
                unlabelled += 1;
                continue;
            }
            let position = *positions.entry(name.clone()).or_insert(files.len());
            match files.get_mut(position) {
                None => files.push((find_file(&root, &name), track(&sheet, row, &name, label))),
                Some((_, first)) if !label_kind.is_exclusive() => {
                    first.label += &format!("; {label}")
                }
                Some((_, first)) if fold_name(&first.label) == fold_name(label) => {}
                Some(_) => {
                    let problem = format!("the file has several genres; {ADVICE}");
                    return Err(sheet.error(row, columns.columns()[0], &problem));
                }
            }
        }
        let notes =
            (unlabelled > 0).then(|| format!("rows with no path or no label: {unlabelled}"));
        Ok(Collection { files, split: None, label_kind, notes: notes.into_iter().collect() })
    })
}

fn track(sheet: &Sheet, row: usize, name: &str, label: &str) -> Track {
    let cell = |names: &[&str]| {
        Some(sheet.text(row, sheet.column(names)?).into_owned()).filter(|text| !text.is_empty())
    };
    let in_file_name = || {
        let path = sheet.column(&["clip_id"]).and(cell(&[MAGNATAGATUNE]))?;
        Some(path.rsplit('/').next()?.split_once('-')?.0.to_owned())
    };
    let mut track = Track::new(split_extension(&name.replace('\\', "/")).0, label);
    ArtistAndAlbum { artist: cell(&ARTIST).or_else(in_file_name), album: cell(&ALBUM) }
        .apply(&mut track);
    track
}

/// The file as it is listed, unless that is missing and another spelling exists: with slashes for
/// Windows' backslashes, or as in MTG-Jamendo's smaller download.
fn find_file(root: &Path, name: &str) -> PathBuf {
    let listed = root.join(name_from_text(name));
    let others = [name.replace('\\', "/"), name.replace(".mp3", ".low.mp3")];
    let mut others = others.iter().map(|name| root.join(name_from_text(name)));
    if listed.exists() { listed } else { others.find(|path| path.exists()).unwrap_or(listed) }
}
