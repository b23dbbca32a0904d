//! What must hold for any signal and any settings.

use genrekit_dsp::*;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

/// A tone in noise, from a linear congruential generator.
fn signal(length: usize, seed: u32) -> Vec<f32> {
    let mut state = seed;
    let sample = |n: usize| {
        state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        state as i32 as f32 / 8e9 + 0.5 * (n as f32 * 0.13).sin()
    };
    (0..length).map(sample).collect()
}

/// Padded frames that overlap by at least half.
fn framings() -> impl Strategy<Value = Framing> {
    let padding = prop::sample::select(vec![Padding::Zeros, Padding::Reflect, Padding::Edge]);
    (128..600usize, 3..9usize, padding).prop_map(|(frame_length, hops, padding)| Framing {
        sample_rate: 4000,
        frame_length,
        hop_length: frame_length / hops,
        padding,
    })
}

fn largest_gap<'a>(a: impl IntoIterator<Item = &'a f32>, b: &[f32]) -> f32 {
    let gaps: Vec<f32> = a.into_iter().zip(b).map(|(a, b)| (a - b).abs()).collect();
    assert_eq!(gaps.len(), b.len());
    gaps.into_iter().max_by(f32::total_cmp).unwrap_or(0.0)
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 64,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    })]

    #[test]
    fn the_inverse_restores_the_signal(framing in framings(), length in 1..9000usize, seed: u32) {
        let (stft, samples) = (Stft::new(framing)?, signal(length, seed));
        let restored = stft.inverse(stft.forward(&samples)?.view(), length)?;
        prop_assert!(largest_gap(&restored, &samples) < 1e-5);
    }

    #[test]
    fn the_parts_add_up_to_the_signal(framing in framings(), length in 1..9000usize, seed: u32) {
        let samples = signal(length, seed);
        let parts = hpss(&samples, &Stft::new(framing)?)?;
        prop_assert!(largest_gap(&(parts.harmonic + parts.percussive), &samples) < 1e-6);
    }

    #[test]
    fn chunked_equals_whole(
        framing in framings(),
        length in 1..20_000usize,
        chunk in 1..5000usize,
        seed: u32,
    ) {
        let extractor = Extractor::new(framing, MelOptions { bands: 20, ..Default::default() })?;
        let samples = signal(length, seed);
        let chunked = extractor.extract_stream(|sink| samples.chunks(chunk).try_for_each(sink))?;
        prop_assert!(chunked.values.iter().all(|value| value.is_finite()));
        // The second call also reuses the first one's buffers.
        prop_assert_eq!(chunked, extractor.extract(&samples)?);
    }

    #[test]
    fn waveform_features_match_their_definitions(
        frame_length in 2..300usize,
        hop_length in 1..400usize,
        seed: u32,
    ) {
        let framing =
            Framing { frame_length, hop_length, padding: Padding::None, sample_rate: 4000 };
        let samples = signal(8000, seed);
        let mean = |sum: f32| sum / frame_length as f32;
        let (levels, rates): (Vec<f32>, Vec<f32>) = (samples.windows(frame_length))
            .step_by(hop_length)
            .map(|frame| {
                let crossings = frame.windows(2).filter(|x| (x[0] < 0.0) != (x[1] < 0.0)).count();
                (mean(frame.iter().map(|x| x * x).sum()).sqrt(), mean(crossings as f32))
            })
            .unzip();
        prop_assert!(largest_gap(&rms(&samples, framing)?, &levels) < 1e-6);
        prop_assert_eq!(zero_crossing_rate(&samples, framing)?.to_vec(), rates);
    }
}

#[test]
fn a_signal_too_long_to_cache_is_read_twice_with_the_same_result() {
    let samples = signal(400 * 22_050, 1);
    let mut calls = 0;
    let source = |sink: &mut dyn FnMut(&[f32]) -> Result<()>| {
        calls += 1;
        sink(&samples)
    };
    let features = Extractor::default().extract_stream(source).unwrap();
    assert_eq!(calls, 2);
    let chroma = Chroma::default().compute(&samples).unwrap();
    let mfcc = Mfcc::default().compute(&samples).unwrap();
    for (name, values) in
        [("chroma_stft", chroma.view()), ("mfcc2", mfcc.slice(ndarray::s![1..2, ..]))]
    {
        let expected = values.mapv(f64::from).mean().unwrap() as f32;
        assert!((features.get(&format!("{name}_mean")).unwrap() / expected - 1.0).abs() < 1e-6);
    }
}

#[test]
fn silence_and_extremes_give_finite_features() {
    let extractor = Extractor::default();
    let silence = extractor.extract(&[0.0; 30_000]).unwrap();
    // librosa's values.
    assert_eq!(silence.get("tempo"), Some(117.453_835));
    assert!((silence.get("mfcc1_mean").unwrap() + 1131.371).abs() < 1e-2);
    assert_eq!(silence.values[..16], [0.0; 16]);
    for level in [1e-30, 1e-20, 1e10] {
        let samples: Vec<f32> = signal(30_000, 1).iter().map(|sample| sample * level).collect();
        let features = extractor.extract(&samples).unwrap();
        assert!(features.values.iter().all(|value| value.is_finite()), "{level}");
    }
}

#[test]
fn bad_signals_are_errors() {
    let (stft, mut samples) = (Stft::default(), signal(30_000, 1));
    assert!(matches!(Extractor::default().extract(&[]), Err(Error::Empty(_))));
    samples[29_999] = f32::NAN;
    assert!(matches!(Extractor::default().extract(&samples), Err(Error::Malformed(_))));
    assert!(matches!(rms(&samples, stft.framing()), Err(Error::Malformed(_))));
    let decibels = ndarray::Array2::from_elem((1025, 3), -20.0);
    assert!(matches!(Mel::default().compute(&decibels), Err(Error::Malformed(_))));
    assert!(matches!(Mel::default().compute(decibels.t()), Err(Error::Parameter { .. })));
}

#[test]
fn bad_settings_are_errors_when_they_are_set() {
    let small = Framing { frame_length: 128, hop_length: 32, ..Default::default() };
    let falling = MelOptions { min_hz: 900.0, max_hz: Some(800.0), ..Default::default() };
    assert!(Mel::new(&Stft::default(), falling).is_err());
    assert!(Stft::new(Framing { hop_length: 0, ..small }).is_err());
    assert!(Stft::new(Framing { frame_length: usize::MAX, ..small }).is_err());
    assert!(Stft::new(Framing { sample_rate: 0, ..small }).is_err());
    assert!(Mfcc::new(&Mel::default(), 129).is_err());
}

#[test]
fn mel_bands_that_hold_no_bin_are_zero_as_in_librosa() {
    let framing = Framing { sample_rate: 44_100, frame_length: 512, ..Default::default() };
    let mel = Mel::new(&Stft::new(framing).unwrap(), MelOptions::default()).unwrap();
    assert_eq!(mel.empty_bands(), [0, 3, 6, 9, 14, 17, 20, 23, 28, 31, 36]);
    // librosa.filters.mel(sr=44100, n_fft=512).sum()
    assert!((mel.filters().sum() - 1.475_702_6).abs() < 1e-5);
    let power = mel.compute(&Vec::from_iter((0..4000).map(|n| ((n * n) as f32).sin()))).unwrap();
    assert!(
        (0..128).all(|band| (power.row(band).sum() == 0.0) == mel.empty_bands().contains(&band))
    );
}
