//! Noise and tones, which are not music.

use std::f32::consts::TAU;

use genrekit_tagger::patch::SAMPLE_RATE;
use rand::RngExt;
use rand_chacha::ChaCha8Rng;

const SECONDS: u32 = 4;

/// Coloured noise, a tone or a sweep, which may pulse or be mixed with another.
pub fn sound(random: &mut ChaCha8Rng) -> Vec<f32> {
    let one = |random: &mut ChaCha8Rng| {
        if random.random_bool(0.4) { noise(random) } else { tone(random) }
    };
    let mut samples = one(random);
    if random.random_bool(0.3) {
        let gain = random.random::<f32>().powi(3);
        samples.iter_mut().zip(one(random)).for_each(|(sample, other)| *sample += gain * other);
    }
    if random.random_bool(0.25) {
        let (hertz, depth) = (random.random_range(-2.0f32..3.0).exp(), random.random::<f32>());
        for (sample, second) in samples.iter_mut().zip(times()) {
            *sample *= 1.0 + depth * (TAU * hertz * second).sin();
        }
    }
    samples
}

fn times() -> impl Iterator<Item = f32> {
    (0..SECONDS * SAMPLE_RATE).map(|sample| sample as f32 / SAMPLE_RATE as f32)
}

/// White noise mixed with a low-pass copy of itself.
fn noise(random: &mut ChaCha8Rng) -> Vec<f32> {
    let (memory, white) =
        (1.0 - random.random_range(-6.0f32..0.0).exp(), random.random::<f32>().powi(3));
    let mut low = 0.0;
    let next = |_| {
        let sample = random.random_range(-1.0..1.0);
        low = memory * low + (1.0 - memory * memory).sqrt() * sample;
        white * sample + (1.0 - white) * low
    };
    times().map(next).collect()
}

/// A sine, square, sawtooth or triangle wave, whose pitch may glide.
fn tone(random: &mut ChaCha8Rng) -> Vec<f32> {
    let (hertz, shape) = (random.random_range(3.2f32..8.9).exp(), random.random_range(0..5));
    let glide = if random.random_bool(0.35) { random.random_range(-1.0..1.0) } else { 0.0 };
    let mut phase = 0.0f32;
    let next = |second: f32| {
        phase = (phase + hertz * (glide * second).exp() / SAMPLE_RATE as f32).fract();
        match shape {
            0 => (phase - 0.5).signum(),
            1 => 2.0 * phase - 1.0,
            2 => 4.0 * (phase - 0.5).abs() - 1.0,
            _ => (TAU * phase).sin(),
        }
    };
    times().map(next).collect()
}
