//! A program that only predicts genres compiles nothing that is for training or for tags.

use std::process::Command;

#[test]
fn predicting_needs_no_crate_for_tables_plots_tags_or_other_learners() {
    let tree = "tree --locked --offline --no-default-features --edges normal,build --prefix none";
    for package in ["genrekit", "genrekit-cli"] {
        let mut cargo = Command::new(env!("CARGO"));
        let output = cargo.args(tree.split(' ')).args(["--package", package]).output().unwrap();
        let crates = String::from_utf8(output.stdout).unwrap();
        let has = |name| crates.lines().any(|line| line.split(' ').next() == Some(name));
        assert!(has("symphonia"), "{}", String::from_utf8_lossy(&output.stderr));
        for name in ["faer", "lofty", "parquet", "plotters", "smartcore", "tch"] {
            assert!(!has(name), "{package} depends on {name}");
        }
    }
}
