//! Searches and comparisons on simulated data, where the truth is known.

use genrekit::classical::{Knn, NaiveBayes, Recipe};
use genrekit::eval::{Plan, Protocol, Search};
use genrekit::{Dataset, Result, Track};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

/// Sixty artists of two genres, with four tracks each. The genres lie `gap` apart in each of two
/// columns. Another `noise_seed` gives equally good columns for the same tracks.
fn tracks(gap: f32, noise_seed: u64) -> Result<Dataset> {
    let (mut random, mut data) =
        (ChaCha8Rng::seed_from_u64(noise_seed), Dataset::builder(["a", "b"]));
    for artist in 0..60 {
        let centre = [(); 2].map(|()| gap * (artist % 2) as f32 + random.random_range(-1.0..1.0));
        for song in 0..4 {
            let track = Track::new(format!("song {song} of {artist}"), ["even", "odd"][artist % 2]);
            let row = centre.map(|value| value + random.random_range(-0.7..0.7));
            data.push(Track { artist: Some(artist.to_string()), ..track }, &row)?;
        }
    }
    data.build()
}

fn uncalibrated<L>(learner: L) -> Recipe<L> {
    Recipe { calibrate: false, ..Recipe::around(learner) }
}

#[test]
fn the_interval_of_equally_good_learners_covers_zero() {
    let evaluate = |gap, seed| {
        let data = tracks(gap, seed).unwrap();
        let plan = Plan::new(&data, Protocol::default(), 0).unwrap();
        plan.evaluate("bayes", &uncalibrated(NaiveBayes::default()), |_| {}).unwrap()
    };
    let intervals = (0..600)
        .map(|run| evaluate(0.8, 2 * run).compare(&evaluate(0.8, 2 * run + 1)).unwrap().interval);
    let covered = intervals.filter(|[low, high]| (*low..=*high).contains(&0.0)).count();
    println!("{covered} of 600 intervals cover zero");
    assert!((552..=588).contains(&covered), "{covered}");
    assert!(evaluate(2.0, 0).compare(&evaluate(0.3, 1)).unwrap().interval[0] > 0.0);
}

#[test]
fn a_nested_search_on_random_labels_scores_chance() {
    let candidates = Vec::from_iter([1, 2, 3, 5, 9, 15, 25, 41].map(|k| uncalibrated(Knn { k })));
    let (mut nested, mut best) = (0.0, 0.0);
    for seed in 0..30 {
        let data = tracks(0.0, seed).unwrap();
        let plan = Plan::new(&data, Protocol::Folds { folds: 5, repeats: 1 }, seed).unwrap();
        nested +=
            plan.evaluate("search", &Search(candidates.clone()), |_| {}).unwrap().metrics.accuracy
                / 30.0;
        let each = candidates
            .iter()
            .map(|one| plan.evaluate("one", one, |_| {}).unwrap().metrics.accuracy);
        best += each.fold(0.0, f64::max) / 30.0;
    }
    println!("nested {nested:.3}, best by its test score {best:.3}");
    assert!((nested - 0.5).abs() < 0.025 && best > nested + 0.02, "{nested} {best}");
}
