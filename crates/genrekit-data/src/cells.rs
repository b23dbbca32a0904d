//! A table's cells, whatever the format of its file.

use std::borrow::Cow;

use genrekit_core::ndarray::Array2;
use genrekit_core::{Error, Result};

pub(crate) trait Cells {
    /// The column names, [normalized](crate::sheet::normalize).
    fn header(&self) -> &[String];

    fn row_count(&self) -> usize;

    fn text(&self, row: usize, column: usize) -> Cow<'_, str>;

    /// The cells of a row that lie beyond the last column of the header.
    fn further_cells(&self, _row: usize) -> Vec<&str> {
        Vec::new()
    }

    /// Whether most of a column's cells are numbers.
    fn holds_numbers(&self, column: usize) -> bool;

    /// The numbers in `columns`. It fails at the first cell that holds no finite number.
    fn numbers(&self, columns: &[usize]) -> Result<Array2<f32>>;

    /// A cell's number, or `None` if it holds no finite number.
    fn number(&self, row: usize, column: usize) -> Option<f32>;

    /// An error about a cell, which names its row and column.
    fn error(&self, row: usize, column: usize, problem: &str) -> Error;

    /// The index of the column for the first of `names` that the header has.
    fn column(&self, names: &[&str]) -> Option<usize> {
        names.iter().find_map(|name| self.header().iter().position(|header| header == name))
    }

    /// The error for a cell that should hold a number.
    fn not_a_number(&self, row: usize, column: usize) -> Error {
        match &*self.text(row, column) {
            "" => self.error(row, column, "the cell is empty"),
            other => self.error(row, column, &format!("{other:?} is not a finite number")),
        }
    }
}
