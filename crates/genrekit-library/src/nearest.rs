//! Nearest-neighbour search over the rows of a matrix.

use ndarray::{ArrayView1, ArrayView2, Zip};

/// Each row's index and its Euclidean distance from `query`, nearest first. Ties keep the order of
/// the rows.
///
/// # Panics
///
/// If `query` is not as long as a row.
///
/// ```
/// use ndarray::array;
///
/// let rows = array![[3.0, 4.0], [0.0, 1.0]];
/// let found = genrekit_library::nearest(rows.view(), array![0.0, 0.0].view());
/// assert_eq!(found, [(1, 1.0), (0, 5.0)]);
/// ```
pub fn nearest(rows: ArrayView2<f32>, query: ArrayView1<f32>) -> Vec<(usize, f32)> {
    let distance = |row: ArrayView1<f32>| {
        Zip::from(row).and(query).fold(0.0, |sum, &a, &b| sum + f64::from(a - b).powi(2)).sqrt()
            as f32
    };
    let mut found = Vec::from_iter(rows.rows().into_iter().map(distance).enumerate());
    found.sort_by(|a, b| a.1.total_cmp(&b.1));
    found
}
