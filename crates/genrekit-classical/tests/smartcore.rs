//! The tree and naive Bayes, compared with smartcore's.
#![cfg(feature = "smartcore")]

use genrekit_classical::smartcore::linalg::basic::matrix::DenseMatrix;
use genrekit_classical::smartcore::naive_bayes::gaussian::{GaussianNB, GaussianNBParameters};
use genrekit_classical::smartcore::tree::decision_tree_classifier::*;
use genrekit_classical::*;
use genrekit_core::probability::ranking;

/// Three overlapping classes of unequal size and spread.
fn blobs() -> Dataset {
    let mut data = Dataset::builder(Vec::from_iter(["a", "b", "c"].map(String::from)));
    for row in 0..300 {
        let class = [0, 0, 1, 2][row % 4];
        let value = |column: usize| {
            let noise = ((row * row + 977 * column) as f32).sin() * (1.0 + class as f32 / 2.0);
            noise + f32::from(column == class)
        };
        data.push(Track::new(row.to_string(), class.to_string()), &[0, 1, 2].map(value))
            .expect("finite values");
    }
    data.build().expect("some tracks")
}

fn predictions(learner: &impl Learner) -> Vec<usize> {
    let data = blobs();
    let found = learner.fit(&data, 0).and_then(|model| model.probabilities(data.rows()));
    found.expect("valid data").rows().into_iter().map(|row| ranking(row)[0]).collect()
}

#[test]
fn naive_bayes_agrees() {
    type Theirs = GaussianNB<f64, u32, DenseMatrix<f64>, Vec<u32>>;
    let theirs = Smartcore::<Theirs, _>::new(GaussianNBParameters::default());
    assert_eq!(predictions(&NaiveBayes {}), predictions(&theirs));
}

#[test]
fn the_tree_agrees_and_keeps_to_its_limits() {
    type Theirs = DecisionTreeClassifier<f64, u32, DenseMatrix<f64>, Vec<u32>>;
    let tree = DecisionTree::default;
    for (ours, theirs) in
        [(Criterion::Gini, SplitCriterion::Gini), (Criterion::Entropy, SplitCriterion::Entropy)]
    {
        // smartcore counts the leaves as a level.
        let theirs =
            DecisionTreeClassifierParameters::default().with_criterion(theirs).with_max_depth(3);
        let shallow = DecisionTree { criterion: ours, max_depth: Some(2), ..tree() };
        assert_eq!(predictions(&shallow), predictions(&Smartcore::<Theirs, _>::new(theirs)));
    }
    for criterion in [Criterion::Gini, Criterion::Entropy, Criterion::ClassificationError] {
        assert_eq!(predictions(&DecisionTree { criterion, ..tree() }), blobs().classes());
    }
    for unsplit in [
        DecisionTree { min_samples_split: 301, ..tree() },
        DecisionTree { min_samples_leaf: 151, ..tree() },
    ] {
        assert_eq!(predictions(&unsplit), [0; 300]);
    }
}
