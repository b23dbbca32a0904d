//! Fits the projection that recognizes re-encoded copies, on any music. It needs ffmpeg.
//!
//! ```text
//! cargo run --release --example copy_finder -- \
//!     crates/genrekit-classical/src/statistics/copies.json MUSIC...
//! ```
//!
//! The one that is built in was fitted on 90 songs from Emotify and 90 previews from AllMusic.

use std::path::{Path, PathBuf};
use std::process::Command;

use genrekit::classical::CopyFinder;
use genrekit::data::find_audio;
use genrekit::dsp::feature_names;
use genrekit::{Dataset, Error, FeatureTable, Result, Track, parallel};

/// The original format, and then the encodings that copies commonly have: an extension, and
/// ffmpeg's options. Each song gets every second one.
const ENCODINGS: [&str; 17] = [
    "wav",
    "mp3 -ar 44100 -ac 2 -b:a 128k",
    "mp3 -ar 44100 -ac 2 -b:a 64k",
    "mp3 -ar 22050 -ac 1 -b:a 32k",
    "mp3 -q:a 7",
    "ogg -q:a 0",
    "ogg -ar 44100 -q:a 3",
    "m4a -b:a 64k",
    "aac -b:a 96k -aac_coder fast",
    "opus -b:a 64k",
    "opus -b:a 32k -vbr off",
    "wma -ar 44100 -b:a 64k",
    "wav -ar 16000",
    "wav -ar 11025 -af volume=0.2",
    "wav -af lowpass=8000,volume=1.3",
    "wav -ss 0.4",
    "mp3 -af adelay=150:all=1",
];

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments = Vec::from_iter(std::env::args_os().skip(1).map(PathBuf::from));
    let [out, folders @ ..] = &arguments[..] else {
        return Err("usage: copy_finder OUT MUSIC...".into());
    };
    let songs = Vec::from_iter(find_audio(folders).into_iter().enumerate());
    let mut data = Dataset::builder(feature_names().to_vec());
    let copies = |(index, song): &(usize, genrekit::data::AudioFile)| {
        let encodings = ENCODINGS[..1].iter().chain(ENCODINGS[1 + index % 2..].iter().step_by(2));
        encodings.map(|encoding| features_of_copy(&song.path, encoding)).collect::<Result<Vec<_>>>()
    };
    parallel::for_each(&songs, copies, |(index, song), copies| {
        copies?.iter().try_for_each(|row| data.push(Track::new(&song.name, index.to_string()), row))
    })?;
    Ok(std::fs::write(out, serde_json::to_string(&CopyFinder::fit(&data.build()?)?)? + "\n")?)
}

/// The features of a song's first half minute after re-encoding.
fn features_of_copy(song: &Path, encoding: &str) -> Result<Vec<f32>> {
    let (folder, mut words) = (tempfile::tempdir()?, encoding.split(' '));
    let copy = folder.path().join("copy").with_extension(words.next().unwrap_or_default());
    let mut ffmpeg = Command::new("ffmpeg");
    ffmpeg
        .args(["-nostdin", "-v", "error", "-t", "30", "-i"])
        .arg(song)
        .arg("-vn")
        .args(words)
        .arg(&copy);
    if !ffmpeg.status()?.success() {
        return Err(Error::other(format!("ffmpeg cannot make {encoding}")).in_file(song));
    }
    Ok(FeatureTable::new(None)?.rows(copy)?.remove(0).features.values.into())
}
