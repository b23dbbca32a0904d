//! Adds spectral flatness to the 57 features, and asks whether it helps:
//! `cargo run --release --example own_feature -- FOLDER_OF_GENRE_FOLDERS SONG [ARTISTS]`.

use std::path::PathBuf;

use genrekit::classical::{Logistic, Pipeline, Recipe};
use genrekit::dsp::{FeatureFrontEnd, Stft};
use genrekit::eval::{Plan, Protocol, SummaryTable};
use genrekit::ndarray::{Array1, Axis};
use genrekit::{Corpus, CorpusOptions, Feature, FrontEnd, Model, Result, Signal, WithFeature};
use serde::{Deserialize, Serialize};

/// Spectral flatness: the log of the ratio of a frame's geometric and arithmetic mean power.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Flatness {
    #[serde(skip)]
    stft: Stft,
}

impl Feature for Flatness {
    fn names(&self) -> Vec<String> {
        vec!["flatness_mean".into(), "flatness_var".into()]
    }

    fn values(&self, audio: &Signal) -> Result<Vec<f32>> {
        let power = self.stft.power(&audio.at_one_level())? + 1e-10;
        let bins = power.nrows() as f32;
        let flatness: Array1<f32> =
            power.ln().sum_axis(Axis(0)) / bins - (power.sum_axis(Axis(0)) / bins).ln();
        Ok(vec![flatness.mean().unwrap_or_default(), flatness.var(0.0)])
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments = Vec::from_iter(std::env::args_os().skip(1).map(PathBuf::from));
    let [folder, song, artists @ ..] = &arguments[..] else {
        return Err("usage: own_feature FOLDER SONG [ARTISTS]".into());
    };
    let options = CorpusOptions { artists: artists.first().cloned(), ..Default::default() };
    let front_end = FeatureFrontEnd::new(30.0)?.with(Flatness::default())?;
    let with = Corpus::open_with(folder, front_end, &options, |_| {})?;
    let without = Corpus::open(folder, &options, |_| {})?;

    let recipe = Recipe::new(Logistic::default());
    let mut scores = Vec::new();
    for (name, data) in [("the 57", &without.data), ("with flatness", &with.data)] {
        scores.push(Plan::new(data, Protocol::default(), 0)?.evaluate(name, &recipe, |_| {})?);
    }
    println!("{}", SummaryTable::of_learners(&scores));

    let file = Model::train(&with, &recipe, 0)?.to_bytes()?;
    let model = Model::<WithFeature<FeatureFrontEnd, Flatness>, Pipeline>::from_bytes(&file)?;
    println!("{}", model.classify_file(song)?);
    Ok(())
}
