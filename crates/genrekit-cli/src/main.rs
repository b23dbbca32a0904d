//! The `genrekit` command: arguments and printing only.

// The other commands use the rest of `console` and `model_args`.
#![cfg_attr(not(feature = "all-commands"), allow(dead_code))]

mod classify;
mod console;
mod model_args;
#[cfg(feature = "all-commands")]
mod more;

use std::io::{ErrorKind, Write};
use std::num::NonZeroUsize;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use genrekit::{Error, Result, parallel};

use crate::console::Console;

/// Classifies music by genre, and trains and evaluates genre classifiers.
#[derive(Parser)]
#[command(name = "genrekit", version, after_help = EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// The number of threads [default: all cores]. Results do not depend on it.
    #[arg(long, short, global = true, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Neither read nor write the cache of songs' tags and embeddings
    #[arg(long, global = true)]
    no_cache: bool,
}

const EXAMPLES: &str = "\
Examples:
  genrekit classify song.mp3
  genrekit features music/ --out features.csv
  genrekit evaluate music/ --report report.html
  genrekit train music/ --out my.model
  genrekit classify --model my.model song.mp3
  genrekit tag music/
  genrekit check music/
  genrekit similar song.mp3 music/";

#[derive(Subcommand)]
enum Command {
    /// Predict the most likely genres of each song
    Classify(classify::Args),
    #[cfg(feature = "all-commands")]
    #[command(flatten)]
    More(more::Command),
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
            #[cfg(feature = "all-commands")]
            Self::More(command) => command.run(console),
            Self::Completions { shell } => {
                // clap would panic on a closed pipe.
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Cli::command(), "genrekit", &mut script);
                Ok(console.out().write_all(&script)?)
            }
        }
    }
}

/// Makes libtorch use huge pages on Linux, unless the user has set the variable. With pages of 4
/// KiB, page faults take longer than all the arithmetic of a training step.
#[expect(unsafe_code, reason = "libtorch has no other switch than this variable")]
fn ask_for_huge_pages() {
    const VARIABLE: &str = "THP_MEM_ALLOC_ENABLE";
    if cfg!(all(feature = "nn", target_os = "linux")) && std::env::var_os(VARIABLE).is_none() {
        // SAFETY: this runs first in `main`, before the program starts any thread.
        unsafe { std::env::set_var(VARIABLE, "1") };
    }
}

fn main() -> ExitCode {
    ask_for_huge_pages();
    let Cli { command, jobs, no_cache } = Cli::parse();
    let console = Console::new(!no_cache);
    let outcome = match jobs {
        Some(jobs) => parallel::with_jobs(jobs, || command.run(&console)),
        None => command.run(&console),
    };
    console.end_progress();
    match outcome {
        // The reader closed the pipe, as `head` does. That is not a failure.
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
