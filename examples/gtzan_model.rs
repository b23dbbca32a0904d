//! Chooses, measures and fits a model of GTZAN's ten genres on the 57 features:
//!
//! ```text
//! cargo run --release --example gtzan_model -- features_30_sec.csv SPLITS gtzan.model
//! ```
//!
//! `SPLITS` is the folder with GTZAN's `index.txt` and its fault-filtered lists. A fourth path gets
//! the outlier detector, which `genrekit-classical` keeps as `common_music.json`.

use std::path::PathBuf;

use genrekit::classical::{Logistic, Recipe};
use genrekit::data::SplitLists;
use genrekit::eval::{Metrics, Plan, Protocol};
use genrekit::{Corpus, CorpusOptions, Dataset, Model};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments = Vec::from_iter(std::env::args_os().skip(1).map(PathBuf::from));
    let [table, splits, out, detector @ ..] = &arguments[..] else {
        return Err("usage: gtzan_model TABLE SPLITS OUT [DETECTOR]".into());
    };
    let options = CorpusOptions { artists: Some(splits.join("index.txt")), ..Default::default() };
    let corpus = Corpus::open(table, &options, |_| {})?;
    let filtered = SplitLists::read(splits)?.fold(corpus.data.tracks())?;
    let by_artist = Protocol::Folds { folds: 10, repeats: 5 };

    // The lowest log loss wins, on the training and validation tracks alone.
    let development = corpus.data.subset(&filtered.train);
    let mut candidates = Vec::new();
    for select in [None, Some(48), Some(40), Some(32)] {
        for c in [0.03, 0.1, 0.3, 1.0] {
            let logistic = Recipe::new(Logistic { c, ..Logistic::default() });
            let recipe = Recipe { select, ..logistic };
            let name = format!("c = {c}, select = {select:?}");
            let loss = measure(&name, &development, by_artist.clone(), &recipe)?.log_loss;
            candidates.push((loss, name, recipe));
        }
    }
    let (_, name, recipe) = candidates.iter().min_by(|a, b| a.0.total_cmp(&b.0)).ok_or("none")?;

    println!("\nChosen: {name}");
    let metrics = measure("All tracks, by artist", &corpus.data, by_artist, recipe)?;
    measure("Fault-filtered test", &corpus.data, Protocol::Given(filtered), recipe)?;
    for class in metrics.classes {
        println!("{:<10} recall {:.0}%", class.label, 100.0 * class.recall.unwrap_or_default());
    }
    let model = Model::train(&corpus, recipe, 0)?;
    if let [path] = detector {
        std::fs::write(path, serde_json::to_string(&model.outlier_detector())? + "\n")?;
    }
    Ok(model.save(out)?)
}

fn measure(
    name: &str,
    data: &Dataset,
    protocol: Protocol,
    recipe: &Recipe,
) -> genrekit::Result<Metrics> {
    let metrics = Plan::new(data, protocol, 0)?.evaluate(name, recipe, |_| {})?.metrics;
    let Metrics { accuracy, accuracy_interval: [low, high], top3_accuracy, .. } = metrics;
    println!(
        "{name:<28} first {accuracy:.3} ({low:.3} to {high:.3})  top three {top3_accuracy:.3}  \
         confidence {:.3}  log loss {:.3}",
        metrics.mean_confidence, metrics.log_loss,
    );
    Ok(metrics)
}
