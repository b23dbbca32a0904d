//! The command, run as users run it.

mod basics;
// These start the command hundreds of times, and libtorch takes a while to load.
#[cfg(not(feature = "nn"))]
mod collection;
#[cfg(not(feature = "nn"))]
mod experiments;
#[cfg(not(feature = "nn"))]
mod library;
#[cfg(feature = "nn")]
mod networks;
#[cfg(not(feature = "nn"))]
mod onnx;
#[cfg(all(target_os = "linux", not(feature = "nn")))]
mod real_files;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use genrekit::Signal;
use genrekit::audio::{load, write_wav};
use serde_json::Value;
use tempfile::TempDir;

struct Run {
    status: Option<i32>,
    out: String,
    err: String,
}

impl Run {
    fn json(&self) -> Vec<Value> {
        self.out.lines().map(|line| serde_json::from_str(line).expect("a line of JSON")).collect()
    }
}

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../fixtures").join(name)
}

/// A folder with `song.mp3`, `table.csv`, and `music/` of two genres with five tracks each.
fn workspace() -> genrekit::Result<TempDir> {
    let folder = tempfile::tempdir()?;
    fs::copy(fixture("demo.mp3"), folder.path().join("song.mp3"))?;
    fs::copy(fixture("table.csv"), folder.path().join("table.csv"))?;
    let demo = load(fixture("demo.mp3"), 22_050)?.samples;
    for (genre, rate) in [("=fast", 32_000), ("slow", 9000)] {
        fs::create_dir_all(folder.path().join("music").join(genre))?;
        for track in 0..5 {
            // At one speed, the tracks would be copies of each other.
            let sample_rate = rate + rate / 5 * track as u32;
            let samples = demo
                .iter()
                .cycle()
                .skip(track * 9000)
                .take(7 * sample_rate as usize)
                .copied()
                .collect();
            let path = folder.path().join(format!("music/{genre}/0{track}.wav"));
            write_wav(path, &Signal { samples, sample_rate })?;
        }
    }
    Ok(folder)
}

/// The program in `folder`, with a cache and a history in there too.
fn command(folder: impl AsRef<Path>) -> Command {
    let (mut command, own) =
        (Command::new(env!("CARGO_BIN_EXE_genrekit")), folder.as_ref().join(".own"));
    command
        .env("GENREKIT_CACHE_DIR", own.join("cache"))
        .env("GENREKIT_HISTORY_DIR", own.join("history"));
    command.current_dir(folder);
    command
}

fn run(folder: &TempDir, arguments: &str) -> Run {
    let output = command(folder).args(arguments.split(' ')).output().expect("it starts");
    let text = |bytes| String::from_utf8(bytes).expect("UTF-8");
    Run { status: output.status.code(), out: text(output.stdout), err: text(output.stderr) }
}

fn succeed(folder: &TempDir, arguments: &str) -> Run {
    let run = run(folder, arguments);
    assert_eq!((run.status, run.err.as_str()), (Some(0), ""), "{arguments}");
    run
}
