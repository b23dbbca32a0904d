//! Delimited text as spreadsheets and people save it.

use std::borrow::Cow;
use std::path::Path;

use csv::StringRecord;
use genrekit_core::files::read_at_most;
use genrekit_core::{Error, Result};

/// The largest table or list: some two million rows of the 57 features.
const MAX_BYTES: u64 = 2 << 30;
const DELIMITERS: [u8; 4] = [b',', b';', b'\t', b'|'];
/// How far down the header may stand.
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
    pub delimiter: u8,
    /// The column names, [normalized](normalize).
    pub header: Vec<String>,
    pub rows: Vec<StringRecord>,
}

impl<'a> Sheet<'a> {
    /// Finds the header and the separator: the first row to have one of `key_names` as a cell.
    pub fn parse(text: &'a str, key_names: &[&str]) -> Result<Self> {
        let records = |delimiter| {
            let mut reader = csv::ReaderBuilder::new();
            reader.delimiter(delimiter).has_headers(false).flexible(true);
            // With text for input and any row length allowed, no record can fail.
            reader.from_reader(text.as_bytes()).into_records().flatten()
        };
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
        let is_data =
            |row: &StringRecord| *row != header && row.iter().any(|c| !c.trim().is_empty());
        let rows = records(delimiter).skip(index + 1).filter(is_data).collect();
        Ok(Self { text, delimiter, header: header.iter().map(normalize).collect(), rows })
    }

    /// The column with the first of these names that any has.
    pub fn column(&self, names: &[&str]) -> Option<usize> {
        names.iter().find_map(|name| self.header.iter().position(|header| header == name))
    }

    /// An error about a cell, with the row numbered as an editor numbers lines.
    pub fn error(&self, row: &StringRecord, column: usize, problem: &str) -> Error {
        // A record's position is where the one before it ended, which may be blank lines earlier.
        let rest = &self.text[row.position().map_or(0, |at| at.byte() as usize)..];
        let before = &self.text[..self.text.len() - rest.trim_start_matches(['\r', '\n']).len()];
        let line = 1 + before.matches('\n').count().max(before.matches('\r').count());
        let name = self.header.get(column).filter(|name| !name.is_empty());
        let name = name.cloned().unwrap_or_else(|| (column + 1).to_string());
        Error::Malformed(format!("row {line}, column {name}: {problem}"))
    }
}

/// A column name in lower case, with underscores between its words.
pub(crate) fn normalize(name: &str) -> String {
    let name = unguard(name.trim()).to_lowercase();
    Vec::from_iter(name.split([' ', '-', '\u{a0}']).filter(|word| !word.is_empty())).join("_")
}

/// A cell without the space around it. One that a short row lacks is empty.
pub(crate) fn cell(row: &StringRecord, column: usize) -> &str {
    row.get(column).unwrap_or_default().trim()
}

/// A cell's text, as it was before [`guard`].
pub(crate) fn text(row: &StringRecord, column: usize) -> &str {
    unguard(cell(row, column))
}

/// Puts an apostrophe before text that a spreadsheet would run as a formula. Text that already
/// starts like guarded text gets one more, so that [`unguard`] restores any text.
pub(crate) fn guard(text: &str) -> Cow<'_, str> {
    if needs_guard(text) { format!("'{text}").into() } else { text.into() }
}

fn unguard(text: &str) -> &str {
    text.strip_prefix('\'').filter(|rest| needs_guard(rest)).unwrap_or(text)
}

fn needs_guard(text: &str) -> bool {
    text.trim_start_matches('\'').starts_with(['=', '+', '-', '@', ' ', '\t', '\r', '\n'])
}
