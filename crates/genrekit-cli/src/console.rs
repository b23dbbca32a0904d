//! Results on standard output; progress and errors on standard error.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use genrekit::{Error, Result};
use genrekit_data::{AudioFile, AudioSearch, name_as_text};
use indicatif::{ProgressBar, ProgressStyle};
use serde::Serialize;

/// Work that ends sooner than this shows no bar.
const PROGRESS_DELAY: Duration = Duration::from_millis(300);
const STEPS: u64 = 10_000;

/// The output format: text, or one JSON object per line.
#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
}

/// A file with its result or its error, as one JSON object.
#[derive(Serialize)]
pub struct Line<T> {
    pub path: String,
    #[serde(flatten)]
    pub found: Option<T>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

impl<T> Line<T> {
    /// Makes the line for a file. An error is also reported on standard error.
    pub fn new(path: &Path, outcome: Result<T>, console: &Console) -> Self {
        let error = outcome.as_ref().err().inspect(|error| console.fail(error));
        let error = error.map(|error| error.kind().to_string());
        Self { path: name_as_text(path), found: outcome.ok(), error }
    }
}

pub struct Console {
    /// indicatif draws it only on a terminal.
    bar: ProgressBar,
    started: Instant,
    has_failed: AtomicBool,
    ignores_closed_pipe: AtomicBool,
    uses_cache: bool,
}

impl Console {
    pub fn new(uses_cache: bool) -> Self {
        let style = ProgressStyle::with_template("{msg} {wide_bar} {percent:>3}% {eta:>4} left");
        let bar = ProgressBar::new(STEPS).with_style(style.expect("the template is valid"));
        Self {
            bar,
            started: Instant::now(),
            has_failed: false.into(),
            ignores_closed_pipe: false.into(),
            uses_cache,
        }
    }

    /// The user's cache, unless it is turned off. If it cannot be opened, this says so.
    #[cfg(feature = "all-commands")]
    pub fn cache(&self) -> genrekit::Cache {
        let opened = self.uses_cache.then(genrekit::Cache::of_user).transpose();
        let report =
            |error: &Error| self.note(format_args!("note: the cache is not used: {error}"));
        opened.inspect_err(report).ok().flatten().unwrap_or_default()
    }

    /// A callback that shows the fraction of `task` that is done.
    pub fn progress(&self, task: &str) -> impl Fn(f64) + Send + Sync + use<> {
        let (bar, started) = (self.bar.clone(), self.started);
        let (task, is_new) = (task.to_owned(), AtomicBool::new(true));
        move |fraction| {
            if started.elapsed() > PROGRESS_DELAY {
                if is_new.swap(false, Ordering::Relaxed) {
                    bar.reset();
                    bar.set_message(task.clone());
                }
                bar.set_position((fraction * STEPS as f64) as u64);
            }
        }
    }

    /// Shows a spinner during work that reports no progress.
    pub fn while_busy<T>(&self, task: &'static str, work: impl FnOnce() -> T) -> T {
        self.end_progress();
        let spinner = ProgressBar::new_spinner().with_message(task);
        spinner.enable_steady_tick(PROGRESS_DELAY);
        let result = work();
        spinner.finish_and_clear();
        result
    }

    pub fn end_progress(&self) {
        self.bar.finish_and_clear();
    }

    /// Runs `print` with the bar out of the way, if it has appeared.
    fn above_bar<T>(&self, print: impl FnOnce() -> T) -> T {
        if self.bar.message().is_empty() { print() } else { self.bar.suspend(print) }
    }

    /// Reports a failed input, and remembers it for the exit status.
    pub fn fail(&self, error: &Error) {
        self.has_failed.store(true, Ordering::Relaxed);
        let hint = match error.kind() {
            Error::UnnamedTracks => " (--group COLUMN, or --independent-rows)",
            Error::ArtistFolders => " (--labels tags, or --labels folders)",
            _ => "",
        };
        self.note(format_args!("error: {error}{hint}"));
    }

    pub fn has_failed(&self) -> bool {
        self.has_failed.load(Ordering::Relaxed)
    }

    pub fn note(&self, message: impl Display) {
        // If standard error is closed, the failure cannot be reported anywhere.
        let _ = self.above_bar(|| writeln!(io::stderr(), "{}", printable(message)));
    }

    /// Lists the audio in `paths`, and says what it leaves out.
    pub fn find_audio(&self, paths: &[PathBuf]) -> Vec<AudioFile> {
        let search = AudioSearch::run(paths);
        search.notes().iter().for_each(|note| self.note(format_args!("left out: {note}")));
        search.files
    }

    /// Lets a command that writes files continue after its standard output is closed.
    pub fn ignore_closed_pipe(&self) {
        self.ignores_closed_pipe.store(true, Ordering::Relaxed);
    }

    /// Prints one line of results.
    pub fn line(&self, text: impl Display) -> Result<()> {
        Ok(self.out().write_all(format!("{}\n", printable(text)).as_bytes())?)
    }

    pub fn json(&self, value: &impl Serialize) -> Result<()> {
        let line = serde_json::to_string(value).map_err(io::Error::from)? + "\n";
        Ok(self.out().write_all(line.as_bytes())?)
    }

    pub fn lines(&self, lines: &[String]) -> Result<()> {
        lines.iter().try_for_each(|line| self.line(line))
    }

    /// Standard output, for writers of whole lines.
    pub fn out(&self) -> impl Write {
        Out { console: self, is_terminal: io::stdout().is_terminal() }
    }
}

struct Out<'a> {
    console: &'a Console,
    is_terminal: bool,
}

impl Write for Out<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let print = || io::stdout().write_all(bytes).map(|()| bytes.len());
        let printed = if self.is_terminal { self.console.above_bar(print) } else { print() };
        self.unless_ignored(printed, bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.unless_ignored(io::stdout().flush(), ())
    }
}

impl Out<'_> {
    fn unless_ignored<T>(&self, outcome: io::Result<T>, success: T) -> io::Result<T> {
        let is_ignored = |error: &io::Error| {
            error.kind() == io::ErrorKind::BrokenPipe
                && self.console.ignores_closed_pipe.load(Ordering::Relaxed)
        };
        outcome.or_else(|error| if is_ignored(&error) { Ok(success) } else { Err(error) })
    }
}

/// Escapes control characters, so that a file name cannot inject terminal escape sequences.
fn printable(text: impl Display) -> String {
    let escape =
        |c: char| if c.is_control() { c.escape_default().collect() } else { String::from(c) };
    text.to_string().chars().map(escape).collect()
}
