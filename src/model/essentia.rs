//! Essentia's models as front ends.

use std::path::Path;

use genrekit_core::{Device, Error, Result};
use genrekit_essentia::EssentiaEncoder;
use genrekit_onnx::has_onnx_extension;

use super::registry::{EncoderOptions, Registered, Request, TENSORFLOW_HINT, check_cpu};

/// The encoder's file, if the options name an ONNX file.
fn file(options: &EncoderOptions) -> Option<&str> {
    options.name.as_deref().filter(|name| has_onnx_extension(name) || name.ends_with(".pb"))
}

impl Registered for EssentiaEncoder {
    fn open(request: Request) -> Option<Result<Self>> {
        let (options, path) = request.encoder.zip(request.encoder.and_then(file))?;
        if !has_onnx_extension(path) {
            return Some(Err(Error::Unsupported(TENSORFLOW_HINT.into()).in_file(path)));
        }
        Some(check_cpu(options.device).and_then(|()| Self::open(path, request.window_seconds)))
    }

    fn download(options: &EncoderOptions, _: &dyn Fn(f64)) -> Option<Result<(String, Device)>> {
        file(options).map(|path| check_cpu(options.device).map(|()| (path.into(), Device::Cpu)))
    }

    fn load(&mut self, options: &EncoderOptions, _: &dyn Fn(f64)) -> Result<Option<Device>> {
        check_cpu(options.device)?;
        self.load(options.name.as_deref().map(Path::new)).map(|()| Some(Device::Cpu))
    }
}
