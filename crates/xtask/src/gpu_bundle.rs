//! Packs the CUDA tests and benchmarks for a Linux machine that has PyTorch, but no Rust.

use std::ffi::OsString;
use std::fs;
use std::path::Path;
use std::process::Command;

use crate::tools::{Result, output, root, run, target, with_torch};

const BUILD: &str = "build --release --locked --message-format=json-render-diagnostics \
    -p genrekit -p genrekit-cli -p genrekit-nn --features genrekit-cli/nn \
    --bin genrekit --bench peers --test encoders --test pytorch --test training";
const SCRIPTS: [&str; 6] =
    ["gpu.py", "encoder_times.py", "encoders.py", "network_times.py", "networks.py", "race.py"];

pub fn pack(music: Option<OsString>) -> Result {
    let music = music.filter(|folder| Path::new(folder).is_dir());
    let music = music.ok_or("name a folder of genre folders, with a few dozen clips in all")?;
    let bundle = target().join("gpu-bundle");
    if bundle.exists() {
        fs::remove_dir_all(&bundle)?;
    }
    fs::create_dir_all(&bundle)?;

    let messages = output(&mut with_torch(BUILD)?)?;
    let programs = messages.split(r#""executable":""#).skip(1);
    for program in programs.filter_map(|rest| rest.split('"').next()) {
        // Cargo appends a hash to the names of tests.
        let name = program.rsplit('/').next().and_then(|file| file.split('-').next());
        let stripped = bundle.join(name.unwrap_or_default());
        run(Command::new("strip").arg(program).arg("-o").arg(stripped))?;
    }
    for script in SCRIPTS {
        fs::copy(root().join("benches/peers").join(script), bundle.join(script))?;
    }
    run(Command::new("cp").arg("-RL").arg(music).arg(bundle.join("music")))?;
    let mut tar = Command::new("tar");
    run(tar.args(["czf", "gpu-bundle.tar.gz", "gpu-bundle"]).current_dir(target()))?;
    println!("Unpack target/gpu-bundle.tar.gz on the other machine, and run gpu-bundle/gpu.py.");
    Ok(())
}
