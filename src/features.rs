//! From audio files to a feature table.

use std::io::Write;
use std::path::Path;

use genrekit_core::{Error, FrontEnd, Result};
use genrekit_data::{AudioFile, TableWriter, segment_name};
use genrekit_dsp::{FeatureFrontEnd, Features, feature_names};

use crate::batch::{self, Player, Sink};
use crate::listen::for_each_window;

/// The features of a file, or of one segment of it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct FeatureRow {
    /// Where it starts in the file.
    pub start_seconds: f64,
    /// Its length and its 57 values.
    pub features: Features,
}

/// Computes the 57 features of files, with librosa's settings.
#[derive(Clone, Debug)]
pub struct FeatureTable {
    front_end: FeatureFrontEnd,
    is_segmented: bool,
}

impl FeatureTable {
    /// Whether a file that starts with `head`, at least 1024 bytes of it, has just the columns
    /// that [`FeatureTable::write`] gives.
    pub fn is_header(head: &[u8]) -> bool {
        let mut header = Vec::new();
        TableWriter::new(&mut header, feature_names()).map(drop).is_ok()
            && head.starts_with(&header)
    }

    /// One row for each file or, with `segment_seconds`, for each window of that length. Silent
    /// windows keep their rows.
    pub fn new(segment_seconds: Option<f64>) -> Result<Self> {
        let front_end = FeatureFrontEnd::new(segment_seconds.unwrap_or(30.0))?;
        Ok(Self { front_end, is_segmented: segment_seconds.is_some() })
    }

    /// The rows of one file. Errors name it.
    pub fn rows(&self, path: impl AsRef<Path>) -> Result<Vec<FeatureRow>> {
        self.rows_with(path.as_ref(), &Player::alone())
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
        let (mut table, mut count) = (TableWriter::new(out, feature_names())?, 0);
        let work = |file: &AudioFile, player: &Player| self.rows_with(&file.path, player);
        batch::run(files, progress, work, |file, rows| {
            let rows = rows.map_err(&mut skip).unwrap_or_default();
            count += rows.len();
            rows.iter().enumerate().try_for_each(|(index, FeatureRow { features, .. })| {
                let segment = self.is_segmented.then(|| segment_name(&file.name, index));
                let name = segment.as_ref().unwrap_or(&file.name);
                table.write(name, features.length, &features.values, &file.label)
            })
        })?;
        Ok(count)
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
                extractor.extract(&window.signal.samples).map(|row| push(window.start_seconds, row))
            })
        } else {
            extractor.extract_stream(play).map(|row| push(0.0, row))
        };
        done.map(|()| rows).map_err(|error| error.in_file(path))
    }
}
