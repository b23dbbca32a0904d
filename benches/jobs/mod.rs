//! The work that Criterion times alone, and that `cargo xtask peers` times beside the peers.

use std::hint::black_box;

use genrekit::audio::resample;
use genrekit::dsp::*;
use genrekit::{Result, Signal};

/// A piece of work with its name.
pub type Job<'a> = (&'static str, Box<dyn Fn() + 'a>);

fn job<'a, T>(name: &'static str, work: impl Fn() -> Result<T> + 'a) -> Job<'a> {
    (name, Box::new(move || drop(black_box(work().expect("the input is valid")))))
}

/// A job for each kernel, with its plan already made, on a signal at 22,050 Hz.
pub fn kernels<'a>(signal: &'a Signal, stft: &'a Stft) -> Result<Vec<Job<'a>>> {
    let samples = &signal.samples[..];
    let (mel, mfcc, chroma) = (Mel::default(), Mfcc::default(), Chroma::default());
    let (onset_mel, tempo_mel) = (mel.clone(), mel.clone());
    let (tempo, extractor) = (Tempo::default(), Extractor::default());
    let spectrogram = stft.forward(samples)?;
    let (cd, studio) = (resample(signal, 44_100)?, resample(signal, 48_000)?);
    Ok(vec![
        job("57 features", move || extractor.extract(samples)),
        job("stft", || stft.forward(samples)),
        job("inverse stft", move || stft.inverse(spectrogram.view(), samples.len())),
        job("hpss", || hpss(samples, stft)),
        job("mel", move || mel.compute(samples)),
        job("mfcc", move || mfcc.compute(samples)),
        job("tuning", || estimate_tuning(&signal.samples, stft)),
        job("chroma", move || chroma.compute(samples)),
        job("centroid", || spectral_centroid(&signal.samples, stft)),
        job("bandwidth", || spectral_bandwidth(&signal.samples, stft)),
        job("rolloff", || spectral_rolloff(&signal.samples, stft, DEFAULT_ROLLOFF)),
        job("rms", || rms(samples, stft.framing())),
        job("zero-crossing rate", || zero_crossing_rate(samples, stft.framing())),
        job("onset strength", move || onset_strength(samples, &onset_mel, Aggregate::Mean)),
        job("tempo", move || {
            tempo.estimate(&onset_strength(samples, &tempo_mel, Aggregate::Mean)?)
        }),
        job("resample 44100", move || resample(&cd, 22_050)),
        job("resample 48000", move || resample(&studio, 22_050)),
    ])
}
