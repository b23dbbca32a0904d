//! Prints the classical rows of Lau and Ajoodha's Tables 3 and 4, beside ours:
//!
//! ```text
//! cargo run --release --example lau_tables -- GTZAN [INDEX]
//! ```
//!
//! A GTZAN folder gives both tables. A feature table gives the one for its row length. With the
//! artist index, the last column holds artists out.

use std::path::PathBuf;

use genrekit::classical::{AnyLearner, Recipe};
use genrekit::eval::{Plan, Protocol};
use genrekit::{Corpus, CorpusOptions, FrontEnd};

/// The paper's cross-validation and test accuracies: on 30 seconds, then on 3.
const PAPER: [(&str, [(f64, f64); 2]); 5] = [
    ("logistic", [(66.04, 66.50), (68.84, 67.52)]),
    ("knn", [(66.17, 68.50), (92.66, 92.69)]),
    ("svm", [(66.50, 73.50), (74.77, 74.72)]),
    ("forest", [(69.33, 74.50), (80.86, 80.28)]),
    ("mlp", [(62.87, 67.50), (80.98, 81.73)]),
];

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut arguments = std::env::args_os().skip(1).map(PathBuf::from);
    let (data, artists) =
        (arguments.next().ok_or("usage: lau_tables GTZAN [INDEX]")?, arguments.next());
    let lengths = if data.is_dir() { vec![Some(30.0), Some(3.0)] } else { vec![None] };
    for segment_seconds in lengths {
        let options =
            CorpusOptions { segment_seconds, artists: artists.clone(), ..Default::default() };
        let corpus = Corpus::open(&data, &options, |_| {})?;
        corpus.skipped.iter().for_each(|error| eprintln!("skipped {error}"));
        let seconds = corpus.front_end.window_seconds();
        let lau = Plan::new(&corpus.data, Protocol::Lau, 0)?;
        let grouped = Plan::new(&corpus.data, Protocol::default(), 0)?;

        let unseen = if artists.is_some() { "artists" } else { "tracks" };
        println!("\n{seconds}-second rows: {}\n", corpus.data);
        println!(
            "| Model | Paper's CV | Our CV | Paper's test | Our test | Fit | Unseen {unseen} |"
        );
        println!("|---|---|---|---|---|---|---|");
        for (name, figures) in PAPER {
            let (paper_cv, paper_test) = figures[usize::from(seconds < 10.0)];
            let recipe = Recipe::lau(name.parse::<AnyLearner>()?);
            let ours = lau.evaluate(name, &recipe, |_| {})?;
            println!(
                "| {name} | {paper_cv:.2} | {:.2} | {paper_test:.2} | {:.2} | {:.3} s | {:.2} |",
                100.0 * ours.metrics.accuracy,
                100.0 * ours.test_accuracy.unwrap_or_default(),
                ours.metrics.fit_seconds,
                100.0 * grouped.evaluate(name, &recipe, |_| {})?.metrics.accuracy,
            );
        }
    }
    Ok(())
}
