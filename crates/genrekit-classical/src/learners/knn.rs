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
        data.check_exclusive()?;
        check_range("k", self.k, 1, data.len())?;
        Ok(KnnModel { k: self.k, points: Points::new(data.rows(), &rows_by_class(data)) })
    }
}

impl KnnModel {
    /// `nearest` is scratch space. Distances are never negative, so their bits sort as they do.
    fn vote(
        &self,
        distances: &[f32],
        nearest: &mut Vec<(u32, usize)>,
        mut votes: ArrayViewMut1<f32>,
    ) {
        let bits: &[u32] = bytemuck::cast_slice(&distances[..self.points.len()]);
        let limit = run!(limit_of_nearest(bits, self.k));
        nearest.clear();
        for (class, members) in self.points.classes().enumerate() {
            let least = run!(collect_near(&bits[members], limit, class, nearest));
            votes[class] = f32::from_bits(least).clamp(f32::MIN_POSITIVE, f32::MAX);
        }
        nearest.select_nth_unstable(self.k - 1);
        let least = votes.fold(f32::MAX, |least, &distance| least.min(distance));
        votes.mapv_inplace(|distance| (least / distance).powi(4));
        votes /= votes.sum();
        nearest[..self.k].iter().for_each(|&(_, class)| votes[class] += 1.0);
    }
}

impl Classifier for KnnModel {
    fn probabilities(&self, rows: ArrayView2<f32>) -> Result<Array2<f32>> {
        self.points.check()?;
        check_parts((1..=self.points.len()).contains(&self.k))?;
        check_rows(&rows, self.points.columns())?;
        let mut votes = Array2::zeros((rows.nrows(), self.points.classes().len()));
        let (mut vote_rows, mut distances) = (votes.rows_mut().into_iter(), Vec::new());
        let mut nearest = Vec::new();
        for queries in rows.axis_chunks_iter(Axis(0), QUERIES) {
            self.points.distances(queries, &mut distances);
            for (distances, votes) in
                distances.chunks_exact(self.points.padded_len()).zip(&mut vote_rows)
            {
                self.vote(distances, &mut nearest, votes);
            }
        }
        from_weights(votes)
    }
}

/// A value that at least `k` of `distances` do not exceed, and few more. Of the minima of 64 equal
/// parts, it is the `k`th.
#[simd]
fn limit_of_nearest<S: Simd>(_: S, distances: &[u32], k: usize) -> u32 {
    let mut minima = [u32::MAX; 64];
    for part in distances.as_chunks::<64>().0 {
        minima.iter_mut().zip(part).for_each(|(least, &distance)| *least = distance.min(*least));
    }
    match k {
        1 => minima.into_iter().fold(u32::MAX, u32::min),
        2..=64 => *minima.select_nth_unstable(k - 1).1,
        _ => u32::MAX,
    }
}

/// Adds the distances up to `limit` to `near`, each with `class`, and returns the least of all.
#[simd]
fn collect_near<S: Simd>(
    _: S,
    distances: &[u32],
    limit: u32,
    class: usize,
    near: &mut Vec<(u32, usize)>,
) -> u32 {
    let least =
        distances.iter().fold(f32::INFINITY.to_bits(), |least, &distance| least.min(distance));
    if least > limit {
        return least;
    }
    let (parts, rest) = distances.as_chunks::<16>();
    for part in parts {
        let mut is_near = (0..16).fold(0u32, |mask, at| mask | u32::from(part[at] <= limit) << at);
        while is_near != 0 {
            near.push((part[is_near.trailing_zeros() as usize], class));
            is_near &= is_near - 1;
        }
    }
    near.extend(
        rest.iter().filter(|&&distance| distance <= limit).map(|&distance| (distance, class)),
    );
    least
}
