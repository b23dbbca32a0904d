//! A program outside the workspace builds against a git URL, with one crate alone.

use std::fs;
use std::path::Path;
use std::process::Command;

const PROGRAM: &str = r#"
fn main() -> genrekit_dsp::Result<()> {
    print!("{:?}", genrekit_dsp::Mfcc::default().compute(&vec![0.5; 22_050])?.dim());
    Ok(())
}"#;

#[test]
fn mfccs_need_no_decoder_learner_or_libtorch() {
    let folder = tempfile::tempdir().unwrap();
    let (repository, program) = (folder.path().join("genrekit.git"), folder.path().join("program"));
    // A repository of the files as they are now, committed or not.
    let git = |arguments: &str| {
        let mut git = Command::new("git");
        git.env("GIT_DIR", &repository)
            .env("GIT_WORK_TREE", env!("CARGO_MANIFEST_DIR"))
            .env_remove("GIT_INDEX_FILE");
        assert!(git.args(arguments.split(' ')).status().unwrap().success());
    };
    git("init --quiet");
    git("add Cargo.toml build.rs README.md benches crates examples src");
    git("-c user.name=test -c user.email= -c commit.gpgsign=false commit --quiet --message test");

    fs::create_dir_all(program.join("src")).unwrap();
    let manifest = format!(
        "[package]\nname = 'outside'\nedition = '2024'\n[profile.dev]\ndebug = false\n\
         [dependencies]\ngenrekit-dsp.git = 'file://{}'\n",
        repository.display()
    );
    fs::write(program.join("Cargo.toml"), manifest).unwrap();
    fs::write(program.join("src/main.rs"), PROGRAM).unwrap();
    let mut cargo = Command::new(env!("CARGO"));
    cargo
        .args(["run", "--quiet", "--target-dir"])
        .arg(Path::new(env!("CARGO_TARGET_TMPDIR")).join("outside"));
    let output = cargo.current_dir(&program).output().unwrap();
    assert_eq!(output.stdout, b"(20, 44)", "{}", String::from_utf8_lossy(&output.stderr));
    let locked = fs::read_to_string(program.join("Cargo.lock")).unwrap();
    assert!(["symphonia", "faer", "smartcore", "torch"].iter().all(|name| !locked.contains(name)));
}
