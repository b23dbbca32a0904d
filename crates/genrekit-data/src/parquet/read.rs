//! Reads the columns of Parquet files.

use std::borrow::Cow;
use std::fs::File;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};

use genrekit_core::ndarray::Array2;
use genrekit_core::{Error, Result};
use parquet::basic::{Repetition, Type as Physical};
use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::DataType;
use parquet::errors::Result as ParquetResult;
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::record::Field;
use parquet::schema::types::Type;

use crate::cells::Cells;
use crate::sheet::normalize;

/// The columns that `genrekit-ray` adds about its run, which are not features.
const BOOKKEEPING: [&str; 5] =
    ["index", "error", "predicted_genre", "genre_probability", "no_genre_reason"];

/// Floats are nearly all of a table, and are read in bulk. An empty cell among them is NaN.
enum Column {
    Floats(Vec<f64>),
    Other(Vec<Field>),
}

pub(crate) struct ParquetCells {
    header: Vec<String>,
    columns: Vec<Column>,
    /// The index into the columns of each row that is used.
    rows: Vec<usize>,
}

/// Reads the rows of all `files`, sorted by the column `index` if there is one. A row with a value
/// in the column `error` is left out, and reported in the returned notes.
pub(crate) fn read(files: &[PathBuf]) -> Result<(ParquetCells, Vec<String>)> {
    let mut cells = ParquetCells { header: Vec::new(), columns: Vec::new(), rows: Vec::new() };
    for file in files {
        // The Parquet reader panics on some corrupt files.
        let outcome = catch_unwind(AssertUnwindSafe(|| cells.append(file)));
        outcome
            .unwrap_or_else(|_| Err(malformed("corrupt data")))
            .map_err(|error| error.in_file(file))?;
    }
    let [index, error, path, name] =
        ["index", "error", "path", "filename"].map(|name| cells.column(&[name]));
    let field = |row: usize, column: Option<usize>| match &cells.columns[column?] {
        Column::Other(fields) => fields.get(row),
        Column::Floats(_) => None,
    };
    let (mut rows, mut notes) = (cells.rows.clone(), Vec::new());
    rows.retain(|&row| {
        let Some(Field::Str(error)) = field(row, error) else { return true };
        notes.push(format!("{}: {error}", field(row, path).map(text).unwrap_or_default()));
        false
    });
    rows.sort_by_key(
        |&row| if let Some(&Field::Long(index)) = field(row, index) { index } else { 0 },
    );
    if rows.is_empty() {
        return Err(Error::Empty("the table has no row of features".into()));
    }
    let is_used = |column: &String| {
        !(BOOKKEEPING.contains(&column.as_str()) || name.is_some() && column == "path")
    };
    let (header, columns) =
        cells.header.into_iter().zip(cells.columns).filter(|(name, _)| is_used(name)).unzip();
    Ok((ParquetCells { header, columns, rows }, notes))
}

impl ParquetCells {
    fn append(&mut self, file: &Path) -> Result<()> {
        let reader = SerializedFileReader::new(File::open(file)?).map_err(malformed)?;
        let (header, columns): (Vec<_>, Vec<_>) =
            read_columns(&reader).map_err(malformed)?.into_iter().unzip();
        let differs =
            || Error::Malformed("its columns differ from those of the files before it".into());
        if self.header.is_empty() {
            (self.header, self.columns) = (header, columns);
        } else if self.header != header {
            return Err(differs());
        } else {
            self.columns.iter_mut().zip(columns).for_each(|(all, more)| all.append(more));
        }
        let count = self.columns.first().map_or(0, Column::len);
        if self.columns.iter().any(|column| column.len() != count) {
            return Err(malformed("its columns differ in length"));
        }
        self.rows.extend(self.rows.len()..count);
        Ok(())
    }
}

impl Column {
    fn len(&self) -> usize {
        match self {
            Self::Floats(values) => values.len(),
            Self::Other(fields) => fields.len(),
        }
    }

    fn field(&self, row: usize) -> Cow<'_, Field> {
        match self {
            Self::Floats(values) if values[row].is_nan() => Cow::Owned(Field::Null),
            Self::Floats(values) => Cow::Owned(Field::Double(values[row])),
            Self::Other(fields) => Cow::Borrowed(&fields[row]),
        }
    }

    /// Appends another file's values. Their type may differ, as when the column is empty in one
    /// file.
    fn append(&mut self, more: Self) {
        match (&mut *self, more) {
            (Self::Floats(values), Self::Floats(more)) => values.extend(more),
            (Self::Other(fields), more) => {
                fields.extend((0..more.len()).map(|row| more.field(row).into_owned()))
            }
            (Self::Floats(_), more) => {
                let floats = std::mem::replace(self, Self::Other(Vec::new()));
                [floats, more].into_iter().for_each(|part| self.append(part));
            }
        }
    }
}

/// Each column with its name.
fn read_columns(reader: &impl FileReader) -> ParquetResult<Vec<(String, Column)>> {
    let schema = reader.metadata().file_metadata().schema_descr();
    let fields = schema.root_schema().get_fields();
    let is_float = |field: &Type| {
        field.is_primitive()
            && matches!(field.get_physical_type(), Physical::FLOAT | Physical::DOUBLE)
            && field.get_basic_info().repetition() != Repetition::REPEATED
    };
    let empty = |field: &Type| {
        if is_float(field) { Column::Floats(Vec::new()) } else { Column::Other(Vec::new()) }
    };
    let mut columns = Vec::from_iter(fields.iter().map(|field| empty(field)));
    for group in 0..reader.num_row_groups() {
        let group = reader.get_row_group(group)?;
        for leaf in 0..schema.num_columns() {
            if let Column::Floats(values) = &mut columns[schema.get_column_root_idx(leaf)] {
                match group.get_column_reader(leaf)? {
                    ColumnReader::FloatColumnReader(reader) => read_floats(reader, values)?,
                    ColumnReader::DoubleColumnReader(reader) => read_floats(reader, values)?,
                    _ => {}
                }
            }
        }
    }
    let others = Vec::from_iter(fields.iter().filter(|field| !is_float(field)).cloned());
    let projection = Type::group_type_builder(schema.name()).with_fields(others).build()?;
    for row in reader.get_row_iter(Some(projection))? {
        let targets = columns.iter_mut().filter_map(|column| match column {
            Column::Other(fields) => Some(fields),
            Column::Floats(_) => None,
        });
        row?.into_columns()
            .into_iter()
            .zip(targets)
            .for_each(|((_, field), target)| target.push(field));
    }
    Ok(fields.iter().map(|field| normalize(field.name())).zip(columns).collect())
}

fn read_floats<T: DataType<T: Into<f64>>>(
    mut reader: ColumnReaderImpl<T>,
    out: &mut Vec<f64>,
) -> ParquetResult<()> {
    let (mut levels, mut values) = (Vec::new(), Vec::new());
    while reader.read_records(1 << 16, Some(&mut levels), None, &mut values)?.0 > 0 {}
    // A definition level of 0 marks a null cell. A column that cannot be null has no levels.
    let mut values = values.into_iter().map(Into::into);
    out.extend(
        levels
            .iter()
            .map(|&level| if level > 0 { values.next().unwrap_or(f64::NAN) } else { f64::NAN }),
    );
    out.extend(values);
    Ok(())
}

impl Cells for ParquetCells {
    fn header(&self) -> &[String] {
        &self.header
    }

    fn row_count(&self) -> usize {
        self.rows.len()
    }

    fn text(&self, row: usize, column: usize) -> Cow<'_, str> {
        match self.columns[column].field(self.rows[row]) {
            Cow::Borrowed(Field::Str(text)) if !text.trim().is_empty() => text.into(),
            field => text(&field).trim().to_owned().into(),
        }
    }

    fn holds_numbers(&self, column: usize) -> bool {
        let filled = (0..self.rows.len()).filter(|&row| !self.text(row, column).is_empty());
        let (numbers, others): (Vec<_>, Vec<_>) =
            filled.take(100).partition(|&row| self.number(row, column).is_some());
        numbers.len() >= others.len().max(1)
    }

    fn numbers(&self, columns: &[usize]) -> Result<Array2<f32>> {
        let mut numbers = Array2::zeros((self.rows.len(), columns.len()));
        for ((row, index), number) in numbers.indexed_iter_mut() {
            *number = self
                .number(row, columns[index])
                .ok_or_else(|| self.not_a_number(row, columns[index]))?;
        }
        Ok(numbers)
    }

    fn number(&self, row: usize, column: usize) -> Option<f32> {
        let number = match &self.columns[column] {
            Column::Floats(values) => values[self.rows[row]] as f32,
            Column::Other(fields) => match fields[self.rows[row]] {
                Field::Int(number) => number as f32,
                Field::Long(number) => number as f32,
                // Other numeric types, such as decimals, are parsed from their exact text.
                ref other => text(other).trim().parse().ok()?,
            },
        };
        number.is_finite().then_some(number)
    }

    fn error(&self, row: usize, column: usize, problem: &str) -> Error {
        Error::Malformed(format!(
            "row {}, column {}: {problem}",
            self.rows[row] + 1,
            self.header[column]
        ))
    }
}

fn text(field: &Field) -> String {
    match field {
        Field::Null => String::new(),
        Field::Str(text) => text.clone(),
        Field::Double(number) => number.to_string(),
        Field::ListInternal(list) => Vec::from_iter(list.elements().iter().map(text)).join(";"),
        other => other.to_string(),
    }
}

fn malformed(cause: impl std::fmt::Display) -> Error {
    Error::Malformed(format!("it cannot be read as Parquet: {cause}"))
}
