//! Finds or installs the programs that the tasks need, and runs them.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

pub type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

/// The release that tch 0.24 is built for.
pub const TORCH: &str = "numpy\ntorch==2.11.0\n";

/// A cargo command that finds libtorch: where `LIBTORCH` says, or else in the user's cache.
pub fn with_torch(arguments: &str) -> Result<Command> {
    let mut command = cargo(arguments);
    if env::var_os("LIBTORCH").is_none() {
        command.env("LIBTORCH", libtorch(&python("torch", TORCH)?)?);
    }
    Ok(command)
}

/// The folder of an interpreter's `torch` package.
fn libtorch(python: &Path) -> Result<PathBuf> {
    let script = "import sysconfig; print(sysconfig.get_path('platlib'), end='')";
    Ok(Path::new(&output(Command::new(python).args(["-c", script]))?).join("torch"))
}

/// The interpreter of a virtual environment in the user's cache, with `requirements` installed.
pub fn python(name: &str, requirements: &str) -> Result<PathBuf> {
    let folder = cache()?.join(name);
    let python = folder.join(if cfg!(windows) { "Scripts/python" } else { "bin/python" });
    let installed = folder.join("installed.txt");
    if fs::read_to_string(&installed).ok().as_deref() != Some(requirements) {
        eprintln!("Installing {} in {}", requirements.trim().replace('\n', ", "), folder.display());
        run(Command::new("python3").args(["-m", "venv"]).arg(&folder))?;
        pip(&python, requirements.lines())?;
        fs::write(installed, requirements)?;
    }
    Ok(python)
}

pub fn pip<'a>(python: &Path, requirements: impl IntoIterator<Item = &'a str>) -> Result {
    // Python compiles the few modules that are used when they are first imported.
    run(Command::new(python)
        .args(["-m", "pip", "install", "-q", "--no-compile"])
        .args(requirements))
}

pub fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

pub fn target() -> PathBuf {
    root().join(env::var_os("CARGO_TARGET_DIR").unwrap_or("target".into()))
}

pub fn cargo(arguments: &str) -> Command {
    let mut command = Command::new(env::var_os("CARGO").unwrap_or("cargo".into()));
    command.args(arguments.split_whitespace()).current_dir(root());
    command
}

pub fn run(command: &mut Command) -> Result {
    let status = command.status().map_err(|error| format!("cannot start {command:?}: {error}"))?;
    if status.success() { Ok(()) } else { Err(format!("{command:?} failed").into()) }
}

/// Runs a command, and returns its standard output.
pub fn output(command: &mut Command) -> Result<String> {
    let found = command.stderr(Stdio::inherit()).output();
    let found = found.map_err(|error| format!("cannot start {command:?}: {error}"))?;
    if !found.status.success() {
        return Err(format!("{command:?} failed").into());
    }
    Ok(String::from_utf8(found.stdout)?)
}

/// genrekit's folder in the user's cache.
pub fn cache() -> Result<PathBuf> {
    let cache = env::var_os("XDG_CACHE_HOME").map(PathBuf::from);
    let cache = cache.or_else(|| Some(env::home_dir()?.join(".cache"))).ok_or("no home folder")?;
    Ok(cache.join("genrekit"))
}
