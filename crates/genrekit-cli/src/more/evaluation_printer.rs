//! Prints the results of `evaluate`.

use genrekit::eval::{Evaluation, Plan, SummaryTable};
use genrekit::{Assessment, Method, Result};

use crate::console::{Console, Format};

/// Prints each result as soon as it is known.
pub struct Printer<'a> {
    console: &'a Console,
    format: Format,
    /// The length of the longest learner's name.
    name_width: usize,
    has_described_plan: bool,
    /// The table's header, as last printed.
    header: Vec<String>,
}

impl<'a> Printer<'a> {
    pub fn new(console: &'a Console, format: Format, methods: &[Method]) -> Self {
        let name_width = methods.iter().map(|method| method.name.len()).max().unwrap_or_default();
        Self { console, format, name_width, has_described_plan: false, header: Vec::new() }
    }

    pub fn plan(&mut self, plan: &Plan) -> Result<()> {
        if self.format == Format::Text && !std::mem::replace(&mut self.has_described_plan, true) {
            self.console.line(format_args!("{}.", plan.data()))?;
            self.console.line(plan.description())?;
        }
        Ok(())
    }

    /// Prints a row of the table of learners.
    pub fn evaluation(&mut self, evaluation: &Evaluation) -> Result<()> {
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
        print_tables(&[table], console)
    }

    /// Prints what needs all the learners' results, or the details of the only one.
    pub fn finish(&self, evaluations: &[Evaluation]) -> Result<()> {
        let tables = match (self.format, evaluations) {
            (Format::Json, _) => return Ok(()),
            (_, [only]) => SummaryTable::of_details(&only.metrics),
            _ => vec![SummaryTable::of_pairs(evaluations)],
        };
        print_tables(&tables, self.console)?;
        let mut searches = evaluations.iter().filter_map(Evaluation::describe_search);
        searches.try_for_each(|sentence| self.console.line(sentence))
    }
}

fn print_tables(tables: &[SummaryTable], console: &Console) -> Result<()> {
    let mut filled = tables.iter().filter(|table| !table.rows.is_empty());
    filled.try_for_each(|table| console.line("").and_then(|()| console.lines(&table.lines())))
}

/// Prints the scores of a finished model.
pub fn assessment(found: &Assessment, format: Format, console: &Console) -> Result<()> {
    if format == Format::Json {
        return console.json(found);
    }
    let (metrics, percent) = (&found.metrics, |fraction: f64| format!("{:.1}%", 100.0 * fraction));
    let [low, high] = metrics.accuracy_interval.map(percent);
    console.line(format_args!(
        "On {} tracks, the accuracy is {} ({low} to {high}) among their {} genres, and {} among all the model's labels.",
        metrics.tracks,
        percent(metrics.accuracy),
        metrics.classes.len(),
        percent(found.accuracy_among_all_labels)
    ))?;
    if let (false, Some((roc, precision))) =
        (metrics.label_kind.is_exclusive(), metrics.roc_auc.zip(metrics.pr_auc))
    {
        console.line(format_args!(
            "A track is right if its most probable label is one of its own. ROC-AUC is {roc:.3}, and PR-AUC {precision:.3}."
        ))?;
    }
    console.line(match found.tracks_known_from_training {
        None => "The model has no record of its training data, so these artists may not be unseen.".into(),
        Some(0) => "The model was trained on none of these tracks or artists, going by their names.".into(),
        Some(known) => format!("The model was trained on {known} of these tracks or on their artists, so this overstates its accuracy."),
    })?;
    print_tables(&SummaryTable::of_details(metrics), console)
}
