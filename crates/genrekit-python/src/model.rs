//! Models. Predictions cross to Python as the JSON that the command line prints.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use genrekit::{Classifier, Corpus, CorpusOptions, Experiment, Prediction, Signal, Split};
use numpy::{PyArray2, PyReadonlyArray2};
use pyo3::prelude::*;

use crate::errors::{detached, interruptible, raised};
use crate::files::with_jobs;
use crate::plans::{Samples, array};

#[pyclass(frozen)]
pub struct Model(genrekit::Model);

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct Training {
    learner: String,
    settings: Vec<(String, String)>,
    segment: Option<f64>,
    artists: Option<PathBuf>,
    ignore_tags: bool,
    seed: u64,
    jobs: Option<NonZeroUsize>,
}

fn json(prediction: Prediction) -> String {
    serde_json::to_string(&prediction).expect("a prediction is plain data")
}

#[pymethods]
impl Model {
    #[new]
    fn new(py: Python, bytes: &[u8]) -> PyResult<Self> {
        detached(py, || genrekit::Model::from_bytes(bytes)).map(Self)
    }

    #[staticmethod]
    fn built_in() -> Self {
        Self(genrekit::Model::built_in())
    }

    #[staticmethod]
    fn load(py: Python, path: PathBuf) -> PyResult<Self> {
        let mut model = detached(py, || genrekit::Model::load(&path))?;
        model.prepare(&Default::default()).map_err(|error| raised(error.in_file(path)))?;
        Ok(Self(model))
    }

    /// Also gives what was left out of the data.
    #[staticmethod]
    fn train(py: Python, data: PathBuf, training: Training) -> PyResult<(Self, Vec<String>)> {
        let Training { learner, settings, segment, artists, ignore_tags, seed, jobs } = training;
        let train = || {
            let mut experiment = Experiment::new(
                &data,
                vec![learner.parse()?],
                Split::Protocol(Default::default()),
            )?;
            settings.iter().try_for_each(|(name, value)| experiment.set(name, value))?;
            experiment.options = CorpusOptions {
                segment_seconds: segment,
                artists,
                ignore_tags,
                ..Default::default()
            };
            let corpus =
                Corpus::open(data, &experiment.options_for(&experiment.methods[0]), |_| {})?;
            let model = genrekit::Model::train(&corpus, &experiment.methods[0].learner, seed)?;
            Ok((
                Self(model),
                corpus
                    .skipped
                    .iter()
                    .map(ToString::to_string)
                    .chain(corpus.notes)
                    .chain(corpus.warnings)
                    .collect(),
            ))
        };
        detached(py, || with_jobs(jobs, train))
    }

    fn to_bytes(&self, py: Python) -> PyResult<Vec<u8>> {
        detached(py, || self.0.to_bytes())
    }

    fn save(&self, py: Python, path: PathBuf) -> PyResult<()> {
        detached(py, || self.0.save(path))
    }

    fn labels(&self) -> Vec<String> {
        self.0.labels().to_vec()
    }

    fn columns(&self) -> Vec<String> {
        self.0.columns().to_vec()
    }

    fn probabilities<'py>(
        &self,
        py: Python<'py>,
        rows: PyReadonlyArray2<'py, f32>,
    ) -> PyResult<Bound<'py, PyArray2<f32>>> {
        let rows = rows.as_array();
        array(py, || self.0.probabilities(rows))
    }

    fn classify_samples(&self, py: Python, y: Samples, sample_rate: u32) -> PyResult<String> {
        let signal = Signal { samples: y.as_slice()?.to_vec(), sample_rate };
        detached(py, || self.0.classify(&signal).map(json))
    }

    fn classify_file(&self, py: Python, path: PathBuf) -> PyResult<String> {
        detached(py, || self.0.classify_file(path).map(json))
    }

    fn classify_files(
        &self,
        py: Python,
        paths: Vec<PathBuf>,
        jobs: Option<NonZeroUsize>,
    ) -> PyResult<Vec<String>> {
        let mut lines = Vec::new();
        let failure = |error: genrekit::Error| {
            serde_json::json!({"genres": [], "error": error.kind().to_string()}).to_string()
        };
        interruptible(py, |check| {
            with_jobs(jobs, || {
                self.0.classify_files(
                    &paths,
                    |_| {},
                    |_, found| {
                        lines.push(found.map_or_else(failure, json));
                        check()
                    },
                )
            })
        })?;
        Ok(lines)
    }
}
