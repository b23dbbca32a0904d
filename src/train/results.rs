//! Collects the results of an experiment, and keeps its report and its table of predictions up to date.

use std::io::Write;
use std::path::{Path, PathBuf};

use genrekit_core::{Error, Result};
use genrekit_eval::{Evaluation, Plan, Report};
use genrekit_support::files::{check_output, write_atomically};

use super::assessment::Assessment;
use super::corpus::Corpus;
use super::predictions::Predictions;

/// The evaluations so far. Its files are rewritten after each one, so an interrupted run keeps them.
#[derive(Debug)]
pub struct Results {
    evaluations: Vec<Evaluation>,
    title: String,
    command: String,
    report: Option<PathBuf>,
    predictions: Option<(PathBuf, Predictions)>,
}

impl Results {
    /// Prepares for results on `data`. The report records `command`. It fails if a path cannot be
    /// written, or holds anything but an earlier output of its kind.
    pub fn new(
        data: &Path,
        command: String,
        report: Option<PathBuf>,
        predictions: Option<PathBuf>,
    ) -> Result<Self> {
        if let Some(path) = &report {
            check_output(path, "report", |head| head.starts_with(Report::SIGNATURE.as_bytes()))?;
        }
        if let Some(path) = &predictions {
            check_output(path, "table of predictions", Predictions::is_header)?;
        }
        let title = data.file_name().unwrap_or(data.as_os_str()).to_string_lossy().into();
        let predictions = predictions.map(|path| (path, Predictions::default()));
        Ok(Self { evaluations: Vec::new(), title, command, report, predictions })
    }

    /// Each evaluation, with its comparisons to the earlier ones.
    pub fn evaluations(&self) -> &[Evaluation] {
        &self.evaluations
    }

    /// Adds the result of an [`Event::Finished`](crate::Event::Finished). It fails if a file cannot be
    /// written, but keeps the evaluation.
    pub fn add(&mut self, corpus: &Corpus, plan: &Plan, mut evaluation: Evaluation) -> Result<()> {
        let comparisons = self.evaluations.iter().filter_map(|other| evaluation.compare(other));
        evaluation.comparisons = comparisons.collect();
        if let Some((_, table)) = &mut self.predictions {
            let paths = if plan.holds_out_tracks() { &corpus.paths[..] } else { &[] };
            table.add(&evaluation.learner, &evaluation.metrics, paths);
        }
        self.evaluations.push(evaluation);
        self.write_predictions().and(self.write_report(corpus, plan))
    }

    /// Adds a finished model's predictions under its name. It fails if they cannot be written.
    pub fn add_assessment(&mut self, name: &str, assessment: &Assessment) -> Result<()> {
        if let Some((_, table)) = &mut self.predictions {
            table.add(name, &assessment.metrics, &assessment.paths);
        }
        self.write_predictions()
    }

    fn write_predictions(&self) -> Result<()> {
        let Some((path, table)) = &self.predictions else { return Ok(()) };
        write_atomically(path, |file| table.write(file))
    }

    fn write_report(&self, corpus: &Corpus, plan: &Plan) -> Result<()> {
        let Some(path) = &self.report else { return Ok(()) };
        let skipped = corpus.skipped.iter().map(Error::to_string);
        let notes = Vec::from_iter(skipped.chain(corpus.notes.iter().cloned()));
        let report =
            Report { title: &self.title, plan, evaluations: &self.evaluations, notes: &notes };
        write_atomically(path, |file| {
            Ok(file.write_all(report.with_command(&self.command).as_bytes())?)
        })
    }
}
