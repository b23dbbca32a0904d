#![allow(dead_code, reason = "each test program uses some of these")]

use std::fs;
use std::path::PathBuf;

use genrekit_audio::*;

pub fn fixture(name: &str) -> PathBuf {
    [env!("CARGO_MANIFEST_DIR"), "../../fixtures/formats", name].iter().collect()
}

pub fn bytes(name: &str) -> Vec<u8> {
    fs::read(fixture(name)).expect("the fixture exists")
}

pub fn decode(bytes: &[u8]) -> Result<Vec<f32>> {
    Ok(Decoder::from_bytes(bytes)?.read_all()?.samples)
}

pub fn samples(name: &str) -> Vec<f32> {
    load(fixture(name), 44_100).expect("the fixture decodes").samples
}

/// The signal-to-noise ratio of `found` against `expected`, in decibels.
pub fn snr_db(found: &[f32], expected: &[f32]) -> f32 {
    let error: f32 = found.iter().zip(expected).map(|(a, b)| (a - b).powi(2)).sum();
    10.0 * (expected.iter().map(|x| x * x).sum::<f32>() / error).log10()
}
