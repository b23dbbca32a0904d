//! The project's own commands: `cargo xtask` lists them.

use std::env;
use std::error::Error;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

type Result<T = ()> = std::result::Result<T, Box<dyn Error>>;

const USAGE: &str = "\
cargo xtask test      runs every test; with GENREKIT_DATA naming a folder, also those on real music
cargo xtask lint      checks the format and lints of the Rust and the Python, and the docs
cargo xtask peers     times genrekit beside librosa, scikit-learn and others; see --help
cargo xtask install   installs the genrekit command with networks; takes cargo install's options
cargo xtask cargo     runs any cargo command with libtorch set up";

/// The release that tch 0.24 is built for.
const TORCH: &str = "numpy\ntorch==2.11.0\n";
/// What the encoders' tests compare with.
const TRANSFORMERS: &str = "transformers==5.27.1";
/// What builds and tests the Python package.
const WHEEL: &str =
    "maturin==1.17.3\npsutil\npytest\nray[data]==2.61.0\nsafetensors\nscikit-learn==1.9.1\n";
/// Runs the SIMD kernels' tests, and no network's.
const KERNEL_TESTS: &str =
    "test --locked --quiet --lib --test librosa --test invariants --test sklearn";

fn main() -> ExitCode {
    let mut arguments = env::args_os().skip(1);
    let outcome = match arguments.next().as_ref().and_then(|task| task.to_str()) {
        Some("test") => test(),
        Some("lint") => lint(),
        Some("peers") => peers(arguments),
        Some("install") => with_torch("install --locked --path crates/genrekit-cli --features nn")
            .and_then(|mut install| run(install.args(arguments))),
        Some("cargo") => with_torch("").and_then(|mut cargo| run(cargo.args(arguments))),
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
    // Without networks, as most users build it.
    let mut plain = cargo("test --locked");
    if let Some(data) = env::var_os("GENREKIT_DATA") {
        plain.env("GENREKIT_DATA", std::path::absolute(data)?).args(["--", "--include-ignored"]);
    }
    run(&mut plain)?;
    // That run used the CPU's best instruction set. The kernels must be right on all.
    if cfg!(any(target_arch = "x86", target_arch = "x86_64")) {
        for level in ["sse2", "sse4.2", "avx2"] {
            run(cargo(KERNEL_TESTS).env("GENREKIT_SIMD", level))?;
        }
    }

    test_wheel()?;

    let python = python("torch", TORCH)?;
    run(Command::new(&python).args(["-m", "pip", "install", "-q", TRANSFORMERS]))?;
    let mut networks = with_torch(
        "test --locked --workspace --exclude genrekit-python --features genrekit-cli/nn,genrekit-cli/opus",
    )?;
    networks.env("GENREKIT_PYTHON", &python).env_remove("GENREKIT_DATA");
    let has_gpu = "import sys, torch; sys.exit(not torch.cuda.is_available())";
    run(&mut networks)?;
    if Command::new(&python).args(["-c", has_gpu]).status()?.success() {
        run(networks.args(["--", "--ignored", "cuda"]))?;
    }
    Ok(())
}

/// pytest, on the installed wheel, beside the command that the tests above have built.
fn test_wheel() -> Result {
    let python = python("wheel", WHEEL)?;
    install_wheel(&python, "dev")?;
    let mut pytest = Command::new(&python);
    pytest.args(["-m", "pytest", "-q", "crates/genrekit-python/tests"]).current_dir(root());
    run(pytest.env("GENREKIT_COMMAND", target().join("debug/genrekit")))
}

fn install_wheel(python: &Path, profile: &str) -> Result {
    let wheels = target().join("wheels").join(profile);
    let mut build = Command::new(python);
    build.args(["-m", "maturin", "build", "--locked", "--profile", profile, "--out"]).arg(&wheels);
    run(build.current_dir(root().join("crates/genrekit-python")))?;
    let install = "-m pip install -q --force-reinstall --no-deps --no-index genrekit --find-links";
    run(Command::new(python).args(install.split(' ')).arg(wheels))
}

fn lint() -> Result {
    run(&mut cargo("fmt --all --check"))?;
    run(&mut cargo("clippy --all-targets --locked -- -D warnings"))?;
    run(&mut with_torch(
        "clippy --workspace --all-features --all-targets --locked -- -D warnings",
    )?)?;
    run(with_torch("doc --workspace --all-features --no-deps --locked")?
        .env("RUSTDOCFLAGS", "-D warnings"))?;
    run(&mut cargo("fmt --check --manifest-path fuzz/Cargo.toml"))?;
    let python = python("lint", "mypy==1.18.2\nnumpy==2.3.4\nruff==0.14.2\n")?;
    for tool in ["ruff check", "ruff format --check", "mypy"] {
        run(Command::new(&python).arg("-m").args(tool.split(' ')).current_dir(root()))?;
    }
    Ok(())
}

fn peers(arguments: impl Iterator<Item = OsString>) -> Result {
    let folder = root().join("benches/peers");
    let requirements = fs::read_to_string(folder.join("requirements.txt"))?;
    let python = python("peers", &requirements)?;
    install_wheel(&python, "release")?;
    let mut command = Command::new(python);
    for library in ["OMP", "MKL", "OPENBLAS", "RAYON", "NUMBA"] {
        command.env(format!("{library}_NUM_THREADS"), "1");
    }
    // These would hold NumPy to slower kernels than the CPU can run.
    command.env_remove("OPENBLAS_CORETYPE").env_remove("OPENBLAS_L2_SIZE");
    run(command.arg(folder.join("run.py")).args(arguments))
}

/// A cargo command that finds libtorch: where `LIBTORCH` says, or else in the user's cache.
fn with_torch(arguments: &str) -> Result<Command> {
    let mut command = cargo(arguments);
    if env::var_os("LIBTORCH").is_none() {
        command.env("LIBTORCH", libtorch(&python("torch", TORCH)?)?);
    }
    Ok(command)
}

/// The folder of an interpreter's `torch` package.
fn libtorch(python: &Path) -> Result<PathBuf> {
    let script = "import sysconfig; print(sysconfig.get_path('platlib'), end='')";
    let packages = Command::new(python).args(["-c", script]).output()?.stdout;
    Ok(Path::new(&String::from_utf8(packages)?).join("torch"))
}

/// The interpreter of a virtual environment in the user's cache, with `requirements` installed.
fn python(name: &str, requirements: &str) -> Result<PathBuf> {
    let cache = env::var_os("XDG_CACHE_HOME").map(PathBuf::from);
    let cache = cache.or_else(|| Some(env::home_dir()?.join(".cache"))).ok_or("no home folder")?;
    let folder = cache.join("genrekit").join(name);
    let python = folder.join(if cfg!(windows) { "Scripts/python" } else { "bin/python" });
    let installed = folder.join("installed.txt");
    if fs::read_to_string(&installed).ok().as_deref() != Some(requirements) {
        eprintln!("Installing {} in {}", requirements.trim().replace('\n', ", "), folder.display());
        run(Command::new("python3").args(["-m", "venv"]).arg(&folder))?;
        run(Command::new(&python).args(["-m", "pip", "install", "-q"]).args(requirements.lines()))?;
        fs::write(installed, requirements)?;
    }
    Ok(python)
}

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

fn target() -> PathBuf {
    root().join(env::var_os("CARGO_TARGET_DIR").unwrap_or("target".into()))
}

fn cargo(arguments: &str) -> Command {
    let mut command = Command::new(env::var_os("CARGO").unwrap_or("cargo".into()));
    command.args(arguments.split_whitespace()).current_dir(root());
    command
}

fn run(command: &mut Command) -> Result {
    let status = command.status().map_err(|error| format!("cannot start {command:?}: {error}"))?;
    if status.success() { Ok(()) } else { Err(format!("{command:?} failed").into()) }
}
