//! Data augmentation: random changes to a training batch that do not change its genres.

use ndarray::{Array2, ArrayViewMut2, Axis, Slice};
use rand::RngExt;
use rand_chacha::ChaCha8Rng;
use tch::Tensor;

use crate::torch::errors::Torch;

/// The largest change of level, and of treble relative to bass. In a standardized mel image, this
/// is about 6 dB.
const MAX_LEVEL_CHANGE: f32 = 0.5;
/// The largest pitch shift, in bands.
const MAX_PITCH_SHIFT: i64 = 2;
/// A mask covers at most `1 / MASK_DIVISOR` of an axis.
const MASK_DIVISOR: usize = 6;

/// Augments an image whose rows are bands, with a random time shift, pitch shift, level and
/// spectral tilt. One range of bands and one of time are masked, as in SpecAugment.
pub(crate) fn augment(mut image: ArrayViewMut2<f32>, random: &mut ChaCha8Rng) {
    let (height, width) = image.dim();
    let (start, pitch) =
        (random.random_range(0..width), random.random_range(-MAX_PITCH_SHIFT..=MAX_PITCH_SHIFT));
    let [level, tilt] = [(); 2].map(|()| random.random_range(-MAX_LEVEL_CHANGE..=MAX_LEVEL_CHANGE));
    let before: Array2<f32> = image.to_owned();
    for (index, mut line) in image.rows_mut().into_iter().enumerate() {
        let source = before.row(index.saturating_add_signed(pitch as isize).min(height - 1));
        let offset = level + tilt * (2.0 * index as f32 / height as f32 - 1.0);
        let (head, tail) = source.split_at(Axis(0), start);
        line.iter_mut().zip(tail.iter().chain(head)).for_each(|(pixel, x)| *pixel = x + offset);
    }
    for (axis, length) in [height, width].into_iter().enumerate() {
        let size = random.random_range(0..=length / MASK_DIVISOR);
        let first = random.random_range(0..=length - size);
        image.slice_axis_mut(Axis(axis), Slice::from(first..first + size)).fill(0.0);
    }
}

/// Mixup: blends each image, or each row of targets, with the next, which gets the weight `weight`.
pub(crate) fn mix(batch: &Tensor, weight: f64) -> Torch<Tensor> {
    batch.f_lerp(&batch.f_roll(1, 0)?, weight)
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;

    use super::*;

    #[test]
    fn an_augmented_image_keeps_most_of_its_pattern() {
        let mut random = ChaCha8Rng::seed_from_u64(0);
        let images = [(); 20].map(|()| {
            let mut image = Array2::from_shape_fn((30, 24), |(_, x)| 10.0 + 10.0 * (x % 2) as f32);
            augment(image.view_mut(), &mut random);
            let kept = image.iter().filter(|&&x| (x - 10.0).abs().min((x - 20.0).abs()) <= 1.0);
            assert!(kept.count() >= 25 * 20);
            image
        });
        assert!(images.windows(2).all(|pair| pair[0] != pair[1]));
        assert!(images.iter().any(|image| image.iter().any(|&x| x == 0.0)));
    }

    #[test]
    fn images_and_classes_are_mixed_alike() {
        let targets = Tensor::from_slice2(&[[1f32, 0.0, 0.0], [0.0, 0.0, 1.0]]);
        let [images, classes] =
            [Tensor::from_slice(&[0f32, 8.0]), targets].map(|batch| mix(&batch, 0.25).unwrap());
        assert_eq!(images, Tensor::from_slice(&[2f32, 6.0]));
        assert_eq!(classes, Tensor::from_slice2(&[[0.75f32, 0.0, 0.25], [0.25, 0.0, 0.75]]));
    }
}
