use std::num::NonZeroUsize;
use std::path::PathBuf;

use genrekit::data::{CsvWriter, find_audio};
use genrekit::{Prediction, Result};
use serde::Serialize;

use crate::console::Console;
use crate::model_args::ModelArgs;

#[derive(clap::Args)]
pub struct Args {
    /// Audio files, or folders to search
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The number of genres to show
    #[arg(long, value_name = "K", default_value = "3")]
    top: NonZeroUsize,
    /// How to print the results
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    format: Format,
    #[command(flatten)]
    model: ModelArgs,
}

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
enum Format {
    #[default]
    Text,
    Json,
    Csv,
}

#[derive(Serialize)]
struct Line<'a> {
    path: &'a str,
    #[serde(flatten)]
    prediction: Option<Prediction>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
}

impl Args {
    pub fn run(self, console: &Console) -> Result<()> {
        let model = self.model.load(console)?;
        let paths = Vec::from_iter(find_audio(&self.paths).into_iter().map(|file| file.path));
        let header = ["path", "rank", "label", "probability", "reason", "error"];
        let csv = (self.format == Format::Csv).then(|| CsvWriter::new(console.out(), header));
        let mut csv = csv.transpose()?;

        model.classify_files(&paths, console.progress("Classifying"), |path, outcome| {
            let error = outcome.as_ref().err().inspect(|error| console.fail(error));
            let error = error.map(|error| error.kind().to_string());
            let mut line = Line { path: &path.to_string_lossy(), prediction: outcome.ok(), error };
            line.prediction.iter_mut().for_each(|found| found.genres.truncate(self.top.get()));
            match &mut csv {
                Some(csv) => line.write_csv(csv),
                None if self.format == Format::Json => console.json(&line),
                None => line.write_text(console),
            }
        })
    }
}

impl Line<'_> {
    fn write_text(&self, console: &Console) -> Result<()> {
        let Some(prediction) = &self.prediction else { return Ok(()) };
        console.line(self.path)?;
        if let Some(reason) = prediction.reason {
            console.line(format_args!("  no genre: {reason}"))?;
        }
        prediction.genres.iter().try_for_each(|genre| {
            console.line(format_args!("  {:>5.1}%  {}", 100.0 * genre.probability, genre.label))
        })
    }

    /// A row for each genre, or one row that says why there is none.
    fn write_csv(&self, csv: &mut CsvWriter<impl std::io::Write>) -> Result<()> {
        let genres = self.prediction.as_ref().map_or(&[][..], |found| &found.genres);
        for (rank, genre) in (1..).zip(genres) {
            csv.text(self.path)?.number(rank)?.text(&genre.label)?.number(genre.probability)?;
            csv.text("")?.text("")?.end_row()?;
        }
        if genres.is_empty() {
            let reason = self.prediction.as_ref().and_then(|found| found.reason);
            csv.text(self.path)?.text("")?.text("")?.text("")?;
            csv.text(&reason.map(|reason| reason.to_string()).unwrap_or_default())?;
            csv.text(self.error.as_deref().unwrap_or_default())?.end_row()?;
        }
        Ok(())
    }
}
