//! Makes new sound from old. The teacher labels a patch as it is after these changes.

use genrekit_tagger::patch::{BANDS, FRAMES};
use ndarray::{Array2, ArrayView2, Axis};
use rand::RngExt;
use rand_chacha::ChaCha8Rng;

/// A patch from anywhere in a mel power spectrogram, which is repeated if it is too short. Three in
/// four are also changed in speed, pitch and tone.
pub fn random_patch(power: ArrayView2<f32>, random: &mut ChaCha8Rng) -> Array2<f32> {
    let mut change = |probability: f64, most: f32| {
        if random.random_bool(probability) { random.random_range(-most..most) } else { 0.0 }
    };
    let (speed, shift) = (change(0.6, 0.2).exp(), change(0.6, 3.5).round() as isize);
    let tone = [(); 4].map(|()| change(0.5, 1.0));

    let length = power.len_of(Axis(1));
    let start = random.random_range(0..=length.saturating_sub((FRAMES as f32 * speed) as usize));
    let frames =
        Vec::from_iter((0..FRAMES).map(|frame| (start + (frame as f32 * speed) as usize) % length));
    let mut patch = Array2::zeros((BANDS, FRAMES));
    for (band, mut row) in patch.rows_mut().into_iter().enumerate() {
        let angle = std::f32::consts::PI * band as f32 / BANDS as f32;
        let gain = (1..)
            .zip(tone)
            .map(|(wave, weight)| weight * (wave as f32 * angle).cos())
            .sum::<f32>()
            .exp();
        let source = power.row(band.saturating_add_signed(shift).min(BANDS - 1));
        row.iter_mut().zip(&frames).for_each(|(value, &frame)| *value = gain * source[frame]);
    }
    patch
}

/// A factor of power between two levels in decibels.
pub fn random_gain(low: f32, high: f32, random: &mut ChaCha8Rng) -> f32 {
    10f32.powf(random.random_range(low..high) / 10.0)
}
