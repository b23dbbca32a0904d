//! Splits a song into `harmonic.wav` and `percussive.wav` in a new folder, and prints its tempo and
//! its strongest pitch class: `cargo run --release --example separate -- SONG FOLDER`.

use std::path::PathBuf;

use genrekit::Signal;
use genrekit::audio::{load, write_wav};
use genrekit::dsp::{Chroma, Mel, Separated, Stft, hpss, tempo};
use genrekit::ndarray::Axis;

const PITCH_CLASSES: [&str; 12] = ["C", "C♯", "D", "D♯", "E", "F", "F♯", "G", "G♯", "A", "A♯", "B"];

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments = Vec::from_iter(std::env::args_os().skip(1).map(PathBuf::from));
    let [song, folder] = &arguments[..] else { return Err("usage: separate SONG FOLDER".into()) };
    let sample_rate = 22_050;
    let Separated { harmonic, percussive } = hpss(&load(song, sample_rate)?, &Stft::default())?;

    println!("{:.0} beats a minute", tempo(&percussive, &Mel::default())?);
    let energy = Chroma::default().compute(&harmonic)?.sum_axis(Axis(1));
    let strongest = PITCH_CLASSES.iter().zip(energy).max_by(|a, b| a.1.total_cmp(&b.1));
    println!("mostly {}", strongest.ok_or("no pitch")?.0);

    std::fs::create_dir(folder)?;
    for (name, samples) in [("harmonic.wav", harmonic), ("percussive.wav", percussive)] {
        write_wav(folder.join(name), &Signal { samples: samples.to_vec(), sample_rate })?;
    }
    Ok(())
}
