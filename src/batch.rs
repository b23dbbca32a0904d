//! Works through many files in parallel, and tells how far it has come.

use std::cell::Cell;
use std::path::Path;
use std::sync::Mutex;

use genrekit_audio::Decoder;
use genrekit_core::{Result, parallel};

/// The share of a file that passes between two reports of progress.
const STEP: f64 = 0.02;

/// Takes each chunk of a stream.
pub(crate) type Sink<'a> = &'a mut dyn FnMut(&[f32]) -> Result<()>;

/// Decodes one file of a batch, and counts what it decodes as progress.
pub(crate) struct Player<'a> {
    advance: &'a dyn Fn(f64),
    counted: Cell<f64>,
}

impl Player<'_> {
    /// A player for a file outside any batch.
    pub fn alone() -> Self {
        Self { advance: &|_| {}, counted: Cell::new(0.0) }
    }

    pub fn play(&self, path: &Path, sample_rate: u32, sink: Sink) -> Result<()> {
        let decoder = Decoder::open(path)?.resampled(sample_rate)?;
        let length = decoder.stated_seconds().unwrap_or(f64::INFINITY) * f64::from(sample_rate);
        let mut played = 0;
        decoder.for_each_chunk(|chunk| {
            played += chunk.len();
            let share = (played as f64 / length).min(1.0);
            if share >= self.counted.get() + STEP {
                (self.advance)(share - self.counted.replace(share));
            }
            sink(chunk)
        })
    }
}

/// Applies `work` to each item in parallel, and hands the results to `emit` in order. `progress`
/// is told the share of the batch that is done, also in the middle of a long file.
pub(crate) fn run<'a, I: Sync, T: Send>(
    items: &'a [I],
    progress: impl Fn(f64) + Sync,
    work: impl Fn(&I, &Player) -> T + Sync,
    emit: impl FnMut(&'a I, T) -> Result<()>,
) -> Result<()> {
    let done = Mutex::new(0.0);
    let advance = |files: f64| {
        if let Ok(mut done) = done.lock() {
            *done += files;
            progress((*done / items.len() as f64).min(1.0));
        }
    };
    let work = |item| {
        let player = Player { advance: &advance, counted: Cell::new(0.0) };
        let result = work(item, &player);
        advance(1.0 - player.counted.get());
        result
    };
    parallel::for_each(items, work, emit)
}
