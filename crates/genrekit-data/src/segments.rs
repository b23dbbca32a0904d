//! Finds which of a table's rows are segments of one track.
//!
//! `blues.00000.7.wav` is a segment and `Symphony No.7.wav` is a whole piece, which a name alone
//! cannot show. The other rows decide: segments come in series of equal length, numbered from 0.

use std::collections::HashMap;

use genrekit_core::{ends_in_counting_word, fold_name, split_number};

use crate::names::split_extension;

/// The fraction by which the lengths of one track's segments may differ.
const LENGTH_TOLERANCE: f32 = 0.02;

/// The file name, label and length of one row.
pub(crate) struct RowName<'a> {
    pub file: &'a str,
    pub label: &'a str,
    pub length: Option<f32>,
}

/// The name of a file's segment: number 7 of `blues.00000.wav` is `blues.00000.7.wav`.
pub fn segment_name(file_name: &str, index: usize) -> String {
    let (stem, extension) = split_extension(file_name);
    format!("{stem}.{index}{extension}")
}

/// The track of each row: its file's name without the extension and any segment number.
pub(crate) fn tracks_of_rows<'a>(rows: &[RowName<'a>]) -> Vec<&'a str> {
    let mut tracks = Vec::from_iter(rows.iter().map(|row| split_extension(row.file).0));
    let (mut all_series, mut are_all_numbered) = (HashMap::<_, Series>::new(), true);
    for (row, RowName { file, label, length }) in rows.iter().enumerate() {
        match split_number(tracks[row]) {
            Some((track, number)) => {
                let key = (track, split_extension(file).1, fold_name(label));
                all_series.entry(key).or_default().0.push((number, *length, row));
            }
            None => are_all_numbered = false,
        }
    }
    all_series.values_mut().for_each(|series| series.0.sort_by_key(|&(number, ..)| number));
    // Where every row is numbered, a series may start at 1, or have lost rows to a filter.
    let is_plausible = |track: &str, series: &Series| {
        series.has_equal_lengths() && (series.starts_at_zero() || !ends_in_counting_word(track))
    };
    let is_table_of_segments = are_all_numbered
        && (all_series.values().all(Series::starts_at_zero)
            || all_series
                .iter()
                .any(|((track, ..), series)| series.0.len() > 1 && is_plausible(track, series)));
    for ((track, ..), series) in &all_series {
        let is_evident = series.0.len() > 1 && series.starts_at_zero();
        if (is_evident || is_table_of_segments) && is_plausible(track, series) {
            series.0.iter().for_each(|&(.., row)| tracks[row] = track);
        }
    }
    tracks
}

/// The rows whose names differ only in their last number, as (number, length, row), by number.
#[derive(Default)]
struct Series(Vec<(u32, Option<f32>, usize)>);

impl Series {
    fn starts_at_zero(&self) -> bool {
        self.0[0].0 == 0
    }

    /// Whether the lengths are equal, except that the last may be shorter. Missing lengths are
    /// ignored.
    fn has_equal_lengths(&self) -> bool {
        let lengths = Vec::from_iter(self.0.iter().filter_map(|&(_, length, _)| length));
        let may_end_short = self.starts_at_zero() || lengths.len() > 2;
        lengths.iter().enumerate().all(|(index, length)| {
            (length - lengths[0]).abs() <= LENGTH_TOLERANCE * lengths[0].abs()
                || (may_end_short && index + 1 == lengths.len() && *length < lengths[0])
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tracks(files: &'static str, lengths: &[f32]) -> String {
        let row = |(index, file)| RowName { file, label: "x", length: lengths.get(index).copied() };
        tracks_of_rows(&Vec::from_iter(files.split(',').enumerate().map(row))).join(",")
    }

    #[test]
    fn segments_belong_to_their_track() {
        assert_eq!(
            tracks("b.00001.0.WAV,b.00001.1.WAV,b.00002.wav", &[]),
            "b.00001,b.00001,b.00002"
        );
        assert_eq!(tracks("No.5.0.mp3,No.9.0.mp3,Dr. No.0.mp3", &[]), "No.5,No.9,Dr. No");
        assert_eq!(tracks("a.1.wav,a.3.wav,b.7.wav", &[9.0; 3]), "a,a,b");
        assert_eq!(tracks("a.0,a.1,a.2,b", &[9.0, 9.0, 4.0, 1.0]), "a,a,a,b");
    }

    #[test]
    fn numbered_pieces_stay_apart() {
        for (files, lengths) in [
            ("Symphony No.5,Symphony No.9,Sonata Op.2", &[9.0; 3][..]),
            ("Etude.1,Etude.2,Waltz", &[]),
            ("Etude.1,Etude.2", &[9.0, 7.0]),
            ("Web 2.0,Song", &[]),
            ("Mix 2.0,Mix 2.1", &[5.0, 9.0]),
        ] {
            assert_eq!(tracks(files, lengths), files);
        }
    }
}
