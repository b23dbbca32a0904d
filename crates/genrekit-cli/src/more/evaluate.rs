use std::path::{Path, PathBuf};

use genrekit::eval::Protocol;
use genrekit::{Event, Method, Model, Result, Results, Split};

use super::evaluation_printer::{self, Printer};
use super::training_args::{DataArgs, FitArgs, list_left_out};
use crate::console::{Console, Format};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("one_split").conflicts_with_all(["folds", "repeats"]))]
#[command(after_help = "\
Examples:
  genrekit evaluate music/ --artists artists.csv --report report.html
  genrekit evaluate music/ --learner logistic,encoder,compact --folds 4
  genrekit evaluate music/ --learner svm --search c=1,10,100 --predictions predictions.csv
  genrekit evaluate music/ --model built-in")]
pub struct Args {
    #[command(flatten)]
    data: DataArgs,
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    #[arg(help = format!(
        "Any of {} [default: logistic,knn,svm,forest, or a paper's network]", Method::names().join(", ")
    ))]
    learner: Vec<Method>,
    /// The number of folds
    #[arg(long, value_name = "K", default_value_t = 10)]
    folds: usize,
    /// How many times to repeat cross-validation, with new folds each time
    #[arg(long, value_name = "N", default_value_t = 1)]
    repeats: usize,
    /// Instead of folds, hold out this fraction of the tracks once, such as 0.2
    #[arg(long, value_name = "FRACTION", group = "one_split")]
    holdout: Option<f64>,
    /// Instead of folds, use the train, valid and test lists in a folder; for FMA, `official`
    #[arg(long, value_name = "DIR", group = "one_split")]
    split: Option<PathBuf>,
    /// Repeat a paper's protocol, including its data leakage
    #[arg(long, value_enum, value_name = "NAME", group = "one_split", ignore_case = true)]
    protocol: Option<Paper>,
    /// Score this model as it is: a file, or built-in. --aliases maps its labels and the data's.
    #[arg(long, value_name = "FILE", conflicts_with_all = [
        "learner", "folds", "repeats", "one_split", "report", "settings", "search", "features", "segment"
    ])]
    model: Option<PathBuf>,
    /// Also write each track's fold, label and probabilities as CSV
    #[arg(long, value_name = "FILE")]
    predictions: Option<PathBuf>,
    /// Also write an HTML report with plots
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
    /// How to print the results
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    format: Format,
    #[command(flatten)]
    fit: FitArgs,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Paper {
    /// Lau and Ajoodha: raw features, min-max scaling, shuffled rows, 80/20 and 3 × 10 folds
    Lau,
    /// Lau and Ajoodha's CNN: shuffled rows, and only the 80/20 split
    LauCnn,
    /// El Achkar et al.: equal genres, three slices a track, shuffled, in ten 8/1/1 folds
    ElAchkar,
}

impl Args {
    pub fn run(self, console: &Console) -> Result<()> {
        let words = std::env::args_os().skip(1).map(|word| quoted(&word.to_string_lossy()));
        let command = format!("genrekit {}", Vec::from_iter(words).join(" "));
        let mut results =
            Results::new(&self.data.path, command, self.report.clone(), self.predictions.clone())?;
        if self.report.is_some() || self.predictions.is_some() {
            console.ignore_closed_pipe();
        }
        if let Some(model) = &self.model {
            return self.assess(model, results, console);
        }
        let experiment =
            self.fit.experiment(&self.data, self.learner.clone(), self.split(), None, console)?;
        let mut printer = Printer::new(console, self.format, &experiment.methods);
        let observe = |event: Event| {
            match event {
                Event::Loaded(corpus) => list_left_out(corpus, console),
                Event::MissingTracks(missing @ [first, ..]) => console.note(format_args!(
                    "left out: listed tracks that the data lacks, such as {first}: {}",
                    missing.len()
                )),
                Event::Starting(plan) => printer.plan(plan)?,
                Event::Finished(_, _, Err(error)) => console.fail(&error),
                Event::Finished(corpus, plan, Ok(evaluation)) => {
                    console.end_progress();
                    // Print even if writing fails.
                    let written = results.add(corpus, plan, *evaluation);
                    written.and(
                        results
                            .evaluations()
                            .last()
                            .map_or(Ok(()), |last| printer.evaluation(last)),
                    )?;
                }
                _ => {}
            }
            Ok(())
        };
        experiment.evaluate(|task| console.progress(task), observe)?;
        printer.finish(results.evaluations())
    }

    fn assess(&self, path: &Path, mut results: Results, console: &Console) -> Result<()> {
        let (options, encoder) = (self.data.options(console), self.fit.device.options());
        let (data, progress) = (&self.data.path, console.progress("Classifying"));
        let found = if genrekit::onnx::has_onnx_extension(path) {
            genrekit::assess(&genrekit::load_onnx(path, &encoder)?, data, &options, progress)?
        } else {
            let mut model =
                if path == Path::new("built-in") { Model::built_in() } else { Model::load(path)? };
            let device = model.prepare_with_progress(&encoder, console.progress("Downloading"))?;
            self.fit.device.announce(device, console)?;
            model.assess(data, &options, progress)?
        };
        console.end_progress();
        found.skipped.iter().for_each(|error| console.fail(error));
        found.notes.iter().for_each(|note| console.note(format_args!("left out: {note}")));
        let written = results.add_assessment(&path.to_string_lossy(), &found);
        written.and(evaluation_printer::assessment(&found, self.format, console))
    }

    fn split(&self) -> Split {
        Split::Protocol(match (&self.split, self.protocol, self.holdout) {
            (Some(name), ..) => return Split::named(name.clone()),
            (_, Some(Paper::Lau), _) => Protocol::Lau,
            (_, Some(Paper::LauCnn), _) => Protocol::LauCnn,
            (_, Some(Paper::ElAchkar), _) => Protocol::ElAchkar,
            (_, _, Some(fraction)) => Protocol::HoldOut(fraction),
            _ => Protocol::Folds { folds: self.folds, repeats: self.repeats },
        })
    }
}

/// A word as it is typed in a POSIX shell.
fn quoted(word: &str) -> String {
    let is_plain = |c: char| c.is_alphanumeric() || "-_./,=:".contains(c);
    if !word.is_empty() && word.chars().all(is_plain) {
        return word.into();
    }
    format!("'{}'", word.replace('\'', r"'\''"))
}
