use std::path::PathBuf;

use genrekit::{Model, Result};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  genrekit export compact.model --out compact.onnx")]
pub struct Args {
    /// A network from `genrekit train`
    model: PathBuf,
    /// The ONNX file to write
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
}

impl Args {
    pub fn run(self) -> Result<()> {
        Model::load(&self.model)?.export(&self.out).map_err(|error| error.in_file(&self.model))
    }
}
