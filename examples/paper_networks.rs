//! Runs a paper's network experiments on a GTZAN or FMA folder, and prints each accuracy under
//! the paper's protocol beside the one with tracks kept whole:
//!
//! ```text
//! cargo xtask cargo run --release --features nn --example paper_networks -- lau DATA
//! cargo xtask cargo run --release --features nn --example paper_networks -- el-achkar DATA
//! ```
//!
//! Further arguments such as `epochs=5` or `width=8` change every network. At full size, El Achkar
//! et al.'s need a GPU.

use std::num::NonZeroUsize;

use genrekit::eval::{Plan, Protocol};
use genrekit::nn::Network;
use genrekit::spectrogram::{Kind, SliceRecipe};
use genrekit::{Corpus, CorpusOptions, Settings};

/// A name, a network, its image, and the seconds in a window.
type Experiment = (String, Network, Kind, f64);

fn lau() -> Vec<Experiment> {
    let inputs = [
        ("MFCC, 30 s", Kind::Mfcc, 30.0),
        ("MFCC, 3 s", Kind::Mfcc, 3.0),
        ("mel", Kind::CNN_MEL, 30.0),
    ];
    inputs
        .map(|(name, kind, seconds)| (format!("CNN on {name}"), Network::cnn(), kind, seconds))
        .into()
}

fn el_achkar() -> Vec<Experiment> {
    let with_blocks = |name: &str, mut network: Network, blocks| {
        network.architecture.blocks = blocks;
        (format!("{name} blocks: {blocks}"), network, Kind::Stft, 30.0)
    };
    let mut experiments = vec![("BBNN".to_owned(), Network::bbnn(), Kind::BBNN_MEL, 30.0)];
    experiments.push(with_blocks("Inception", Network::bbnn(), 6));
    experiments.extend(
        (3..=6).map(|blocks| with_blocks("Reduction-B", Network::reduction_dense(), blocks)),
    );
    experiments
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments = Vec::from_iter(std::env::args().skip(1));
    let (experiments, theirs, ours, slices) = match arguments.first().map(String::as_str) {
        Some("lau") => (lau(), Protocol::LauCnn, Protocol::HoldOut(0.2), None),
        Some("el-achkar") => {
            (el_achkar(), Protocol::ElAchkar, Protocol::default(), NonZeroUsize::new(3))
        }
        _ => return Err("usage: paper_networks lau|el-achkar DATA [NAME=VALUE...]".into()),
    };
    let data = arguments.get(1).ok_or("the folder is missing")?;

    println!(
        "| Network | The paper's protocol | Whole tracks | Their segments |\n|---|---|---|---|"
    );
    for (name, mut network, kind, seconds) in experiments {
        for setting in &arguments[2..] {
            let (setting, value) = setting.split_once('=').ok_or("a setting is NAME=VALUE")?;
            network.set(setting, value)?;
        }
        let recipe = SliceRecipe { level_free: false, ..SliceRecipe::new(kind, seconds) };
        let options = CorpusOptions {
            slices: Some(recipe),
            examples_per_track: slices,
            ..Default::default()
        };
        let corpus = Corpus::open(data, &options, |_| {})?;
        corpus.skipped.iter().for_each(|error| eprintln!("skipped {error}"));
        let run = |protocol: &Protocol| {
            Plan::new(&corpus.data, protocol.clone(), 0)?.evaluate(&name, &network, |_| {})
        };
        let (leaky, whole) = (run(&theirs)?.metrics, run(&ours)?.metrics);
        let [leaky, tracks, segments] = [leaky.accuracy, whole.accuracy, whole.segment_accuracy]
            .map(|fraction| 100.0 * fraction);
        println!("| {name} | {leaky:.1} | {tracks:.1} | {segments:.1} |");
    }
    Ok(())
}
