use std::num::NonZeroUsize;
use std::path::PathBuf;

use genrekit::spectrogram::{SliceRecipe, Slicing, Spectrogram};
use genrekit::{DEFAULT_WINDOW_SECONDS, Input, Pictures, Result, SliceOptions};

use crate::console::Console;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  genrekit spectrogram song.mp3 --out images/
  genrekit spectrogram music/ --kind mel --slices --out images/")]
pub struct Args {
    /// Audio files, or folders to search
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The folder to write STEM.png in
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// stft, mel or mfcc
    #[arg(long, default_value = "stft")]
    kind: Input,
    /// Write slices, STEM.0.png and onward, in place of the whole image
    #[arg(long)]
    slices: bool,
    #[command(flatten)]
    slicing: SliceArgs,
}

#[derive(clap::Args)]
pub struct SliceArgs {
    /// The columns in a slice [default: 128 for stft, else a whole window]
    #[arg(long, value_name = "COLUMNS")]
    slice_width: Option<usize>,
    /// The columns from one slice to the next [default: the width]
    #[arg(long, value_name = "COLUMNS")]
    slice_hop: Option<usize>,
    /// Keep only the first N slices of each track
    #[arg(long, value_name = "N")]
    slice_count: Option<NonZeroUsize>,
    /// The rate that audio is resampled to before it is drawn [default: 22050]
    #[arg(long, value_name = "HZ")]
    sample_rate: Option<u32>,
}

impl SliceArgs {
    pub fn options(&self) -> SliceOptions {
        SliceOptions {
            width: self.slice_width,
            hop: self.slice_hop,
            count: self.slice_count,
            sample_rate: self.sample_rate,
        }
    }
}

impl Args {
    pub fn run(self, console: &Console) -> Result<()> {
        let options = self.slicing.options();
        let recipe = options.apply(SliceRecipe::new(self.kind.kind(), DEFAULT_WINDOW_SECONDS));
        let is_sliced =
            self.slices || options.width.or(options.hop).is_some() || options.count.is_some();
        let pictures = Pictures {
            spectrogram: Spectrogram::new(recipe.image, recipe.sample_rate)?,
            slicing: is_sliced.then(|| Slicing::new(recipe.width, recipe.hop)).transpose()?,
            slice_count: self.slicing.slice_count.map(NonZeroUsize::get),
        };
        let skip = |error| console.fail(&error);
        pictures.write(
            &console.find_audio(&self.paths),
            &self.out,
            console.progress("Drawing"),
            skip,
        )
    }
}
