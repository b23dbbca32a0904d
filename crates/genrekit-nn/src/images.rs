//! From rows of pixels on the host to batches on the device.

use genrekit_core::{Dataset, Error, Layout, Result};
use ndarray::{Array1, ArrayView1, ArrayViewMut2};
use rand_chacha::ChaCha8Rng;
use serde::{Deserialize, Serialize};
use tch::{Kind, Tensor};

use crate::augment::vary;
use crate::torch::errors::torch;

/// The size of a network's images, and how their pixels are scaled.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Images {
    pub shape: [usize; 2],
    /// For each line of the image: a pixel becomes `(pixel - offset) * gain`.
    #[serde(with = "genrekit_support::tensor")]
    offsets: Array1<f32>,
    #[serde(with = "genrekit_support::tensor")]
    gains: Array1<f32>,
}

impl Images {
    /// With `standardize`, each line gets a mean of 0 and a deviation of 1 over `data`.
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

    /// The pixels in an image, if the parts of a loaded model fit together.
    pub fn pixels(&self) -> Option<usize> {
        let [height, width] = self.shape;
        height
            .checked_mul(width)
            .filter(|&count| count > 0 && [self.offsets.len(), self.gains.len()] == [height; 2])
    }

    /// Shaped `(batch, channels, height, width)`, with channels last in memory. One channel
    /// crosses to the device, and is repeated there. With `random`, each image is varied.
    pub fn batch<'a>(
        &self,
        rows: impl Iterator<Item = ArrayView1<'a, f32>>,
        channels: i64,
        (kind, device): (Kind, tch::Device),
        mut random: Option<&mut ChaCha8Rng>,
    ) -> Result<Tensor> {
        let mut pixels = Vec::new();
        for row in rows {
            let start = pixels.len();
            for ((line, offset), gain) in
                row.exact_chunks(self.shape[1]).into_iter().zip(&self.offsets).zip(&self.gains)
            {
                pixels.extend(line.iter().map(|pixel| (pixel - offset) * gain));
            }
            if let Some(random) = &mut random {
                let image = ArrayViewMut2::from_shape(self.shape, &mut pixels[start..]);
                vary(image.expect("a row fills an image"), random);
            }
        }
        let [height, width] = self.shape.map(|length| length as i64);
        torch(|| {
            let images = Tensor::f_from_slice(&pixels)?.f_view([-1, height, width, 1])?;
            let images = images.f_to_device(device)?.f_to_kind(kind)?;
            images.f_repeat([1, 1, 1, channels])?.f_permute([0, 3, 1, 2])
        })
    }
}
