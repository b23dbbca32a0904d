//! Reads a feature table.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use csv::StringRecord;
use genrekit_core::{Dataset, Error, Result, Track, fold_name};

use crate::names::{split_extension, track_of_row};
use crate::numbers::Decimal;
use crate::sheet::{self, Sheet, cell, normalize, text};

const LABEL: [&str; 3] = ["label", "genre", "class"];
pub(crate) const NAME: [&str; 6] = ["filename", "file_name", "file", "path", "track", "track_id"];
pub(crate) const ARTIST: [&str; 3] = ["artist", "artist_name", "artist_id"];
const LENGTH: [&str; 1] = ["length"];

/// How to read a feature table.
#[derive(Clone, Debug, Default)]
pub struct TableOptions {
    /// A column whose equal values mark rows that splits must keep together.
    pub group: Option<String>,
    /// Says that each row is a recording of its own, in a table that names no tracks.
    pub independent_rows: bool,
    /// Columns of numbers that are not features.
    pub ignore: Vec<String>,
}

/// A table of features, with a row for each track or segment.
///
/// Its columns are found by name, in any order and letter case: `label` (or `genre`, `class`),
/// and optionally `filename` (or `file`, `path`, `track`, `track_id`), `artist` and `length`.
/// Every other column of numbers is a feature, except row numbers and identifiers.
#[derive(Clone, Debug)]
pub struct Table {
    /// The rows, gathered by track.
    pub data: Dataset,
    /// The median of the `length` column: the samples that a row describes.
    pub samples_per_row: Option<f64>,
    /// What was left out, in words for the user.
    pub notes: Vec<String>,
}

impl Table {
    /// Reads a file of UTF-8 text, or of UTF-16 with a byte-order mark. With the feature
    /// `parquet`, it also reads a `.parquet` file or a folder of them.
    pub fn read(path: impl AsRef<Path>, options: &TableOptions) -> Result<Self> {
        Self::read_with(path.as_ref(), |text| Self::parse(text, options))
    }

    /// Whether `path` is for [`Table::read`], and not a folder of audio.
    pub fn is_at(path: &Path) -> bool {
        #[cfg(feature = "parquet")]
        if crate::parquet::is_folder_of_them(path) {
            return true;
        }
        !path.is_dir()
    }

    fn read_with(path: &Path, parse: impl FnOnce(&str) -> Result<Self>) -> Result<Self> {
        #[cfg(feature = "parquet")]
        if let files @ [_, ..] = &crate::parquet::files(path)[..] {
            let mut notes = Vec::new();
            let table = crate::parquet::to_text(files, &mut notes).and_then(|text| parse(&text));
            let table = table.map_err(|error| error.in_file(path))?;
            return Ok(Self { notes: [notes, table.notes].concat(), ..table });
        }
        sheet::read_with(path, parse)
    }

    /// Parses text that is separated by commas, semicolons, tabs or bars. Numbers may have decimal
    /// commas, and titles and blank rows are passed over.
    pub fn parse(text: &str, options: &TableOptions) -> Result<Self> {
        Self::parse_rows(text, options, None)
    }

    /// Reads a table of a person's own files, in which a label may be empty and each file is a
    /// track. It also gives each track's label, as it is spelled there, and its file's name.
    pub fn read_with_files(path: impl AsRef<Path>) -> Result<(Self, Vec<(String, String)>)> {
        let (options, mut files) = (TableOptions::default(), Vec::new());
        let parse = |text: &str| Self::parse_rows(text, &options, Some(&mut files));
        Ok((Self::read_with(path.as_ref(), parse)?, files))
    }

    fn parse_rows(
        text: &str,
        options: &TableOptions,
        mut files: Option<&mut Vec<(String, String)>>,
    ) -> Result<Self> {
        let sheet = Sheet::parse(text, &LABEL)?;
        if sheet.rows.is_empty() {
            return Err(Error::Empty("the table has a header but no rows".into()));
        }
        let layout = Layout::new(&sheet, options)?;
        let decimal = decimal_mark(&sheet, &layout.features)?;

        let mut tracks: Vec<(Track, Vec<f32>)> = Vec::new();
        let mut known = HashMap::new();
        for (index, row) in sheet.rows.iter().enumerate() {
            if let Some(column) =
                (sheet.header.len()..row.len()).find(|&c| !cell(row, c).is_empty())
            {
                return Err(sheet.error(row, column, "the row has more cells than the header"));
            }
            let track = layout.track(&sheet, row, index)?;
            if track.label.is_empty() && files.is_none() {
                return Err(sheet.error(row, layout.label, "the cell is empty"));
            }
            let cell_name = layout.name.map_or("", |column| sheet::text(row, column));
            let file = format!("{}{}", track.name, split_extension(cell_name).1);
            let key = (
                if files.is_some() { file.clone() } else { track.name.clone() },
                fold_name(&track.label),
                track.artist.clone(),
                track.group.clone(),
            );
            let position = *known.entry(key).or_insert(tracks.len());
            if position == tracks.len() {
                files.iter_mut().for_each(|files| files.push((track.label.clone(), file.clone())));
                tracks.push((track, Vec::new()));
            }
            for &column in &layout.features {
                let value =
                    decimal.parse(cell(row, column)).ok_or_else(|| match cell(row, column) {
                        "" => sheet.error(row, column, "the cell is empty"),
                        other => {
                            sheet.error(row, column, &format!("{other:?} is not a finite number"))
                        }
                    })?;
                tracks[position].1.push(value);
            }
        }
        let names = layout.features.iter().map(|&column| sheet.header[column].clone());
        let mut builder = Dataset::builder(Vec::from_iter(names));
        tracks.into_iter().try_for_each(|(track, rows)| builder.push(track, &rows))?;

        let length = |row| decimal.parse(cell(row, sheet.column(&LENGTH)?));
        let mut lengths: Vec<f32> = sheet.rows.iter().filter_map(length).collect();
        lengths.sort_by(f32::total_cmp);
        let samples_per_row = lengths.get(lengths.len() / 2).copied().map(f64::from);
        Ok(Self { data: builder.build()?, samples_per_row, notes: layout.notes })
    }
}

/// What each column is for.
struct Layout {
    label: usize,
    name: Option<usize>,
    artist: Option<usize>,
    group: Option<usize>,
    features: Vec<usize>,
    notes: Vec<String>,
}

impl Layout {
    fn new(sheet: &Sheet, options: &TableOptions) -> Result<Self> {
        let mut seen = HashSet::new();
        if let Some(name) = sheet.header.iter().find(|name| !name.is_empty() && !seen.insert(*name))
        {
            return Err(Error::Malformed(format!("two columns are named {name}")));
        }
        let named = |name: &String| {
            let column = sheet.column(&[&normalize(name)]);
            column.ok_or_else(|| Error::Unsuitable(format!("the table has no column {name:?}")))
        };
        let label = sheet.column(&LABEL).expect("the header was found by its label");
        let (name, artist) = (sheet.column(&NAME), sheet.column(&ARTIST));
        let group = options.group.as_ref().map(named).transpose()?;
        if name.or(group).is_none() && !options.independent_rows {
            return Err(Error::Unsuitable(
                "the table names no tracks, so pieces of one recording could land on both sides \
                 of a split; name the column that tells recordings apart (--group COLUMN), or say \
                 that each row is a different one (--independent-rows)"
                    .into(),
            ));
        }
        let mut used: Vec<usize> = options.ignore.iter().map(named).collect::<Result<_>>()?;
        used.extend(
            [Some(label), name, artist, group, sheet.column(&LENGTH)].into_iter().flatten(),
        );

        let (mut features, mut notes) = (Vec::new(), Vec::new());
        for (column, header) in sheet.header.iter().enumerate() {
            if used.contains(&column) || header.is_empty() {
                continue;
            } else if is_feature(sheet, column) {
                features.push(column);
            } else {
                notes.push(format!("the column {header} is not a feature"));
            }
        }
        if features.is_empty() {
            return Err(Error::Unsuitable("the table has no column of numbers".into()));
        }
        Ok(Self { label, name, artist, group, features, notes })
    }

    fn track(&self, sheet: &Sheet, row: &StringRecord, index: usize) -> Result<Track> {
        let required = |column| match text(row, column) {
            "" => Err(sheet.error(row, column, "the cell is empty")),
            text => Ok(text),
        };
        let group = self.group.map(required).transpose()?;
        let name = match (self.name, group) {
            (Some(column), _) => track_of_row(required(column)?).to_owned(),
            (None, Some(group)) => group.to_owned(),
            (None, None) => format!("row {}", index + 1),
        };
        let artist = self.artist.map(|column| text(row, column)).filter(|name| !name.is_empty());
        let (artist, group) = (artist.map(String::from), group.map(String::from));
        Ok(Track { name, label: text(row, self.label).to_owned(), artist, group })
    }
}

/// Tables are usually sorted by genre, so a row number or an identifier gives the label away, as
/// does a second copy of the label.
fn is_feature(sheet: &Sheet, column: usize) -> bool {
    let name = sheet.header[column].as_str();
    let words = Vec::from_iter(name.split(['_', ':']));
    let is_identifier = ["index", "idx", "row", "no", "#", "fold", "segment"].contains(&name)
        || words[0] == "unnamed"
        || words.last() == Some(&"id")
        || words.iter().any(|word| LABEL.contains(word))
        || NAME.contains(&name);
    let is_known = name == "tempo" || name.ends_with("_mean") || name.ends_with("_var");
    let is_mostly_numbers = || {
        let cells = sheet.rows.iter().map(|row| cell(row, column)).filter(|cell| !cell.is_empty());
        let is_number = |cell| Decimal::Point.parse(cell).or(Decimal::Comma.parse(cell)).is_some();
        let (numbers, others): (Vec<_>, Vec<_>) =
            cells.take(1000).partition(|cell| is_number(cell));
        numbers.len() >= others.len().max(1)
    };
    is_known || (!is_identifier && is_mostly_numbers())
}

/// The mark that most of the first cells to prove one use.
fn decimal_mark(sheet: &Sheet, features: &[usize]) -> Result<Decimal> {
    let cells = || sheet.rows.iter().flat_map(|row| features.iter().map(move |&c| (row, c)));
    let proofs = cells().filter_map(|(row, column)| Decimal::proved_by(cell(row, column)));
    let (points, commas): (Vec<_>, Vec<_>) = proofs.take(99).partition(|&m| m == Decimal::Point);
    if commas.len() > points.len() {
        return Ok(Decimal::Comma);
    }
    // With no proof, a point is decimal only where commas separate the cells.
    let is_doubtful = |cell: &str| {
        Decimal::Point.parse(cell) != Decimal::Comma.parse(cell)
            && (cell.contains(',') || sheet.delimiter != b',')
    };
    match cells().take_while(|_| points.is_empty()).find(|&(row, c)| is_doubtful(cell(row, c))) {
        Some((row, column)) => {
            let problem = format!(
                "{:?} may have a decimal mark or a thousands separator; save the table with \
                 commas between cells and decimal points",
                cell(row, column)
            );
            Err(sheet.error(row, column, &problem))
        }
        None => Ok(Decimal::Point),
    }
}
