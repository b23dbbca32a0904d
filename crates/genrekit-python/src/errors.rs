//! From genrekit's errors to Python's exceptions.

use genrekit::Error;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

pyo3::create_exception!(genrekit, InputError, PyValueError, "A file or an array cannot be used.");
pyo3::create_exception!(genrekit, ParameterError, PyValueError, "An argument is out of range.");

/// Converts an error to a Python exception. An error of the operating system becomes the `OSError`
/// of its kind.
pub fn to_exception(error: Error) -> PyErr {
    let message = error.to_string();
    match error.kind() {
        Error::ArtistFolders => {
            InputError::new_err(message + r#" (labels="tags", or labels="folders")"#)
        }
        Error::UnnamedTracks => {
            InputError::new_err(message + " (group=COLUMN, or independent_rows=True)")
        }
        Error::Io(cause) => std::io::Error::new(cause.kind(), message).into(),
        Error::Parameter { .. } => ParameterError::new_err(message),
        _ => InputError::new_err(message),
    }
}

/// Runs `work` without the GIL.
pub fn detached<T: Send>(
    py: Python,
    work: impl FnOnce() -> genrekit::Result<T> + Send,
) -> PyResult<T> {
    py.detach(work).map_err(to_exception)
}

/// Runs a batch without the GIL. `work` calls its argument between files, so that Ctrl-C can stop
/// it.
pub fn interruptible<T: Send>(
    py: Python,
    work: impl FnOnce(&mut dyn FnMut() -> genrekit::Result<()>) -> genrekit::Result<T> + Send,
) -> PyResult<T> {
    let mut signal = None;
    let outcome = detached(py, || {
        work(&mut || {
            signal = Python::attach(|py| py.check_signals()).err();
            signal.is_none().then_some(()).ok_or_else(|| Error::Unsuitable("interrupted".into()))
        })
    });
    signal.map_or(outcome, Err)
}
