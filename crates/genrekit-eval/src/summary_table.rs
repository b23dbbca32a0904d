//! Scores as tables, for a terminal or a page.

use std::fmt::{self, Display, Formatter};

use html_escape::encode_text as escape;

use crate::{Comparison, Evaluation, HeldOut, Metrics};

/// A table of scores as text, for a terminal or a page. The first cell of a row names it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SummaryTable {
    /// The name of each column.
    pub header: Vec<String>,
    /// The cells of each row.
    pub rows: Vec<Vec<String>>,
}

pub(crate) fn percent(fraction: impl Into<Option<f64>>) -> String {
    fraction.into().map_or("–".into(), |fraction| format!("{:.1}%", 100.0 * fraction))
}

fn area(area: Option<f64>) -> String {
    area.map_or("–".into(), |area| format!("{area:.3}"))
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
            let has_one_label = m.label_kind.is_exclusive();
            let cells = [
                ("learner", Some(evaluation.learner.clone())),
                ("genres scored", has_unscored.then(|| format!("{scored} of {}", m.classes.len()))),
                ("ROC-AUC", (!has_one_label).then(|| area(m.roc_auc))),
                ("PR-AUC", (!has_one_label).then(|| area(m.pr_auc))),
                (if has_one_label { "accuracy" } else { "top 1" }, Some(percent(m.accuracy))),
                ("95% CI", Some(interval(m.accuracy_interval))),
                ("segments", has_segments.then(|| percent(m.segment_accuracy))),
                ("95% CI", has_segments.then(|| interval(m.segment_accuracy_interval))),
                ("test", evaluation.test_accuracy.map(percent)),
                ("whole tracks", evaluation.whole_track_accuracy.map(percent)),
                ("their segments", evaluation.whole_track_segment_accuracy.map(percent)),
                ("balanced", has_one_label.then(|| percent(m.balanced_accuracy))),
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

    /// A table with the [difference](Comparison) for each pair of learners that share their folds. The
    /// better one comes first.
    pub fn of_pairs(evaluations: &[Evaluation]) -> Self {
        let pairs = evaluations
            .iter()
            .enumerate()
            .flat_map(|(index, a)| evaluations[..index].iter().map(move |b| (a, b)));
        let row = |(a, b): (&Evaluation, &Evaluation)| {
            let known = a.comparisons.iter().find(|known| known.with == b.learner).cloned();
            let Comparison { difference, interval: [low, high], .. } =
                known.or_else(|| a.compare(b))?;
            let (a, b, low, high) =
                if difference > 0.0 { (a, b, low, high) } else { (b, a, -high, -low) };
            let range = format!("{:+.1} to {:+.1}", 100.0 * low, 100.0 * high);
            Some(vec![
                format!("{} over {}", a.learner, b.learner),
                format!("{:+.1}", 100.0 * difference.abs()),
                range,
            ])
        };
        let has_one_label = evaluations.iter().all(|one| one.metrics.label_kind.is_exclusive());
        let header = ["pair", if has_one_label { "points" } else { "ROC-AUC points" }, "95% CI"]
            .map(String::from)
            .into();
        Self { header, rows: pairs.filter_map(row).collect() }
    }

    /// A table with the precision, recall and F1 of each genre, and for multi-label data its ROC-AUC
    /// and PR-AUC.
    pub fn of_genres(metrics: &Metrics) -> Self {
        let columns = if metrics.label_kind.is_exclusive() { 5 } else { 7 };
        let rows = metrics.classes.iter().map(|class| {
            let scores = [class.precision, class.recall, class.f1].map(percent);
            let cells = [class.label.clone(), class.tracks.to_string()].into_iter().chain(scores);
            cells.chain([class.roc_auc, class.pr_auc].map(area)).take(columns).collect()
        });
        let header = ["genre", "tracks", "precision", "recall", "F1", "ROC-AUC", "PR-AUC"];
        Self { header: header.map(String::from)[..columns].into(), rows: rows.collect() }
    }

    /// The tables of one learner: by genre, and its confusion matrix if it has one.
    pub fn of_details(metrics: &Metrics) -> Vec<Self> {
        let confusion = (!metrics.confusion.is_empty()).then(|| Self::of_confusion(metrics));
        [Self::of_genres(metrics)].into_iter().chain(confusion).collect()
    }

    /// The `count` wrong predictions with the highest probability, with each track at most once.
    pub fn of_mistakes(metrics: &Metrics, count: usize) -> Self {
        let mut wrong = Vec::from_iter(metrics.held_out.iter().filter(|track| !track.is_right()));
        wrong.sort_by(|a, b| b.confidence().total_cmp(&a.confidence()));
        let mut seen = std::collections::HashSet::new();
        let row = |track: &HeldOut| {
            let probability = percent(f64::from(track.confidence()));
            vec![track.name.clone(), track.label.clone(), track.predicted.clone(), probability]
        };
        let rows = wrong.into_iter().filter(|track| seen.insert(track.track)).take(count).map(row);
        let header = ["track", "label", "predicted", "probability"].map(String::from).into();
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
    pub(crate) fn html(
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
