//! Evaluations as tables, and as one self-contained HTML page.

use std::fmt::{self, Display, Formatter};

use html_escape::encode_text as escape;

use crate::{Comparison, Evaluation, Metrics, Plan, plots};

/// A table of scores as text, for a terminal or a page. The first cell of a row names it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SummaryTable {
    /// The name of each column.
    pub header: Vec<String>,
    /// The cells of each row.
    pub rows: Vec<Vec<String>>,
}

fn percent(fraction: impl Into<Option<f64>>) -> String {
    fraction.into().map_or("–".into(), |fraction| format!("{:.1}%", 100.0 * fraction))
}

fn interval([low, high]: [f64; 2]) -> String {
    format!("{:.1}–{:.1}", 100.0 * low, 100.0 * high)
}

impl SummaryTable {
    /// A table with a row of scores for each learner.
    pub fn of_learners(evaluations: &[Evaluation]) -> Self {
        let has_segments = evaluations.iter().any(|e| e.metrics.segments != e.metrics.tracks);
        let has_unscored = evaluations.iter().any(|e| !e.metrics.unscored.is_empty());
        let cells = |evaluation: &Evaluation| {
            let m = &evaluation.metrics;
            let scored = m.classes.iter().filter(|class| class.tracks > 0).count();
            let cells = [
                ("learner", Some(evaluation.learner.clone())),
                ("genres scored", has_unscored.then(|| format!("{scored} of {}", m.classes.len()))),
                ("accuracy", Some(percent(m.accuracy))),
                ("95% CI", Some(interval(m.accuracy_interval))),
                ("segments", has_segments.then(|| percent(m.segment_accuracy))),
                ("95% CI", has_segments.then(|| interval(m.segment_accuracy_interval))),
                ("test", evaluation.test_accuracy.map(percent)),
                ("whole tracks", evaluation.whole_track_accuracy.map(percent)),
                ("their segments", evaluation.whole_track_segment_accuracy.map(percent)),
                ("balanced", Some(percent(m.balanced_accuracy))),
                ("top 3", Some(percent(m.top3_accuracy))),
                ("log loss", Some(format!("{:.3}", m.log_loss))),
                ("confidence", Some(percent(m.mean_confidence))),
                ("fit", Some(format!("{:.3} s", m.fit_seconds))),
            ];
            cells.into_iter().filter_map(|(name, cell)| Some((name.to_owned(), cell?))).unzip()
        };
        let (mut headers, rows): (Vec<Vec<String>>, _) = evaluations.iter().map(cells).unzip();
        Self { header: headers.pop().unwrap_or_default(), rows }
    }

    /// A table with the difference in accuracy for each pair of learners that share their folds. The
    /// more accurate one comes first.
    pub fn of_pairs(evaluations: &[Evaluation]) -> Self {
        let pairs = evaluations
            .iter()
            .enumerate()
            .flat_map(|(index, a)| evaluations[..index].iter().map(move |b| (a, b)));
        let row = |(a, b): (&Evaluation, &Evaluation)| {
            let (a, b) = if a.metrics.accuracy > b.metrics.accuracy { (a, b) } else { (b, a) };
            let Comparison { with, difference, interval: [low, high] } = a.compare(b)?;
            let range = format!("{:+.1} to {:+.1}", 100.0 * low, 100.0 * high);
            Some(vec![
                format!("{} over {with}", a.learner),
                format!("{:+.1}", 100.0 * difference),
                range,
            ])
        };
        let header = ["pair", "points", "95% CI"].map(String::from).into();
        Self { header, rows: pairs.filter_map(row).collect() }
    }

    /// A table with the precision, recall and F1 of each genre.
    pub fn of_genres(metrics: &Metrics) -> Self {
        let rows = metrics.classes.iter().map(|class| {
            let scores = [class.precision, class.recall, class.f1].map(percent);
            [class.label.clone(), class.tracks.to_string()].into_iter().chain(scores).collect()
        });
        let header = ["genre", "tracks", "precision", "recall", "F1"].map(String::from).into();
        Self { header, rows: rows.collect() }
    }

    /// The confusion matrix: a row for each true genre, and a column for each predicted one.
    pub fn of_confusion(metrics: &Metrics) -> Self {
        let labels = || metrics.classes.iter().map(|class| class.label.clone());
        let row = |(label, counts): (String, &Vec<usize>)| {
            std::iter::once(label).chain(counts.iter().map(usize::to_string)).collect()
        };
        let header = std::iter::once("true \\ predicted".into()).chain(labels()).collect();
        Self { header, rows: labels().zip(&metrics.confusion).map(row).collect() }
    }

    /// The lines that [`Display`] writes: the first column is aligned left, and the others right.
    pub fn lines(&self) -> Vec<String> {
        let lines = || std::iter::once(&self.header).chain(&self.rows);
        let width = |column: usize| {
            lines().filter_map(|line| Some(line.get(column)?.chars().count())).max()
        };
        let widths = Vec::from_iter((0..self.header.len()).filter_map(width));
        let align = |(column, (cell, &width)): (usize, (&String, &usize))| match column {
            0 => format!("{cell:<width$}"),
            _ => format!("  {cell:>width$}"),
        };
        lines().map(|line| line.iter().zip(&widths).enumerate().map(align).collect()).collect()
    }

    /// Writes the table as HTML. `style` gives the attributes of the cell at a row and column.
    fn html(
        &self,
        f: &mut Formatter,
        class: &str,
        style: impl Fn(usize, usize) -> String,
    ) -> fmt::Result {
        write!(f, "<div class=\"table {class}\"><table><thead><tr>")?;
        self.header.iter().try_for_each(|name| write!(f, "<th>{}</th>", escape(name)))?;
        write!(f, "</tr></thead><tbody>")?;
        for (row, cells) in self.rows.iter().enumerate() {
            write!(f, "\n<tr><th>{}</th>", escape(&cells[0]))?;
            for (column, cell) in cells[1..].iter().enumerate() {
                write!(f, "<td{}>{}</td>", style(row, column), escape(cell))?;
            }
            write!(f, "</tr>")?;
        }
        writeln!(f, "</tbody></table></div>")
    }
}

impl Display for SummaryTable {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        f.write_str(&self.lines().join("\n"))
    }
}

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
}

impl Display for Report<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let (title, data) = (escape(self.title), self.plan.data());
        writeln!(f, "{}\n<meta charset=\"utf-8\">", Self::SIGNATURE)?;
        writeln!(f, "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">")?;
        writeln!(f, "<title>{title}</title>\n<style>\n{}</style>", include_str!("report.css"))?;
        writeln!(f, "<h1>Genre classifiers on {title}</h1>")?;
        writeln!(f, "<p>{data}. {}</p>", escape(self.plan.description()))?;
        if let Some(warning) = self.evaluations.first().and_then(|first| first.metrics.warning()) {
            writeln!(f, "<p class=\"warning\">{}</p>", escape(&warning))?;
        }
        if !self.evaluations.is_empty() {
            SummaryTable::of_learners(self.evaluations).html(f, "", |_, _| String::new())?;
            writeln!(f, "{}", plots::accuracies(self.evaluations))?;
        }
        writeln!(
            f,
            "<p class=\"note\">Balanced accuracy is the mean recall of the genres. Confidence is \
             the mean probability of the predicted genre, and can be trusted if it is close to the \
             accuracy. Fit is the mean time of one fit.</p>"
        )?;
        let pairs = SummaryTable::of_pairs(self.evaluations);
        if !pairs.rows.is_empty() {
            writeln!(f, "<h2>Differences in accuracy</h2>")?;
            pairs.html(f, "", |_, _| String::new())?;
            writeln!(
                f,
                "<p class=\"note\">An interval that includes 0 does not tell two learners apart.</p>"
            )?;
        }
        self.evaluations.iter().try_for_each(|evaluation| details(f, evaluation))?;
        if !self.notes.is_empty() {
            writeln!(f, "<h2>Left out</h2><ul>")?;
            self.notes.iter().try_for_each(|note| writeln!(f, "<li>{}</li>", escape(note)))?;
            writeln!(f, "</ul>")?;
        }
        Ok(())
    }
}

fn details(f: &mut Formatter, Evaluation { learner, metrics, .. }: &Evaluation) -> fmt::Result {
    writeln!(f, "<h2>{}</h2><div class=\"pair\"><div><h3>By genre</h3>", escape(learner))?;
    SummaryTable::of_genres(metrics).html(f, "", |_, _| String::new())?;
    writeln!(f, "</div><div><h3>Calibration</h3>{}</div></div>", plots::reliability(metrics))?;
    if !metrics.curves.is_empty() {
        let loss =
            plots::curves(&metrics.curves, "Loss", None, |e| [Some(e.loss), e.validation_loss]);
        let accuracy = plots::curves(&metrics.curves, "Accuracy", Some(1.0), |e| {
            [Some(e.accuracy), e.validation_accuracy]
        });
        writeln!(
            f,
            "<h3>Training</h3><div class=\"pair\"><div>{loss}</div><div>{accuracy}</div></div>"
        )?;
        writeln!(
            f,
            "<p class=\"note\">A line for each fold: blue for training, orange for validation.</p>"
        )?;
    }
    writeln!(f, "<h3>Confusion</h3>")?;
    SummaryTable::of_confusion(metrics).html(f, "matrix", |row, column| {
        let counts = &metrics.confusion[row];
        let fraction = counts[column] as f64 / counts.iter().sum::<usize>().max(1) as f64;
        let text_colour = if fraction > 0.65 { ";color:#fff" } else { "" };
        format!(" style=\"background:rgba(37,99,160,{fraction:.2}){text_colour}\"")
    })
}
