//! From the probabilities of examples to the genres of a track.

use ndarray::ArrayView2;

/// A track's class probabilities: the mean of those of its examples.
#[derive(Clone, Debug, Default)]
pub struct TrackMean {
    sums: Vec<f64>,
    examples: usize,
}

impl TrackMean {
    /// Takes in more examples, one a row.
    pub fn add(&mut self, probabilities: ArrayView2<f32>) {
        self.sums.resize(probabilities.ncols(), 0.0);
        for row in probabilities.rows() {
            self.sums.iter_mut().zip(row).for_each(|(sum, &p)| *sum += f64::from(p));
        }
        self.examples += probabilities.nrows();
    }

    /// The mean, or `None` before any example.
    pub fn probabilities(&self) -> Option<Vec<f32>> {
        let mean = |sum: &f64| (sum / self.examples as f64) as f32;
        (self.examples > 0).then(|| self.sums.iter().map(mean).collect())
    }
}

/// The classes from the likeliest down. Of equals, the earlier class comes first.
pub fn ranking<'a>(probabilities: impl IntoIterator<Item = &'a f32>) -> Vec<usize> {
    let mut classes = Vec::from_iter(probabilities.into_iter().enumerate());
    classes.sort_by(|a, b| b.1.total_cmp(a.1));
    classes.into_iter().map(|(class, _)| class).collect()
}
