//! Compares the resampler's output with exact tones.

use genrekit_audio::{Resampler, Signal, resample};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const RATES: [u32; 9] = [8000, 11_025, 16_000, 22_051, 32_000, 44_100, 48_000, 96_000, 192_000];

fn tone(hz: f64, sample_rate: u32, length: usize) -> Signal {
    let step = std::f64::consts::TAU * hz / f64::from(sample_rate);
    Signal { samples: (0..length).map(|n| (step * n as f64).sin() as f32).collect(), sample_rate }
}

#[test]
fn tones_pass_without_delay_and_aliases_are_removed() {
    for rate in RATES {
        for hz in [440.0, 3500.0, 11_100.0].into_iter().filter(|&hz| hz < f64::from(rate / 2) * 0.9)
        {
            let found = resample(&tone(hz, rate, rate as usize), 22_050).unwrap().samples;
            let expected = tone(if hz < 11_025.0 { hz } else { 0.0 }, 22_050, 22_050).samples;
            assert_eq!(found.len(), 22_050);
            let mut inner = found.iter().zip(&expected).take(21_700).skip(350);
            assert!(inner.all(|(a, b)| (a - b).abs() < 1e-5), "{hz} Hz at {rate}");
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 48,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    })]

    #[test]
    fn chunked_equals_whole(
        rate in prop::sample::select(&RATES[..]),
        length in 0..30_000usize,
        chunk in 1..7000usize,
    ) {
        let signal = tone(997.0, rate, length);
        let (mut resampler, mut chunked) = (Resampler::new(rate, 22_050)?, Vec::new());
        signal.samples.chunks(chunk).for_each(|chunk| resampler.push(chunk, &mut chunked));
        resampler.finish(&mut chunked);
        prop_assert_eq!(chunked.len(), (length * 22_050).div_ceil(rate as usize));
        prop_assert!(chunked == resample(&signal, 22_050)?.samples);
    }
}
