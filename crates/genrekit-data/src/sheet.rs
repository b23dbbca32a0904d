//! Reads CSV and similar text tables, as spreadsheets and people save them.

use std::borrow::Cow;
use std::cell::Cell;
use std::path::Path;

use csv::StringRecord;
use genrekit_core::ndarray::Array2;
use genrekit_core::{Error, Result};
use genrekit_support::files::read_at_most;
use genrekit_support::with_huge_pages;

use crate::cells::Cells;
use crate::numbers::Decimal;
use crate::rows::Rows;

/// The largest table or list: some two million rows of the 57 features.
const MAX_BYTES: u64 = 2 << 30;
const DELIMITERS: [u8; 4] = [b',', b';', b'\t', b'|'];
/// The number of rows at the top that are searched for the header.
const MAX_TITLE_ROWS: usize = 100;

/// Reads a text file and parses it. Errors name the file.
pub(crate) fn read_with<T>(path: &Path, parse: impl FnOnce(&str) -> Result<T>) -> Result<T> {
    let read = || {
        let too_large = || Error::Limit("a table or list may have at most 2 GiB".into());
        let bytes = read_at_most(path, MAX_BYTES)?.ok_or_else(too_large)?;
        match encoding_rs::UTF_8.decode(&bytes) {
            (text, _, false) => parse(&text),
            _ => Err(Error::Unsupported("not UTF-8 text; save it as \"CSV UTF-8\"".into())),
        }
    };
    read().map_err(|error| error.in_file(path))
}

/// A header and the rows under it, without titles, blank rows or repeats of the header.
pub(crate) struct Sheet<'a> {
    text: &'a str,
    delimiter: u8,
    header: Vec<String>,
    rows: Rows,
    /// The decimal mark that was detected in the feature columns. It applies to the other columns
    /// too.
    decimal: Cell<Decimal>,
}

impl<'a> Sheet<'a> {
    /// Finds the delimiter and the header, which is the first row with one of `key_names` as a
    /// cell.
    pub fn parse(text: &'a str, key_names: &[&str]) -> Result<Self> {
        let reader = |delimiter| {
            let mut reader = csv::ReaderBuilder::new();
            reader.delimiter(delimiter).has_headers(false).flexible(true);
            reader.from_reader(text.as_bytes())
        };
        // With text for input and any row length allowed, no record can fail.
        let records = |delimiter| reader(delimiter).into_records().flatten();
        let is_header = |record: &StringRecord| {
            record.iter().filter(|cell| !cell.trim().is_empty()).count() > 1
                && record.iter().any(|cell| key_names.contains(&&*normalize(cell)))
        };
        let found = DELIMITERS.into_iter().filter_map(|delimiter| {
            let mut top = records(delimiter).take(MAX_TITLE_ROWS).enumerate();
            top.find(|(_, record)| is_header(record))
                .map(|(index, header)| (delimiter, index, header))
        });
        let Some((delimiter, index, header)) = found.max_by_key(|(.., header)| header.len()) else {
            if text.trim().is_empty() {
                return Err(Error::Empty("the file has no content".into()));
            }
            let names = key_names.join(" or ");
            return Err(Error::Malformed(format!("no header row has a column named {names}")));
        };
        let (mut reader, mut row, mut rows) =
            (reader(delimiter), StringRecord::new(), Rows::for_bytes(text.len()));
        reader.records().nth(index);
        while reader.read_record(&mut row).unwrap_or(false) {
            if row != header && !row.as_slice().trim_start().is_empty() {
                rows.push(&row);
            }
        }
        Ok(Self {
            text,
            delimiter,
            header: header.iter().map(normalize).collect(),
            rows,
            decimal: Decimal::Point.into(),
        })
    }

    fn cell(&self, row: usize, column: usize) -> &str {
        self.rows.cell(row, column).trim()
    }

    /// Detects the decimal mark, by a majority of the first unambiguous cells.
    fn decimal_mark(&self, columns: &[usize]) -> Result<Decimal> {
        let cells =
            || (0..self.rows.count()).flat_map(|row| columns.iter().map(move |&c| (row, c)));
        let marks = cells().filter_map(|(row, column)| Decimal::detect(self.cell(row, column)));
        let (points, commas): (Vec<_>, Vec<_>) = marks.take(99).partition(|&m| m == Decimal::Point);
        if commas.len() > points.len() {
            return Ok(Decimal::Comma);
        }
        // If no cell is unambiguous, a point counts as decimal only where commas separate the
        // cells.
        let is_ambiguous = |&(row, column): &(usize, usize)| {
            let cell = self.cell(row, column);
            Decimal::Point.parse(cell) != Decimal::Comma.parse(cell)
                && (cell.contains(',') || self.delimiter != b',')
        };
        match cells().take_while(|_| points.is_empty()).find(is_ambiguous) {
            Some((row, column)) => {
                let problem = format!(
                    "{:?} may have a decimal mark or a thousands separator; save the table with \
                     commas between cells and decimal points",
                    self.cell(row, column)
                );
                Err(self.error(row, column, &problem))
            }
            None => Ok(Decimal::Point),
        }
    }
}

impl Cells for Sheet<'_> {
    fn header(&self) -> &[String] {
        &self.header
    }

    fn row_count(&self) -> usize {
        self.rows.count()
    }

    fn text(&self, row: usize, column: usize) -> Cow<'_, str> {
        unescape_formula(self.cell(row, column)).into()
    }

    fn further_cells(&self, row: usize) -> Vec<&str> {
        (self.header.len()..self.rows.width(row)).map(|column| self.cell(row, column)).collect()
    }

    fn holds_numbers(&self, column: usize) -> bool {
        let cells = (0..self.rows.count())
            .map(|row| self.cell(row, column))
            .filter(|cell| !cell.is_empty());
        let is_number =
            |cell| Decimal::Point.parse(cell).or_else(|| Decimal::Comma.parse(cell)).is_some();
        let (numbers, others): (Vec<_>, Vec<_>) =
            cells.take(1000).partition(|cell| is_number(cell));
        numbers.len() >= others.len().max(1)
    }

    fn numbers(&self, columns: &[usize]) -> Result<Array2<f32>> {
        let decimal = self.decimal_mark(columns)?;
        self.decimal.set(decimal);
        let zeros = with_huge_pages(vec![0.0; self.rows.count() * columns.len()]);
        let mut numbers = Array2::from_shape_vec((self.rows.count(), columns.len()), zeros)
            .map_err(Error::other)?;
        for (row, mut values) in numbers.outer_iter_mut().enumerate() {
            let mut further = self.header.len()..self.rows.width(row);
            if let Some(column) = further.find(|&column| !self.cell(row, column).is_empty()) {
                return Err(self.error(row, column, "the row has more cells than the header"));
            }
            for (value, &column) in values.iter_mut().zip(columns) {
                let number = decimal
                    .parse_plain(self.rows.cell(row, column))
                    .or_else(|| self.number(row, column));
                *value = number.ok_or_else(|| self.not_a_number(row, column))?;
            }
        }
        Ok(numbers)
    }

    fn number(&self, row: usize, column: usize) -> Option<f32> {
        self.decimal.get().parse(self.cell(row, column))
    }

    /// Rows are numbered as an editor numbers lines.
    fn error(&self, row: usize, column: usize, problem: &str) -> Error {
        // A record's position is where the one before it ended, which may be blank lines earlier.
        let rest = &self.text[self.rows.position(row)..];
        let before = &self.text[..self.text.len() - rest.trim_start_matches(['\r', '\n']).len()];
        let line = 1 + before.matches('\n').count().max(before.matches('\r').count());
        let name = self.header.get(column).filter(|name| !name.is_empty());
        let name = name.cloned().unwrap_or_else(|| (column + 1).to_string());
        Error::Malformed(format!("row {line}, column {name}: {problem}"))
    }
}

/// A column name in lower case, with underscores between its words.
pub(crate) fn normalize(name: &str) -> String {
    let name = unescape_formula(name.trim()).to_lowercase();
    Vec::from_iter(name.split([' ', '-', '\u{a0}']).filter(|word| !word.is_empty())).join("_")
}

/// Puts an apostrophe before text that a spreadsheet would run as a formula. Text that already
/// looks escaped gets one more, so that [`unescape_formula`] restores any text.
pub(crate) fn escape_formula(text: &str) -> Cow<'_, str> {
    if needs_escape(text) { format!("'{text}").into() } else { text.into() }
}

fn unescape_formula(text: &str) -> &str {
    text.strip_prefix('\'').filter(|rest| needs_escape(rest)).unwrap_or(text)
}

fn needs_escape(text: &str) -> bool {
    text.trim_start_matches('\'').starts_with(['=', '+', '-', '@', ' ', '\t', '\r', '\n'])
}
