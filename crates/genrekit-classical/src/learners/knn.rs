use fearless_simd::Simd;
use fearless_simd_macros::simd;
use genrekit_core::{Classifier, Dataset, Learner, Result, Settings, check_range};
use ndarray::{Array2, ArrayView2, ArrayViewMut1, Axis};
use serde::{Deserialize, Serialize};

use super::points::{Points, QUERIES, rows_by_class};
use crate::math::{check_parts, check_rows, from_weights, run};

/// The `k` nearest neighbours by Euclidean distance: scikit-learn's `KNeighborsClassifier`.
///
/// Each neighbour has one vote. One extra vote is divided among all classes, according to how close
/// each class's nearest row is. That breaks ties, and ranks the classes that have no neighbour. The
/// model holds the training rows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Knn {
    /// The number of neighbours. The default is 1.
    pub k: usize,
}

impl Default for Knn {
    fn default() -> Self {
        Self { k: 1 }
    }
}

impl Settings for Knn {
    fn check(&self) -> Result<()> {
        check_range("k", self.k, 1, 1_000_000)
    }
}

/// A fitted [`Knn`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct KnnModel {
    k: usize,
    points: Points,
}

impl Learner for Knn {
    type Classifier = KnnModel;

    fn fit(&self, data: &Dataset, _seed: u64) -> Result<KnnModel> {
        data.check_learnable()?;
        check_range("k", self.k, 1, data.len())?;
        Ok(KnnModel { k: self.k, points: Points::new(data.rows(), &rows_by_class(data)) })
    }
}

impl KnnModel {
    fn vote(&self, distances: &[f32], mut votes: ArrayViewMut1<f32>) {
        // Distances are never negative, so their bits sort as they do.
        let mut nearest = std::collections::BinaryHeap::with_capacity(self.k + 1);
        let mut kth_distance = u32::MAX;
        for (class, members) in self.points.classes().enumerate() {
            let least = run!(least_bits(&distances[members.clone()]));
            votes[class] = f32::from_bits(least).clamp(f32::MIN_POSITIVE, f32::MAX);
            if least >= kth_distance {
                continue;
            }
            for distance in &distances[members] {
                if distance.to_bits() < kth_distance {
                    nearest.push((distance.to_bits(), class));
                    if nearest.len() > self.k {
                        nearest.pop();
                    }
                    if nearest.len() == self.k {
                        kth_distance = nearest.peek().map_or(kth_distance, |farthest| farthest.0);
                    }
                }
            }
        }
        let least = votes.fold(f32::MAX, |least, &distance| least.min(distance));
        votes.mapv_inplace(|distance| (least / distance).powi(4));
        votes /= votes.sum();
        nearest.into_iter().for_each(|(_, class)| votes[class] += 1.0);
    }
}

impl Classifier for KnnModel {
    fn probabilities(&self, rows: ArrayView2<f32>) -> Result<Array2<f32>> {
        self.points.check()?;
        check_parts(self.k <= self.points.len())?;
        check_rows(&rows, self.points.columns())?;
        let mut votes = Array2::zeros((rows.nrows(), self.points.classes().len()));
        let (mut vote_rows, mut distances) = (votes.rows_mut().into_iter(), Vec::new());
        for queries in rows.axis_chunks_iter(Axis(0), QUERIES) {
            self.points.distances(queries, &mut distances);
            for (distances, votes) in
                distances.chunks_exact(self.points.padded_len()).zip(&mut vote_rows)
            {
                self.vote(distances, votes);
            }
        }
        from_weights(votes)
    }
}

#[simd]
fn least_bits<S: Simd>(_: S, distances: &[f32]) -> u32 {
    distances.iter().fold(f32::INFINITY.to_bits(), |least, distance| least.min(distance.to_bits()))
}
