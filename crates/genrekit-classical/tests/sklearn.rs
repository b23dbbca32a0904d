//! Each learner against scikit-learn's results in fixtures/sklearn.safetensors.

use genrekit_classical::ndarray::{Array2, Axis};
use genrekit_classical::*;
use genrekit_core::probability::ranking;
use safetensors::SafeTensors;

const TRAINING_ROWS: usize = 400;

fn expected(name: &str) -> Vec<f32> {
    let file = SafeTensors::deserialize(include_bytes!("../../../fixtures/sklearn.safetensors"));
    let tensor = file.and_then(|file| file.tensor(name)).expect("a valid fixture");
    tensor.data().as_chunks().0.iter().copied().map(f32::from_le_bytes).collect()
}

/// The probabilities of the test rows, with five classes or two.
fn predict(learner: &impl Learner, is_binary: bool, seed: u64) -> Result<Array2<f32>> {
    let rows = Array2::from_shape_vec((700, 12), expected("rows")).expect("700 rows of 12");
    let (train, test) = rows.view().split_at(Axis(0), TRAINING_ROWS);
    let mut data = Dataset::builder(Vec::from_iter((0..12).map(|column| column.to_string())));
    for (index, (row, class)) in train.rows().into_iter().zip(expected("classes")).enumerate() {
        let class = if is_binary { f32::from(class > 1.0) } else { class };
        data.push(Track::new(index.to_string(), class.to_string()), &row.to_vec())?;
    }
    learner.fit(&data.build()?, seed)?.probabilities(test)
}

fn agreement(probabilities: Array2<f32>, classes: &[f32]) -> f32 {
    let pairs = probabilities.rows().into_iter().zip(classes);
    pairs.filter(|(row, class)| ranking(row)[0] as f32 == **class).count() as f32 / 300.0
}

#[test]
fn logistic_regression_gives_the_same_probabilities() {
    for (name, is_binary) in [("logistic", false), ("logistic_binary", true)] {
        let found = predict(&Logistic::default(), is_binary, 0).unwrap();
        assert_eq!(found.len(), expected(name).len());
        assert!(found.iter().zip(expected(name)).all(|(a, b)| (a - b).abs() < 5e-3), "{name}");
    }
}

#[test]
fn neighbours_give_the_same_classes() {
    assert_eq!(agreement(predict(&Knn::default(), false, 0).unwrap(), &expected("knn")), 1.0);
    assert_eq!(agreement(predict(&Knn { k: 7 }, true, 0).unwrap(), &expected("knn_binary")), 1.0);
}

#[test]
fn the_svm_gives_the_same_votes_even_when_calibrated() {
    for (name, svm) in [("svm", Svm::default()), ("svm_hard", Svm { c: 100.0, gamma: Some(0.3) })] {
        let calibrated = Recipe { scaling: Scaling::None, ..Recipe::new(svm.clone()) };
        assert!(agreement(predict(&svm, false, 0).unwrap(), &expected(name)) >= 0.99, "{name}");
        assert!(agreement(predict(&calibrated, false, 0).unwrap(), &expected(name)) >= 0.99);
    }
}

#[test]
fn the_forest_and_the_mlp_are_as_accurate() {
    let forest = AnyLearner::from(Forest { trees: 200, ..Forest::default() });
    let mlp = AnyLearner::from(Mlp { hidden: vec![60, 20], alpha: 1.0, ..Mlp::default() });
    for learner in [forest, mlp] {
        let truth = &expected("classes")[TRAINING_ROWS..];
        let accuracy = |seed| agreement(predict(&learner, false, seed).unwrap(), truth);
        let (ours, theirs) = ((0..5).map(accuracy).sum::<f32>() / 5.0, expected(learner.name())[0]);
        assert!(ours > theirs - 0.02, "{}: {ours} against {theirs}", learner.name());
    }
}
