//! Reads a feature table.

use std::borrow::Cow;
use std::collections::HashMap;
use std::path::Path;

use genrekit_core::{Dataset, Error, LabelKind, Result, Track};

use crate::artists::ArtistAndAlbum;
use crate::cells::Cells;
use crate::columns::{Columns, LABEL, NAME, TableOptions};
use crate::label_columns::LISTS;
use crate::multi_label;
use crate::names::split_extension;
use crate::segments::{RowName, tracks_of_rows};
use crate::sheet::{self, Sheet};

/// A table of features, with a row for each track or segment.
///
/// Its columns are found by name, in any order and letter case: `label` (or `genre`, `class`),
/// and optionally `filename` (or `file`, `path`, `track`, `track_id`), `artist`, `album` and
/// `length`. A column `labels` (or `genres`, `tags`) may list several. Every other column of numbers is a feature, unless it would give the label away, as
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
    /// feature cell that is not a finite number, or gives several genres where one is expected. It also fails if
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
        Self::from_cells(&sheet(text, options)?, options, None)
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
        sheet::read_with(path, |text| Self::from_cells(&sheet(text, options)?, options, files))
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
        let (labels, names) = (&columns.labels, texts(columns.name, true)?);
        let label_kind = match is_for_training {
            true => columns.label.kind(cells, labels, options.multi_label)?,
            false => LabelKind::Exclusive,
        };
        let unlabelled = labels.iter().position(|label| is_for_training && label.is_empty());
        if let (Some(row), LabelKind::Exclusive) = (unlabelled, label_kind) {
            return Err(cells.error(row, columns.label.columns()[0], "the cell is empty"));
        }
        let (groups, artists, albums) = (
            texts(columns.group, true)?,
            texts(columns.artist, false)?,
            texts(columns.album, false)?,
        );
        let lengths = Vec::from_iter((0..count).map(|row| cells.number(row, columns.length?)));
        let row_name =
            |row: usize| RowName { file: &names[row], label: &labels[row], length: lengths[row] };
        let stems = tracks_of_rows(&Vec::from_iter((0..count).map(row_name)));

        let (mut tracks, mut track_of_row) = (Vec::new(), Vec::with_capacity(count));
        let mut positions = HashMap::with_capacity(count);
        for row in 0..count {
            let name: Cow<str> = match (columns.name, columns.group) {
                (Some(_), _) => stems[row].into(),
                (None, Some(_)) => (*groups[row]).into(),
                (None, None) => format!("row {}", row + 1).into(),
            };
            let extension = split_extension(&names[row]).1;
            let key = (
                name.clone(),
                (!is_for_training).then_some(extension),
                columns.classes[row],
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
                tracks.push(track);
            }
            track_of_row.push(position);
        }
        let mut notes = columns.notes;
        let is_used = |track: &Track| label_kind.is_exclusive() || !track.label.is_empty();
        let unused = tracks.iter().filter(|track| !is_used(track)).count();
        notes.extend((unused > 0).then(|| format!("tracks with no label: {unused}")));
        let mut builder = Dataset::builder(columns.features).with_label_kind(label_kind);
        let (mut rows, mut values) = (Vec::from_iter(0..count), Vec::new());
        rows.sort_by_key(|&row| track_of_row[row]);
        let rows_of_tracks = rows.chunk_by(|&a, &b| track_of_row[a] == track_of_row[b]);
        for (track, rows) in
            tracks.into_iter().zip(rows_of_tracks).filter(|(track, _)| is_used(track))
        {
            values.clear();
            rows.iter().for_each(|&row| values.extend(columns.values.row(row)));
            builder.push(track, &values)?;
        }
        let (data, mut warnings) = (builder.build()?, Vec::new());
        if is_for_training {
            warnings
                .extend(multi_label::check_rows(&data, columns.name.or(columns.group).is_some())?);
        }
        let mut lengths = Vec::from_iter(lengths.into_iter().flatten());
        lengths.sort_by(f32::total_cmp);
        let samples_per_row = lengths.get(lengths.len() / 2).copied().map(f64::from);
        Ok(Self { data, samples_per_row, notes, warnings })
    }
}

/// With columns of flags for labels, only the tracks' names mark the header.
fn sheet<'a>(text: &'a str, options: &TableOptions) -> Result<Sheet<'a>> {
    Sheet::parse(text, &LABEL).or_else(|error| {
        let names = NAME.into_iter().filter(|_| options.multi_label);
        Sheet::parse(text, &Vec::from_iter(names.chain(LISTS))).or(Err(error))
    })
}
