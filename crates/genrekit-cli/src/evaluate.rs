use std::io::Write;
use std::path::{Path, PathBuf};

use genrekit::classical::{AnyLearner, Recipe};
use genrekit::data::SplitLists;
use genrekit::eval::{Evaluation, Plan, Protocol, Report, SummaryTable};
use genrekit::files::write_atomically;
use genrekit::{Corpus, Error, Result};

use crate::console::{Console, Format, check_output};
use crate::training_args::{DataArgs, FitArgs};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("one_split").conflicts_with_all(["folds", "repeats"]))]
pub struct Args {
    #[command(flatten)]
    data: DataArgs,
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    #[arg(default_value = "logistic,knn,svm,forest")]
    #[arg(help = format!("Any of {}", AnyLearner::NAMES.join(", ")))]
    learner: Vec<AnyLearner>,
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
}

impl Args {
    pub fn run(self, console: &Console) -> Result<()> {
        let recipe = |learner: &AnyLearner| match self.protocol {
            Some(Paper::Lau) => Recipe::lau(learner.clone()),
            None => Recipe::new(learner.clone()),
        };
        let mut recipes = Vec::from_iter(self.learner.iter().map(recipe));
        self.fit.apply(&mut recipes)?;
        if let Some(path) = &self.report {
            check_output(path, "report", |head| head.starts_with(Report::SIGNATURE.as_bytes()))?;
        }
        let lists = self.split.as_ref().filter(|folder| *folder != Path::new("official"));
        let lists = lists.map(SplitLists::read).transpose()?;
        let corpus = self.data.load(console)?;
        let plan = Plan::new(&corpus.data, self.protocol(&corpus, lists)?, self.fit.seed)?;

        let mut evaluations = Vec::new();
        for recipe in &recipes {
            let name = recipe.learner.name();
            match plan.evaluate(name, recipe, console.progress(&format!("Evaluating {name}"))) {
                Ok(evaluation) => evaluations.push(evaluation),
                Err(error) => console.fail(&Error::Unsuitable(format!("{name}: {error}"))),
            }
        }
        console.end_progress();
        if evaluations.is_empty() {
            return Ok(());
        }
        // Neither output may be lost to a failure of the other.
        let written = self.write_report(&corpus, &plan, &evaluations);
        let printed = match self.format {
            Format::Json => evaluations.iter().try_for_each(|evaluation| console.json(evaluation)),
            Format::Text => print(console, &plan, &evaluations),
        };
        written.and(printed)
    }

    fn protocol(&self, corpus: &Corpus, lists: Option<SplitLists>) -> Result<Protocol> {
        if let Some(folder) = &self.split {
            let missing = || Error::parameter("split", "only FMA has an official one");
            let lists = lists.as_ref().or(corpus.split.as_ref()).ok_or_else(missing)?;
            let fold = lists.fold(corpus.data.tracks()).map_err(|error| error.in_file(folder))?;
            return Ok(Protocol::Given(fold));
        }
        Ok(match (self.protocol, self.holdout) {
            (Some(Paper::Lau), _) => Protocol::Lau,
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
