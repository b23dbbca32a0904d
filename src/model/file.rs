//! Saves and loads models.

use std::io::Write;
use std::path::Path;

use genrekit_core::{Classifier, Error, FrontEnd, Result};
use genrekit_support::archive;
use genrekit_support::files::{check_output, write_atomically};
use ndarray::Array2;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::registry::{OTHER_BUILDS, TENSORFLOW_HINT};
use super::trained::Model;

impl Model {
    /// The model that is built into this crate: a small network that gives genres and tags. Its card, in
    /// `docs/model-card.md`, says what it can and cannot do.
    pub fn built_in() -> Self {
        let model = Self::from_bytes(super::built_in::FILE).expect("the built-in model is tested");
        Self { has_standard_genres: true, ..model }
    }

    /// Reads a model file. It fails, and names the file, if that cannot be read, is damaged, is of
    /// a newer format, or has a part that this build lacks.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let explain = |cause: String| Error::Unsupported(cause).in_file(&path);
        let is_named = |ending| path.as_ref().extension().is_some_and(|own| own == ending);
        Self::load_custom(&path).map_err(|error| match error.kind() {
            Error::UnknownPart(cause) if !cfg!(feature = "nn") => explain(format!(
                "the model has a part that this build lacks ({cause}). {OTHER_BUILDS}"
            )),
            Error::Unsupported(_) if is_named("onnx") => explain(
                "an ONNX file is not a genrekit model (in Rust, `load_onnx` loads one)".into(),
            ),
            Error::Unsupported(_) if is_named("pb") => explain(TENSORFLOW_HINT.into()),
            _ => error,
        })
    }
}

impl<F: Serialize, C: Serialize> Model<F, C> {
    /// The bytes of the model's file, which are always the same for the same model. It fails if a
    /// part cannot be serialized, or if the file would be over 4 GiB.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        archive::encode(self)
    }

    /// Writes the model's file atomically. It fails if the model cannot be serialized, or if `path`
    /// cannot be written or holds anything but another model.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        check_output(path.as_ref(), "model", archive::is_model_header)?;
        write_atomically(path.as_ref(), |file| Ok(file.write_all(&self.to_bytes()?)?))
    }
}

impl<F: FrontEnd + DeserializeOwned, C: Classifier + DeserializeOwned> Model<F, C> {
    /// Reads the bytes of a model file. It fails if they are damaged, or hold a front end or
    /// classifier that is not `F` or `C`.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let model: Self = archive::decode(bytes)?;
        // A network is checked when it is first used, which may be on a device yet to be chosen.
        if !model.columns.is_empty() {
            model.probabilities(Array2::ones((1, model.columns.len())).view())?;
        }
        Ok(model)
    }

    /// Reads a model file whose front end or classifier is of your own type. It fails, and names
    /// the file, if that cannot be read, is damaged, or holds a front end or classifier that is not
    /// `F` or `C`.
    pub fn load_custom(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let load = || Self::from_bytes(&archive::read(path)?);
        load().map_err(|error| error.in_file(path))
    }
}
