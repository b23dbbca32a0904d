use std::io::Write;
use std::path::{Path, PathBuf};

use genrekit::eval::{Evaluation, Plan, Protocol, Report, SummaryTable};
use genrekit::files::{check_output, write_atomically};
use genrekit::{Corpus, Error, Event, Method, Result, Split};

use super::training_args::{DataArgs, FitArgs, list_left_out};
use crate::console::{Console, Format};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("one_split").conflicts_with_all(["folds", "repeats"]))]
#[command(after_help = "\
Examples:
  genrekit evaluate music/ --artists artists.csv --report report.html
  genrekit evaluate music/ --learner logistic,encoder,compact --folds 4")]
pub struct Args {
    #[command(flatten)]
    data: DataArgs,
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    #[arg(default_value = "logistic,knn,svm,forest")]
    #[arg(default_value_ifs = [
        ("protocol", "lau-cnn", "cnn"),
        ("protocol", "el-achkar", "reduction-dense"),
    ])]
    #[arg(help = format!("Any of {}", Method::names().join(", ")))]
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
        let experiment =
            self.fit.experiment(&self.data, self.learner.clone(), self.split(), None, console)?;
        if let Some(path) = &self.report {
            check_output(path, "report", |head| head.starts_with(Report::SIGNATURE.as_bytes()))?;
            console.ignore_closed_pipe();
        }
        let (mut printer, mut evaluations) =
            (Printer::new(console, self.format, &experiment.methods), Vec::new());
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
                    // Write the report even if printing fails, and print even if writing fails.
                    let printed = printer.evaluation(&evaluation);
                    evaluations.push(*evaluation);
                    self.write_report(corpus, plan, &evaluations).and(printed)?;
                }
                _ => {}
            }
            Ok(())
        };
        experiment.evaluate(|task| console.progress(task), observe)
    }

    fn split(&self) -> Split {
        Split::Protocol(match (&self.split, self.protocol, self.holdout) {
            (Some(folder), ..) if folder == Path::new("official") => return Split::Official,
            (Some(folder), ..) => return Split::Lists(folder.clone()),
            (_, Some(Paper::Lau), _) => Protocol::Lau,
            (_, Some(Paper::LauCnn), _) => Protocol::LauCnn,
            (_, Some(Paper::ElAchkar), _) => Protocol::ElAchkar,
            (_, _, Some(fraction)) => Protocol::HoldOut(fraction),
            _ => Protocol::Folds { folds: self.folds, repeats: self.repeats },
        })
    }

    fn write_report(&self, corpus: &Corpus, plan: &Plan, evaluations: &[Evaluation]) -> Result<()> {
        let Some(path) = &self.report else { return Ok(()) };
        let data = &self.data.path;
        let title = data.file_name().unwrap_or(data.as_os_str()).to_string_lossy();
        let skipped = corpus.skipped.iter().map(Error::to_string);
        let notes = Vec::from_iter(skipped.chain(corpus.notes.iter().cloned()));
        let report = Report { title: &title, plan, evaluations, notes: &notes };
        write_atomically(path, |file| Ok(write!(file, "{report}")?))
    }
}

/// Prints each result as soon as it is known.
struct Printer<'a> {
    console: &'a Console,
    format: Format,
    /// The length of the longest learner's name.
    name_width: usize,
    is_only_learner: bool,
    has_described_plan: bool,
    /// The table's header, as last printed.
    header: Vec<String>,
}

impl<'a> Printer<'a> {
    fn new(console: &'a Console, format: Format, methods: &[Method]) -> Self {
        let name_width = methods.iter().map(|method| method.name.len()).max().unwrap_or_default();
        Self {
            console,
            format,
            name_width,
            is_only_learner: methods.len() == 1,
            has_described_plan: false,
            header: Vec::new(),
        }
    }

    fn plan(&mut self, plan: &Plan) -> Result<()> {
        if self.format == Format::Text && !std::mem::replace(&mut self.has_described_plan, true) {
            self.console.line(format_args!("{}.", plan.data()))?;
            self.console.line(plan.description())?;
        }
        Ok(())
    }

    /// Prints a row of the table of learners, and more details if there is only one learner.
    fn evaluation(&mut self, evaluation: &Evaluation) -> Result<()> {
        let console = self.console;
        if self.format == Format::Json {
            return console.json(evaluation);
        }
        if self.header.is_empty() {
            evaluation
                .metrics
                .warning()
                .into_iter()
                .try_for_each(|warning| console.line(warning))?;
        }
        let mut table = SummaryTable::of_learners(std::slice::from_ref(evaluation));
        // The header leaves room for any later row.
        for name in &mut table.header {
            *name = match name.as_str() {
                "learner" => format!("{name:<0$}", self.name_width),
                "95% CI" | "fit" => format!("{name:>11}"),
                _ => format!("{name:>6}"),
            };
        }
        if std::mem::replace(&mut self.header, table.header.clone()) == table.header {
            return console.line(&table.lines()[1]);
        }
        let mut tables = vec![table];
        if self.is_only_learner {
            tables.push(SummaryTable::of_genres(&evaluation.metrics));
            tables.push(SummaryTable::of_confusion(&evaluation.metrics));
        }
        tables
            .iter()
            .try_for_each(|table| console.line("").and_then(|()| console.lines(&table.lines())))
    }
}
