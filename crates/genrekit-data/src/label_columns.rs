//! Finds the labels in a table: one genre, a list of labels, or a column of 0 and 1 for each label.

use std::borrow::Cow;

use genrekit_core::{LabelKind, Result};

use crate::cells::Cells;
use crate::columns::LABEL;
use crate::multi_label::{check_cells, split_labels};

/// The names of a column that lists several labels.
pub(crate) const LISTS: [&str; 3] = ["labels", "genres", "tags"];

pub(crate) enum LabelColumns {
    One(usize),
    List(usize),
    Flags(Vec<usize>),
}

impl LabelColumns {
    /// With `multi_label`, a list is preferred, and a column named in the singular holds lists too.
    /// Columns of flags must pass `may_be_flag`.
    pub fn find(
        cells: &dyn Cells,
        multi_label: bool,
        may_be_flag: impl Fn(&str) -> bool,
    ) -> Option<Self> {
        match (cells.column(&LABEL), cells.column(&LISTS)) {
            (Some(column), _) if !multi_label => return Some(Self::One(column)),
            (_, Some(column)) | (Some(column), _) => return Some(Self::List(column)),
            (None, None) => {}
        }
        let holds_flags = |&column: &usize| {
            let name = &cells.header()[column];
            let texts = (0..cells.row_count()).map(|row| cells.text(row, column));
            let filled = texts.filter(|text| !text.is_empty()).take(1000);
            let (flags, others): (Vec<_>, Vec<_>) = filled.partition(|text| flag(text).is_some());
            // A few stray cells must not turn a label into a feature, which would give it away.
            !name.is_empty() && may_be_flag(name) && flags.len() >= 9 * others.len()
        };
        let flags = Vec::from_iter((0..cells.header().len()).filter(holds_flags));
        (flags.len() > 1).then_some(Self::Flags(flags))
    }

    pub fn columns(&self) -> &[usize] {
        match self {
            Self::One(column) | Self::List(column) => std::slice::from_ref(column),
            Self::Flags(columns) => columns,
        }
    }

    /// Each row's label, or its labels with semicolons between them. It is empty if there is none.
    pub fn read<'a>(&self, cells: &'a dyn Cells) -> Vec<Cow<'a, str>> {
        let of_row = |row| match self {
            Self::One(column) => cells.text(row, *column),
            Self::List(column) => {
                // MTG-Jamendo gives each further tag a cell of its own, and a category.
                let (first, is_last) =
                    (cells.text(row, *column), column + 1 == cells.header().len());
                let further = if is_last { cells.further_cells(row) } else { Vec::new() };
                let labels = [&*first].into_iter().chain(further).flat_map(split_labels);
                let labels = labels.map(|label| label.strip_prefix("genre---").unwrap_or(label));
                Vec::from_iter(labels).join("; ").into()
            }
            Self::Flags(columns) => {
                let set = columns.iter().filter(|&&at| flag(&cells.text(row, at)) == Some(true));
                Vec::from_iter(set.map(|&at| cells.header()[at].replace('_', " ")))
                    .join("; ")
                    .into()
            }
        };
        (0..cells.row_count()).map(of_row).collect()
    }

    /// The kind of the `labels` that were read. They are independent if that is asked for, or if a row
    /// has several. It fails if a column that is named for one genre lists several, or if a flag is
    /// neither set nor unset.
    pub fn kind(
        &self,
        cells: &dyn Cells,
        labels: &[Cow<str>],
        multi_label: bool,
    ) -> Result<LabelKind> {
        if let Self::Flags(columns) = self {
            let mut places =
                (0..cells.row_count()).flat_map(|row| columns.iter().map(move |&at| (row, at)));
            if let Some((row, at)) = places.find(|&(row, at)| flag(&cells.text(row, at)).is_none())
            {
                return Err(cells.error(
                    row,
                    at,
                    &format!("{:?} is not 0 or 1", cells.text(row, at)),
                ));
            }
        }
        match self {
            Self::One(column) => check_cells(cells, *column).map(|()| LabelKind::Exclusive),
            _ if multi_label || labels.iter().any(|list| list.contains(';')) => {
                Ok(LabelKind::Independent)
            }
            _ => Ok(LabelKind::Exclusive),
        }
    }
}

fn flag(cell: &str) -> Option<bool> {
    let is_any = |words: &[&str]| words.iter().any(|word| word.eq_ignore_ascii_case(cell));
    let is_set = is_any(&["1", "1.0", "1,0", "true", "yes", "x"]);
    (is_set || is_any(&["0", "0.0", "0,0", "false", "no", ""])).then_some(is_set)
}
