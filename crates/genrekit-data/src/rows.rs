//! The cells of a text table, in one buffer.

use csv::StringRecord;
use genrekit_support::with_huge_pages;

pub(crate) struct Rows {
    /// All cells, one after another.
    text: String,
    /// Where each cell ends, counted from the start of its row.
    ends: Vec<u32>,
    rows: Vec<Row>,
}

struct Row {
    /// Its start in `text`.
    start: usize,
    /// Its part of `ends`.
    cells: std::ops::Range<usize>,
    /// Its start in the file.
    position: usize,
}

impl Rows {
    /// Makes room for a file of this many bytes, in which a cell has about eight.
    pub fn for_bytes(bytes: usize) -> Self {
        let text =
            String::from_utf8(with_huge_pages(Vec::with_capacity(bytes))).unwrap_or_default();
        Self { text, ends: with_huge_pages(Vec::with_capacity(bytes / 8)), rows: Vec::new() }
    }

    pub fn push(&mut self, record: &StringRecord) {
        let (start, first) = (self.text.len(), self.ends.len());
        self.text.push_str(record.as_slice());
        let cells = (0..record.len()).filter_map(|cell| record.range(cell));
        self.ends.extend(cells.map(|range| range.end as u32));
        let position = record.position().map_or(0, |at| at.byte() as usize);
        self.rows.push(Row { start, cells: first..self.ends.len(), position });
    }

    pub fn count(&self) -> usize {
        self.rows.len()
    }

    /// The number of cells in a row.
    pub fn width(&self, row: usize) -> usize {
        self.rows[row].cells.len()
    }

    /// The byte in the file at which the row before this one ended.
    pub fn position(&self, row: usize) -> usize {
        self.rows[row].position
    }

    /// A cell with any spaces around it. It is empty beyond the end of the row.
    #[inline]
    pub fn cell(&self, row: usize, column: usize) -> &str {
        let Row { start, cells, .. } = &self.rows[row];
        let ends = &self.ends[cells.clone()];
        let Some(&end) = ends.get(column) else { return "" };
        let begin = column.checked_sub(1).map_or(0, |before| ends[before]);
        self.text.get(start + begin as usize..start + end as usize).unwrap_or_default()
    }
}
