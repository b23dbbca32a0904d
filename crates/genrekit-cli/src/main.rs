//! The `genrekit` command: arguments and printing only.

mod classify;
mod console;
mod evaluate;
mod features;
mod model_args;
mod rank;
mod similar;
mod spectrogram;
mod tag;
mod train;
mod training_args;

use std::io::{ErrorKind, Write};
use std::num::NonZeroUsize;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use genrekit::{Error, Result, parallel};

use crate::console::Console;

/// Tells the genre of music, and trains and evaluates such classifiers.
#[derive(Parser)]
#[command(name = "genrekit", version, after_help = EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// The number of threads [default: all cores]. Results do not depend on it.
    #[arg(long, short, global = true, value_name = "N")]
    jobs: Option<NonZeroUsize>,
}

const EXAMPLES: &str = "\
Examples:
  genrekit classify song.mp3
  genrekit features music/ --out features.csv
  genrekit evaluate music/ --report report.html
  genrekit train music/ --out my.model
  genrekit classify --model my.model song.mp3
  genrekit tag music/
  genrekit similar song.mp3 music/";

#[derive(Subcommand)]
enum Command {
    /// Name the likeliest genres of each song
    Classify(classify::Args),
    /// Write the 57 features of each song as a table
    Features(features::Args),
    /// Draw each song as a PNG
    Spectrogram(spectrogram::Args),
    /// Fit a model, and save it
    Train(Box<train::Args>),
    /// Measure learners on tracks and artists that they have not heard
    Evaluate(Box<evaluate::Args>),
    /// List the features by how much they tell about the genre
    Rank(rank::Args),
    /// Find the tracks of a library that sound most like a song
    Similar(similar::Args),
    /// Write each song's genre into its tags
    Tag(tag::Args),
    /// Print a script that completes genrekit's commands in a shell
    #[command(after_help = "Examples:\n  source <(genrekit completions bash)")]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

impl Command {
    fn run(self, console: &Console) -> Result<()> {
        match self {
            Self::Classify(args) => args.run(console),
            Self::Features(args) => args.run(console),
            Self::Spectrogram(args) => args.run(console),
            Self::Train(args) => args.run(console),
            Self::Evaluate(args) => args.run(console),
            Self::Rank(args) => args.run(console),
            Self::Similar(args) => args.run(console),
            Self::Tag(args) => args.run(console),
            Self::Completions { shell } => {
                // clap would panic on a closed pipe.
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Cli::command(), "genrekit", &mut script);
                Ok(console.out().write_all(&script)?)
            }
        }
    }
}

/// Has libtorch ask Linux for huge pages, unless the user has decided. With pages of 4 KiB, page
/// faults take longer than all the arithmetic of a training step.
#[expect(unsafe_code, reason = "libtorch has no other switch than this variable")]
fn ask_for_huge_pages() {
    const SWITCH: &str = "THP_MEM_ALLOC_ENABLE";
    if cfg!(all(feature = "nn", target_os = "linux")) && std::env::var_os(SWITCH).is_none() {
        // SAFETY: this runs first in `main`, before the program starts any thread.
        unsafe { std::env::set_var(SWITCH, "1") };
    }
}

fn main() -> ExitCode {
    ask_for_huge_pages();
    let Cli { command, jobs } = Cli::parse();
    let console = Console::default();
    let outcome = match jobs {
        Some(jobs) => parallel::with_jobs(jobs, || command.run(&console)),
        None => command.run(&console),
    };
    console.end_progress();
    match outcome {
        // The reader has seen enough, as `head` has.
        Err(Error::Io(error)) if error.kind() == ErrorKind::BrokenPipe => {}
        Err(error) => {
            console.fail(&error);
            if matches!(error.kind(), Error::Parameter { .. }) {
                return ExitCode::from(2);
            }
        }
        Ok(()) => {}
    }
    ExitCode::from(u8::from(console.has_failed()))
}
