use std::convert::Infallible;

use genrekit_core::{Classifier, Dataset, Learner, Result, Settings, check_range};
use genrekit_support::parallel;
use ndarray::{Array1, Array2, ArrayView2, ArrayViewMut2, Axis};
use serde::{Deserialize, Serialize};

use super::tree::{Criterion, Limits, Node, Ranked};
use crate::math::{check_parts, check_rows, from_weights, inconsistent};

/// The column that marks a leaf.
const LEAF: u32 = u32::MAX;
/// The number of rows that go down each tree together, while it is in cache.
const BATCH: usize = 256;
/// The most trees in a calibration fit. More hardly change a forest's confidence.
const CALIBRATION_TREES: usize = 200;

/// A random forest of Gini trees on bootstrap samples: scikit-learn's `RandomForestClassifier`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Forest {
    /// The number of trees. The default is 1000.
    pub trees: usize,
    /// The most splits from a root to a leaf, or `None` for no limit. The default is 10.
    pub max_depth: Option<usize>,
    /// The fewest bootstrap samples in a leaf. The default is 1.
    pub min_leaf: u32,
    /// The number of columns that each split chooses among. `None`, the default, is the square root
    /// of their number.
    pub max_features: Option<usize>,
}

impl Default for Forest {
    fn default() -> Self {
        Self { trees: 1000, max_depth: Some(10), min_leaf: 1, max_features: None }
    }
}

impl Settings for Forest {
    fn check(&self) -> Result<()> {
        check_range("trees", self.trees, 1, 100_000)?;
        check_range("max_depth", self.max_depth.unwrap_or(1), 1, 1_000_000)?;
        check_range("min_leaf", self.min_leaf, 1, 1_000_000)?;
        check_range("max_features", self.max_features.unwrap_or(1), 1, 1_000_000)
    }
}

/// A fitted [`Forest`]. The nodes of all trees share three arrays.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ForestModel {
    width: usize,
    #[serde(with = "genrekit_support::tensor")]
    roots: Array1<u32>,
    #[serde(with = "genrekit_support::tensor")]
    columns: Array1<u32>,
    #[serde(with = "genrekit_support::tensor")]
    thresholds: Array1<f32>,
    /// A split's left child, which comes after it, or a leaf's row of `leaves`.
    #[serde(with = "genrekit_support::tensor")]
    links: Array1<u32>,
    /// The class probabilities of each leaf. Pure leaves use the first rows, one for each class.
    #[serde(with = "genrekit_support::tensor")]
    leaves: Array2<f32>,
}

impl Learner for Forest {
    type Classifier = ForestModel;

    fn fit(&self, data: &Dataset, seed: u64) -> Result<ForestModel> {
        self.check()?;
        let limits = Limits {
            criterion: Criterion::Gini,
            depth: self.max_depth.unwrap_or(usize::MAX),
            split: 2,
            leaf: self.min_leaf,
            columns: self.max_features.unwrap_or(data.layout().width().isqrt()),
            bootstrap: true,
        };
        ForestModel::grow(data, &limits, self.trees, seed)
    }

    fn fit_roughly(&self, data: &Dataset, seed: u64) -> Result<ForestModel> {
        Self { trees: self.trees.min(CALIBRATION_TREES), ..self.clone() }.fit(data, seed)
    }
}

impl ForestModel {
    pub(super) fn grow(data: &Dataset, limits: &Limits, trees: usize, seed: u64) -> Result<Self> {
        data.check_exclusive()?;
        let (width, classes) = (data.layout().width(), data.labels().len());
        check_range("number of genres", classes, 2, u16::MAX.into())?;
        let ranked = Ranked::new(data);
        let (mut roots, mut columns, mut thresholds, mut links) = (vec![], vec![], vec![], vec![]);
        let mut leaves = Array2::eye(classes);
        let grow = |&tree: &u64| ranked.grow(limits, seed, tree);
        let Ok(()) = parallel::for_each(&Vec::from_iter(0..trees as u64), grow, |_, nodes| {
            let root = links.len();
            roots.push(root as u32);
            for node in nodes {
                let (column, threshold, link) = match node {
                    Node::Split { column, threshold, left } => (column, threshold, root + left),
                    Node::Pure { class } => (LEAF, 0.0, class),
                    Node::Mixed { fractions } => {
                        leaves
                            .push_row((&fractions).into())
                            .expect("there is a value for each class");
                        (LEAF, 0.0, leaves.nrows() - 1)
                    }
                };
                columns.push(column);
                thresholds.push(threshold);
                links.push(link as u32);
            }
            Ok::<(), Infallible>(())
        });
        let (roots, columns, thresholds) = (roots.into(), columns.into(), thresholds.into());
        Ok(Self { width, roots, columns, thresholds, links: links.into(), leaves })
    }

    /// Adds each tree's class probabilities to each row's votes. Returns `None` if a link is
    /// invalid.
    fn add_votes(&self, rows: &[f32], mut votes: ArrayViewMut2<f32>) -> Option<()> {
        let (columns, links) = (self.columns.as_slice()?, self.links.as_slice()?);
        let (thresholds, leaves) = (self.thresholds.as_slice()?, self.leaves.as_slice()?);
        let (classes, votes) = (self.leaves.ncols(), votes.as_slice_mut()?);
        for &root in &self.roots {
            for (row, votes) in rows.chunks_exact(self.width).zip(votes.chunks_exact_mut(classes)) {
                let mut node = root as usize;
                while *columns.get(node)? != LEAF {
                    let goes_right = row.get(columns[node] as usize)? > thresholds.get(node)?;
                    let left = Some(*links.get(node)? as usize).filter(|&left| left > node)?;
                    node = left + usize::from(goes_right);
                }
                let leaf = leaves.get(*links.get(node)? as usize * classes..)?;
                votes.iter_mut().zip(leaf).for_each(|(vote, probability)| *vote += probability);
            }
        }
        Some(())
    }
}

impl Classifier for ForestModel {
    fn probabilities(&self, rows: ArrayView2<f32>) -> Result<Array2<f32>> {
        check_parts(self.width > 0 && !self.leaves.is_empty())?;
        check_rows(&rows, self.width)?;
        let mut votes = Array2::zeros((rows.nrows(), self.leaves.ncols()));
        let batches = rows.axis_chunks_iter(Axis(0), BATCH);
        for (rows, votes) in batches.zip(votes.axis_chunks_iter_mut(Axis(0), BATCH)) {
            self.add_votes(&Vec::from_iter(rows.iter().copied()), votes)
                .ok_or_else(inconsistent)?;
        }
        from_weights(votes)
    }
}
