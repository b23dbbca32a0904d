//! The project's own commands: `cargo xtask` lists them.

mod gpu_bundle;
mod platforms;
mod tools;

use std::ffi::OsString;
use std::path::Path;
use std::process::{Command, ExitCode};
use std::{env, fs};

use tools::{Result, TORCH, cargo, pip, python, root, run, target, with_torch};

const USAGE: &str = "\
cargo xtask test        runs every test; with GENREKIT_DATA naming a folder, also those on real music
cargo xtask lint        checks the format and lints of the Rust and the Python, and the docs
cargo xtask peers       times genrekit beside librosa, scikit-learn and others; see --help
cargo xtask platforms   checks windows, macos, arm and web, or those that are named
cargo xtask web         builds the web page in target/site
cargo xtask gpu-bundle  packs the CUDA checks, with a folder of genre folders, for another machine
cargo xtask install     installs the genrekit command with networks; takes cargo install's options
cargo xtask cargo       runs any cargo command with libtorch set up";

/// What the tests of the encoders and of ONNX files compare with.
const REFERENCES: [&str; 3] = ["onnx==1.24.0", "onnxruntime==1.32.0", "transformers==5.27.1"];
/// What builds and tests the Python package.
const WHEEL: &str = "beets==2.14.1\nmaturin==1.17.3\nonnx==1.24.0\nonnxruntime==1.32.0\npsutil\npytest\n\
                     ray[data]==2.61.0\nsafetensors\nscikit-learn==1.9.1\n";
/// Every run of tests names the same crates. Other ones would change the features of a few
/// dependencies, and cargo would build nearly everything again.
const TESTS: &str = "test --locked --workspace --exclude genrekit-python \
    --exclude genrekit-web --features genrekit-nn/hub";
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
        Some("platforms") => platforms::check(arguments.collect()),
        Some("web") => platforms::build_page().map(drop),
        Some("gpu-bundle") => gpu_bundle::pack(arguments.next()),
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
        "clippy --workspace --all-features --all-targets --bench peers --locked -- -D warnings",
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
