//! What a front end implements, beside [`FrontEnd`], to be chosen by options and stored in a model.

use genrekit_core::{Device, Error, FrontEnd, Result};
use genrekit_spectrogram::SliceRecipe;

/// Which pretrained encoder to use, and where.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct EncoderOptions {
    /// Its name on Hugging Face, or its folder. `None` is the default one.
    pub name: Option<String>,
    /// Where it runs, and where a stored network runs.
    pub device: Device,
}

/// The front end that a user has asked for. With neither slices nor an encoder, it is the default.
#[derive(Clone, Copy)]
pub(crate) struct Request<'a> {
    pub window_seconds: f64,
    pub slices: Option<SliceRecipe>,
    pub encoder: Option<&'a EncoderOptions>,
}

pub(crate) trait Registered: FrontEnd + Sized {
    /// The front end, or `None` if the request is for another.
    fn open(request: Request) -> Option<Result<Self>>;

    /// Downloads the encoder that `options` name, and returns its name and its device. It is `None`
    /// if they name another kind.
    fn download(
        _options: &EncoderOptions,
        _progress: &dyn Fn(f64),
    ) -> Option<Result<(String, Device)>> {
        None
    }

    /// Makes a stored front end ready for use, and returns its device if it runs a network.
    fn load(
        &mut self,
        options: &EncoderOptions,
        _progress: &dyn Fn(f64),
    ) -> Result<Option<Device>> {
        match options.name {
            Some(_) => Err(Error::parameter("encoder", "the model has none")),
            None => Ok(None),
        }
    }
}

/// The error for what only a build with libtorch can do.
pub(crate) fn needs_libtorch() -> Error {
    let how = "in genrekit's repository, `cargo xtask install` makes one that has them";
    Error::Unsupported(format!("this build has no networks or encoders (the `nn` feature); {how}"))
}
