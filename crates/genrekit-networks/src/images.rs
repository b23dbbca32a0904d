//! The size of a network's input, and its scaling.

use genrekit_core::{Dataset, Error, Layout, Result};
use ndarray::Array1;
use serde::{Deserialize, Serialize};

/// The size of a network's images, and how their pixels are scaled.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Images {
    /// The height and the width.
    pub shape: [usize; 2],
    /// For each line of the image, the value that is subtracted from its pixels.
    #[serde(with = "genrekit_support::tensor")]
    pub offsets: Array1<f32>,
    /// For each line, the factor that is applied after that.
    #[serde(with = "genrekit_support::tensor")]
    pub gains: Array1<f32>,
}

impl Images {
    /// Measures the images in `data`. With `standardize`, each line gets a mean of 0 and a standard
    /// deviation of 1. It fails if the examples are not images.
    pub fn fit(data: &Dataset, standardize: bool) -> Result<Self> {
        let &Layout::Image(shape @ [height, width]) = data.layout() else {
            return Err(Error::Unsuitable(
                "a network learns from spectrograms, not from features".into(),
            ));
        };
        let (mut offsets, mut gains) = (Array1::zeros(height), Array1::ones(height));
        for line in 0..if standardize { height } else { 0 } {
            let pixels = (0..data.len()).flat_map(|row| {
                data.row(row).slice_move(ndarray::s![line * width..(line + 1) * width])
            });
            let (sum, squares) = pixels.fold((0.0, 0.0), |(sum, squares), &x| {
                (sum + f64::from(x), squares + f64::from(x).powi(2))
            });
            let count = (data.len() * width) as f64;
            offsets[line] = (sum / count) as f32;
            gains[line] = (squares / count - (sum / count).powi(2)).max(1e-6).sqrt().recip() as f32;
        }
        Ok(Self { shape, offsets, gains })
    }

    /// The pixels in an image. It fails if the size and the scaling contradict each other.
    pub fn pixels(&self) -> Result<usize> {
        let [height, width] = self.shape;
        height
            .checked_mul(width)
            .filter(|&count| count > 0 && [self.offsets.len(), self.gains.len()] == [height; 2])
            .ok_or_else(|| Error::Malformed("the network's image size is inconsistent".into()))
    }
}
