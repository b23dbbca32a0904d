//! Assigns a role to each of a table's columns, and drops those that would leak the label.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use genrekit_core::ndarray::{Array2, ArrayView1, Axis};
use genrekit_core::{Error, Result, fold_name};

use crate::cells::Cells;
use crate::label_columns::LabelColumns;
use crate::sheet::normalize;

pub(crate) const LABEL: [&str; 3] = ["label", "genre", "class"];
pub(crate) const NAME: [&str; 6] = ["filename", "file_name", "file", "path", "track", "track_id"];
pub(crate) const ARTIST: [&str; 3] = ["artist", "artist_name", "artist_id"];
pub(crate) const ALBUM: [&str; 3] = ["album", "album_title", "album_id"];
const LENGTH: [&str; 1] = ["length"];
/// What pandas, Polars, R and spreadsheets call a column of row numbers.
pub(crate) const ROW_NUMBERS: [&str; 14] = [
    "index",
    "idx",
    "row",
    "no",
    "#",
    "fold",
    "segment",
    "row_nr",
    "row_num",
    "row_number",
    "row_index",
    "rowid",
    "level_0",
    "...1",
];
/// The fewest distinct values with which a column counts as row numbers, whatever its name.
const MIN_DISTINCT_ROW_NUMBERS: usize = 20;
/// The fewest rows per label that are needed to conclude that a column depends only on the label.
const MIN_ROWS_PER_LABEL: usize = 4;

/// How to read a feature table.
#[derive(Clone, Debug, Default)]
pub struct TableOptions {
    /// A column whose equal values mark rows that splits must keep together, in place of the album.
    pub group: Option<String>,
    /// Treats each row as a separate recording, in a table that has no track names.
    pub independent_rows: bool,
    /// Columns to leave out: numbers that are not features, or the artist or the album.
    pub ignore: Vec<String>,
    /// Reads several labels for each track: from lists in the label column or, if there is none, from
    /// the columns of 0 and 1. A column named `labels`, `genres` or `tags` needs no such option.
    pub multi_label: bool,
}

pub(crate) struct Columns<'a> {
    pub label: LabelColumns,
    /// Each row's label or labels.
    pub labels: Vec<Cow<'a, str>>,
    /// For each row, a number that is the same for all spellings of its label.
    pub classes: Vec<usize>,
    pub name: Option<usize>,
    pub artist: Option<usize>,
    pub album: Option<usize>,
    pub group: Option<usize>,
    pub length: Option<usize>,
    /// The names of the features, and their values.
    pub features: Vec<String>,
    pub values: Array2<f32>,
    /// Messages for the user about what was left out.
    pub notes: Vec<String>,
}

impl<'a> Columns<'a> {
    pub fn read(cells: &'a dyn Cells, options: &TableOptions) -> Result<Self> {
        let (header, mut seen) = (cells.header(), HashSet::new());
        if let Some(name) = header.iter().find(|name| !name.is_empty() && !seen.insert(*name)) {
            return Err(Error::Malformed(format!("two columns are named {name}")));
        }
        let named = |name: &String| {
            let column = cells.column(&[&normalize(name)]);
            column.ok_or_else(|| Error::Unsuitable(format!("the table has no column {name:?}")))
        };
        let mut used: Vec<usize> = options.ignore.iter().map(named).collect::<Result<_>>()?;
        let [artist, album] = [ARTIST, ALBUM]
            .map(|names| cells.column(&names).filter(|column| !used.contains(column)));
        let no_label = || Error::Malformed(format!("no column is named {}", LABEL.join(" or ")));
        let may_be_flag = |name: &str| {
            options.multi_label
                && !used.iter().any(|&column| header[column] == name)
                && !is_identifier(name)
        };
        let label =
            LabelColumns::find(cells, options.multi_label, may_be_flag).ok_or_else(no_label)?;
        let (labels, name) = (label.read(cells), cells.column(&NAME));
        let (group, length) =
            (options.group.as_ref().map(named).transpose()?, cells.column(&LENGTH));
        if name.or(group).is_none() && !options.independent_rows {
            return Err(Error::UnnamedTracks);
        }
        used.extend(label.columns());
        used.extend([name, artist, album, group, length].into_iter().flatten());

        let unused = (0..header.len())
            .filter(|column| !used.contains(column) && !header[*column].is_empty());
        let (numeric, others): (Vec<_>, Vec<_>) = unused.partition(|&column| {
            is_standard_feature(&header[column])
                || (!is_identifier(&header[column]) && cells.holds_numbers(column))
        });
        let note = |&column: &usize| format!("the column {} is not a feature", header[column]);
        let (mut notes, mut kept) = (Vec::from_iter(others.iter().map(note)), Vec::new());
        let (mut values, classes) = (cells.numbers(&numeric)?, Labels::new(&labels));
        for (index, name) in numeric.iter().map(|&column| &header[column]).enumerate() {
            match classes.leak(name, values.column(index)).filter(|_| !is_standard_feature(name)) {
                Some(cause) => notes.push(format!("the column {name} {cause}")),
                None => kept.push(index),
            }
        }
        if kept.is_empty() {
            let causes = String::from_iter(notes.iter().take(3).map(|note| format!("; {note}")));
            return Err(Error::Unsuitable(format!(
                "the table has no column of numbers to learn from{causes}"
            )));
        } else if kept.len() < numeric.len() {
            values = values.select(Axis(1), &kept);
        }
        let features = kept.iter().map(|&index| header[numeric[index]].clone()).collect();
        Ok(Self {
            label,
            labels,
            classes: classes.of_row,
            name,
            artist,
            album,
            group,
            length,
            features,
            values,
            notes,
        })
    }
}

/// Whether a column is named like one of GTZAN's 57 features.
fn is_standard_feature(name: &str) -> bool {
    name == "tempo" || name.ends_with("_mean") || name.ends_with("_var")
}

/// Whether a column is named like a row number, an identifier or a second copy of the label. Tables
/// are usually sorted by genre, so all of these leak the label.
fn is_identifier(name: &str) -> bool {
    let words = Vec::from_iter(name.split(['_', ':']));
    ROW_NUMBERS.contains(&name)
        || NAME.contains(&name)
        || name.starts_with("__index_level_")
        || words[0] == "unnamed"
        || words.last() == Some(&"id")
        || words.iter().any(|word| LABEL.contains(word))
}

struct Labels {
    /// The index of each row's label. Labels are numbered in order of first appearance.
    of_row: Vec<usize>,
    /// The number of different labels, or of different lists.
    count: usize,
    /// Each label's letters and digits.
    names: HashSet<String>,
}

impl Labels {
    fn new(labels: &[Cow<str>]) -> Self {
        let (mut of_spelling, mut numbers) = (HashMap::new(), HashMap::new());
        let number = |label| {
            *of_spelling.entry(label).or_insert_with_key(|label: &&Cow<str>| {
                let next = numbers.len();
                *numbers.entry(fold_name(label)).or_insert(next)
            })
        };
        let of_row = labels.iter().map(number).collect();
        let names = numbers.keys().flat_map(|list| list.split(';')).map(letters).collect();
        Self { of_row, count: numbers.len(), names }
    }

    /// Describes how a column would leak the label, if it would.
    fn leak(&self, name: &str, values: ArrayView1<f32>) -> Option<&'static str> {
        let is_flag = values.iter().all(|&value| value == 0.0 || value == 1.0);
        let suffixes = name.match_indices(['_', '.', ':', '=']).map(|(at, _)| &name[at..]);
        if is_flag && suffixes.chain([name]).any(|suffix| self.names.contains(&letters(suffix))) {
            Some("marks a genre with 0 or 1, which gives the label away")
        } else if values.iter().all(|&value| value == values[0]) {
            None
        } else if self.is_constant_per_label(values) {
            Some("has one value for each genre, which gives the label away")
        } else {
            looks_like_row_numbers(values)
                .then_some("counts the rows, which can give the label away")
        }
    }

    /// Whether `values` are constant within each label, with enough rows to rule out chance.
    fn is_constant_per_label(&self, values: ArrayView1<f32>) -> bool {
        let mut firsts = vec![None; self.count];
        values.len() >= MIN_ROWS_PER_LABEL * self.count
            && self
                .of_row
                .iter()
                .zip(values)
                .all(|(&label, value)| *firsts[label].get_or_insert(value) == value)
    }
}

/// Whether `values` look like row numbers: many distinct integers that never decrease, or that
/// number all rows in any order.
fn looks_like_row_numbers(values: ArrayView1<f32>) -> bool {
    if values.iter().any(|value| value.fract() != 0.0) {
        return false;
    }
    let mut sorted = values.to_vec();
    let is_rising = sorted.is_sorted();
    sorted.sort_by(f32::total_cmp);
    sorted.dedup();
    let span = (sorted[sorted.len() - 1] - sorted[0]) as usize;
    sorted.len() >= MIN_DISTINCT_ROW_NUMBERS
        && (is_rising || (sorted.len() == values.len() && span < 2 * values.len()))
}

fn letters(name: &str) -> String {
    name.chars().filter(|letter| letter.is_alphanumeric()).collect()
}
