//! Writes CSV that is safe to open in a spreadsheet.

use std::io::{self, Write};

use genrekit_core::Result;

use crate::sheet::escape_formula;

/// Writes CSV cell by cell.
///
/// Text that a spreadsheet would run as a formula, such as `=1+1`, gets an apostrophe in front.
/// [`Table`](crate::Table) removes it when reading.
#[derive(Debug)]
pub struct CsvWriter<W: Write> {
    csv: csv::Writer<W>,
}

impl<W: Write> CsvWriter<W> {
    /// Starts a CSV file by writing its header row. It fails if writing fails.
    pub fn new(out: W, header: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self> {
        Self::with_delimiter(out, header, b',')
    }

    pub(crate) fn with_delimiter(
        out: W,
        header: impl IntoIterator<Item = impl AsRef<str>>,
        delimiter: u8,
    ) -> Result<Self> {
        let mut writer =
            Self { csv: csv::WriterBuilder::new().delimiter(delimiter).from_writer(out) };
        for name in header {
            writer.text(name.as_ref())?;
        }
        writer.end_row()?;
        Ok(writer)
    }

    /// Writes a cell of text. It fails if writing fails.
    pub fn text(&mut self, text: &str) -> Result<&mut Self> {
        self.csv.write_field(&*escape_formula(text)).map_err(into_io)?;
        Ok(self)
    }

    /// Writes a number, with enough digits to read back exactly. It fails if writing fails.
    pub fn number(&mut self, number: impl Into<f64> + ToString) -> Result<&mut Self> {
        self.csv.write_field(number.to_string()).map_err(into_io)?;
        Ok(self)
    }

    /// Ends the row and flushes it. It fails if writing fails, or if the row has a different number
    /// of cells than the header.
    pub fn end_row(&mut self) -> Result<()> {
        self.csv.write_record(None::<&[u8]>).map_err(into_io)?;
        Ok(self.csv.flush()?)
    }
}

/// Keeps the kind of an I/O error, so that callers can detect a closed pipe.
fn into_io(error: csv::Error) -> io::Error {
    match error.kind() {
        csv::ErrorKind::Io(cause) => io::Error::new(cause.kind(), error),
        _ => io::Error::other(error),
    }
}
