//! Models. Predictions are passed to Python as the JSON that the command line prints.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use genrekit::{AudioModel, Classifier, Classify, EncoderOptions, Error, Prediction, Signal};
use numpy::{PyArray1, PyArray2, PyReadonlyArray2};
use pyo3::prelude::*;

use crate::errors::{detached, interruptible, to_exception};
use crate::options::{cache, with_jobs};
use crate::plans::{Samples, array};

#[pyclass(frozen)]
pub struct Model(Kind);

enum Kind {
    Trained(Box<genrekit::Model>),
    Onnx(Box<dyn AudioModel>),
}

impl Model {
    pub fn new_trained(model: genrekit::Model) -> Self {
        Self(Kind::Trained(model.into()))
    }

    pub fn audio(&self) -> &dyn AudioModel {
        match &self.0 {
            Kind::Trained(model) => model,
            Kind::Onnx(model) => model,
        }
    }

    pub fn trained(&self) -> genrekit::Result<&genrekit::Model> {
        match &self.0 {
            Kind::Trained(model) => Ok(model),
            Kind::Onnx(_) => Err(Error::Unsuitable(
                "a model from an ONNX file supports only classifying and embedding audio".into(),
            )),
        }
    }
}

pub fn encoder_options(encoder: Option<String>, whole_songs: bool) -> EncoderOptions {
    EncoderOptions { name: encoder, whole_songs, ..Default::default() }
}

pub fn json(result: impl serde::Serialize) -> String {
    serde_json::to_string(&result).expect("a result is plain data")
}

#[pymethods]
impl Model {
    #[new]
    fn new(py: Python, bytes: &[u8]) -> PyResult<Self> {
        detached(py, || genrekit::Model::from_bytes(bytes)).map(Self::new_trained)
    }

    #[staticmethod]
    fn built_in(whole_songs: bool) -> PyResult<Self> {
        let mut model = genrekit::Model::built_in();
        model.prepare(&encoder_options(None, whole_songs)).map_err(to_exception)?;
        Ok(Self::new_trained(model))
    }

    #[staticmethod]
    #[pyo3(signature = (path, encoder, whole_songs = false))]
    fn load(
        py: Python,
        path: PathBuf,
        encoder: Option<String>,
        whole_songs: bool,
    ) -> PyResult<Self> {
        let options = encoder_options(encoder, whole_songs);
        detached(py, || {
            if genrekit::onnx::has_onnx_extension(&path) {
                return Ok(Self(Kind::Onnx(genrekit::load_onnx(path, &options)?)));
            }
            let mut model = genrekit::Model::load(&path)?;
            model.prepare(&options).map_err(|error| error.in_file(path))?;
            Ok(Self::new_trained(model))
        })
    }

    fn to_bytes(&self, py: Python) -> PyResult<Vec<u8>> {
        detached(py, || self.trained()?.to_bytes())
    }

    fn save(&self, py: Python, path: PathBuf) -> PyResult<()> {
        detached(py, || self.trained()?.save(path))
    }

    fn export(&self, py: Python, path: PathBuf) -> PyResult<()> {
        detached(py, || self.trained()?.export(path))
    }

    fn is_onnx(&self) -> bool {
        matches!(self.0, Kind::Onnx(_))
    }

    fn labels(&self) -> Vec<String> {
        self.audio().labels().to_vec()
    }

    fn is_multi_label(&self) -> bool {
        !self.audio().label_kind().is_exclusive()
    }

    fn columns(&self) -> Vec<String> {
        self.trained().map(|model| model.columns().to_vec()).unwrap_or_default()
    }

    fn probabilities<'py>(
        &self,
        py: Python<'py>,
        rows: PyReadonlyArray2<'py, f32>,
    ) -> PyResult<Bound<'py, PyArray2<f32>>> {
        let rows = rows.as_array();
        array(py, || self.trained()?.probabilities(rows))
    }

    fn classify_samples(&self, py: Python, y: Samples, sample_rate: u32) -> PyResult<String> {
        let signal = Signal { samples: y.as_slice()?.to_vec(), sample_rate };
        detached(py, || self.audio().classify(&signal).map(json))
    }

    fn classify_file(&self, py: Python, path: PathBuf) -> PyResult<String> {
        detached(py, || self.audio().classify_file(path).map(json))
    }

    fn timeline(&self, py: Python, path: PathBuf, step: Option<f64>) -> PyResult<String> {
        let mut found = Ok(String::new());
        let mut run = |model: &dyn AudioModel| {
            model.timelines(
                &[&path],
                |_| {},
                |_, prediction| {
                    found = prediction.map(json);
                    Ok(())
                },
            )
        };
        detached(py, || match step {
            Some(seconds) => run(&self.audio().with_step(seconds)?),
            None => run(self.audio()),
        })?;
        found.map_err(to_exception)
    }

    fn embed_file<'py>(
        &self,
        py: Python<'py>,
        path: PathBuf,
    ) -> PyResult<Bound<'py, PyArray1<f32>>> {
        array(py, || self.audio().embed_file(path))
    }

    fn classify_files(
        &self,
        py: Python,
        paths: Vec<PathBuf>,
        by_album: bool,
        uses_cache: bool,
        jobs: Option<NonZeroUsize>,
    ) -> PyResult<Vec<String>> {
        let mut lines = Vec::new();
        let failure = |error: genrekit::Error| {
            serde_json::json!({"genres": [], "error": error.kind().to_string()}).to_string()
        };
        interruptible(py, |check| {
            let emit = |_, found: genrekit::Result<Prediction>| {
                lines.push(found.map_or_else(failure, json));
                check()
            };
            with_jobs(jobs, || match by_album {
                true => genrekit::classify_albums(
                    self.audio(),
                    &paths,
                    &cache(uses_cache),
                    |_| {},
                    emit,
                ),
                false => cache(uses_cache).classify_files(self.audio(), &paths, |_| {}, emit),
            })
        })?;
        Ok(lines)
    }
}
