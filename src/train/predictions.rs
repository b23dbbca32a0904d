//! Each held-out track's prediction, as CSV.

use std::io::Write;
use std::path::PathBuf;

use genrekit_core::Result;
use genrekit_data::{CsvWriter, name_as_text};
use genrekit_eval::Metrics;

const HEADER: [&str; 6] = ["path", "label", "predicted", "probability", "fold", "learner"];

/// A table with a row for each learner and held-out track.
#[derive(Clone, Debug, Default)]
pub struct Predictions {
    /// Each learner's name, its scores, and the name of each of its held-out tracks.
    learners: Vec<(String, Metrics, Vec<String>)>,
}

impl Predictions {
    /// Whether `head`, the first bytes of a file, are those of such a table.
    pub fn is_header(head: &[u8]) -> bool {
        head.starts_with(HEADER.join(",").as_bytes())
    }

    /// Adds a learner's rows. `paths` are the files of the data's tracks. Where it is empty, as it must
    /// be under a paper's protocol, the tracks' names stand in.
    pub fn add(&mut self, learner: &str, metrics: &Metrics, paths: &[PathBuf]) {
        let names = metrics
            .held_out
            .iter()
            .map(|held| paths.get(held.track).map_or_else(|| held.name.clone(), name_as_text));
        self.learners.push((learner.into(), metrics.clone(), names.collect()));
    }

    /// Writes the table as CSV, with a further column `p_GENRE` for the probability of each genre.
    /// Folds are numbered from 1. It fails if writing does.
    pub fn write(&self, out: impl Write) -> Result<()> {
        let classes = self.learners.iter().flat_map(|(_, metrics, _)| &metrics.classes);
        let labels = std::collections::BTreeSet::from_iter(classes.map(|class| &class.label));
        let columns = labels.iter().map(|label| format!("p_{label}"));
        let mut csv = CsvWriter::new(out, HEADER.map(String::from).into_iter().chain(columns))?;
        for (learner, metrics, names) in &self.learners {
            let classes = labels
                .iter()
                .map(|&label| metrics.classes.iter().position(|class| class.label == *label));
            let classes = Vec::from_iter(classes);
            for (held, name) in metrics.held_out.iter().zip(names) {
                csv.text(name)?
                    .text(&held.label)?
                    .text(&held.predicted)?
                    .number(held.confidence())?;
                csv.number(held.fold as u32 + 1)?.text(learner)?;
                for class in &classes {
                    csv.number(class.map_or(0.0, |class| held.probabilities[class]))?;
                }
                csv.end_row()?;
            }
        }
        Ok(())
    }
}
