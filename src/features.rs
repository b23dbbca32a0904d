//! From audio files to a feature table.

use std::io::Write;
use std::path::Path;

use genrekit_core::files::{check_output, write_atomically};
use genrekit_core::{Error, Examples, FrontEnd, Result};
use genrekit_data::{AudioFile, Journal, Stamp, TableWriter, segment_name};
use genrekit_dsp::{FeatureFrontEnd, Features, feature_names};

use crate::batch::{self, Player, Sink};
use crate::corpus::CLIP_SECONDS;
use crate::front_end::{AnyFrontEnd, EncoderOptions};
use crate::listen::{for_each_window, listen};

/// The features of a file, or of one segment of it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct FeatureRow {
    /// Where it starts in the file.
    pub start_seconds: f64,
    /// Its length and its 57 values.
    pub features: Features,
}

/// What [`FeatureTable::update`] has done.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Update {
    /// The rows in the table.
    pub rows: usize,
    /// The files that it did not have to read again.
    pub reused: usize,
}

/// A row's length and its values. As in GTZAN's table, lengths count samples at 22,050 Hz.
type Row = (usize, Vec<f32>);

/// Computes the 57 features of files, with librosa's settings, or writes an encoder's embeddings.
#[derive(Clone, Debug)]
pub struct FeatureTable {
    front_end: FeatureFrontEnd,
    is_segmented: bool,
    embedder: Option<AnyFrontEnd>,
}

impl FeatureTable {
    /// Whether a file that starts with `head`, at least 1024 bytes of it, has just the columns
    /// that [`FeatureTable::write`] gives, for the 57 features or any encoder.
    pub fn is_header(head: &[u8]) -> bool {
        let mut header = Vec::new();
        let after_hash = head.strip_prefix(b"filename,length,").and_then(|rest| rest.get(8..));
        after_hash.is_some_and(|rest| rest.starts_with(b"_layer0_mean0,"))
            || TableWriter::new(&mut header, feature_names()).map(drop).is_ok()
                && head.starts_with(&header)
    }

    /// One row for each file or, with `segment_seconds`, for each window of that length. Silent
    /// windows keep their rows.
    pub fn new(segment_seconds: Option<f64>) -> Result<Self> {
        let front_end = FeatureFrontEnd::new(segment_seconds.unwrap_or(CLIP_SECONDS))?;
        Ok(Self { front_end, is_segmented: segment_seconds.is_some(), embedder: None })
    }

    /// A table that [writes](FeatureTable::write) an encoder's embedding of each window that is
    /// not silent. Windows are 30 seconds long by default.
    pub fn of_encoder(options: &EncoderOptions, segment_seconds: Option<f64>) -> Result<Self> {
        let seconds = segment_seconds.unwrap_or(CLIP_SECONDS);
        Ok(Self {
            embedder: Some(AnyFrontEnd::encoder(options, seconds)?),
            ..Self::new(Some(seconds))?
        })
    }

    /// The 57 features of one file. Errors name it.
    pub fn rows(&self, path: impl AsRef<Path>) -> Result<Vec<FeatureRow>> {
        self.rows_with(path.as_ref(), &Player::alone())
    }

    /// The same for many files in parallel. Each result goes to `emit` in order, and only an error
    /// from that stops the batch. `progress` is told the share that is done.
    pub fn rows_of_files<'a, P: AsRef<Path> + Sync>(
        &self,
        paths: &'a [P],
        progress: impl Fn(f64) + Sync,
        emit: impl FnMut(&'a P, Result<Vec<FeatureRow>>) -> Result<()>,
    ) -> Result<()> {
        batch::run(paths, progress, |path, player| self.rows_with(path.as_ref(), player), emit)
    }

    /// What the table calls a file's row of this number.
    pub fn row_name(&self, file_name: &str, index: usize) -> String {
        if self.is_segmented { segment_name(file_name, index) } else { file_name.to_owned() }
    }

    /// Writes the rows of `files` as CSV, computing them in parallel, and returns their number.
    ///
    /// A bad file goes to `skip`, and the rest go on. `progress` is told the share that is done.
    pub fn write(
        &self,
        files: &[AudioFile],
        out: impl Write,
        progress: impl Fn(f64) + Sync,
        mut skip: impl FnMut(Error),
    ) -> Result<usize> {
        let (mut table, mut count) = (TableWriter::new(out, &self.columns())?, 0);
        let work = |file: &AudioFile, player: &Player| self.values(&file.path, player);
        batch::run(files, progress, work, |file, rows| {
            let rows = rows.map_err(&mut skip).unwrap_or_default();
            count += rows.len();
            self.write_rows(&mut table, file, &rows)
        })?;
        Ok(count)
    }

    /// Like [`FeatureTable::write`], but into a file, and it computes only the files that are new
    /// or have changed since the last call, even if that was killed.
    ///
    /// It keeps the rows in a hidden [`Journal`] beside the table. The table is replaced
    /// atomically at the end, unless no file could be read, or it is some other kind of file.
    pub fn update(
        &self,
        files: &[AudioFile],
        path: impl AsRef<Path>,
        progress: impl Fn(f64) + Sync,
        mut skip: impl FnMut(Error),
    ) -> Result<Update> {
        let path = path.as_ref();
        check_output(path, "table", Self::is_header)?;
        // A device, such as `/dev/stdout`.
        if path.exists() && !path.is_file() {
            let rows = write_atomically(path, |out| self.write(files, out, progress, skip))?;
            return Ok(Update { rows, reused: 0 });
        }
        let real = path.canonicalize().unwrap_or_else(|_| path.into());
        let name = real.file_name().unwrap_or_default().to_string_lossy();
        let recipe =
            (env!("CARGO_PKG_VERSION"), &self.front_end, self.is_segmented, &self.embedder);
        let recipe = serde_json::to_string(&recipe).map_err(std::io::Error::from)?;
        let mut journal = Journal::open(&real.with_file_name(format!(".{name}.journal")), &recipe)?;

        let stamps = Vec::from_iter(files.iter().map(|file| Stamp::of(&file.path)));
        let is_current = |index: usize| journal.is_current(&files[index].path, stamps[index]);
        let mut is_done = Vec::from_iter((0..files.len()).map(is_current));
        let pending = Vec::from_iter((0..files.len()).filter(|&index| !is_done[index]));
        let work = |&index: &usize, player: &Player| self.values(&files[index].path, player);
        batch::run(&pending, progress, work, |&index, rows| {
            let Ok(rows) = rows.map_err(&mut skip) else { return Ok(()) };
            is_done[index] = true;
            journal.put(&files[index].path, stamps[index], &encode(&rows))
        })?;

        let (columns, mut count) = (self.columns(), 0);
        let written = write_atomically(path, |out| {
            let mut table = TableWriter::new(out, &columns)?;
            for (file, _) in files.iter().zip(&is_done).filter(|(_, is_done)| **is_done) {
                let rows = decode(&journal.get(&file.path)?.unwrap_or_default(), columns.len());
                count += rows.len();
                self.write_rows(&mut table, file, &rows)?;
            }
            match count {
                // A mistyped path must not replace a good table with an empty one.
                0 => Err(Error::Unsuitable("not written, since no file could be read".into())),
                _ => Ok(Update { rows: count, reused: files.len() - pending.len() }),
            }
        });
        journal.close().and(written)
    }

    fn write_rows(
        &self,
        table: &mut TableWriter<impl Write>,
        file: &AudioFile,
        rows: &[Row],
    ) -> Result<()> {
        rows.iter().enumerate().try_for_each(|(index, (length, values))| {
            table.write(&self.row_name(&file.name, index), *length, values, &file.label)
        })
    }

    fn columns(&self) -> Vec<String> {
        self.embedder.as_ref().map_or(self.front_end.layout(), FrontEnd::layout).columns().to_vec()
    }

    fn values(&self, path: &Path, player: &Player) -> Result<Vec<Row>> {
        let Some(embedder) = &self.embedder else {
            let rows = self.rows_with(path, player)?.into_iter();
            return Ok(rows.map(|row| (row.features.length, row.features.values.into())).collect());
        };
        let (mut rows, rate) = (Vec::new(), f64::from(self.front_end.sample_rate()));
        let play = |sink: Sink| player.play(path, embedder.sample_rate(), sink);
        let heard = listen(embedder, play, |_, Examples { rows: found, spans }| {
            let lengths =
                spans.iter().map(|span| ((span.end - span.start) * rate).round() as usize);
            rows.extend(lengths.zip(found.rows().into_iter().map(|row| row.to_vec())));
            Ok(())
        });
        match heard.map_err(|error| error.in_file(path))? {
            Some(reason) => Err(Error::Unsuitable(format!("no embedding: {reason}")).in_file(path)),
            None => Ok(rows),
        }
    }

    fn rows_with(&self, path: &Path, player: &Player) -> Result<Vec<FeatureRow>> {
        let (extractor, mut rows, mut is_replay) = (self.front_end.extractor(), Vec::new(), false);
        let play = |sink: Sink| {
            if std::mem::replace(&mut is_replay, true) && !path.is_file() {
                let cause = "audio this long is read twice, which a pipe does not allow";
                return Err(Error::Unsupported(cause.into()));
            }
            player.play(path, self.front_end.sample_rate(), sink)
        };
        let mut push = |start_seconds, features| rows.push(FeatureRow { start_seconds, features });
        let done = if self.is_segmented {
            for_each_window(&self.front_end, play, |window| {
                extractor.extract(window.signal).map(|row| push(window.start_seconds, row))
            })
        } else {
            extractor.extract_stream(play).map(|row| push(0.0, row))
        };
        done.map(|()| rows).map_err(|error| error.in_file(path))
    }
}

fn encode(rows: &[Row]) -> Vec<u8> {
    let mut bytes = Vec::new();
    for (length, values) in rows {
        bytes.extend((*length as u64).to_le_bytes());
        bytes.extend(values.iter().flat_map(|value| value.to_le_bytes()));
    }
    bytes
}

fn decode(bytes: &[u8], width: usize) -> Vec<Row> {
    let rows = bytes.chunks_exact(8 + 4 * width).filter_map(|row| row.split_first_chunk());
    let row = |(&length, values): (&[u8; 8], &[u8])| {
        let values = values.as_chunks().0.iter().map(|&value| f32::from_le_bytes(value));
        (u64::from_le_bytes(length) as usize, values.collect())
    };
    rows.map(row).collect()
}
