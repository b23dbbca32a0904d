//! The third step: logistic regression from the network's tags to genres.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use genrekit::classical::{Logistic, Recipe};
use genrekit::eval::{Plan, Protocol};
use genrekit::{AnyFrontEnd, Corpus, CorpusOptions, DEFAULT_WINDOW_SECONDS, Model};
use genrekit_core::{
    Classifier, Dataset, Error, FrontEnd, Learner, Result, Track, fold_name, probability,
};
use genrekit_tagger::{TAGS, Tagger};
use ndarray::{Axis, s};

use crate::{gtzan, tags};

#[derive(clap::Args)]
pub struct Args {
    /// The folder with network.onnx
    work: PathBuf,
    /// A folder with a folder of music for each genre, and artists.csv
    #[arg(long, value_name = "DIR")]
    genres: PathBuf,
    /// The teacher's logits for GTZAN's clips, as CSV
    #[arg(long, value_name = "FILE", requires = "gtzan_splits")]
    gtzan_logits: Option<PathBuf>,
    /// The folder with GTZAN's index.txt and its fault-filtered lists
    #[arg(long, value_name = "DIR")]
    gtzan_splits: Option<PathBuf>,
    /// Also score these GTZAN clips, each by a head that is fitted without its artist
    #[arg(long, value_name = "DIR", requires = "gtzan_splits")]
    gtzan_clips: Option<PathBuf>,
    /// The inverse of the regularization. It sets how confident the model is.
    #[arg(long, default_value = "0.3")]
    c: f64,
    /// A genre whose tracks count three times, since it is missed too often otherwise
    #[arg(long, value_name = "GENRE", default_value = "classical")]
    boost: Vec<String>,
    /// The model file to write
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
}

impl Args {
    pub fn run(self) -> Result<()> {
        let names = std::fs::read(self.work.join("tags.json"))?;
        let names: Vec<String> = serde_json::from_slice(&names).map_err(Error::other)?;
        let onnx = std::fs::read(self.work.join("network.onnx"))?;
        let tagger = Tagger::new(onnx, tags::shown(&names)?, DEFAULT_WINDOW_SECONDS)?;

        let music = tags_of(&self.genres, &self.genres.join("artists.csv"), &tagger)?;
        let mut data = Dataset::builder(music.columns().to_vec());
        let mut add = |track: Track, rows: &[f32]| {
            let times = if self.boost.contains(&track.label) { 3 } else { 1 };
            (0..times).try_for_each(|_| data.push(track.clone(), rows))
        };
        for (index, track) in music.tracks().iter().enumerate() {
            // One row for each track, so that longer ones do not count more.
            let mean = music.subset(&[index]).rows().mean_axis(Axis(0)).unwrap_or_default();
            add(track.clone(), &mean.to_vec())?;
        }
        if let Some((logits, splits)) = self.gtzan_logits.as_ref().zip(self.gtzan_splits.as_ref()) {
            for (track, row) in gtzan::training_clips(logits, splits)? {
                add(track, &row)?;
            }
        }
        let data = data.build()?;
        let recipe = Recipe {
            calibrate: false,
            ..Recipe::new(Logistic { c: self.c, ..Logistic::default() })
        };
        print_scores(&recipe, &data)?;
        if let Some((clips, splits)) = self.gtzan_clips.zip(self.gtzan_splits) {
            score_by_artist(&recipe, &data, &tags_of(&clips, &splits.join("index.txt"), &tagger)?)?;
        }
        Model::train(&Corpus::new(data, AnyFrontEnd::Tagger(tagger))?, &recipe, 0)?.save(&self.out)
    }
}

/// The network's tags for a folder of genre folders.
fn tags_of(folder: &Path, artists: &Path, tagger: &Tagger) -> Result<Dataset> {
    let options = CorpusOptions { artists: Some(artists.into()), ..Default::default() };
    let corpus = Corpus::open_with(folder, tagger.clone(), &options, |_| {})?;
    corpus.skipped.iter().for_each(|error| eprintln!("left out: {error}"));
    let columns = tagger.layout().columns()[..TAGS].to_vec();
    corpus.data.with_columns(columns, corpus.data.rows().slice(s![.., ..TAGS]).to_owned())
}

/// Prints the accuracy, the mean confidence and each genre's recall, on held-out artists.
fn print_scores(recipe: &Recipe, data: &Dataset) -> Result<()> {
    let plan = Plan::new(data, Protocol::Folds { folds: 10, repeats: 2 }, 0)?;
    let metrics = plan.evaluate("head", recipe, |_| {})?.metrics;
    println!("accuracy {:.3}, mean confidence {:.3}", metrics.accuracy, metrics.mean_confidence);
    for class in metrics.classes {
        println!("{:<12} recall {:.0}%", class.label, 100.0 * class.recall.unwrap_or_default());
    }
    Ok(())
}

/// Prints how often the likeliest genre is right, among those of `test` and among all.
fn score_by_artist(recipe: &Recipe, data: &Dataset, test: &Dataset) -> Result<()> {
    // A clip whose artist is unknown is left out on its own.
    let artist = |data: &Dataset, track: usize| {
        let track = &data.tracks()[track];
        fold_name(
            track.artist.as_deref().unwrap_or(track.name.rsplit('/').next().unwrap_or_default()),
        )
    };
    let (mut right, mut confidence, tracks) = ([0, 0], 0.0, test.tracks().len());
    for name in BTreeSet::from_iter((0..tracks).map(|track| artist(test, track))) {
        let others =
            Vec::from_iter((0..data.tracks().len()).filter(|&track| artist(data, track) != name));
        let head = recipe.fit(&data.subset(&others), 0)?;
        for track in (0..tracks).filter(|&track| artist(test, track) == name) {
            let mean = head
                .probabilities(test.subset(&[track]).rows())?
                .mean_axis(Axis(0))
                .unwrap_or_default();
            let ranked = probability::ranking(&mean);
            let mut labels = ranked.iter().map(|&class| &data.labels()[class]);
            let firsts =
                [labels.clone().find(|label| test.labels().contains(label)), labels.next()];
            for (right, first) in right.iter_mut().zip(firsts) {
                *right += usize::from(first == Some(&test.tracks()[track].label));
            }
            confidence += mean[ranked[0]] / tracks as f32;
        }
    }
    let [among_own, among_all] = right;
    println!(
        "Of {tracks} clips, {among_own} are right among their own genres, and {among_all} among all, with a mean confidence of {confidence:.3}."
    );
    Ok(())
}
