//! Whisper and AST as front ends.

use genrekit_core::{Device, Result};
use genrekit_nn::{Encoder, resolve_device};

use super::registry::{EncoderOptions, Registered, Request};

fn name(options: &EncoderOptions) -> &str {
    options.name.as_deref().unwrap_or(Encoder::DEFAULT)
}

fn set_precision(encoder: &mut Encoder, options: &EncoderOptions) -> Result<()> {
    if options.bfloat16 { encoder.use_bfloat16().map(drop) } else { Ok(()) }
}

impl Registered for Encoder {
    fn open(request: Request) -> Option<Result<Self>> {
        request.encoder.map(|options| {
            let mut encoder = Self::open(name(options), request.window_seconds, options.device)?;
            set_precision(&mut encoder, options).map(|()| encoder)
        })
    }

    fn download(
        options: &EncoderOptions,
        progress: &dyn Fn(f64),
    ) -> Option<Result<(String, Device)>> {
        let device = resolve_device(options.device);
        Some(device.and_then(|device| {
            Self::download(name(options), progress).map(|()| (name(options).to_owned(), device))
        }))
    }

    fn load(&mut self, options: &EncoderOptions, progress: &dyn Fn(f64)) -> Result<Option<Device>> {
        match &options.name {
            Some(moved_to) => Self::download(moved_to, progress)?,
            None => self.download_weights(progress)?,
        }
        let device = self.load(options.name.as_deref(), options.device)?;
        set_precision(self, options).map(|()| Some(device))
    }
}
