//! Evaluations as one self-contained HTML page.

use std::fmt::{self, Display, Formatter};

use html_escape::encode_text as escape;

use crate::map::TrackMap;
use crate::ranking::mean;
use crate::summary_table::percent;
use crate::{Evaluation, Metrics, Plan, SummaryTable, plots};

/// The number of mistakes that are listed for each learner.
const MISTAKES: usize = 10;

/// An HTML page that needs no other file and runs no script. Its [`Display`] is the page.
#[derive(Clone, Copy, Debug)]
pub struct Report<'a> {
    /// The heading, such as the name of the data.
    pub title: &'a str,
    /// The plan that the evaluations ran on.
    pub plan: &'a Plan<'a>,
    /// The scores of each learner.
    pub evaluations: &'a [Evaluation],
    /// Remarks about the data, such as the files that were skipped.
    pub notes: &'a [String],
}

impl Report<'_> {
    /// The text that every report starts with, which identifies the file.
    pub const SIGNATURE: &'static str =
        "<!DOCTYPE html>\n<meta name=\"generator\" content=\"genrekit\">";

    /// The page, with the command that repeats the run.
    pub fn with_command(&self, command: &str) -> String {
        fmt::from_fn(|f| self.write(f, Some(command))).to_string()
    }

    fn write(&self, f: &mut Formatter, command: Option<&str>) -> fmt::Result {
        let (title, data) = (escape(self.title), self.plan.data());
        writeln!(f, "{}\n<meta charset=\"utf-8\">", Self::SIGNATURE)?;
        writeln!(f, "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">")?;
        writeln!(f, "<title>{title}</title>\n<style>\n{}</style>", include_str!("report.css"))?;
        writeln!(f, "<h1>Genre classifiers on {title}</h1>")?;
        command.iter().try_for_each(|command| writeln!(f, "<pre>{}</pre>", escape(command)))?;
        note(f, &format!("genrekit {}, seed {}.", env!("CARGO_PKG_VERSION"), self.plan.seed()))?;
        writeln!(f, "<p>{data}. {}</p>", escape(self.plan.description()))?;
        if let Some(first) = self.evaluations.first() {
            self.scores(f, &first.metrics)?;
        }
        if let Some(map) = TrackMap::new(data) {
            writeln!(f, "<h2>Map of the tracks</h2>\n{map}")?;
        }
        self.evaluations.iter().try_for_each(|evaluation| self.details(f, evaluation))?;
        if !self.notes.is_empty() {
            writeln!(f, "<h2>Left out</h2><ul>")?;
            self.notes.iter().try_for_each(|note| writeln!(f, "<li>{}</li>", escape(note)))?;
            writeln!(f, "</ul>")?;
        }
        Ok(())
    }

    fn scores(&self, f: &mut Formatter, first: &Metrics) -> fmt::Result {
        if let Some(warning) = first.warning() {
            writeln!(f, "<p class=\"warning\">{}</p>", escape(&warning))?;
        }
        table(f, &SummaryTable::of_learners(self.evaluations))?;
        writeln!(f, "{}", plots::accuracies(self.evaluations, first.chance_accuracy))?;
        let explanation = if first.label_kind.is_exclusive() {
            "Balanced accuracy is the mean recall of the genres.".into()
        } else {
            let scored = first.classes.iter().filter(|class| class.pr_auc.is_some());
            let chance = mean(scored.map(|class| class.tracks as f64 / first.tracks as f64));
            format!(
                "A track is right if its most probable label is one of its own. ROC-AUC and PR-AUC are \
                 means over the labels, and by chance would be 0.5 and {:.3}.",
                chance.unwrap_or_default()
            )
        };
        note(
            f,
            &format!(
                "The orange line is chance: always predicting the most common genre is right for {} of the \
             tracks. {explanation} Confidence is the mean probability of the predicted genre, and can \
             be trusted if it is close to the accuracy. Fit is the mean time of one fit.",
                percent(first.chance_accuracy)
            ),
        )?;
        let pairs = SummaryTable::of_pairs(self.evaluations);
        if !pairs.rows.is_empty() {
            writeln!(f, "<h2>Differences between learners</h2>")?;
            table(f, &pairs)?;
            note(f, "An interval that includes 0 does not tell two learners apart.")?;
        }
        Ok(())
    }

    fn details(&self, f: &mut Formatter, evaluation: &Evaluation) -> fmt::Result {
        let Evaluation { learner, metrics, settings, .. } = evaluation;
        writeln!(f, "<h2>{}</h2>", escape(learner))?;
        let settings =
            Vec::from_iter(settings.iter().map(|(name, value)| format!("{name}={value}")));
        let settings = (!settings.is_empty()).then(|| format!("Settings: {}", settings.join(" ")));
        settings
            .into_iter()
            .chain(evaluation.describe_search())
            .try_for_each(|text| note(f, &text))?;
        writeln!(f, "<div class=\"pair\"><div><h3>By genre</h3>")?;
        table(f, &SummaryTable::of_genres(metrics))?;
        writeln!(f, "</div><div><h3>Calibration</h3>{}</div></div>", plots::reliability(metrics))?;
        training_curves(f, metrics).and(confusion(f, metrics))?;
        let mistakes = SummaryTable::of_mistakes(metrics, MISTAKES);
        if self.plan.holds_out_tracks() && !mistakes.rows.is_empty() {
            writeln!(f, "<h3>The most confident mistakes</h3>")?;
            table(f, &mistakes)?;
        }
        Ok(())
    }
}

impl Display for Report<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        self.write(f, None)
    }
}

fn note(f: &mut Formatter, text: &str) -> fmt::Result {
    writeln!(f, "<p class=\"note\">{}</p>", escape(text))
}

fn table(f: &mut Formatter, table: &SummaryTable) -> fmt::Result {
    table.html(f, "", |_, _| String::new())
}

fn training_curves(f: &mut Formatter, Metrics { curves, .. }: &Metrics) -> fmt::Result {
    if curves.is_empty() {
        return Ok(());
    }
    let loss = plots::curves(curves, "Loss", None, |e| [Some(e.loss), e.validation_loss]);
    let accuracy =
        plots::curves(curves, "Accuracy", Some(1.0), |e| [Some(e.accuracy), e.validation_accuracy]);
    writeln!(
        f,
        "<h3>Training</h3><div class=\"pair\"><div>{loss}</div><div>{accuracy}</div></div>"
    )?;
    note(f, "A line for each fold: blue for training, orange for validation.")
}

fn confusion(f: &mut Formatter, metrics: &Metrics) -> fmt::Result {
    if metrics.confusion.is_empty() {
        return Ok(());
    }
    writeln!(f, "<h3>Confusion</h3>")?;
    SummaryTable::of_confusion(metrics).html(f, "matrix", |row, column| {
        let counts = &metrics.confusion[row];
        let fraction = counts[column] as f64 / counts.iter().sum::<usize>().max(1) as f64;
        let text_colour = if fraction > 0.65 { ";color:#fff" } else { "" };
        format!(" style=\"background:rgba(37,99,160,{fraction:.2}){text_colour}\"")
    })
}
