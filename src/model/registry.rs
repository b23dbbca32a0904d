//! What a front end implements, beside [`FrontEnd`], to be chosen by options and stored in a model.

use genrekit_core::{Device, Error, FrontEnd, Result};
use genrekit_spectrogram::SliceRecipe;

/// Which pretrained encoder to use, and where.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct EncoderOptions {
    /// The ONNX file of one of Essentia's models, or a transformer's folder or name on Hugging
    /// Face. `None` is the default transformer.
    pub name: Option<String>,
    /// The device for the encoder, and for a stored network.
    pub device: Device,
    /// Whether the built-in network hears all of a long file, in place of excerpts.
    pub whole_songs: bool,
    /// Whether Whisper and AST multiply in bfloat16, on a device that has instructions for it.
    pub bfloat16: bool,
}

impl EncoderOptions {
    /// The built-in model's network, whose name as an encoder is `built-in`.
    pub fn built_in() -> Self {
        Self { name: Some("built-in".into()), device: Device::Cpu, ..Self::default() }
    }

    pub(crate) fn is_built_in(&self) -> bool {
        self.name == Self::built_in().name
    }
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
            Some(_) => Err(Error::parameter("encoder", "the model does not use an encoder")),
            None => Ok(None),
        }
    }
}

/// Says which builds have what this one lacks.
pub(crate) const OTHER_BUILDS: &str = "Whisper and AST need libtorch (the `nn` feature): in \
    genrekit's repository, `cargo xtask install` makes such a build";

/// The error for an encoder that no front end of this build takes.
pub(crate) fn unknown_encoder() -> Error {
    Error::Unsupported(format!("this build lacks that encoder. {OTHER_BUILDS}"))
}

/// Essentia's pages link to each model's TensorFlow file first.
pub(crate) const TENSORFLOW_HINT: &str =
    "a .pb file is for TensorFlow; download the model's .onnx and .json files";

pub(crate) fn check_cpu(device: Device) -> Result<()> {
    match device {
        Device::Cuda(_) => Err(Error::parameter("device", "this network runs only on the CPU")),
        _ => Ok(()),
    }
}
