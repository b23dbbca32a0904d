//! From rows of pixels in main memory to batches on the device.

use genrekit_core::{Dataset, Result};
use genrekit_networks::Images;
use ndarray::{ArrayView1, ArrayViewMut2};
use rand_chacha::ChaCha8Rng;
use tch::{Kind, Tensor};

use crate::augment::augment;
use crate::torch::errors::{Torch, torch};

/// A batch shaped `(batch, channels, height, width)`, with channels last in memory. One channel
/// is copied to the device, and is repeated there. With `random`, each image is augmented.
pub(crate) fn to_batch<'a>(
    images: &Images,
    rows: impl Iterator<Item = ArrayView1<'a, f32>>,
    channels: i64,
    (kind, device): (Kind, tch::Device),
    mut random: Option<&mut ChaCha8Rng>,
) -> Result<Tensor> {
    let mut pixels = Vec::new();
    for row in rows {
        let start = pixels.len();
        for ((line, offset), gain) in
            row.exact_chunks(images.shape[1]).into_iter().zip(&images.offsets).zip(&images.gains)
        {
            pixels.extend(line.iter().map(|pixel| (pixel - offset) * gain));
        }
        if let Some(random) = &mut random {
            let image = ArrayViewMut2::from_shape(images.shape, &mut pixels[start..]);
            augment(image.expect("a row fills an image"), random);
        }
    }
    let [height, width] = images.shape.map(|length| length as i64);
    torch(|| {
        let images = upload(&pixels, device)?.f_view([-1, height, width, 1])?.f_to_kind(kind)?;
        images.f_repeat([1, 1, 1, channels])?.f_permute([0, 3, 1, 2])
    })
}

/// For each of `rows`, a 1 for each of its classes and a 0 for the others.
pub(crate) fn to_targets(data: &Dataset, rows: &[usize], device: tch::Device) -> Result<Tensor> {
    let classes = data.labels().len();
    let mut targets = vec![0f32; rows.len() * classes];
    for (&row, targets) in rows.iter().zip(targets.chunks_mut(classes)) {
        data.classes_of_row(row).iter().for_each(|&class| targets[class] = 1.0);
    }
    torch(|| upload(&targets, device)?.f_view([-1, classes as i64]))
}

/// Copies values to the device without waiting for its earlier work. CUDA has read them when the call
/// returns, since their memory is not pinned.
fn upload(values: &[f32], device: tch::Device) -> Torch<Tensor> {
    Tensor::f_from_slice(values)?.f_to_device_(device, Kind::Float, true, false)
}
