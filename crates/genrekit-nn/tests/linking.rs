//! A program outside the workspace that follows the docs must find libtorch, and load CUDA.
#![cfg(target_os = "linux")]

use std::fs;
use std::path::Path;
use std::process::Command;

const PROGRAM: &str = r#"
fn main() {
    println!("{}", genrekit_nn::resolve_device(genrekit_nn::Device::Auto).unwrap());
    assert!(std::env::var_os("THP_MEM_ALLOC_ENABLE").is_none());
    print!("{}", std::fs::read_to_string("/proc/self/maps").unwrap());
}"#;

#[test]
fn an_outside_crate_loads_libtorch_cuda_with_no_variable_set() {
    let (folder, root) = (tempfile::tempdir().unwrap(), Path::new("../..").canonicalize().unwrap());
    let manifest = format!(
        "[package]\nname = 'outside'\nedition = '2024'\n\
         [dependencies]\ngenrekit-nn.path = '{0}/crates/genrekit-nn'\n\
         [build-dependencies]\ngenrekit-link.path = '{0}/crates/genrekit-link'\n\
         [profile.dev]\ndebug = false\n",
        root.display()
    );
    fs::create_dir(folder.path().join("src")).unwrap();
    fs::write(folder.path().join("Cargo.toml"), manifest).unwrap();
    fs::write(folder.path().join("build.rs"), "fn main() { genrekit_link::libtorch(); }").unwrap();
    fs::write(folder.path().join("src/main.rs"), PROGRAM).unwrap();
    fs::copy(root.join("Cargo.lock"), folder.path().join("Cargo.lock")).unwrap();
    let target = Path::new(env!("CARGO_TARGET_TMPDIR")).join("outside");
    let mut build = Command::new(env!("CARGO"));
    build.args(["build", "--quiet", "--offline", "--target-dir"]).arg(&target).current_dir(&folder);
    assert!(build.status().unwrap().success());

    let output = Command::new(target.join("debug/outside")).env_clear().output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let has_cuda = Path::new(env!("LIBTORCH")).join("lib/libtorch_cuda.so").exists();
    assert_eq!(String::from_utf8_lossy(&output.stdout).contains("libtorch_cuda.so"), has_cuda);
}
