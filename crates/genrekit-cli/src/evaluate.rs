use std::collections::HashMap;
use std::io::Write;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use genrekit::classical::Recipe;
use genrekit::data::SplitLists;
use genrekit::eval::{Evaluation, Plan, Protocol, Report, SummaryTable};
use genrekit::files::{check_output, write_atomically};
use genrekit::{AnyMethod, Corpus, CorpusOptions, Error, Result, Settings};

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
        let methods = self.learner.iter().map(|method| self.for_protocol(method));
        let mut methods = methods.collect::<Result<Vec<_>>>()?;
        self.fit.apply(&mut methods, None, console)?;
        if let Some(path) = &self.report {
            check_output(path, "report", |head| head.starts_with(Report::SIGNATURE.as_bytes()))?;
            console.ignore_closed_pipe();
        }
        let lists = self.split.as_ref().filter(|folder| *folder != Path::new("official"));
        let lists = lists.map(SplitLists::read).transpose()?;

        // Learners that take the same input share it, under the number of the first of them.
        let options = Vec::from_iter(methods.iter().map(|method| self.options(method, &methods)));
        let inputs = Vec::from_iter(options.iter().map(|own| {
            let is_same = |other: &CorpusOptions| {
                (own.slices, &own.encoder) == (other.slices, &other.encoder)
            };
            options.iter().position(is_same).unwrap_or_default()
        }));
        for later in (1..methods.len()).filter(|&index| inputs[index] == index) {
            options[later].check(&self.data.path)?;
        }

        let mut printer = Printer::new(console, self.format, &methods);
        let (mut loaded, mut evaluations) = (HashMap::new(), Vec::new());
        for (index, method) in methods.iter().enumerate() {
            if inputs[index] == index {
                let corpus = self.data.load(&options[index], console)?;
                let protocol = self.protocol(&corpus, lists.as_ref(), console)?;
                loaded.insert(index, (corpus, protocol));
            }
            let (corpus, protocol) = &loaded[&inputs[index]];
            let plan = Plan::new(&corpus.data, protocol.clone(), self.fit.seed)?;
            printer.plan(&plan)?;
            let (name, bar) =
                (method.name(), console.progress(&format!("Evaluating {}", method.name())));
            // A network shows its own progress.
            let progress = |share| {
                if !method.is_network() {
                    bar(share)
                }
            };
            match plan.evaluate(name, method, progress) {
                Ok(evaluation) => {
                    console.end_progress();
                    // Neither output may be lost to a failure of the other.
                    let printed = printer.evaluation(&evaluation);
                    evaluations.push(evaluation);
                    self.write_report(corpus, &plan, &evaluations).and(printed)?;
                }
                Err(error) => console.fail(&Error::Unsuitable(format!("{name}: {error}"))),
            }
            loaded.retain(|input, _| inputs[index + 1..].contains(input));
        }
        Ok(())
    }

    /// The papers did not calibrate.
    fn for_protocol(&self, method: &AnyMethod) -> Result<AnyMethod> {
        let mut method = method.clone();
        match (self.protocol, &mut method) {
            (Some(Paper::Lau | Paper::LauCnn), AnyMethod::Classical(recipe)) => {
                *recipe = Recipe::lau(recipe.learner.clone())
            }
            (Some(_), method) if method.is_network() => method.set("calibrate", "false")?,
            _ => {}
        }
        Ok(method)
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

/// Prints each result as soon as it is known.
struct Printer<'a> {
    console: &'a Console,
    format: Format,
    /// The length of the longest learner's name.
    name_width: usize,
    is_lone_learner: bool,
    has_described_plan: bool,
    /// The table's header, as last printed.
    header: Vec<String>,
}

impl<'a> Printer<'a> {
    fn new(console: &'a Console, format: Format, methods: &[AnyMethod]) -> Self {
        let name_width = methods.iter().map(|method| method.name().len()).max().unwrap_or_default();
        Self {
            console,
            format,
            name_width,
            is_lone_learner: methods.len() == 1,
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

    /// A row of the table of learners, and the details of a lone one.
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
        if self.is_lone_learner {
            tables.push(SummaryTable::of_genres(&evaluation.metrics));
            tables.push(SummaryTable::of_confusion(&evaluation.metrics));
        }
        tables.iter().try_for_each(|table| console.line("").and_then(|()| console.table(table)))
    }
}
