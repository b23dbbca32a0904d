//! A feature table as Parquet: one file, or a folder of them as Ray writes it.

use std::fs::File;
use std::path::{Path, PathBuf};

use genrekit_core::{Error, Result};
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::record::Field;

use crate::writer::CsvWriter;

/// The columns that describe the run, and not the music.
const BOOKKEEPING: [&str; 5] =
    ["index", "error", "predicted_genre", "genre_probability", "no_genre_reason"];

/// The Parquet files that `path` is or directly holds.
pub(crate) fn files(path: &Path) -> Vec<PathBuf> {
    let inside = path.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let mut files = Vec::from_iter(inside.chain([path.to_owned()]).filter(|file| {
        let is_hidden =
            file.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
        file.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("parquet"))
            && !file.is_dir()
            && !is_hidden
    }));
    files.sort();
    files
}

/// A music folder with a table in it has folders or audio too.
pub(crate) fn is_folder_of_them(path: &Path) -> bool {
    let is_music = |inside: PathBuf| inside.is_dir() || crate::files::is_audio(&inside);
    let mut inside = path.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    !files(path).is_empty() && !inside.any(is_music)
}

/// The rows as CSV, in the order of any column `index`, so that one parser knows what a table is.
/// A row with an `error` becomes a note.
pub(crate) fn to_text(files: &[PathBuf], notes: &mut Vec<String>) -> Result<String> {
    let (mut header, mut lines) = (None, Vec::new());
    for file in files {
        let mut read = || {
            let reader = SerializedFileReader::new(File::open(file)?).map_err(malformed)?;
            for row in reader.get_row_iter(None).map_err(malformed)? {
                let row = row.map_err(malformed)?;
                let get = |name: &str| {
                    row.get_column_iter()
                        .find_map(|(found, field)| (found == name).then_some(field))
                };
                if let Some(Field::Str(error)) = get("error") {
                    notes.push(format!("{}: {error}", get("path").map(text).unwrap_or_default()));
                    continue;
                }
                let has_name = get("filename").is_some();
                let cells = || {
                    row.get_column_iter().filter(|(name, _)| {
                        !(BOOKKEEPING.contains(&name.as_str()) || has_name && *name == "path")
                    })
                };
                let names = header
                    .get_or_insert_with(|| Vec::from_iter(cells().map(|(name, _)| name.clone())));
                if !names.iter().eq(cells().map(|(name, _)| name)) {
                    return Err(Error::Malformed(
                        "its columns differ from those of the files before it".into(),
                    ));
                }
                let index = if let Some(&Field::Long(index)) = get("index") { index } else { 0 };
                lines.push((index, line(cells().map(|(_, field)| field))?));
            }
            Ok(())
        };
        // The Parquet reader panics on some corrupt files.
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(&mut read));
        outcome
            .unwrap_or_else(|_| Err(malformed("corrupt data")))
            .map_err(|error| error.in_file(file))?;
    }
    let header = header.ok_or_else(|| Error::Empty("the table has no row of features".into()))?;
    lines.sort_by_key(|&(index, _)| index);
    let mut all = Vec::new();
    CsvWriter::new(&mut all, header)?;
    all.extend(lines.into_iter().flat_map(|(_, line)| line));
    Ok(String::from_utf8(all).expect("every cell was text"))
}

fn line<'a>(fields: impl Iterator<Item = &'a Field>) -> Result<Vec<u8>> {
    let mut csv = csv::WriterBuilder::new().buffer_capacity(1024).from_writer(Vec::new());
    csv.write_record(fields.map(|field| match field {
        Field::Str(text) => crate::sheet::guard(text).into_owned(),
        other => text(other),
    }))
    .map_err(malformed)?;
    csv.into_inner().map_err(malformed)
}

fn text(field: &Field) -> String {
    match field {
        Field::Null => String::new(),
        Field::Str(text) => text.clone(),
        other => other.to_string(),
    }
}

fn malformed(cause: impl std::fmt::Display) -> Error {
    Error::Malformed(format!("it cannot be read as Parquet: {cause}"))
}
