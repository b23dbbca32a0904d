//! The first step: patches of audio, with the teacher's labels for the music among them.

use std::path::PathBuf;

use genrekit_core::{Error, Result, Sound};
use genrekit_data::find_audio;
use genrekit_onnx::Graph;
use genrekit_support::parallel;
use genrekit_tagger::patch::{BANDS, FRAMES, SAMPLE_RATE, mel_power};
use ndarray::{Array2, Axis, concatenate};
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::augment::{random_gain, random_patch};
use crate::shard::{self, Example, PIXELS, TARGETS};
use crate::synthetic;

/// The teacher is sensitive to level, and does best at -18 dB.
const TEACHER_RMS: f32 = 0.126;
/// So much of the middle of a long track is used.
const MAX_SECONDS: usize = 150;
/// A patch with less mean power than this is a pause, and is drawn again.
const PAUSE_POWER: f32 = 2e-3;

#[derive(clap::Args)]
pub struct Args {
    /// The folder for the patches
    work: PathBuf,
    /// musicnn, from teacher.py
    #[arg(long, value_name = "FILE")]
    teacher: PathBuf,
    /// Folders of music. Each is drawn from as often as the others.
    #[arg(long, value_name = "DIR", num_args = 1.., required = true)]
    music: Vec<PathBuf>,
    /// Folders of speech
    #[arg(long, value_name = "DIR", num_args = 1.., required = true)]
    speech: Vec<PathBuf>,
    /// Folders of other sounds. Noise and tones are added to them.
    #[arg(long, value_name = "DIR", num_args = 1.., required = true)]
    other: Vec<PathBuf>,
    /// The patches to have in all, in thousands. A thousand take 19 MB.
    #[arg(long, value_name = "N", default_value = "120")]
    thousands: usize,
}

/// The mel power spectrograms of each folder's files.
type Folders = Vec<Vec<Array2<f32>>>;

impl Args {
    pub fn run(self) -> Result<()> {
        std::fs::create_dir_all(&self.work)?;
        let teacher = Graph::open(&self.teacher)?;
        std::fs::write(self.work.join("tags.json"), teacher.metadata("tags").unwrap_or_default())?;
        let missing = Vec::from_iter(
            (0..self.thousands).filter(|&index| !shard::path(&self.work, index).exists()),
        );
        let sources = [read(&self.music)?, read(&self.speech)?, read(&self.other)?];
        let work = |&index: &usize| {
            let mut random = ChaCha8Rng::seed_from_u64(index as u64);
            let examples = (0..shard::PATCHES).map(|_| example(&sources, &mut random));
            let mut examples = examples.collect::<Result<Vec<_>>>()?;
            label(&teacher, &mut examples)?;
            shard::write(&shard::path(&self.work, index), &examples)
        };
        parallel::for_each(&missing, work, |index, done| {
            done.map(|()| eprintln!("{} of {} thousand patches", index + 1, self.thousands))
        })
    }
}

fn read(folders: &[PathBuf]) -> Result<Folders> {
    let read_folder = |folder: &PathBuf| {
        let spectrograms = parallel::map(&find_audio(&[folder]), |file| {
            let samples = genrekit_audio::load(&file.path, SAMPLE_RATE)?.samples;
            let spare = samples.len().saturating_sub(MAX_SECONDS * SAMPLE_RATE as usize);
            spectrogram(&samples[spare / 2..samples.len() - spare / 2])
                .map_err(|error| error.in_file(&file.path))
        });
        let report =
            |found: Result<_>| found.inspect_err(|error| eprintln!("left out: {error}")).ok();
        let found = Vec::from_iter(spectrograms.into_iter().filter_map(report));
        eprintln!("{}: {} files", folder.display(), found.len());
        let empty = || Error::Empty("it holds no sound".into()).in_file(folder);
        Some(found).filter(|found| !found.is_empty()).ok_or_else(empty)
    };
    folders.iter().map(read_folder).collect()
}

/// The mel power of samples at the teacher's level.
fn spectrogram(samples: &[f32]) -> Result<Array2<f32>> {
    let samples = ndarray::aview1(samples);
    let (offset, level) = (samples.mean().unwrap_or_default(), samples.std(0.0));
    if level.is_nan() || level < genrekit_core::SILENCE_RMS {
        return Err(Error::Unsuitable("it is silent".into()));
    }
    mel_power(&Vec::from_iter(samples.iter().map(|sample| (sample - offset) * TEACHER_RMS / level)))
}

fn example([music, speech, other]: &[Folders; 3], random: &mut ChaCha8Rng) -> Result<Example> {
    let (sound, mut power) = match random.random_range(0..100) {
        0..82 => (Sound::Music, draw(music, random)),
        82..90 => (Sound::Speech, draw(speech, random)),
        90..98 => (Sound::Other, draw(other, random)),
        _ => (Sound::Other, random_patch(spectrogram(&synthetic::sound(random))?.view(), random)),
    };
    if random.random_bool(0.2) {
        let (background, decibels) = match sound {
            Sound::Music => (music, [-14.0, 0.0]),
            Sound::Speech => (other, [-35.0, -10.0]),
            Sound::Other => (other, [-15.0, 0.0]),
        };
        let gain = random_gain(decibels[0], decibels[1], random);
        power = (power + draw(background, random) * gain) / (1.0 + gain);
    }
    let pixels = std::array::from_fn(|band| {
        std::array::from_fn(|frame| shard::to_byte(power[(band, frame)]))
    });
    Ok(Example { pixels, targets: [0.0; TARGETS], sound: sound as u32 })
}

fn draw(folders: &Folders, random: &mut ChaCha8Rng) -> Array2<f32> {
    loop {
        let file = folders.choose(random).and_then(|files| files.choose(random));
        let patch = random_patch(file.expect("no folder is empty").view(), random);
        if patch.mean() > Some(PAUSE_POWER) || random.random_bool(0.01) {
            return patch;
        }
    }
}

fn label(teacher: &Graph, examples: &mut [Example]) -> Result<()> {
    let mut music =
        Vec::from_iter(examples.iter_mut().filter(|example| example.sound == Sound::Music as u32));
    // The teacher takes frame after frame.
    let patches = Array2::from_shape_fn((music.len(), PIXELS), |(example, pixel)| {
        shard::to_logarithm(music[example].pixels[pixel % BANDS][pixel / BANDS % FRAMES])
    });
    let outputs = teacher.run(patches.view())?;
    let targets =
        concatenate(Axis(1), &Vec::from_iter(outputs.iter().map(|output| output.view()))).ok();
    let misfit = || Error::Unsuitable("the teacher does not have musicnn's outputs".into());
    let targets = targets.filter(|targets| targets.ncols() == TARGETS).ok_or_else(misfit)?;
    for (example, targets) in music.iter_mut().zip(targets.rows()) {
        example.targets = std::array::from_fn(|index| targets[index]);
    }
    Ok(())
}
