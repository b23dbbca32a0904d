//! Finds tables that give a track several genres, where genrekit learns one.

use std::collections::{HashMap, HashSet};

use genrekit_core::{Dataset, Error, Result, fold_name};

use crate::cells::Cells;

const ADVICE: &str = "genrekit learns one genre for each track, so keep only the main one";
/// The fraction of tracks that may stand under a second genre, as a few do in most libraries.
const TOLERATED_REPEATS: f64 = 0.05;

/// Refuses a cell that lists several genres.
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

/// "Pop/Rock" and "Folk, World, & Country" are single genres, unless their parts are `labels` too.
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

/// Looks for tracks whose rows are repeated under other genres, and returns a warning if they are
/// few. It fails if they are many. Where the table `has_names`, the names must be equal too.
pub(crate) fn check_rows(data: &Dataset, has_names: bool) -> Result<Option<String>> {
    let (mut first_labels, mut repeats) = (HashMap::new(), Vec::new());
    for (index, track) in data.tracks().iter().enumerate() {
        let row =
            Vec::from_iter(data.row(data.rows_of(index).start).iter().map(|value| value.to_bits()));
        // Without names, a few equal numbers are no proof of one recording.
        if has_names || row.len() >= 8 {
            let first = *first_labels
                .entry((has_names.then_some(&track.name), row))
                .or_insert(&track.label);
            repeats.extend((*first != track.label).then_some((track, first)));
        }
    }
    let Some((track, first)) = repeats.first() else { return Ok(None) };
    let message = format!(
        "{} has a row for each of several genres ({first}, {}); {ADVICE}. Such further rows: {}",
        track.name,
        track.label,
        repeats.len()
    );
    if repeats.len() as f64 > TOLERATED_REPEATS * data.tracks().len() as f64 {
        return Err(Error::Unsuitable(message));
    }
    Ok(Some(message))
}
