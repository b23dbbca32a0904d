//! Audio files, and their 57 features.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::LazyLock;

use genrekit::audio::{self, Decoder};
use genrekit::dsp::{self, Extractor, FEATURE_COUNT};
use genrekit::ndarray::{Array1, Array2};
use genrekit::{FeatureTable, data, parallel};
use numpy::{IntoPyArray, PyArray1, PyArray2};
use pyo3::prelude::*;

use crate::errors::{detached, interruptible};
use crate::model::{Model, json};
use crate::options::with_jobs;
use crate::plans::{Samples, Series, array};

#[pyfunction]
pub fn load(
    py: Python<'_>,
    path: PathBuf,
    rate: Option<u32>,
    offset: f64,
    duration: Option<f64>,
) -> PyResult<(Bound<'_, PyArray1<f32>>, u32)> {
    let signal = detached(py, || match (rate, (offset, duration)) {
        (Some(rate), (0.0, None)) => audio::load(path, rate),
        // librosa cuts first, and then resamples.
        (Some(rate), _) => {
            audio::resample(&Decoder::open(path)?.read_part(offset, duration)?, rate)
        }
        (None, _) => Decoder::open(path)?.read_part(offset, duration),
    })?;
    Ok((signal.samples.into_pyarray(py), signal.sample_rate))
}

#[pyfunction]
pub fn resample<'py>(py: Python<'py>, y: Samples<'py>, from: u32, to: u32) -> Series<'py> {
    let y = y.as_slice()?;
    array(py, || Ok(Array1::from(audio::resample_samples(y, from, to)?)))
}

#[pyfunction]
pub fn feature_names() -> Vec<String> {
    dsp::feature_names().to_vec()
}

#[pyfunction]
pub fn extract<'py>(py: Python<'py>, y: Samples<'py>) -> Series<'py> {
    static EXTRACTOR: LazyLock<Extractor> = LazyLock::new(Extractor::default);
    let y = y.as_slice()?;
    array(py, || Ok(Array1::from_iter(EXTRACTOR.extract(y)?.values)))
}

/// A file's path, name and label.
type File = (std::ffi::OsString, String, String);

/// The audio files, and what was left out.
#[pyfunction]
pub fn find_audio(py: Python, paths: Vec<PathBuf>) -> (Vec<File>, Vec<String>) {
    let search = py.detach(|| data::AudioSearch::run(&paths));
    let notes = search.notes();
    (
        search.files.into_iter().map(|file| (file.path.into(), file.name, file.label)).collect(),
        notes,
    )
}

/// The artist and the album in each file's tags.
#[pyfunction]
pub fn artists_and_albums(
    py: Python,
    paths: Vec<PathBuf>,
    jobs: Option<NonZeroUsize>,
) -> Vec<(Option<String>, Option<String>)> {
    let read = || parallel::map(&paths, |path| genrekit::artist_and_album(path));
    py.detach(|| with_jobs(jobs, read)).into_iter().map(|tags| (tags.artist, tags.album)).collect()
}

/// The index of a row's file, its name, its length, and the file's error if it has no features.
type Row = (usize, String, usize, Option<String>);
type Rows<'py> = (Vec<Row>, Bound<'py, PyArray2<f32>>, Vec<Option<String>>);

/// The rows of files, given as paths and names, and the features of those that have no error.
/// With a model, it also returns the prediction for each file, from the same pass of the decoder.
#[pyfunction]
#[pyo3(signature = (files, segment, jobs, model = None))]
pub fn feature_rows<'py>(
    py: Python<'py>,
    files: Vec<(PathBuf, String)>,
    segment: Option<f64>,
    jobs: Option<NonZeroUsize>,
    model: Option<&Model>,
) -> PyResult<Rows<'py>> {
    let (mut rows, mut values, mut predictions) =
        (Vec::new(), Array2::zeros((0, FEATURE_COUNT)), Vec::new());
    interruptible(py, |check| {
        let table = FeatureTable::new(segment)?;
        let work = |(path, _): &(PathBuf, _)| match model {
            Some(model) => table
                .rows_and_prediction(path, model.audio())
                .map(|(rows, found)| (rows, Some(json(found)))),
            None => table.rows(path).map(|rows| (rows, None)),
        };
        with_jobs(jobs, || {
            parallel::for_each(&files, work, |(_, name), found| {
                let file = predictions.len();
                let found = found.map_err(|error| {
                    rows.push((file, name.clone(), 0, Some(error.kind().to_string())))
                });
                let (found, prediction) = found.unwrap_or_default();
                for (index, row) in found.iter().enumerate() {
                    rows.push((file, table.row_name(name, index), row.features.length, None));
                    values
                        .push_row((&row.features.values).into())
                        .expect("a value for each column");
                }
                predictions.push(prediction);
                check()
            })
        })
    })?;
    Ok((rows, values.into_pyarray(py), predictions))
}
