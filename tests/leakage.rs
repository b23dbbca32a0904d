//! With labels that are random for each track, only a leak can beat chance.

use genrekit::classical::{AnyLearner, Forest, Knn, Mlp, Recipe};
use genrekit::eval::{Plan, Protocol};
use genrekit::{Dataset, Track};

/// 200 tracks in four genres, each a tight cluster of five segments. Every track is there twice.
fn clusters() -> Dataset {
    let mut state = 1u64;
    let mut random = || {
        state =
            state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (state >> 40) as f32 / (1 << 24) as f32
    };
    let mut data = Dataset::builder(Vec::from_iter((0..12).map(|column| column.to_string())));
    for track in 0..200 {
        let centre = Vec::from_iter((0..12).map(|_| random()));
        let rows = Vec::from_iter(centre.repeat(5).iter().map(|value| value + 0.02 * random()));
        for name in [format!("{track}"), format!("{track} copy")] {
            data.push(Track::new(name, (track % 4).to_string()), &rows).expect("finite rows");
        }
    }
    data.build().expect("some tracks")
}

#[test]
fn every_learner_scores_chance_by_default() {
    let data = clusters();
    let plan = Plan::new(&data, Protocol::default(), 0).unwrap();
    for name in AnyLearner::NAMES {
        let recipe = match name.parse().unwrap() {
            AnyLearner::Mlp(mlp) => Recipe::new(Mlp { hidden: vec![100, 10], ..mlp }),
            AnyLearner::Forest(forest) => Recipe::new(Forest { trees: 50, ..forest }),
            learner => Recipe::new(learner),
        };
        let accuracy = plan.evaluate(name, &recipe, |_| {}).unwrap().metrics.accuracy;
        // Three standard errors of 200 tracks.
        assert!((accuracy - 0.25).abs() < 0.092, "{name}: {accuracy}");
    }
}

#[test]
fn the_papers_protocol_leaks_and_warns_of_it() {
    let data = clusters();
    let plan = Plan::new(&data, Protocol::Lau, 0).unwrap();
    let evaluation = plan.evaluate("knn", &Recipe::lau(Knn::default()), |_| {}).unwrap();
    assert!(evaluation.metrics.accuracy > 0.99 && evaluation.test_accuracy.unwrap() > 0.99);
    assert!(evaluation.whole_track_accuracy.unwrap() < 0.35);
    assert!(evaluation.folds.contains("overstates"));
}
