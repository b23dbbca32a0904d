//! The built-in model, on sound that needs no data folder.

use genrekit::audio::{Decoder, load, write_wav};
use genrekit::{
    AudioModel, Corpus, Experiment, FrontEnd, Model, Prediction, Reason, Signal, Split,
};

const RATE: usize = 16_000;

fn demo(seconds: usize) -> Vec<f32> {
    let samples = load("fixtures/demo.mp3", RATE as u32).expect("a sound file").samples;
    samples.into_iter().cycle().take(seconds * RATE).collect()
}

fn noise(seconds: usize) -> Vec<f32> {
    let states = std::iter::successors(Some(1u32), |state| {
        Some(state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223))
    });
    states.take(seconds * RATE).map(|state| 0.3 * (state as f32 / u32::MAX as f32 - 0.5)).collect()
}

fn classify(model: &Model, samples: Vec<f32>) -> Prediction {
    model.classify(&Signal { samples, sample_rate: RATE as u32 }).expect("sound samples")
}

/// The largest difference between the probabilities of a genre.
fn gap(a: &Prediction, b: &Prediction) -> f32 {
    assert_eq!(a.genres.len(), b.genres.len());
    let pairs = a
        .genres
        .iter()
        .flat_map(|a| b.genres.iter().filter(|b| a.label == b.label).map(move |b| (a, b)));
    pairs.map(|(a, b)| (a.probability - b.probability).abs()).fold(0.0, f32::max)
}

/// These are the README's figures, from x86. `cargo xtask platforms arm` runs this test too.
#[test]
fn the_demo_gets_the_same_answer_on_every_processor() {
    let found = Model::built_in().classify_file("fixtures/demo.mp3").unwrap().genres;
    let found = Vec::from_iter(found.iter().take(3).map(ToString::to_string));
    assert_eq!(found, ["folk (29.5%)", "ambient (18.7%)", "rock (15.1%)"]);
    assert_eq!(genrekit::dsp::simd_level() == "neon", cfg!(target_arch = "aarch64"));
}

#[test]
fn it_gives_genres_and_distinct_tags_and_survives_saving() {
    let model = Model::built_in();
    let prediction = model.classify_file("fixtures/demo.mp3").unwrap();
    for genre in "blues classical country disco hiphop jazz metal pop reggae rock electronic ambient folk soul".split(' ') {
        assert!(model.labels().iter().any(|label| label == genre), "{genre}");
    }
    assert!(
        (prediction.genres.iter().map(|genre| genre.probability).sum::<f32>() - 1.0).abs() < 1e-4
    );
    assert!(prediction.tags.is_sorted_by(|a, b| a.probability >= b.probability));
    let names = std::collections::BTreeSet::from_iter(
        prediction.tags.iter().chain(&prediction.genres).map(|tag| &tag.label),
    );
    assert_eq!(names.len(), model.labels().len() + model.tags().len());

    let bytes = model.to_bytes().unwrap();
    assert!(bytes.len() < 2_000_000);
    let loaded = <Model>::from_bytes(&bytes).unwrap();
    assert_eq!(
        loaded.classify_stream(Decoder::open("fixtures/demo.mp3").unwrap()).unwrap(),
        prediction
    );
}

#[test]
fn level_offset_and_silence_change_nothing() {
    let (model, song) = (Model::built_in(), demo(21));
    let expected = classify(&model, song.clone());
    for (gain, offset) in [(0.02, 0.0), (4.0, 0.0), (0.5, 0.3)] {
        let changed = classify(&model, song.iter().map(|sample| gain * sample + offset).collect());
        assert!(gap(&changed, &expected) < 0.01, "{gain} {offset}");
    }
    let stored = |offset: f32| {
        let mut signal = load("fixtures/demo.mp3", 44_100).unwrap();
        signal.samples =
            [0.0; 30_000].iter().chain(&signal.samples).map(|sample| sample + offset).collect();
        model.classify(&signal).unwrap()
    };
    assert!(gap(&stored(0.2), &stored(0.0)) < 0.01);
    let padded = [vec![0.0; 3 * RATE], song, vec![0.0; 2 * RATE]].concat();
    assert!(gap(&classify(&model, padded), &expected) < 0.01);
}

#[test]
fn noise_and_tones_get_no_genre_and_no_vote() {
    let mut model = Model::built_in();
    let tone = Vec::from_iter((0..10 * RATE).map(|n| 0.3 * (n as f32 * 0.17).sin()));
    for sound in [noise(10), tone.clone()] {
        let prediction = classify(&model, sound);
        assert_eq!(
            (prediction.reason, prediction.genres.len(), prediction.tags.len()),
            (Some(Reason::NotMusic), 0, 0)
        );
    }
    let song = classify(&model, demo(30));
    let hiss = Vec::from_iter(noise(180).iter().map(|sample| sample / 50.0));
    assert!(gap(&classify(&model, [demo(30), hiss, demo(30)].concat()), &song) < 1e-6);
    assert!(gap(&classify(&model, [demo(30), noise(60)].concat()), &song) < 1e-6);
    assert_eq!(classify(&model, [demo(30), noise(90)].concat()).reason, Some(Reason::NotMusic));
    assert!(
        gap(&classify(&model, [demo(24), noise(6)].concat()), &classify(&model, demo(24))) < 0.05
    );

    model.accept_any_sound();
    let saved = <Model>::from_bytes(&model.to_bytes().unwrap()).unwrap();
    assert_eq!(classify(&saved, tone).genres.len(), model.labels().len());
}

#[test]
fn a_model_on_its_embedding_refuses_only_what_it_was_not_trained_on() {
    let folder = tempfile::tempdir().unwrap();
    let write = |label: &str, samples: Vec<f32>, rates: [u32; 3]| {
        std::fs::create_dir(folder.path().join(label)).unwrap();
        for sample_rate in rates {
            let path = folder.path().join(format!("{label}/at {sample_rate} Hz.wav"));
            write_wav(path, &Signal { samples: samples.clone(), sample_rate }).unwrap();
        }
    };
    let train = || {
        let split = Split::Protocol(Default::default());
        let experiment =
            Experiment::new(folder.path(), vec!["logistic".parse().unwrap()], split).unwrap();
        let method = &experiment.methods[0];
        let corpus = Corpus::open(folder.path(), &experiment.options_for(method), |_| {}).unwrap();
        <Model>::from_bytes(
            &Model::train(&corpus, &experiment.learner_for(method), 0).unwrap().to_bytes().unwrap(),
        )
        .unwrap()
    };
    write("slow", demo(8), [11_000, 12_500, 14_000]);
    write("fast", demo(8), [18_000, 20_000, 22_000]);
    let model = train();
    assert_eq!(model.learner()["c"], 0.03);
    assert_eq!(model.front_end().layout(), Model::built_in().front_end().layout());
    assert_eq!(classify(&model, noise(5)).reason, Some(Reason::NotMusic));
    write("hiss", noise(8), [12_000, 16_000, 22_000]);
    assert_eq!(classify(&train(), noise(5)).genres[0].label, "hiss");
}
