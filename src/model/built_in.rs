//! The built-in model's file, and its network as a front end.

use genrekit_core::{Device, Error, Result};
use genrekit_support::archive;
use genrekit_tagger::Tagger;
use serde::Deserialize;

use super::registry::{EncoderOptions, Registered, Request, check_cpu};

pub(super) const FILE: &[u8] = include_bytes!("../built_in.model");

impl Registered for Tagger {
    fn open(request: Request) -> Option<Result<Self>> {
        #[derive(Deserialize)]
        struct Stored {
            front_end: Tagger,
        }
        let options = request.encoder.filter(|options| options.is_built_in())?;
        let stored = check_cpu(options.device).and_then(|()| archive::decode::<Stored>(FILE));
        Some(stored.and_then(|Stored { mut front_end }| {
            front_end.load(options, &|_| {})?;
            front_end.with_window_seconds(request.window_seconds)
        }))
    }

    fn load(&mut self, options: &EncoderOptions, _: &dyn Fn(f64)) -> Result<Option<Device>> {
        if options.name.is_some() && !options.is_built_in() {
            return Err(Error::parameter("encoder", "the model has its own network"));
        }
        if options.whole_songs {
            self.use_whole_songs();
        }
        Ok(None)
    }

    fn download(options: &EncoderOptions, _: &dyn Fn(f64)) -> Option<Result<(String, Device)>> {
        let name = options.name.clone().filter(|_| options.is_built_in())?;
        Some(check_cpu(options.device).map(|()| (name, Device::Cpu)))
    }
}
