//! Writes a feature table.

use std::io::Write;

use genrekit_core::Result;

use crate::artists::ArtistAndAlbum;
use crate::csv_writer::CsvWriter;
#[cfg(feature = "parquet")]
use crate::parquet::ParquetWriter;
use crate::table_format::TableFormat;

/// Writes a feature table in the layout of GTZAN's `features_30_sec.csv`, optionally followed by
/// the columns `artist` and `album`.
#[derive(Debug)]
pub struct TableWriter<W: Write> {
    output: Output<W>,
    has_artists: bool,
}

#[derive(Debug)]
enum Output<W: Write> {
    Text(Box<CsvWriter<W>>),
    #[cfg(feature = "parquet")]
    Parquet(Box<ParquetWriter<W>>),
}

impl<W: Write> TableWriter<W> {
    /// Starts a CSV table with the columns `filename`, `length`, the features and `label`. It fails
    /// if the header cannot be written.
    pub fn new(out: W, features: &[String]) -> Result<Self> {
        Self::with_format(out, features, TableFormat::Csv, false)
    }

    /// Starts a table in any format. If `has_artists`, the last columns are `artist` and `album`. A
    /// Parquet file is complete only after [`TableWriter::finish`].
    ///
    /// It fails if the header cannot be written.
    pub fn with_format(
        out: W,
        features: &[String],
        format: TableFormat,
        has_artists: bool,
    ) -> Result<Self> {
        let last = &["label", "artist", "album"][..if has_artists { 3 } else { 1 }];
        let header = [
            &["filename", "length"],
            &Vec::from_iter(features.iter().map(String::as_str))[..],
            last,
        ]
        .concat();
        let output = match format {
            TableFormat::Csv => Output::Text(CsvWriter::new(out, header)?.into()),
            TableFormat::Tsv => Output::Text(CsvWriter::with_delimiter(out, header, b'\t')?.into()),
            #[cfg(feature = "parquet")]
            TableFormat::Parquet => {
                Output::Parquet(ParquetWriter::new(out, &header, features.len())?.into())
            }
        };
        Ok(Self { output, has_artists })
    }

    /// Writes the row of a file or segment that is `length` samples long.
    ///
    /// It fails if writing fails or, for CSV and TSV, if there is not one value for each feature.
    pub fn write(&mut self, name: &str, length: usize, values: &[f32], label: &str) -> Result<()> {
        self.write_with_artist(name, length, values, label, &ArtistAndAlbum::default())
    }

    /// Writes the row of a file or segment, with its artist and album if the table has those
    /// columns.
    ///
    /// It fails if writing fails or, for CSV and TSV, if there is not one value for each feature.
    pub fn write_with_artist(
        &mut self,
        name: &str,
        length: usize,
        values: &[f32],
        label: &str,
        ArtistAndAlbum { artist, album }: &ArtistAndAlbum,
    ) -> Result<()> {
        let texts = [Some(name), Some(label), artist.as_deref(), album.as_deref()];
        let texts = &texts[..if self.has_artists { 4 } else { 2 }];
        match &mut self.output {
            Output::Text(csv) => {
                csv.text(name)?.number(length as f64)?;
                values.iter().try_for_each(|&value| csv.number(value).map(drop))?;
                texts[1..]
                    .iter()
                    .try_for_each(|text| csv.text(text.unwrap_or_default()).map(drop))?;
                csv.end_row()
            }
            #[cfg(feature = "parquet")]
            Output::Parquet(parquet) => parquet.write(texts, length, values),
        }
    }

    /// Writes any buffered rows, and completes the file. It fails if writing fails.
    pub fn finish(self) -> Result<()> {
        match self.output {
            Output::Text(_) => Ok(()),
            #[cfg(feature = "parquet")]
            Output::Parquet(parquet) => parquet.finish(),
        }
    }
}
