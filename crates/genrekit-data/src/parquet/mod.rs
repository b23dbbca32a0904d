//! A feature table as Parquet: one file, or a folder of them as Ray writes it.

mod read;
mod write;

use std::path::{Path, PathBuf};

pub(crate) use self::read::read;
pub(crate) use self::write::ParquetWriter;
use crate::table_format::TableFormat;

/// The Parquet files that `path` is or directly holds.
pub(crate) fn files(path: &Path) -> Vec<PathBuf> {
    let inside = path.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let mut files = Vec::from_iter(inside.chain([path.to_owned()]).filter(|file| {
        let is_hidden =
            file.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
        matches!(TableFormat::of_path(file), Ok(TableFormat::Parquet))
            && !file.is_dir()
            && !is_hidden
    }));
    files.sort();
    files
}

/// Whether `path` is a folder of Parquet files. One with subfolders or audio is a music folder.
pub(crate) fn is_parquet_folder(path: &Path) -> bool {
    let is_music = |inside: PathBuf| inside.is_dir() || crate::files::is_audio(&inside);
    let mut inside = path.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    !files(path).is_empty() && !inside.any(is_music)
}
