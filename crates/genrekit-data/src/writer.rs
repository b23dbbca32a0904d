//! Writes CSV that is safe to open in a spreadsheet.

use std::io::{self, Write};

use genrekit_core::Result;

use crate::sheet::guard;

/// Writes CSV cell by cell.
///
/// Text that a spreadsheet would run as a formula, such as `=1+1`, gets an apostrophe in front.
/// [`Table`](crate::Table) takes it off again.
#[derive(Debug)]
pub struct CsvWriter<W: Write> {
    csv: csv::Writer<W>,
}

impl<W: Write> CsvWriter<W> {
    /// Writes the header row.
    pub fn new(out: W, header: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self> {
        let mut writer = Self { csv: csv::Writer::from_writer(out) };
        for name in header {
            writer.text(name.as_ref())?;
        }
        writer.end_row()?;
        Ok(writer)
    }

    /// Writes a cell of text.
    pub fn text(&mut self, text: &str) -> Result<&mut Self> {
        self.csv.write_field(&*guard(text)).map_err(into_io)?;
        Ok(self)
    }

    /// Writes a number, with as many digits as read back to the same value.
    pub fn number(&mut self, number: impl Into<f64> + ToString) -> Result<&mut Self> {
        self.csv.write_field(number.to_string()).map_err(into_io)?;
        Ok(self)
    }

    /// Ends the row, and passes it on to the output.
    pub fn end_row(&mut self) -> Result<()> {
        self.csv.write_record(None::<&[u8]>).map_err(into_io)?;
        Ok(self.csv.flush()?)
    }
}

/// Keeps the kind of an I/O error, so that callers can tell a closed pipe.
fn into_io(error: csv::Error) -> io::Error {
    match error.kind() {
        csv::ErrorKind::Io(cause) => io::Error::new(cause.kind(), error),
        _ => io::Error::other(error),
    }
}

/// Writes a feature table in the layout of GTZAN's `features_30_sec.csv`.
#[derive(Debug)]
pub struct TableWriter<W: Write> {
    csv: CsvWriter<W>,
}

impl<W: Write> TableWriter<W> {
    /// Writes the header: `filename`, `length`, the features and `label`.
    pub fn new(out: W, features: &[String]) -> Result<Self> {
        let features = features.iter().map(String::as_str);
        let header = ["filename", "length"].into_iter().chain(features).chain(["label"]);
        Ok(Self { csv: CsvWriter::new(out, header)? })
    }

    /// Writes the row of a file or segment that is `length` samples long.
    pub fn write(&mut self, name: &str, length: usize, values: &[f32], label: &str) -> Result<()> {
        self.csv.text(name)?.number(length as f64)?;
        for &value in values {
            self.csv.number(value)?;
        }
        self.csv.text(label)?.end_row()
    }
}
