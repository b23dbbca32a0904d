use std::num::NonZeroUsize;
use std::path::PathBuf;

use genrekit::spectrogram::{SliceRecipe, Slicing, Spectrogram};
use genrekit::{Input, Pictures, Result};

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
    pub slice_count: Option<NonZeroUsize>,
    /// The rate that audio is resampled to before it is drawn [default: 22050]
    #[arg(long, value_name = "HZ")]
    sample_rate: Option<u32>,
}

impl SliceArgs {
    pub fn apply(&self, recipe: SliceRecipe) -> SliceRecipe {
        let recipe = self.sample_rate.map_or(recipe, |rate| recipe.at_rate(rate));
        let width = self.slice_width.unwrap_or(recipe.width);
        SliceRecipe { width, hop: self.slice_hop.unwrap_or(width), ..recipe }
    }

    pub fn cuts(&self) -> bool {
        self.slice_width.or(self.slice_hop).is_some() || self.slice_count.is_some()
    }

    pub fn is_given(&self) -> bool {
        self.cuts() || self.sample_rate.is_some()
    }
}

impl Args {
    pub fn run(self, console: &Console) -> Result<()> {
        let recipe = self.slicing.apply(SliceRecipe::new(self.kind.kind(), 30.0));
        let is_sliced = self.slices || self.slicing.cuts();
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
