use std::path::PathBuf;

use genrekit::{FeatureTable, Result};

use crate::console::Console;
use crate::model_args::DeviceArgs;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  genrekit features song.mp3
  genrekit features music/ --out features.csv
  genrekit features music/ --encoder openai/whisper-tiny --out embeddings.csv")]
pub struct Args {
    /// Audio files, or folders to search. A genre folder's name becomes the label.
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Write a row for each segment of this length, not for each file
    #[arg(long, value_name = "SECONDS")]
    segment: Option<f64>,
    /// Leave out the columns artist and album, which tagged files otherwise get
    #[arg(long)]
    gtzan_layout: bool,
    /// The .csv, .tsv or .parquet file to write [default: CSV on standard output]. A rerun reads
    /// only new and changed files.
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    #[command(flatten)]
    device: DeviceArgs,
}

impl Args {
    pub fn run(self, console: &Console) -> Result<()> {
        let table = match self.device.named_encoder(console)? {
            Some(encoder) => FeatureTable::of_encoder(&encoder, self.segment)?,
            None => FeatureTable::new(self.segment)?,
        };
        let table = if self.gtzan_layout { table.in_gtzan_layout() } else { table };
        let (files, progress) = (console.find_audio(&self.paths), console.progress("Extracting"));
        let skip = |error| console.fail(&error);
        let Some(path) = &self.out else {
            return table.write(&files, console.out(), progress, skip).map(drop);
        };
        let reused = table.update(&files, path, progress, skip)?.reused;
        if reused > 0 {
            console.note(format_args!("{reused} of {} files were done already", files.len()));
        }
        Ok(())
    }
}
