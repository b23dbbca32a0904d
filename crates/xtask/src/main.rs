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
/// What the tests of the encoders and of ONNX files compare with.
const REFERENCES: [&str; 3] = ["onnx==1.24.0", "onnxruntime==1.32.0", "transformers==5.27.1"];
/// What builds and tests the Python package.
const WHEEL: &str = "beets==2.14.1\nmaturin==1.17.3\nonnx==1.24.0\nonnxruntime==1.32.0\npsutil\npytest\n\
                     ray[data]==2.61.0\nsafetensors\nscikit-learn==1.9.1\n";
/// Every run of tests names the same crates. Other ones would change the features of a few
/// dependencies, and cargo would build nearly everything again.
const TESTS: &str =
    "test --locked --workspace --exclude genrekit-python --features genrekit-nn/hub";
/// The tests of the SIMD kernels.
const KERNEL_TESTS: &str = "--quiet --lib --test librosa --test invariants --test sklearn";
/// For the tests that networks and Opus change.
const ALL_FEATURES: &str = "--features genrekit-cli/nn,genrekit-cli/opus";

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
    let python = python("torch", TORCH)?;
    pip(&python, REFERENCES)?;
    let data = env::var_os("GENREKIT_DATA").map(std::path::absolute).transpose()?;
    let tests = |selection: &str| -> Result<Command> {
        let mut command = with_torch(&format!("{TESTS} {selection}"))?;
        command.env("GENREKIT_PYTHON", &python);
        command.envs(data.iter().map(|folder| ("GENREKIT_DATA", folder)));
        Ok(command)
    };

    // Every crate, with `genrekit` and the command as most users build them.
    run(&mut tests(if data.is_some() { "-- --include-ignored --skip cuda" } else { "" })?)?;
    // That run used the CPU's best instruction set. The kernels must be right on all.
    if cfg!(any(target_arch = "x86", target_arch = "x86_64")) {
        for level in ["sse2", "sse4.2", "avx2"] {
            run(tests(KERNEL_TESTS)?.env("GENREKIT_SIMD", level))?;
        }
    }
    let has_gpu = "import sys, torch; sys.exit(not torch.cuda.is_available())";
    if Command::new(&python).args(["-c", has_gpu]).status()?.success() {
        run(&mut tests("-- --ignored cuda")?)?;
    }
    test_wheel()?;
    run(&mut tests(&format!("{ALL_FEATURES} --test cli --test formats --test models"))?)?;
    if data.is_some() {
        run(&mut tests(&format!("{ALL_FEATURES} --test real_data -- --ignored many_forms"))?)?;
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
    for package in ["genrekit", "genrekit-cli"] {
        run(&mut cargo(&format!(
            "clippy -p {package} --no-default-features --locked -- -D warnings"
        )))?;
    }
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
    // These would limit NumPy to slower kernels than the CPU can run.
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
        pip(&python, requirements.lines())?;
        fs::write(installed, requirements)?;
    }
    Ok(python)
}

fn pip<'a>(python: &Path, requirements: impl IntoIterator<Item = &'a str>) -> Result {
    // Python compiles the few modules that are used when they are first imported.
    run(Command::new(python)
        .args(["-m", "pip", "install", "-q", "--no-compile"])
        .args(requirements))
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
