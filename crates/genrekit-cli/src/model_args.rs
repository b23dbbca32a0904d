//! The arguments that choose a model, an encoder and a device.

use std::path::PathBuf;

use genrekit::{Device, EncoderOptions, Error, Model, Result};

use crate::console::Console;

#[derive(clap::Args)]
pub struct ModelArgs {
    /// A file from `genrekit train` [default: the built-in model of ten genres]
    #[arg(long, value_name = "FILE")]
    model: Option<PathBuf>,
    /// Name genres even for sound that is far from the training data
    #[arg(long)]
    any_sound: bool,
    #[command(flatten)]
    device: DeviceArgs,
}

impl ModelArgs {
    /// The model, ready for audio.
    pub fn load(&self, console: &Console) -> Result<Model> {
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
    /// A pretrained encoder: its name on Hugging Face, or its folder
    #[arg(long, value_name = "NAME_OR_DIR")]
    pub encoder: Option<String>,
    /// Where a network or an encoder runs: auto, cpu or cuda[:N]
    #[arg(long, value_name = "DEVICE", default_value = "auto")]
    pub device: Device,
}

impl DeviceArgs {
    pub fn options(&self) -> EncoderOptions {
        EncoderOptions { name: self.encoder.clone(), device: self.device }
    }

    /// Names the encoder, downloads it if need be, and returns its device.
    pub fn announce_encoder(&self, console: &Console) -> Result<Device> {
        let (name, device) = self.options().download(console.progress("Downloading"))?;
        console.note(format_args!("encoder: {name}"));
        Ok(device)
    }

    /// Names the device that is used. Without libtorch at work, only the CPU can be asked for.
    pub fn announce(&self, used: Option<Device>, console: &Console) -> Result<()> {
        match used {
            Some(device) => console.note(format_args!("device: {device}")),
            None if matches!(self.device, Device::Auto | Device::Cpu) => {}
            None => {
                let reason = "only networks and encoders run anywhere but the CPU";
                return Err(Error::parameter("device", reason));
            }
        }
        Ok(())
    }
}
