//! The project's own commands: `cargo xtask test`, `lint` and `peers`.

use std::env;
use std::error::Error;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

type Result<T = ()> = std::result::Result<T, Box<dyn Error>>;

const USAGE: &str = "\
cargo xtask test    runs every test; with GENREKIT_DATA naming a folder, also those on real music
cargo xtask lint    checks the format and lints of the Rust and the Python, and the docs
cargo xtask peers   times genrekit beside librosa, scikit-learn and others; see --help";

fn main() -> ExitCode {
    let mut arguments = env::args_os().skip(1);
    let outcome = match arguments.next().as_ref().and_then(|task| task.to_str()) {
        Some("test") => test(),
        Some("lint") => lint(),
        Some("peers") => peers(arguments),
        _ => {
            eprintln!("{USAGE}");
            return ExitCode::from(2);
        }
    };
    outcome.map_or_else(
        |error| {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

fn test() -> Result {
    let mut all = cargo("test --workspace --locked");
    if let Some(data) = env::var_os("GENREKIT_DATA") {
        all.env("GENREKIT_DATA", std::path::absolute(data)?).args(["--", "--include-ignored"]);
    }
    run(&mut all)?;
    // The run above used the CPU's best instruction set. The kernels must be right on all.
    if cfg!(any(target_arch = "x86", target_arch = "x86_64")) {
        for level in ["sse2", "sse4.2", "avx2"] {
            let tests =
                "test --workspace --locked --lib --test librosa --test invariants --test sklearn";
            run(cargo(tests).arg("--quiet").env("GENREKIT_SIMD", level))?;
        }
    }
    Ok(())
}

fn lint() -> Result {
    run(&mut cargo("fmt --all --check"))?;
    run(&mut cargo("clippy --workspace --all-targets --locked -- -D warnings"))?;
    run(cargo("doc --workspace --no-deps --locked").env("RUSTDOCFLAGS", "-D warnings"))?;
    let python = python("lint", "mypy==1.18.2\nnumpy==2.3.4\nruff==0.14.2\n")?;
    for tool in ["ruff check", "ruff format --check", "mypy"] {
        run(Command::new(&python).arg("-m").args(tool.split(' ')).current_dir(root()))?;
    }
    Ok(())
}

fn peers(arguments: impl Iterator<Item = OsString>) -> Result {
    let folder = root().join("benches/peers");
    let requirements = fs::read_to_string(folder.join("requirements.txt"))?;
    let mut command = Command::new(python("peers", &requirements)?);
    for library in ["OMP", "MKL", "OPENBLAS", "RAYON", "NUMBA"] {
        command.env(format!("{library}_NUM_THREADS"), "1");
    }
    // These would hold NumPy to slower kernels than the CPU can run.
    command.env_remove("OPENBLAS_CORETYPE").env_remove("OPENBLAS_L2_SIZE");
    run(command.arg(folder.join("run.py")).args(arguments))
}

/// The interpreter of a virtual environment in the user's cache, with `requirements` installed.
fn python(name: &str, requirements: &str) -> Result<PathBuf> {
    let cache = env::var_os("XDG_CACHE_HOME").map(PathBuf::from);
    let cache = cache.or_else(|| Some(env::home_dir()?.join(".cache"))).ok_or("no home folder")?;
    let folder = cache.join("genrekit").join(name);
    let python = folder.join(if cfg!(windows) { "Scripts/python" } else { "bin/python" });
    let installed = folder.join("installed.txt");
    if fs::read_to_string(&installed).ok().as_deref() != Some(requirements) {
        run(Command::new("python3").args(["-m", "venv"]).arg(&folder))?;
        run(Command::new(&python).args(["-m", "pip", "install", "-q"]).args(requirements.lines()))?;
        fs::write(installed, requirements)?;
    }
    Ok(python)
}

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

fn cargo(arguments: &str) -> Command {
    let mut command = Command::new(env::var_os("CARGO").unwrap_or("cargo".into()));
    command.args(arguments.split(' ')).current_dir(root());
    command
}

fn run(command: &mut Command) -> Result {
    let status = command.status().map_err(|error| format!("cannot start {command:?}: {error}"))?;
    if status.success() { Ok(()) } else { Err(format!("{command:?} failed").into()) }
}
