//! Checks, from Linux on x86, what can be checked of the other platforms.

use std::ffi::OsString;
use std::fs;
use std::path::PathBuf;
use std::process::Command;

use crate::tools::{Result, cargo, python, root, run, target};

type Check = fn() -> Result;

const CHECKS: [(&str, Check); 4] = [
    ("windows", || type_check("x86_64-pc-windows-msvc")),
    ("macos", || type_check("aarch64-apple-darwin")),
    ("arm", test_on_arm),
    ("web", test_page),
];
/// The tests of the kernels, the learners and the built-in model.
const ARM_TESTS: &str = "test --locked --target aarch64-unknown-linux-gnu \
    -p genrekit -p genrekit-classical -p genrekit-dsp \
    --lib --test librosa --test invariants --test sklearn --test built_in";

/// Runs the checks with these names, or all of them.
pub fn check(names: Vec<OsString>) -> Result {
    if let Some(name) = names.iter().find(|name| CHECKS.iter().all(|(known, _)| name != known)) {
        return Err(format!("{name:?} is not windows, macos, arm or web").into());
    }
    let is_wanted = |name: &str| names.is_empty() || names.contains(&name.into());
    CHECKS.iter().filter(|(name, _)| is_wanted(name)).try_for_each(|(_, check)| check())
}

/// Checks the default build. Nothing is linked, so SQLite and zstd, which need that
/// platform's C compiler, are not compiled.
fn type_check(platform: &str) -> Result {
    let mut clippy = cargo(&format!("clippy --locked --target {platform}"));
    clippy.arg("--config").arg(format!("target.{platform}.zstd.rustc-link-lib=[]"));
    run(clippy.env("LIBSQLITE3_SYS_USE_PKG_CONFIG", "1").args(["--", "-D", "warnings"]))
}

fn test_on_arm() -> Result {
    let variable = |name| format!("CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_{name}");
    run(cargo(ARM_TESTS)
        .env(variable("LINKER"), "aarch64-linux-gnu-gcc")
        .env(variable("RUNNER"), "qemu-aarch64 -cpu cortex-a72 -L /usr/aarch64-linux-gnu"))
}

/// Builds the web page, and returns its folder.
pub fn build_page() -> Result<PathBuf> {
    run(&mut cargo(
        "build --locked --profile web -p genrekit-web --target wasm32-unknown-unknown",
    ))?;
    let site = target().join("site");
    fs::create_dir_all(&site)?;
    let module = "genrekit_web.wasm";
    fs::copy(target().join("wasm32-unknown-unknown/web").join(module), site.join(module))?;
    for file in root().join("crates/genrekit-web/page").read_dir()? {
        let file = file?;
        fs::copy(file.path(), site.join(file.file_name()))?;
    }
    Ok(site)
}

fn test_page() -> Result {
    let site = build_page()?;
    run(&mut cargo("build --locked -p genrekit-cli --no-default-features"))?;
    let mut test = Command::new(python("browser", "playwright\n")?);
    let script = root().join("crates/genrekit-web/page_test.py");
    run(test.arg(script).arg(site).arg(target().join("debug/genrekit")))
}
