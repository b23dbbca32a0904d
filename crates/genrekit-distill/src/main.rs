//! Makes the built-in model in three steps, which docs/model-card.md describes.

mod augment;
mod degrade;
mod gtzan;
mod head;
mod label;
mod shard;
mod synthetic;
mod tags;
mod train;

use std::process::ExitCode;

use clap::Parser;

/// Distills the built-in model from musicnn. After a kill, each step goes on where it stopped.
#[derive(Parser)]
enum Step {
    /// Cut patches from audio, and have the teacher label them
    Label(label::Args),
    /// Train the network on those patches
    Train(train::Args),
    /// Fit the genres on the network's tags, and write the model
    Head(head::Args),
}

fn main() -> ExitCode {
    let outcome = match Step::parse() {
        Step::Label(args) => args.run(),
        Step::Train(args) => args.run(),
        Step::Head(args) => args.run(),
    };
    outcome
        .inspect_err(|error| eprintln!("error: {error}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
