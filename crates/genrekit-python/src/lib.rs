//! The Rust extension module of the Python package. It holds only bindings: `python/genrekit` gives
//! it librosa's argument names, and its types are in `_native.pyi`.

mod errors;
mod experiments;
mod files;
mod library;
mod model;
mod options;
mod plans;

#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    use crate::errors::{InputError, ParameterError};
    #[pymodule_export]
    use crate::experiments::{assess, evaluate, train};
    #[pymodule_export]
    use crate::files::{
        artists_and_albums, extract, feature_names, feature_rows, find_audio, load, resample,
    };
    #[pymodule_export]
    use crate::library::{check, similar, tag, undo};
    #[pymodule_export]
    use crate::model::Model;
    #[pymodule_export]
    use crate::plans::{Mel, Stft, power_to_db};
}
