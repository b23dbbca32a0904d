use std::io::Write;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use genrekit::classical::Recipe;
use genrekit::data::SplitLists;
use genrekit::eval::{Evaluation, Plan, Protocol, Report, SummaryTable};
use genrekit::files::{check_output, write_atomically};
use genrekit::{AnyMethod, Corpus, CorpusOptions, Error, Result};

use crate::console::{Console, Format};
use crate::training_args::{DataArgs, FitArgs};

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
    #[arg(default_value_ifs = [("protocol", "lau-cnn", "cnn"), ("protocol", "el-achkar", "reduction-dense")])]
    #[arg(help = format!("Any of {}", AnyMethod::names().join(", ")))]
    learner: Vec<AnyMethod>,
    /// The number of folds
    #[arg(long, value_name = "K", default_value_t = 10)]
    folds: usize,
    /// How many times to deal the folds anew
    #[arg(long, value_name = "N", default_value_t = 1)]
    repeats: usize,
    /// Instead of folds, hold out this share of the tracks once, such as 0.2
    #[arg(long, value_name = "SHARE", group = "one_split")]
    holdout: Option<f64>,
    /// Instead of folds, use the train, valid and test lists in a folder; for FMA, `official`
    #[arg(long, value_name = "DIR", group = "one_split")]
    split: Option<PathBuf>,
    /// Repeat a paper's protocol, with its leaks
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
    /// The same for their CNN: the 80/20 split alone
    LauCnn,
    /// El Achkar et al.: equal genres, three slices a track, shuffled, in ten 8/1/1 folds
    ElAchkar,
}

impl Args {
    pub fn run(self, console: &Console) -> Result<()> {
        let for_protocol = |method: &AnyMethod| match (self.protocol, method) {
            (Some(Paper::Lau | Paper::LauCnn), AnyMethod::Classical(recipe)) => {
                AnyMethod::Classical(Recipe::lau(recipe.learner.clone()))
            }
            _ => method.clone(),
        };
        let mut methods = Vec::from_iter(self.learner.iter().map(for_protocol));
        self.fit.apply(&mut methods, None, console)?;
        if let Some(path) = &self.report {
            check_output(path, "report", |head| head.starts_with(Report::SIGNATURE.as_bytes()))?;
        }
        let lists = self.split.as_ref().filter(|folder| *folder != Path::new("official"));
        let lists = lists.map(SplitLists::read).transpose()?;

        // Learners that take the same input share it. Folds depend on the tracks alone.
        let input = |method: &AnyMethod| {
            let CorpusOptions { slices, encoder, .. } = self.options(method, &methods);
            (slices, encoder)
        };
        let mut by_input = Vec::from_iter(&methods);
        by_input
            .sort_by_key(|method| methods.iter().position(|other| input(other) == input(method)));
        let mut groups = by_input.chunk_by(|a, b| input(a) == input(b)).peekable();
        let mut evaluations = Vec::new();
        while let Some(group) = groups.next() {
            let corpus = self.data.load(&self.options(group[0], &methods), console)?;
            let plan = Plan::new(
                &corpus.data,
                self.protocol(&corpus, lists.as_ref(), console)?,
                self.fit.seed,
            )?;
            for &method in group {
                let (name, bar) =
                    (method.name(), console.progress(&format!("Evaluating {}", method.name())));
                // A network shows its own progress.
                let progress = |share| {
                    if !method.is_network() {
                        bar(share)
                    }
                };
                match plan.evaluate(name, method, progress) {
                    Ok(evaluation) => evaluations.push(evaluation),
                    Err(error) => console.fail(&Error::Unsuitable(format!("{name}: {error}"))),
                }
            }
            if groups.peek().is_none() && !evaluations.is_empty() {
                console.end_progress();
                evaluations.sort_by_key(|done| {
                    methods.iter().position(|method| method.name() == done.learner)
                });
                // Neither output may be lost to a failure of the other.
                let written = self.write_report(&corpus, &plan, &evaluations);
                let printed = match self.format {
                    Format::Json => evaluations.iter().try_for_each(|line| console.json(line)),
                    Format::Text => print(console, &plan, &evaluations),
                };
                written.and(printed)?;
            }
        }
        Ok(())
    }

    /// The papers drew audio at the level that it had.
    fn options(&self, method: &AnyMethod, all: &[AnyMethod]) -> CorpusOptions {
        let mut options = self.fit.options(&self.data, method, all);
        if let (Some(paper), Some(slices)) = (self.protocol, &mut options.slices) {
            slices.level_free = false;
            if matches!(paper, Paper::ElAchkar) {
                options.examples_per_track = options.examples_per_track.or(NonZeroUsize::new(3));
            }
        }
        options
    }

    fn protocol(
        &self,
        corpus: &Corpus,
        lists: Option<&SplitLists>,
        console: &Console,
    ) -> Result<Protocol> {
        if let Some(folder) = &self.split {
            let missing = || Error::parameter("split", "only FMA has an official one");
            let lists = lists.or(corpus.split.as_ref()).ok_or_else(missing)?;
            let fold = lists.fold(corpus.data.tracks()).map_err(|error| error.in_file(folder))?;
            if let missing @ [first, ..] = &lists.missing(corpus.data.tracks())[..] {
                let count = missing.len();
                console.note(format_args!(
                    "left out: listed tracks that the data lacks, such as {first}: {count}"
                ));
            }
            return Ok(Protocol::Given(fold));
        }
        Ok(match (self.protocol, self.holdout) {
            (Some(Paper::Lau), _) => Protocol::Lau,
            (Some(Paper::LauCnn), _) => Protocol::LauCnn,
            (Some(Paper::ElAchkar), _) => Protocol::ElAchkar,
            (None, Some(share)) => Protocol::HoldOut(share),
            (None, None) => Protocol::Folds { folds: self.folds, repeats: self.repeats },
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

/// The learners side by side, and the details of a lone one.
fn print(console: &Console, plan: &Plan, evaluations: &[Evaluation]) -> Result<()> {
    console.line(format_args!("{}.", plan.data()))?;
    console.line(plan.description())?;
    evaluations[0].metrics.warning().into_iter().try_for_each(|warning| console.line(warning))?;
    let mut tables = vec![SummaryTable::of_learners(evaluations)];
    if let [only] = evaluations {
        tables.push(SummaryTable::of_genres(&only.metrics));
        tables.push(SummaryTable::of_confusion(&only.metrics));
    }
    tables.iter().try_for_each(|table| console.line("").and_then(|()| console.table(table)))
}
