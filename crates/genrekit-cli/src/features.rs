use std::io::Write;
use std::path::PathBuf;

use genrekit::data::find_audio;
use genrekit::files::write_atomically;
use genrekit::{Error, FeatureTable, Result};

use crate::console::{Console, check_output};
use crate::model_args::DeviceArgs;

#[derive(clap::Args)]
pub struct Args {
    /// Audio files, or folders to search. A genre folder's name becomes the label.
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Write a row for each stretch of this length, not for each file
    #[arg(long, value_name = "SECONDS")]
    segment: Option<f64>,
    /// The CSV file to write [default: standard output]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    #[command(flatten)]
    device: DeviceArgs,
}

impl Args {
    pub fn run(self, console: &Console) -> Result<()> {
        let device = self.device.encoder.as_ref().map(|_| self.device.announce_encoder(console));
        self.device.announce(device.transpose()?, console)?;
        let table = match self.device.encoder {
            Some(_) => FeatureTable::of_encoder(&self.device.options(), self.segment)?,
            None => FeatureTable::new(self.segment)?,
        };
        let write = |out: &mut dyn Write| {
            let progress = console.progress("Extracting");
            table.write(&find_audio(&self.paths), out, progress, |error| console.fail(&error))
        };
        let Some(path) = &self.out else { return write(&mut console.out()).map(drop) };
        check_output(path, "table", FeatureTable::is_header)?;
        write_atomically(path, |file| match write(file)? {
            // A mistyped path must not replace a good table with an empty one.
            0 => Err(Error::Unsuitable("not written, since no file could be read".into())),
            _ => Ok(()),
        })
    }
}
