//! Prints the results of `evaluate`.

use genrekit::eval::{Comparison, Evaluation, Plan, SummaryTable};
use genrekit::{Assessment, Method, Result};

use crate::console::{Console, Format};

/// Prints each result as soon as it is known.
pub struct Printer<'a> {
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
    pub fn new(console: &'a Console, format: Format, methods: &[Method]) -> Self {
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

    pub fn plan(&mut self, plan: &Plan) -> Result<()> {
        if self.format == Format::Text && !std::mem::replace(&mut self.has_described_plan, true) {
            self.console.line(format_args!("{}.", plan.data()))?;
            self.console.line(plan.description())?;
        }
        Ok(())
    }

    /// Prints a row of the table of learners, and more details if there is only one learner.
    pub fn evaluation(&mut self, evaluation: &Evaluation, earlier: &[Evaluation]) -> Result<()> {
        let console = self.console;
        if self.format == Format::Json {
            let comparisons =
                earlier.iter().filter_map(|other| evaluation.compare(other)).collect();
            return console.json(&Compared { evaluation, comparisons });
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

    /// Prints what needs all the learners' results.
    pub fn finish(&self, evaluations: &[Evaluation]) -> Result<()> {
        if self.format == Format::Json {
            return Ok(());
        }
        let (console, pairs) = (self.console, SummaryTable::of_pairs(evaluations));
        if !pairs.rows.is_empty() {
            console.line("").and_then(|()| console.lines(&pairs.lines()))?;
        }
        for Evaluation { learner, chosen, .. } in
            evaluations.iter().filter(|one| !one.chosen.is_empty())
        {
            let counts = Vec::from_iter(
                chosen.iter().map(|(settings, count)| format!("{settings} in {count}")),
            );
            console.line(format_args!(
                "The search for {learner} chose {} of the folds.",
                counts.join(", ")
            ))?;
        }
        Ok(())
    }
}

#[derive(serde::Serialize)]
struct Compared<'a> {
    #[serde(flatten)]
    evaluation: &'a Evaluation,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    comparisons: Vec<Comparison>,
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
    console.line(match found.tracks_known_from_training {
        None => "The model has no record of its training data, so these artists may not be unseen.".into(),
        Some(0) => "The model was trained on none of these tracks or artists, going by their names.".into(),
        Some(known) => format!("The model was trained on {known} of these tracks or on their artists, so this overstates its accuracy."),
    })?;
    let tables = [SummaryTable::of_genres(metrics), SummaryTable::of_confusion(metrics)];
    tables
        .iter()
        .try_for_each(|table| console.line("").and_then(|()| console.lines(&table.lines())))
}
