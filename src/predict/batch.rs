//! Works through many files in parallel, and reports its progress.

use std::cell::Cell;
use std::path::Path;
use std::sync::Mutex;

use genrekit_audio::Decoder;
use genrekit_core::Result;
use genrekit_support::parallel;

/// The fraction of a file that is decoded between two reports of progress.
const STEP: f64 = 0.02;

/// Files are worked on in groups only if each thread still gets this many tasks.
const MIN_TASKS: usize = 500;
const MAX_FILES_PER_TASK: usize = 16;

/// Takes each chunk of a stream of samples.
pub(crate) type Sink<'a> = &'a mut dyn FnMut(&[f32]) -> Result<()>;

/// The progress of one file in a batch.
pub(crate) struct FileProgress<'a> {
    advance: &'a dyn Fn(f64),
    reported: Cell<f64>,
}

impl FileProgress<'_> {
    /// For a file outside any batch, whose progress is not reported.
    pub fn unreported() -> Self {
        Self { advance: &|_| {}, reported: Cell::new(0.0) }
    }

    /// Decodes the file into `sink`, and reports how much of it has been decoded.
    pub fn decode(&self, path: &Path, sample_rate: u32, sink: Sink) -> Result<()> {
        self.drain(Decoder::open(path)?, sample_rate, sink)
    }

    /// Does the same for a file that is already open.
    pub fn drain(&self, decoder: Decoder, sample_rate: u32, sink: Sink) -> Result<()> {
        let decoder = decoder.resampled(sample_rate)?;
        let length = decoder.stated_seconds().unwrap_or(f64::INFINITY) * f64::from(sample_rate);
        let mut decoded = 0;
        decoder.for_each_chunk(|chunk| {
            decoded += chunk.len();
            let fraction = (decoded as f64 / length).min(1.0);
            if fraction >= self.reported.get() + STEP {
                (self.advance)(fraction - self.reported.replace(fraction));
            }
            sink(chunk)
        })
    }
}

/// Applies `work` to each item in parallel, and passes the results to `emit` in order. `progress`
/// is told the fraction of the batch that is done, also in the middle of a long file.
pub(crate) fn run<'a, I: Sync, T: Send>(
    items: &'a [I],
    progress: impl Fn(f64) + Sync,
    work: impl Fn(&I, &FileProgress) -> T + Sync,
    mut emit: impl FnMut(&'a I, T) -> Result<()>,
) -> Result<()> {
    let done = Mutex::new(0.0);
    let advance = |files: f64| {
        if let Ok(mut done) = done.lock() {
            *done += files;
            progress((*done / items.len() as f64).min(1.0));
        }
    };
    let work = |item| {
        let file = FileProgress { advance: &advance, reported: Cell::new(0.0) };
        let result = work(item, &file);
        advance(1.0 - file.reported.get());
        result
    };
    // Files from the cache take less time than handing each to a thread would.
    let size = (items.len() / (MIN_TASKS * parallel::jobs())).clamp(1, MAX_FILES_PER_TASK);
    let tasks = Vec::from_iter(items.chunks(size));
    parallel::for_each(
        &tasks,
        |task| Vec::from_iter(task.iter().map(work)),
        |task, results| task.iter().zip(results).try_for_each(|(item, result)| emit(item, result)),
    )
}
