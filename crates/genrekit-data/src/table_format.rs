use std::path::Path;

use genrekit_core::{Error, Result};

/// The extensions of formats that people keep tables in, and that genrekit does not write.
const OTHER_FORMATS: &str = "\
    arff arrow avro bz2 db feather gz h5 hdf5 html ipc json jsonl mat ndjson npy npz ods orc \
    parquet pickle pkl pq sqlite xls xlsx xml xz zip zst";

/// The format of a table's file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum TableFormat {
    /// Text with commas between the cells.
    #[default]
    Csv,
    /// Text with tabs between the cells.
    Tsv,
    /// Parquet, compressed with Snappy.
    #[cfg(feature = "parquet")]
    Parquet,
}

impl TableFormat {
    /// The format that a file's extension names, or CSV if it names none. It fails for a format
    /// that cannot be written, such as `.xlsx`.
    pub fn of_path(path: &Path) -> Result<Self> {
        match &*path.extension().unwrap_or_default().to_string_lossy().to_lowercase() {
            "tsv" | "tab" => Ok(Self::Tsv),
            #[cfg(feature = "parquet")]
            "parquet" | "pq" => Ok(Self::Parquet),
            other if OTHER_FORMATS.split(' ').any(|known| known == other) => Err(Error::parameter(
                "output",
                format!(
                    "the format of {} cannot be written; use .csv, .tsv or .parquet",
                    path.display()
                ),
            )),
            _ => Ok(Self::Csv),
        }
    }
}
