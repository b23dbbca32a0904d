//! From audio files to spectrogram PNGs.

use std::collections::HashMap;
use std::fs;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use genrekit_core::{Error, Result};
use genrekit_data::AudioFile;
use genrekit_spectrogram::{Kind, SliceRecipe, Slicing, Spectrogram, is_png_header};
use genrekit_support::files::{is_foreign, write_atomically};
use ndarray::ArrayRef2;

use crate::predict::batch::{self, FileProgress};

/// A kind of image for a network to learn from. It parses from `stft`, `mel` or `mfcc`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Input {
    /// SoX's grey STFT.
    Stft,
    /// Log-mel, at the size that the network's paper has.
    Mel,
    /// 20 MFCCs.
    Mfcc,
}

impl FromStr for Input {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match name.to_lowercase().as_str() {
            "stft" => Ok(Self::Stft),
            "mel" => Ok(Self::Mel),
            "mfcc" => Ok(Self::Mfcc),
            _ => Err(Error::parameter("input", format!("{name:?} is not stft, mel or mfcc"))),
        }
    }
}

impl Input {
    /// The kind of spectrogram. The mel image is BBNN's.
    pub fn kind(self) -> Kind {
        match self {
            Self::Stft => Kind::Stft,
            Self::Mel => Kind::BBNN_MEL,
            Self::Mfcc => Kind::Mfcc,
        }
    }
}

/// Changes to the way in which a spectrogram is cut into slices.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SliceOptions {
    /// The columns in a slice.
    pub width: Option<usize>,
    /// The columns from one slice to the next. The default is the width.
    pub hop: Option<usize>,
    /// Keeps only this many slices from the start of each track.
    pub count: Option<NonZeroUsize>,
    /// The rate that audio is resampled to before it is drawn.
    pub sample_rate: Option<u32>,
}

impl SliceOptions {
    /// The recipe with this rate, width and hop.
    pub fn apply(&self, recipe: SliceRecipe) -> SliceRecipe {
        let recipe = self.sample_rate.map_or(recipe, |rate| recipe.at_rate(rate));
        let width = self.width.unwrap_or(recipe.width);
        SliceRecipe { width, hop: self.hop.unwrap_or(width), ..recipe }
    }
}

/// Draws audio files as spectrograms. Their audio is streamed, so only the images are in memory.
#[derive(Clone, Debug)]
pub struct Pictures {
    /// The kind of image.
    pub spectrogram: Spectrogram,
    /// How to cut each image, if it is not to be written whole.
    pub slicing: Option<Slicing>,
    /// The most slices to write for each file.
    pub slice_count: Option<usize>,
}

impl Pictures {
    /// Writes `STEM.png` in `folder` for each file, or `STEM.0.png` and onward, in parallel.
    ///
    /// Files that share a stem keep their genre folders and extensions in their names. A PNG that
    /// genrekit did not write is never replaced. A bad file goes to `skip`, and the others are
    /// still drawn. It fails if `folder` cannot be created.
    pub fn write(
        &self,
        files: &[AudioFile],
        folder: impl AsRef<Path>,
        progress: impl Fn(f64) + Sync,
        mut skip: impl FnMut(Error),
    ) -> Result<()> {
        let folder = folder.as_ref();
        make_folder(folder)?;
        let work = |(file, stem): &(&AudioFile, Option<PathBuf>), file_progress: &FileProgress| {
            let draw = || {
                self.draw(
                    &file.path,
                    &folder.join(stem.as_ref().ok_or_else(name_conflict)?),
                    file_progress,
                )
            };
            draw().map_err(|error| error.in_file(&file.path))
        };
        batch::run(&Vec::from_iter(files.iter().zip(stems(files))), progress, work, |_, outcome| {
            outcome.unwrap_or_else(&mut skip);
            Ok(())
        })
    }

    fn draw(&self, audio: &Path, stem: &Path, file_progress: &FileProgress) -> Result<()> {
        let rate = self.spectrogram.sample_rate();
        let image =
            self.spectrogram.compute_stream(|sink| file_progress.decode(audio, rate, sink))?;
        let Some(slicing) = self.slicing else { return self.save(&image, stem, ".png") };
        let slices =
            self.spectrogram.slices(&image, slicing).take(self.slice_count.unwrap_or(usize::MAX));
        slices
            .enumerate()
            .try_for_each(|(index, slice)| self.save(&slice.pixels, stem, &format!(".{index}.png")))
    }

    fn save(&self, image: &ArrayRef2<f32>, stem: &Path, ending: &str) -> Result<()> {
        let mut path = stem.to_owned();
        path.as_mut_os_string().push(ending);
        if is_foreign(&path, is_png_header)? {
            return Err(
                Error::Unsuitable("exists, and is not a genrekit spectrogram".into()).in_file(path)
            );
        }
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        write_atomically(&path, |file| self.spectrogram.write_png(image, file))
    }
}

/// A path in `folder` for a picture of each file, named as [`Pictures::write`] does and with
/// `ending` added. It creates the folders that they need, and fails if `folder` cannot be created.
/// A file's own entry is an error if its name is taken or its subfolder cannot be created.
pub fn picture_paths(
    files: &[AudioFile],
    folder: &Path,
    ending: &str,
) -> Result<Vec<Result<PathBuf>>> {
    make_folder(folder)?;
    let path = |(file, stem): (&AudioFile, Option<PathBuf>)| {
        let mut path = folder.join(stem.ok_or_else(|| name_conflict().in_file(&file.path))?);
        path.as_mut_os_string().push(ending);
        make_folder(path.parent().unwrap_or(folder)).map(|()| path)
    };
    Ok(files.iter().zip(stems(files)).map(path).collect())
}

fn make_folder(folder: &Path) -> Result<()> {
    fs::create_dir_all(folder).map_err(|error| Error::from(error).in_file(folder))
}

fn name_conflict() -> Error {
    Error::Unsuitable("another file has the same folder and name".into())
}

/// A name for each file's pictures, or `None` where even the long one is taken.
fn stems(files: &[AudioFile]) -> Vec<Option<PathBuf>> {
    // Some file systems ignore letter case.
    let key = |path: &Path| path.to_string_lossy().to_lowercase();
    let short = |file: &AudioFile| PathBuf::from(file.path.file_stem().unwrap_or_default());
    let mut counts = HashMap::<String, usize>::new();
    files.iter().for_each(|file| *counts.entry(key(&short(file))).or_default() += 1);
    let mut owners = HashMap::new();
    let stem = |(index, file): (usize, &AudioFile)| {
        let is_shared = counts[&key(&short(file))] > 1;
        let stem = if is_shared { Path::new(&file.label).join(&file.name) } else { short(file) };
        (*owners.entry(key(&stem)).or_insert(index) == index).then_some(stem)
    };
    files.iter().enumerate().map(stem).collect()
}
