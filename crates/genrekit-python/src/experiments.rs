//! Training and evaluating. Each call also returns its warnings.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use genrekit::data::{Collection, TableOptions};
use genrekit::eval::Protocol;
use genrekit::{
    Corpus, CorpusOptions, Error, Event, Experiment, GenreTagOptions, Result, Results, Split,
};
use pyo3::prelude::*;

use crate::errors::{detached, interruptible};
use crate::model::{Model, encoder_options, json};
use crate::options::{cache, with_jobs};

/// The keywords of `DATA_OPTIONS` in `_data.py`.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Data {
    path: PathBuf,
    segment: Option<f64>,
    artists: Option<PathBuf>,
    ignore_tags: bool,
    labels: Option<String>,
    multi_label: bool,
    top_labels: Option<NonZeroUsize>,
    aliases: Option<PathBuf>,
    min_artists: usize,
    root: Option<PathBuf>,
    subset: Option<String>,
    group: Option<String>,
    independent_rows: bool,
    ignore: Vec<String>,
    cache: bool,
    n_jobs: Option<NonZeroUsize>,
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Fit {
    learners: Vec<String>,
    settings: Vec<(String, String)>,
    search: Vec<(String, Vec<String>)>,
    encoder: Option<String>,
    features: bool,
    whole_songs: bool,
    seed: u64,
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Run {
    folds: usize,
    repeats: usize,
    holdout: Option<f64>,
    split: Option<PathBuf>,
    protocol: Option<String>,
    command: String,
    report: Option<PathBuf>,
    predictions: Option<PathBuf>,
}

impl Data {
    fn options(&self) -> Result<CorpusOptions> {
        Ok(CorpusOptions {
            segment_seconds: self.segment,
            artists: self.artists.clone(),
            ignore_tags: self.ignore_tags,
            labels: self.labels.as_deref().map(str::parse).transpose()?.unwrap_or_default(),
            multi_label: self.multi_label,
            top_labels: self.top_labels,
            root: self.root.clone(),
            subset: self.subset.as_deref().map(str::parse).transpose()?,
            tags: GenreTagOptions {
                aliases: self.aliases.clone(),
                min_artists: self.min_artists,
                history: None,
            },
            table: TableOptions {
                group: self.group.clone(),
                independent_rows: self.independent_rows,
                ignore: self.ignore.clone(),
                ..Default::default()
            },
            cache: cache(self.cache && Collection::is_at(&self.path)),
            ..Default::default()
        })
    }
}

impl Fit {
    fn experiment(self, data: &Data, split: Split) -> Result<Experiment> {
        let methods = self.learners.iter().map(|name| name.parse()).collect::<Result<_>>()?;
        let mut experiment = Experiment::new(&data.path, methods, split)?;
        (experiment.options, experiment.seed) = (data.options()?, self.seed);
        experiment.encoder = encoder_options(self.encoder, self.whole_songs);
        experiment.uses_57_features = self.features;
        self.settings.iter().try_for_each(|(name, value)| experiment.set(name, value))?;
        for (name, values) in &self.search {
            experiment.search(name, &Vec::from_iter(values.iter().map(String::as_str)))?;
        }
        experiment.prepare(None, |_| |_| {}).map(|_| experiment)
    }
}

fn left_out(skipped: &[Error], notes: &[String]) -> Vec<String> {
    let all = skipped.iter().map(ToString::to_string).chain(notes.iter().cloned());
    all.map(|note| format!("left out: {note}")).collect()
}

fn warnings(corpus: &Corpus) -> Vec<String> {
    [left_out(&corpus.skipped, &corpus.notes), corpus.warnings.clone()].concat()
}

#[pyfunction]
pub fn train(py: Python, data: Data, fit: Fit) -> PyResult<(Model, Vec<String>)> {
    let train = || {
        let experiment = fit.experiment(&data, Split::Protocol(Protocol::default()))?;
        let method = &experiment.methods[0];
        let corpus = Corpus::open(&data.path, &experiment.options_for(method), |_| {})?;
        let (_, learner) = experiment.choose(method, &corpus.data)?;
        let model = genrekit::Model::train(&corpus, &learner, experiment.seed)?;
        Ok((Model::new_trained(model), warnings(&corpus)))
    };
    detached(py, || with_jobs(data.n_jobs, train))
}

/// The evaluations, as a JSON array.
#[pyfunction]
pub fn evaluate(py: Python, data: Data, fit: Fit, run: Run) -> PyResult<(String, Vec<String>)> {
    interruptible(py, |check| {
        let split = match (run.split, run.protocol, run.holdout) {
            (Some(name), ..) => Split::named(name),
            (_, Some(paper), _) => Split::Protocol(paper.parse()?),
            (_, _, Some(fraction)) => Split::Protocol(Protocol::HoldOut(fraction)),
            _ => Split::Protocol(Protocol::Folds { folds: run.folds, repeats: run.repeats }),
        };
        let mut results = Results::new(&data.path, run.command, run.report, run.predictions)?;
        let (experiment, mut notes) = (fit.experiment(&data, split)?, Vec::new());
        let observe = |event: Event| {
            match event {
                Event::Loaded(corpus) => notes.extend(warnings(corpus)),
                Event::MissingTracks(missing) => {
                    notes.push(format!(
                        "left out: listed tracks that the data lacks: {}",
                        missing.len()
                    ));
                }
                Event::Finished(corpus, plan, evaluation) => {
                    results.add(corpus, plan, *evaluation?)?
                }
                _ => {}
            }
            check()
        };
        with_jobs(data.n_jobs, || experiment.evaluate(|_| |_| {}, observe))?;
        Ok((json(results.evaluations()), notes))
    })
}

#[pyfunction]
pub fn assess(
    py: Python,
    model: &Model,
    data: Data,
    predictions: Option<PathBuf>,
) -> PyResult<(String, Vec<String>)> {
    let assess = || {
        let mut results = Results::new(&data.path, String::new(), None, predictions)?;
        let found = match model.trained() {
            Ok(model) => model.assess(&data.path, &data.options()?, |_| {}),
            Err(_) => genrekit::assess(model.audio(), &data.path, &data.options()?, |_| {}),
        }?;
        results.add_assessment("model", &found)?;
        Ok((json(&found), left_out(&found.skipped, &found.notes)))
    };
    detached(py, || with_jobs(data.n_jobs, assess))
}
