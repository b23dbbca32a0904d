//! Reads a feature table.

use std::collections::HashMap;
use std::path::Path;

use genrekit_core::{Dataset, Error, Result, Track, fold_name};

use crate::artists::ArtistAndAlbum;
use crate::cells::Cells;
use crate::columns::{Columns, LABEL, TableOptions};
use crate::multi_label;
use crate::names::split_extension;
use crate::segments::{RowName, tracks_of_rows};
use crate::sheet::{self, Sheet};

/// A table of features, with a row for each track or segment.
///
/// Its columns are found by name, in any order and letter case: `label` (or `genre`, `class`),
/// and optionally `filename` (or `file`, `path`, `track`, `track_id`), `artist`, `album` and
/// `length`. Every other column of numbers is a feature, unless it would give the label away, as
/// row numbers and identifiers do.
#[derive(Clone, Debug)]
pub struct Table {
    /// The rows, grouped by track.
    pub data: Dataset,
    /// The median of the `length` column, which is the number of samples that a row describes.
    pub samples_per_row: Option<f64>,
    /// Messages for the user about what was left out.
    pub notes: Vec<String>,
    /// Messages for the user about what was kept but looks wrong.
    pub warnings: Vec<String>,
}

/// Each track's label, as the table spells it, and its file's name.
type Files = Vec<(String, String)>;

impl Table {
    /// Reads a file of UTF-8 text, or of UTF-16 with a byte-order mark. With the feature
    /// `parquet`, it also reads a `.parquet` file or a folder of them.
    ///
    /// It fails if the file cannot be read, has no rows, no label column or no features, has a
    /// feature cell that is not a finite number, or gives tracks several genres. It also fails if
    /// nothing names the tracks, unless [`TableOptions::independent_rows`] is set.
    pub fn read(path: impl AsRef<Path>, options: &TableOptions) -> Result<Self> {
        Self::read_with(path.as_ref(), options, None)
    }

    /// Whether `path` should be read as a table, and not as a folder of audio.
    pub fn is_at(path: &Path) -> bool {
        #[cfg(feature = "parquet")]
        if crate::parquet::is_parquet_folder(path) {
            return true;
        }
        !path.is_dir()
    }

    /// Parses text whose cells are separated by commas, semicolons, tabs or `|`. Numbers may have
    /// decimal commas, and titles and blank rows are skipped. It fails as [`Table::read`] does.
    pub fn parse(text: &str, options: &TableOptions) -> Result<Self> {
        Self::from_cells(&Sheet::parse(text, &LABEL)?, options, None)
    }

    /// Reads a table of a personal library, in which each file is a track. Also returns each
    /// track's label, as the table spells it, and its file name.
    ///
    /// It fails as [`Table::read`] does, except that a label may be empty or list several genres.
    pub fn read_with_files(path: impl AsRef<Path>) -> Result<(Self, Vec<(String, String)>)> {
        let mut files = Vec::new();
        Ok((Self::read_with(path.as_ref(), &TableOptions::default(), Some(&mut files))?, files))
    }

    fn read_with(path: &Path, options: &TableOptions, files: Option<&mut Files>) -> Result<Self> {
        #[cfg(feature = "parquet")]
        if let parts @ [_, ..] = &crate::parquet::files(path)[..] {
            let (cells, notes) =
                crate::parquet::read(parts).map_err(|error| error.in_file(path))?;
            let table =
                Self::from_cells(&cells, options, files).map_err(|error| error.in_file(path))?;
            return Ok(Self { notes: [notes, table.notes].concat(), ..table });
        }
        sheet::read_with(path, |text| {
            Self::from_cells(&Sheet::parse(text, &LABEL)?, options, files)
        })
    }

    fn from_cells(
        cells: &dyn Cells,
        options: &TableOptions,
        mut files: Option<&mut Files>,
    ) -> Result<Self> {
        let count = cells.row_count();
        if count == 0 {
            return Err(Error::Empty("the table has a header but no rows".into()));
        }
        let (columns, is_for_training) = (Columns::read(cells, options)?, files.is_none());
        let texts = |column: Option<usize>, is_required: bool| {
            let text = |row| match column.map(|column| (cells.text(row, column), column)) {
                Some((text, column)) if text.is_empty() && is_required => {
                    Err(cells.error(row, column, "the cell is empty"))
                }
                cell => Ok(cell.unwrap_or_default().0),
            };
            (0..count).map(text).collect::<Result<Vec<_>>>()
        };
        let (labels, names) =
            (texts(Some(columns.label), is_for_training)?, texts(columns.name, true)?);
        let (groups, artists, albums) = (
            texts(columns.group, true)?,
            texts(columns.artist, false)?,
            texts(columns.album, false)?,
        );
        let lengths = Vec::from_iter((0..count).map(|row| cells.number(row, columns.length?)));
        let row_name =
            |row: usize| RowName { file: &names[row], label: &labels[row], length: lengths[row] };
        let stems = tracks_of_rows(&Vec::from_iter((0..count).map(row_name)));

        let (mut tracks, mut positions) = (Vec::<(Track, Vec<f32>)>::new(), HashMap::new());
        for (row, values) in columns.values.outer_iter().enumerate() {
            let name = match (columns.name, columns.group) {
                (Some(_), _) => stems[row].to_owned(),
                (None, Some(_)) => groups[row].to_string(),
                (None, None) => format!("row {}", row + 1),
            };
            let extension = split_extension(&names[row]).1;
            let key = (
                name.clone(),
                (!is_for_training).then_some(extension),
                fold_name(&labels[row]),
                &artists[row],
                &groups[row],
            );
            let position = *positions.entry(key).or_insert(tracks.len());
            if position == tracks.len() {
                files.iter_mut().for_each(|files| {
                    files.push((labels[row].to_string(), format!("{name}{extension}")))
                });
                let known = |text: &str| (!text.is_empty()).then(|| text.to_owned());
                let mut track =
                    Track { group: known(&groups[row]), ..Track::new(name, &*labels[row]) };
                ArtistAndAlbum { artist: known(&artists[row]), album: known(&albums[row]) }
                    .apply(&mut track);
                tracks.push((track, Vec::new()));
            }
            tracks[position].1.extend(values);
        }
        let mut builder = Dataset::builder(columns.features);
        tracks.into_iter().try_for_each(|(track, rows)| builder.push(track, &rows))?;
        let (data, mut warnings) = (builder.build()?, Vec::new());
        if is_for_training {
            multi_label::check_cells(cells, columns.label)?;
            warnings
                .extend(multi_label::check_rows(&data, columns.name.or(columns.group).is_some())?);
        }
        let mut lengths = Vec::from_iter(lengths.into_iter().flatten());
        lengths.sort_by(f32::total_cmp);
        let samples_per_row = lengths.get(lengths.len() / 2).copied().map(f64::from);
        Ok(Self { data, samples_per_row, notes: columns.notes, warnings })
    }
}
