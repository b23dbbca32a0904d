//! What storage and transmission do to a patch. The teacher has labelled it without these changes,
//! so the network learns to ignore them.

use genrekit_tagger::patch::{BANDS, FRAMES};
use ndarray::{Array2, s};
use rand::RngExt;
use rand_chacha::ChaCha8Rng;

use crate::augment::random_gain;

/// The band at 4 kHz, above which audio that was stored at 8 kHz has nothing.
const BAND_AT_4_KHZ: f32 = 74.3;
/// The band at 3.4 kHz, where a telephone ends.
const BAND_AT_3400_HZ: f32 = 69.0;
/// The frames that an MP3 encoder treats alike.
const CODEC_FRAMES: usize = 2;

pub fn degrade(power: &mut Array2<f32>, random: &mut ChaCha8Rng) {
    let mean = power.mean().unwrap_or_default();
    if random.random_bool(0.1) {
        let hiss = mean * random_gain(-55.0, -30.0, random);
        power.mapv_inplace(|power| power + hiss * (0.3 + 1.4 * random.random::<f32>()));
    }
    if random.random_bool(0.2) {
        lower_bit_rate(power, random);
    }
    let highest = match random.random_range(0..100) {
        0..18 => BAND_AT_4_KHZ - random.random_range(0.0..2.5),
        18..36 => random.random_range(BAND_AT_3400_HZ..BANDS as f32),
        _ => BANDS as f32 - random.random_range(0.0..3.0),
    };
    let lowest = if random.random_bool(0.05) { random.random_range(2.0..11.0) } else { 0.0 };
    let decibels_per_band = random.random_range(8.0..40.0);
    for (band, mut row) in power.rows_mut().into_iter().enumerate() {
        let (above, below) = (band as f32 - highest, lowest - band as f32);
        let decibels = decibels_per_band * above.max(0.0) + 3.0 * below.max(0.0);
        if decibels > 0.0 {
            row *= 10f32.powf(-decibels.min(120.0) / 10.0);
        }
    }
}

/// An encoder that is short of bits drops the weaker upper bands of a frame, and blurs the others.
fn lower_bit_rate(power: &mut Array2<f32>, random: &mut ChaCha8Rng) {
    let (first, threshold) = (random.random_range(35..75), random_gain(-35.0, -15.0, random));
    let blur = random.random_range(0.0..0.5);
    for frame in (0..FRAMES).step_by(CODEC_FRAMES) {
        let mut frames = power.slice_mut(s![.., frame..FRAMES.min(frame + CODEC_FRAMES)]);
        let least = threshold * frames.mean().unwrap_or_default();
        for (band, mut row) in frames.rows_mut().into_iter().enumerate() {
            let noise = 2.0 * random.random::<f32>() - 1.0;
            let is_dropped = band >= first && row[0] < least * (1.0 + noise);
            row *= if is_dropped { 0.02 } else { 1.0 + blur * noise };
        }
    }
}
