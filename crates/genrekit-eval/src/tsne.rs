//! Exact t-SNE (van der Maaten and Hinton), for about a thousand points.

use ndarray::{Array1, Array2, ArrayViewMut1, Axis};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

/// The effective number of each point's neighbours.
const PERPLEXITY: f32 = 30.0;
const STEPS: usize = 300;
/// In the first steps, neighbours attract each other this many times as strongly.
const EXAGGERATION: (usize, f32) = (75, 12.0);
const MOMENTUM: f32 = 0.8;

/// Two coordinates for each row, so that rows that are close stay close. The result is always the same.
pub(crate) fn tsne(rows: &Array2<f32>) -> Array2<f32> {
    let (count, affinities) = (rows.nrows(), affinities(rows));
    let mut random = ChaCha8Rng::seed_from_u64(0);
    let mut points = Array2::from_shape_fn((2, count), |_| random.random_range(-1e-4..1e-4f32));
    let [mut velocity, mut attraction, mut repulsion] = [(); 3].map(|()| Array2::zeros((2, count)));
    let [mut pulls, mut pushes] = [(); 2].map(|()| Array1::<f32>::zeros(count));
    for step in 0..STEPS {
        let mut total = 0.0;
        for (point, affinities) in affinities.outer_iter().enumerate() {
            let (x, y) = (points[[0, point]], points[[1, point]]);
            ndarray::azip!((push in &mut pushes, &a in points.row(0), &b in points.row(1)) {
                *push = (1.0 + (a - x) * (a - x) + (b - y) * (b - y)).recip();
            });
            pushes[point] = 0.0;
            total += pushes.sum();
            ndarray::azip!((pull in &mut pulls, push in &mut pushes, &affinity in affinities) {
                (*pull, *push) = (affinity * *push, *push * *push);
            });
            for (force, weights) in [(&mut attraction, &pulls), (&mut repulsion, &pushes)] {
                let sum = weights.sum();
                force[[0, point]] = weights.dot(&points.row(0)) - sum * x;
                force[[1, point]] = weights.dot(&points.row(1)) - sum * y;
            }
        }
        // This rate is the largest at which the attraction does not overshoot.
        let strength = if step < EXAGGERATION.0 { EXAGGERATION.1 } else { 1.0 };
        velocity =
            velocity * MOMENTUM + (&attraction - &repulsion / (total * strength)) * count as f32;
        points += &velocity;
    }
    points.reversed_axes()
}

/// How likely each pair of rows is to be neighbours. The sum over all pairs is 1.
fn affinities(rows: &Array2<f32>) -> Array2<f32> {
    let products = rows.dot(&rows.t());
    let mut pairs = -2.0 * &products + products.diag() + products.diag().insert_axis(Axis(1));
    pairs.diag_mut().fill(f32::INFINITY);
    let perplexity = PERPLEXITY.min(rows.nrows() as f32 / 3.0);
    pairs.outer_iter_mut().for_each(|distances| to_neighbours(distances, perplexity));
    (&pairs + &pairs.t()) / (2 * rows.nrows()) as f32
}

/// Replaces one point's squared distances with a Gaussian of them, whose width gives this perplexity.
fn to_neighbours(mut distances: ArrayViewMut1<f32>, perplexity: f32) {
    let mut nearest = distances.to_vec();
    nearest.sort_unstable_by(f32::total_cmp);
    // Farther points add nearly nothing.
    nearest.truncate((3.0 * perplexity) as usize - 1);
    let weight =
        |distance: f32, sharpness: f32| (sharpness * (nearest[0] - distance)).max(-40.0).exp();
    let (mut low, mut high) = (1e-8f32, 1e8);
    for _ in 0..20 {
        let middle = (low * high).sqrt();
        let weights = Array1::from_iter(nearest.iter().map(|&distance| weight(distance, middle)));
        let entropy = weights.sum().ln() - weights.dot(&weights.ln()) / weights.sum();
        *if entropy > perplexity.ln() { &mut low } else { &mut high } = middle;
    }
    let farthest = nearest[nearest.len() - 1];
    distances
        .mapv_inplace(|distance| if distance > farthest { 0.0 } else { weight(distance, low) });
    distances /= distances.sum();
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clusters_stay_apart_and_equal_points_stay_finite() {
        let mut random = ChaCha8Rng::seed_from_u64(1);
        let rows = Array2::from_shape_fn((120, 20), |(row, column)| {
            random.random_range(-1.0..1.0) + if column == row % 4 { 5.0 } else { 0.0 }
        });
        let points = tsne(&rows);
        for (index, point) in points.outer_iter().enumerate() {
            let distance = |&other: &usize| (&points.row(other) - &point).pow2().sum().to_bits();
            let nearest = (0..120).filter(|&other| other != index).min_by_key(distance);
            assert_eq!(nearest.unwrap() % 4, index % 4);
        }
        assert!(tsne(&Array2::ones((5, 3))).iter().all(|x| x.is_finite()));
    }
}
