//! Every command but `classify`. A build without them is smaller, and compiles sooner.

mod check;
mod evaluate;
mod evaluation_printer;
mod export;
mod features;
mod rank;
mod similar;
mod spectrogram;
mod tag;
mod train;
mod training_args;

use genrekit::Result;

use crate::console::Console;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Write the 57 features of each song as a table
    Features(features::Args),
    /// Draw each song as a PNG
    Spectrogram(spectrogram::Args),
    /// Fit a model, and save it
    Train(Box<train::Args>),
    /// Measure learners on tracks and artists that they were not trained on
    Evaluate(Box<evaluate::Args>),
    /// Write a trained network as an ONNX file
    Export(export::Args),
    /// Rank the features by their information gain about the genre
    Rank(rank::Args),
    /// Find the tracks of a library that sound most like a song
    Similar(similar::Args),
    /// Write each song's genre into its tags
    Tag(tag::Args),
    /// List the songs whose genre tag the model doubts
    Check(check::Args),
}

impl Command {
    pub fn run(self, console: &Console) -> Result<()> {
        match self {
            Self::Features(args) => args.run(console),
            Self::Spectrogram(args) => args.run(console),
            Self::Train(args) => args.run(console),
            Self::Evaluate(args) => args.run(console),
            Self::Export(args) => args.run(),
            Self::Rank(args) => args.run(console),
            Self::Similar(args) => args.run(console),
            Self::Check(args) => args.run(console),
            Self::Tag(args) => args.run(console),
        }
    }
}
