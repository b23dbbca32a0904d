//! What every learner must do, however odd the data.

use std::num::NonZeroUsize;

use genrekit_classical::ndarray::{Array2, array};
use genrekit_classical::*;
use genrekit_core::probability::ranking;
use genrekit_support::parallel::with_jobs;

/// Three classes that the first column tells apart, and a second column from `other`.
fn blobs(per_class: usize, other: impl Fn(usize) -> f32) -> Dataset {
    let mut data = Dataset::builder(vec!["x".into(), "y".into()]);
    for n in 0..3 * per_class {
        let row = [(n % 3) as f32 + 0.2 * (n as f32).sin(), other(n)];
        data.push(Track::new(n.to_string(), ["a", "b", "c"][n % 3]), &row).expect("a finite row");
    }
    data.build().expect("some tracks")
}

fn noise(n: usize) -> f32 {
    (n as f32 * 12.9898).sin()
}

fn recipes() -> impl Iterator<Item = Recipe> {
    AnyLearner::NAMES.iter().map(|name| match name.parse().expect("a listed name") {
        AnyLearner::Mlp(mlp) => Recipe::new(Mlp { hidden: vec![300, 8], ..mlp }),
        AnyLearner::Forest(forest) => Recipe::new(Forest { trees: 50, ..forest }),
        learner => Recipe::new(learner),
    })
}

fn predictions(probabilities: &Array2<f32>) -> Vec<usize> {
    for row in probabilities.rows() {
        assert!(row.iter().all(|&p| p > 0.0) && (row.sum() - 1.0).abs() < 1e-5, "{row}");
    }
    probabilities.rows().into_iter().map(|row| ranking(row)[0]).collect()
}

#[test]
fn each_learns_saves_and_ignores_the_thread_count() {
    let data = blobs(40, noise);
    for recipe in recipes() {
        let fit =
            |jobs| with_jobs(NonZeroUsize::new(jobs).unwrap(), || recipe.fit(&data, 3).unwrap());
        let probabilities = fit(1).probabilities(data.rows()).unwrap();
        assert_eq!(predictions(&probabilities), data.classes(), "{recipe:?}");
        let loaded: Pipeline =
            serde_json::from_str(&serde_json::to_string(&fit(3)).unwrap()).unwrap();
        assert_eq!(loaded.probabilities(data.rows()).unwrap(), probabilities, "{recipe:?}");
        // Far outside the training data, and no rows at all.
        predictions(&loaded.probabilities(array![[1e30, -1e30]].view()).unwrap());
        assert_eq!(loaded.probabilities(Array2::zeros((0, 2)).view()).unwrap().dim(), (0, 3));
        assert!(loaded.probabilities(array![[1.0]].view()).is_err());
        assert!(loaded.probabilities(array![[1.0, f32::NAN]].view()).is_err());
    }
}

#[test]
fn a_constant_column_gives_a_right_result_or_a_clear_message() {
    let data = blobs(10, |_| 7.0);
    for recipe in recipes() {
        match recipe.fit(&data, 0) {
            Ok(model) => {
                assert_eq!(predictions(&model.probabilities(data.rows()).unwrap()), data.classes())
            }
            Err(error) => assert_eq!(error.to_string(), "naive Bayes needs y to vary within \"a\""),
        }
    }
}

#[test]
fn an_absent_class_is_never_predicted_and_a_single_class_is_refused() {
    let data = blobs(10, noise);
    let tracks = |classes: &[usize]| Vec::from_iter((0..30).filter(|n| classes.contains(&(n % 3))));
    for recipe in recipes() {
        let model = recipe.fit(&data.subset(&tracks(&[1, 2])), 0).unwrap();
        assert!(
            !predictions(&model.probabilities(data.rows()).unwrap()).contains(&0),
            "{recipe:?}"
        );
        let error = recipe.fit(&data.subset(&tracks(&[1])), 0).unwrap_err();
        assert_eq!(
            error.to_string(),
            "training needs at least two genres, but every track is \"b\""
        );
    }
}

#[test]
fn one_track_per_genre_is_enough() {
    let data = blobs(1, noise);
    for recipe in recipes() {
        let probabilities = recipe.fit(&data, 0).unwrap().probabilities(data.rows()).unwrap();
        assert_eq!(predictions(&probabilities), [0, 1, 2], "{recipe:?}");
    }
}

#[test]
fn selection_keeps_the_informative_column() {
    let recipe = Recipe { select: Some(1), ..Recipe::new(Knn::default()) };
    let model = recipe.fit(&blobs(40, noise), 0).unwrap();
    let probabilities = model.probabilities(array![[2.0, 0.0], [2.0, 1e6]].view()).unwrap();
    assert_eq!(probabilities.row(0), probabilities.row(1));
    assert_eq!(predictions(&probabilities), [2, 2]);
}

#[test]
fn calibration_removes_overconfidence() {
    let mut data = Dataset::builder(vec!["x".into()]);
    for n in 0..400 {
        let label = if (n as f32 * 78.233).sin() * 43_758.547 % 2.0 > 0.0 { "a" } else { "b" };
        data.push(Track::new(n.to_string(), label), &[(noise(n) * 917.0).fract()]).unwrap();
    }
    let data = data.build().unwrap();
    let confidence = |calibrate| {
        let model = Recipe { calibrate, ..Recipe::new(Knn::default()) }.fit(&data, 0).unwrap();
        model.probabilities(array![[0.3]].view()).unwrap().fold(0.0, |top: f32, &p| top.max(p))
    };
    assert!(confidence(false) > 0.75 && confidence(true) < 0.6);
}

#[test]
fn settings_are_set_from_text() {
    let mut recipe = Recipe::new(Forest::default());
    for (name, value) in
        [("max_depth", "None"), ("trees", " 5"), ("scaling", "none"), ("select", "3")]
    {
        recipe.set(name, value).unwrap();
    }
    assert_eq!((recipe.scaling, recipe.select), (Scaling::None, Some(3)));
    assert_eq!((&recipe.list()["trees"], recipe.list()["max_depth"].is_null()), (&5.into(), true));
    for (name, value) in [("trees", "0"), ("trees", "1.5"), ("trees", "many"), ("leaves", "1")] {
        assert!(matches!(recipe.set(name, value), Err(Error::Parameter { .. })), "{name}={value}");
    }
    let mut mlp = Mlp::default();
    mlp.set("hidden", "64").and_then(|()| mlp.set("alpha", ".5")).unwrap();
    assert_eq!((mlp.hidden, mlp.alpha), (vec![64], 0.5));
}
