//! Steps in timelines, and samples that are pushed.

use genrekit::audio::load;
use genrekit::{AudioModel, Classify, Error, LiveClassifier, Model, Signal, TimelineEntry};

fn song(sample_rate: u32, seconds: usize) -> Signal {
    let demo = load("fixtures/demo.mp3", sample_rate).expect("a valid file").samples;
    let samples = demo.into_iter().cycle().take(seconds * sample_rate as usize).collect();
    Signal { samples, sample_rate }
}

#[test]
fn each_step_is_the_prediction_for_the_window_that_ends_there() {
    let (model, song) = (Model::built_in(), song(16_000, 41));
    let mut live = LiveClassifier::new((&model).with_step(8.0).unwrap(), 16_000, 1).unwrap();
    let mut entries = Vec::new();
    for (second, samples) in (1..).zip(song.samples.chunks(16_000)) {
        entries.extend(live.push(samples).unwrap());
        assert_eq!(entries.len(), second / 8);
    }
    let whole = live.finish().unwrap();
    assert_eq!(whole.genres, model.classify(&song).unwrap().genres);
    entries.extend(whole.timeline);
    assert_eq!(
        Vec::from_iter(entries.iter().map(|entry| entry.end)),
        [8.0, 16.0, 24.0, 32.0, 40.0, 41.0]
    );
    for TimelineEntry { end, prediction, .. } in entries {
        let [start, end] = [end - 30.0, end].map(|seconds| (seconds * 16_000.0) as usize);
        let window = Signal { samples: song.samples[start..end].to_vec(), sample_rate: 16_000 };
        assert_eq!(prediction, model.classify(&window).unwrap());
    }
}

#[test]
fn stereo_from_a_callback_gives_the_timeline_of_the_file() {
    let (model, song) = (Model::built_in().with_step(2.0).unwrap(), song(48_000, 7));
    let file = tempfile::NamedTempFile::new().unwrap();
    genrekit::audio::write_wav_float(&file, &song).unwrap();
    let mut expected = Vec::new();
    let keep = |_, found: genrekit::Result<genrekit::Prediction>| {
        found.map(|found| expected = found.timeline)
    };
    model.timelines(&[&file], |_| {}, keep).unwrap();

    let (mut queue, timeline) = LiveClassifier::new(&model, 48_000, 2).unwrap().queued();
    assert!(!queue.push(&vec![0.0; 11 * 2 * 48_000]));
    let stereo = Vec::from_iter(song.samples.iter().flat_map(|sample| [2.0 * sample, 0.0]));
    // An odd length splits frames between callbacks.
    let callback = std::thread::spawn(move || stereo.chunks(333).all(|chunk| queue.push(chunk)));
    assert_eq!(
        (timeline.collect::<Result<Vec<_>, _>>().unwrap(), 4),
        (expected.clone(), expected.len())
    );
    assert!(callback.join().unwrap());
}

#[test]
fn bad_steps_streams_and_samples_are_refused() {
    let model = Model::built_in();
    for seconds in [0.0, -1.0, 1e9, f64::NAN] {
        assert!(matches!((&model).with_step(seconds), Err(Error::Parameter { .. })));
    }
    for (rate, channels) in [(0, 1), (48_000, 0), (48_000, usize::MAX)] {
        assert!(LiveClassifier::new(&model, rate, channels).is_err());
    }
    let (mut queue, mut timeline) = LiveClassifier::new(&model, 48_000, 1).unwrap().queued();
    assert!(queue.push(&[f32::NAN]));
    assert!(matches!((timeline.next(), timeline.next()), (Some(Err(Error::Malformed(_))), None)));
}
