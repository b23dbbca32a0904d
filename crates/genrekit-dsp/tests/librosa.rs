//! Frame-by-frame values against librosa's, at the tolerances that docs/features.md states.

use genrekit_dsp::*;
use safetensors::SafeTensors;

const EXPECTED: &[u8] = include_bytes!("../../../fixtures/librosa.safetensors");
const CLIP: &[u8] = include_bytes!("../../../fixtures/clip.wav");

/// One of the settings in fixtures/generate.py.
struct Case {
    name: &'static str,
    samples: Vec<f32>,
    stft: Stft,
    options: MelOptions,
}

fn cases() -> impl Iterator<Item = Case> {
    [
        ("default", 88_200, 22_050, 2048, 512, Padding::Zeros, 128, MelScale::Slaney),
        ("speech", 12_000, 16_000, 400, 160, Padding::Reflect, 40, MelScale::Slaney),
        ("unpadded", 30_000, 44_100, 1024, 300, Padding::None, 48, MelScale::Htk),
        ("odd", 5000, 8000, 255, 64, Padding::Edge, 23, MelScale::Slaney),
        ("short", 5000, 22_050, 2048, 512, Padding::Zeros, 128, MelScale::Slaney),
    ]
    .into_iter()
    .map(|(name, length, sample_rate, frame_length, hop_length, padding, bands, scale)| {
        let pcm = CLIP[44..].as_chunks().0.iter().take(length);
        let framing = Framing { sample_rate, frame_length, hop_length, padding };
        Case {
            name,
            samples: pcm.map(|&bytes| f32::from(i16::from_le_bytes(bytes)) / 32768.0).collect(),
            stft: Stft::new(framing).expect("valid framing"),
            options: MelOptions { bands, scale, ..Default::default() },
        }
    })
}

impl Case {
    fn mel(&self) -> Mel {
        Mel::new(&self.stft, self.options).expect("valid bands")
    }

    fn expected(&self, key: &str) -> Vec<f32> {
        let file = SafeTensors::deserialize(EXPECTED).expect("a valid fixture");
        let tensor = file.tensor(&format!("{}.{key}", self.name)).expect("a known key");
        tensor.data().as_chunks().0.iter().copied().map(f32::from_le_bytes).collect()
    }

    /// The error of each value, as a fraction of the largest expected one.
    fn errors<'a>(&self, key: &str, found: impl IntoIterator<Item = &'a f32>) -> Vec<f32> {
        let (expected, found) = (self.expected(key), Vec::from_iter(found));
        assert_eq!(found.len(), expected.len(), "{} {key}", self.name);
        let scale = expected.iter().fold(f32::MIN_POSITIVE, |max, value| value.abs().max(max));
        found.iter().zip(&expected).map(|(a, b)| (*a - b).abs() / scale).collect()
    }

    fn assert_within(&self, key: &str, errors: &[f32], tolerance: f32) {
        let worst = errors.iter().copied().max_by(f32::total_cmp).expect("some values");
        assert!(worst <= tolerance, "{} {key}: off by {worst:e}", self.name);
    }

    fn check<'a>(&self, key: &str, found: impl IntoIterator<Item = &'a f32>, tolerance: f32) {
        self.assert_within(key, &self.errors(key, found), tolerance);
    }
}

#[test]
fn stft() {
    for case in cases() {
        let spectrogram = case.stft.forward(&case.samples).unwrap();
        let parts = spectrogram.iter().flat_map(|value| [&value.re, &value.im]);
        case.check("stft", parts.step_by(7), 1e-6);
    }
}

#[test]
fn spectral_features_from_audio_and_from_a_spectrogram() {
    for case in cases() {
        let (stft, mel) = (&case.stft, case.mel());
        let power = stft.power(&case.samples).unwrap();
        for input in [Input::from(&case.samples), Input::from(&power)] {
            let bands = mel.compute(input).unwrap();
            case.check("mel", &bands, 1e-6);
            case.check("decibels", power_to_db(&bands).iter().step_by(7), 1e-4);
            case.check("mfcc", &Mfcc::new(&mel, 20).unwrap().compute(input).unwrap(), 1e-5);
            let tuning = estimate_tuning(input, stft).unwrap();
            case.check("tuning", &[tuning as f32], 0.0);
            case.check("chroma", &Chroma::new(stft).compute(input).unwrap(), 1e-5);
            case.check("chroma", &Chroma::new(stft).compute_tuned(input, tuning).unwrap(), 1e-5);
            case.check("centroid", &spectral_centroid(input, stft).unwrap(), 1e-5);
            case.check("bandwidth", &spectral_bandwidth(input, stft).unwrap(), 1e-5);
            case.check("rolloff", &spectral_rolloff(input, stft, DEFAULT_ROLLOFF).unwrap(), 1e-6);
        }
    }
}

#[test]
fn waveform_features() {
    for case in cases() {
        let framing = case.stft.framing();
        case.check("rms", &rms(&case.samples, framing).unwrap(), 1e-6);
        case.check("zcr", &zero_crossing_rate(&case.samples, framing).unwrap(), 1e-6);
    }
}

#[test]
fn separation() {
    for case in cases() {
        let parts = hpss(&case.samples, &case.stft).unwrap();
        // Unpadded, the ends are divided by a window that is nearly zero, here and in librosa.
        let edge = if case.stft.framing().padding == Padding::None { 64 } else { 0 };
        for (key, part) in [("harmonic", parts.harmonic), ("percussive", parts.percussive)] {
            let (expected, found) = (case.expected(key), Vec::from_iter(part.iter().step_by(7)));
            assert_eq!(found.len(), expected.len());
            let errors: Vec<f32> =
                found.iter().zip(expected).map(|(a, b)| (*a - b).abs()).collect();
            case.assert_within(key, &errors[edge..errors.len() - edge], 1e-5);
        }
    }
}

#[test]
fn onsets_and_tempo() {
    for case in cases() {
        let strength = |aggregate| onset_strength(&case.samples, &case.mel(), aggregate).unwrap();
        case.check("onset_mean", &strength(Aggregate::Mean), 1e-4);
        let onsets = strength(Aggregate::Median);
        case.check("onset_median", &onsets, 1e-4);
        let tempo = Tempo::new(case.stft.framing()).unwrap();
        case.check("tempo", &[tempo.estimate(&onsets).unwrap() as f32], 1e-6);
        case.check("tempo_by_frame", &tempo.by_frame(&onsets).unwrap().mapv(|t| t as f32), 1e-6);
    }
}

#[test]
fn the_57_features() {
    for case in cases().filter(|case| case.stft.framing().padding != Padding::None) {
        let extractor = Extractor::new(case.stft.framing(), case.options).unwrap();
        let found = extractor.extract(&case.samples).unwrap();
        assert_eq!(found.length, case.samples.len());
        let pairs = found.values.iter().zip(case.expected("summaries"));
        for (name, (found, expected)) in feature_names().iter().zip(pairs) {
            let floor = if name.starts_with("mfcc") { 1e-4 } else { 1e-8 };
            let is_close = (found - expected).abs() <= 1e-4 * expected.abs() + floor;
            assert!(is_close, "{} {name}: {found} is not {expected}", case.name);
        }
    }
}
