//! From audio files to a feature table.

use std::io::Write;
use std::path::Path;

use genrekit_core::{Error, Examples, FrontEnd, Result};
use genrekit_data::{ArtistAndAlbum, AudioFile, TableFormat, TableWriter, segment_name};
use genrekit_dsp::{FeatureFrontEnd, Features};
use genrekit_support::parallel;

use super::artists::artist_and_album;
use crate::model::front_ends::AnyFrontEnd;
use crate::model::registry::EncoderOptions;
use crate::predict::batch::{self, FileProgress, Sink};
use crate::predict::windows::{DEFAULT_WINDOW_SECONDS, for_each_example, for_each_window};

/// The features of a file, or of one segment of it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct FeatureRow {
    /// The row's start time in the file.
    pub start_seconds: f64,
    /// The audio's length and its 57 features.
    pub features: Features,
}

pub(super) struct Row {
    /// The number of its window in the file.
    pub number: usize,
    /// As in GTZAN's table, this counts samples at 22,050 Hz.
    pub length: usize,
    pub values: Vec<f32>,
}

/// Computes the 57 features of files, with librosa's settings, or writes an encoder's embeddings.
#[derive(Clone, Debug)]
pub struct FeatureTable {
    pub(super) front_end: FeatureFrontEnd,
    pub(super) is_segmented: bool,
    pub(super) has_artists: bool,
    pub(super) embedder: Option<AnyFrontEnd>,
}

impl FeatureTable {
    /// Whether `head`, the first bytes of a file, looks like a table that genrekit writes.
    pub fn is_header(head: &[u8]) -> bool {
        [&b"filename,length,"[..], b"filename\tlength\t", b"PAR1"]
            .iter()
            .any(|start| head.starts_with(start))
    }

    /// Makes a table with one row for each file or, with `segment_seconds`, for each window of that
    /// length. Silent windows keep their rows. It fails if a window is shorter than one frame or
    /// longer than an hour.
    pub fn new(segment_seconds: Option<f64>) -> Result<Self> {
        let front_end = FeatureFrontEnd::new(segment_seconds.unwrap_or(DEFAULT_WINDOW_SECONDS))?;
        Ok(Self {
            front_end,
            is_segmented: segment_seconds.is_some(),
            has_artists: true,
            embedder: None,
        })
    }

    /// A table that [writes](FeatureTable::write) an encoder's embedding of each window that is not
    /// silent. Windows are 30 seconds long by default. It fails if the encoder cannot be loaded, or
    /// if the window length is out of range.
    pub fn of_encoder(options: &EncoderOptions, segment_seconds: Option<f64>) -> Result<Self> {
        let seconds = segment_seconds.unwrap_or(DEFAULT_WINDOW_SECONDS);
        Ok(Self {
            embedder: Some(AnyFrontEnd::encoder(options, seconds)?),
            ..Self::new(Some(seconds))?
        })
    }

    /// The 57 features of one file. It fails, and names the file, if that cannot be decoded, is too
    /// short, or is a pipe that would have to be read twice.
    pub fn rows(&self, path: impl AsRef<Path>) -> Result<Vec<FeatureRow>> {
        self.rows_with(path.as_ref(), &FileProgress::unreported())
    }

    /// Computes the 57 features of many files in parallel, and passes each file's rows or error to
    /// `emit` in order. `progress` is told the fraction that is done. It fails only if `emit` does.
    pub fn rows_of_files<'a, P: AsRef<Path> + Sync>(
        &self,
        paths: &'a [P],
        progress: impl Fn(f64) + Sync,
        emit: impl FnMut(&'a P, Result<Vec<FeatureRow>>) -> Result<()>,
    ) -> Result<()> {
        batch::run(
            paths,
            progress,
            |path, file_progress| self.rows_with(path.as_ref(), file_progress),
            emit,
        )
    }

    /// The name in the table of row `index` of a file.
    pub fn row_name(&self, file_name: &str, index: usize) -> String {
        if self.is_segmented { segment_name(file_name, index) } else { file_name.to_owned() }
    }

    /// Leaves out the columns `artist` and `album`, so that the table has just GTZAN's columns.
    pub fn in_gtzan_layout(self) -> Self {
        Self { has_artists: false, ..self }
    }

    /// Writes the rows of `files` as CSV, computing them in parallel, and returns their number. If
    /// any file's tags name an artist or an album, the table ends with columns for those.
    ///
    /// A bad file goes to `skip`, and the others are still written. `progress` is told the fraction
    /// that is done. It fails if writing to `out` does.
    pub fn write(
        &self,
        files: &[AudioFile],
        out: impl Write,
        progress: impl Fn(f64) + Sync,
        skip: impl FnMut(Error),
    ) -> Result<usize> {
        self.write_as(TableFormat::Csv, files, out, progress, skip)
    }

    pub(super) fn write_as(
        &self,
        format: TableFormat,
        files: &[AudioFile],
        out: impl Write,
        progress: impl Fn(f64) + Sync,
        mut skip: impl FnMut(Error),
    ) -> Result<usize> {
        let tags = |file: &AudioFile| {
            if self.has_artists { artist_and_album(&file.path) } else { ArtistAndAlbum::default() }
        };
        let files = Vec::from_iter(files.iter().zip(parallel::map(files, tags)));
        let has_artists = files.iter().any(|(_, artist_album)| artist_album.is_known());
        let (mut table, mut count) =
            (TableWriter::with_format(out, &self.columns(), format, has_artists)?, 0);
        let work = |(file, _): &(&AudioFile, _), file_progress: &FileProgress| {
            self.values(&file.path, file_progress)
        };
        batch::run(&files, progress, work, |(file, artist_album), rows| {
            let rows = rows.map_err(&mut skip).unwrap_or_default();
            count += rows.len();
            self.write_rows(&mut table, file, artist_album, &rows)
        })?;
        table.finish().map(|()| count)
    }

    pub(super) fn write_rows(
        &self,
        table: &mut TableWriter<impl Write>,
        file: &AudioFile,
        artist_album: &ArtistAndAlbum,
        rows: &[Row],
    ) -> Result<()> {
        rows.iter().try_for_each(|Row { number, length, values }| {
            table.write_with_artist(
                &self.row_name(&file.name, *number),
                *length,
                values,
                &file.label,
                artist_album,
            )
        })
    }

    pub(crate) fn columns(&self) -> Vec<String> {
        self.embedder.as_ref().map_or(self.front_end.layout(), FrontEnd::layout).columns().to_vec()
    }

    /// The values of a file's rows.
    #[cfg(feature = "library")]
    pub(crate) fn matrix(
        &self,
        path: &Path,
        progress: &FileProgress,
    ) -> Result<ndarray::Array2<f32>> {
        let rows = self.values(path, progress)?;
        let shape = (rows.len(), rows.first().map_or(0, |row| row.values.len()));
        Ok(ndarray::Array2::from_shape_fn(shape, |(row, column)| rows[row].values[column]))
    }

    pub(super) fn values(&self, path: &Path, file_progress: &FileProgress) -> Result<Vec<Row>> {
        let Some(embedder) = &self.embedder else {
            let row = |(number, FeatureRow { features, .. })| Row {
                number,
                length: features.length,
                values: features.values.into(),
            };
            return Ok(self
                .rows_with(path, file_progress)?
                .into_iter()
                .enumerate()
                .map(row)
                .collect());
        };
        let (mut rows, mut number, rate) = (Vec::new(), 0, f64::from(self.front_end.sample_rate()));
        let decode = |sink: Sink| file_progress.decode(path, embedder.sample_rate(), sink);
        let outcome = for_each_example(embedder, decode, |_, Examples { rows: found, spans }| {
            for (span, values) in spans.iter().zip(found.rows()) {
                let length = ((span.end - span.start) * rate).round() as usize;
                rows.push(Row { number, length, values: values.to_vec() });
            }
            number += 1;
            Ok(())
        });
        match outcome.map_err(|error| error.in_file(path))? {
            Some(reason) => Err(Error::Unsuitable(format!("no embedding: {reason}")).in_file(path)),
            None => Ok(rows),
        }
    }

    fn rows_with(&self, path: &Path, file_progress: &FileProgress) -> Result<Vec<FeatureRow>> {
        self.rows_from(path, |sink| file_progress.decode(path, self.front_end.sample_rate(), sink))
    }

    /// `decode` sends the file's samples to its sink, and may be called twice.
    pub(super) fn rows_from(
        &self,
        path: &Path,
        mut decode: impl FnMut(Sink) -> Result<()>,
    ) -> Result<Vec<FeatureRow>> {
        let (extractor, mut rows, mut is_second_pass) =
            (self.front_end.extractor(), Vec::new(), false);
        let decode = |sink: Sink| {
            if std::mem::replace(&mut is_second_pass, true) && !path.is_file() {
                let cause = "audio this long is read twice, which a pipe does not allow";
                return Err(Error::Unsupported(cause.into()));
            }
            decode(sink)
        };
        let mut push = |start_seconds, features| rows.push(FeatureRow { start_seconds, features });
        let done = if self.is_segmented {
            for_each_window(
                self.front_end.window_seconds(),
                self.front_end.sample_rate(),
                decode,
                |window| {
                    extractor.extract(window.signal).map(|row| push(window.start_seconds, row))
                },
            )
        } else {
            extractor.extract_stream(decode).map(|row| push(0.0, row))
        };
        done.map(|()| rows).map_err(|error| error.in_file(path))
    }
}
