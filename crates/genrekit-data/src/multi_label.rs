//! Splits lists of labels, and detects them where one genre is expected.

use std::collections::{HashMap, HashSet};

use genrekit_core::{Dataset, Error, Result, fold_name};

use crate::cells::Cells;

pub(crate) const ADVICE: &str =
    "keep only the main one, or list them all in one cell of a column named genres";
/// The fraction of tracks that may be repeated under a second genre, as a few are in most
/// libraries.
const TOLERATED_REPEATS: f64 = 0.05;

/// The labels in a cell or a tag. Semicolons or bars separate them, or else commas.
///
/// ```
/// use genrekit_data::split_labels;
///
/// assert_eq!(split_labels("Pop/Rock; Jazz"), ["Pop/Rock", "Jazz"]);
/// assert_eq!(split_labels("['funk', 'soul']"), ["funk", "soul"]);
/// assert_eq!(split_labels("Folk, World, & Country"), ["Folk, World, & Country"]);
/// ```
pub fn split_labels(text: &str) -> Vec<&str> {
    let text = text.trim();
    let inner = text.strip_prefix(['[', '{']).and_then(|rest| rest.strip_suffix([']', '}']));
    let parts: Vec<&str> = match inner {
        // NumPy prints no commas.
        Some(inner) => inner.split(',').flat_map(|part| part.split("' '")).collect(),
        None if text.contains([';', '|', '\0']) || text.contains(", &") => {
            text.split([';', '|', '\0']).collect()
        }
        None => text.split(',').collect(),
    };
    let is_padding = |c: char| c.is_whitespace() || (inner.is_some() && ['\'', '"'].contains(&c));
    parts
        .into_iter()
        .map(|part| part.trim_matches(is_padding))
        .filter(|part| !part.is_empty())
        .collect()
}

/// Fails if a label cell lists several genres.
pub(crate) fn check_cells(cells: &dyn Cells, column: usize) -> Result<()> {
    let mut first_rows = HashMap::new();
    for row in 0..cells.row_count() {
        first_rows.entry(cells.text(row, column)).or_insert(row);
    }
    let labels = HashSet::from_iter(first_rows.keys().map(|label| fold_name(label)));
    match first_rows
        .iter()
        .filter(|(label, _)| is_list(label, &labels))
        .min_by_key(|(_, row)| **row)
    {
        Some((label, &row)) => {
            Err(cells.error(row, column, &format!("{label:?} is several genres; {ADVICE}")))
        }
        None => Ok(()),
    }
}

/// Whether a label lists several genres. "Pop/Rock" and "Folk, World, & Country" are single genres,
/// unless their parts are `labels` too.
fn is_list(label: &str, labels: &HashSet<String>) -> bool {
    let parts = |separators: &[char]| {
        let parts = label.split(separators).map(fold_name).filter(|part| !part.is_empty());
        Some(Vec::from_iter(parts)).filter(|parts| parts.len() > 1)
    };
    let is_label = |part: &String| labels.contains(part);
    let is_bracketed = label.starts_with(['[', '{']) || label.starts_with("('");
    parts(&[';', '|', '\0']).is_some()
        || label.contains("' '")
        || parts(&[',']).is_some_and(|parts| {
            is_bracketed || !label.contains(", ") || parts.iter().any(is_label)
        })
        || parts(&['/', '+', '\\']).is_some_and(|parts| parts.iter().all(is_label))
}

/// Looks for tracks with the same feature values but different genres. It returns a warning if
/// there are few, and fails if there are many. If `has_names`, the names must be equal too.
pub(crate) fn check_rows(data: &Dataset, has_names: bool) -> Result<Option<String>> {
    let (mut first_tracks, mut repeats) = (HashMap::with_capacity(data.track_count()), Vec::new());
    // Without names, a few equal values do not prove that two rows are one recording.
    for (index, track) in
        data.tracks().iter().enumerate().filter(|_| has_names || data.layout().width() >= 8)
    {
        let key = (has_names.then_some(&track.name), data.fingerprint(data.rows_of(index).take(1)));
        let first = *first_tracks.entry(key).or_insert(track);
        repeats.extend((first.label != track.label).then_some((track, first)));
    }
    let Some((track, first)) = repeats.first() else { return Ok(None) };
    let tracks = if has_names {
        format!("{} is listed more than once with", track.name)
    } else {
        format!("{} and {} have", first.name, track.name)
    };
    let message = format!(
        "{tracks} the same feature values but different genres ({}, {}); {ADVICE}. \
         Duplicates like this in the table: {}",
        first.label,
        track.label,
        repeats.len()
    );
    if repeats.len() as f64 > TOLERATED_REPEATS * data.tracks().len() as f64 {
        return Err(Error::Unsuitable(message));
    }
    Ok(Some(message))
}
