//! The arguments that choose a model, an encoder and a device.

use std::path::PathBuf;

use genrekit::{AudioModel, Device, EncoderOptions, Error, Model, Result};

use crate::console::Console;

#[derive(clap::Args)]
pub struct ModelArgs {
    /// A file from `genrekit train`, or an ONNX file such as one of Essentia's models [default: the
    /// built-in model]
    #[arg(long, value_name = "FILE")]
    model: Option<PathBuf>,
    /// Predict genres even for speech, noise and audio that is far from the training data
    #[arg(long)]
    any_sound: bool,
    #[command(flatten)]
    device: DeviceArgs,
}

impl ModelArgs {
    /// Loads the model, and prepares it to classify audio.
    pub fn load(&self, console: &Console) -> Result<Box<dyn AudioModel>> {
        match self.load_onnx() {
            Some(model) => model,
            None => Ok(Box::new(self.load_trained(console)?)),
        }
    }

    /// Loads the model if it is an ONNX file.
    pub fn load_onnx(&self) -> Option<Result<Box<dyn AudioModel>>> {
        let path = self.model.as_ref().filter(|path| genrekit::onnx::has_onnx_extension(path))?;
        Some(genrekit::load_onnx(path, &self.device.options()))
    }

    /// Loads a model that is not an ONNX file.
    pub fn load_trained(&self, console: &Console) -> Result<Model> {
        let mut model = self.model.as_ref().map_or_else(|| Ok(Model::built_in()), Model::load)?;
        if let Some(path) = &self.model {
            model.check_takes_audio().map_err(|error| error.in_file(path))?;
        }
        let device =
            model.prepare_with_progress(&self.device.options(), console.progress("Downloading"))?;
        self.device.announce(device, console)?;
        if self.any_sound {
            model.accept_any_sound();
        }
        Ok(model)
    }
}

#[derive(clap::Args)]
pub struct DeviceArgs {
    /// A pretrained encoder: built-in, one of Essentia's ONNX files, a name on Hugging Face, or a folder
    #[arg(long, value_name = "NAME_OR_PATH")]
    pub encoder: Option<String>,
    /// Where a network or an encoder runs: auto, cpu or cuda[:N]
    #[arg(long, value_name = "DEVICE", default_value = "auto")]
    pub device: Device,
    /// Have the built-in network hear all of a long song, in place of excerpts
    #[arg(long)]
    pub whole_songs: bool,
    /// Let Whisper and AST multiply in bfloat16 where the device has it, which is faster
    #[arg(long)]
    pub bfloat16: bool,
}

impl DeviceArgs {
    pub fn options(&self) -> EncoderOptions {
        EncoderOptions {
            name: self.encoder.clone(),
            device: self.device,
            whole_songs: self.whole_songs,
            bfloat16: self.bfloat16,
        }
    }

    /// Downloads the encoder if needed, prints its name, and returns its device.
    pub fn announce_encoder(&self, console: &Console) -> Result<Device> {
        let (name, device) = self.options().download(console.progress("Downloading"))?;
        console.note(format_args!("encoder: {name}"));
        Ok(device)
    }

    /// The options for `--encoder`, if it is given. Prints its name, and downloads it if needed.
    pub fn named_encoder(&self, console: &Console) -> Result<Option<EncoderOptions>> {
        let device = self.encoder.as_ref().map(|_| self.announce_encoder(console)).transpose()?;
        self.announce(device, console).map(|()| device.map(|_| self.options()))
    }

    /// Prints the device in use. A classical model has none, so asking for a GPU is an error.
    pub fn announce(&self, used: Option<Device>, console: &Console) -> Result<()> {
        match used {
            Some(device) => console.note(format_args!("device: {device}")),
            None if matches!(self.device, Device::Auto | Device::Cpu) => {}
            None => {
                let reason = "only networks and encoders can run on a GPU";
                return Err(Error::parameter("device", reason));
            }
        }
        Ok(())
    }
}
