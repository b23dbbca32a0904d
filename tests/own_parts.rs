//! A user's own features, front ends and learners, with the mistakes that are easy to make.

use std::fs;

use genrekit::audio::{load, write_wav};
use genrekit::classical::{Logistic, Pipeline, Recipe};
use genrekit::dsp::FeatureFrontEnd;
use genrekit::eval::{Plan, Protocol};
use genrekit::ndarray::{Array2, ArrayView2, array};
use genrekit::{
    AudioModel, Classifier, Classify, Corpus, CorpusOptions, Dataset, Error, Examples, Feature,
    FrontEnd, LabelKind, Layout, Learner, Library, Model, Reason, Result, Scores, Signal, Tagging,
    Track, WithFeature,
};
use serde::{Deserialize, Serialize};
use tempfile::TempDir;

/// The last sample.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Ending;

impl Feature for Ending {
    fn names(&self) -> Vec<String> {
        vec!["ending".into()]
    }

    fn values(&self, audio: &Signal) -> Result<Vec<f32>> {
        let last = audio.samples.last().filter(|last| last.abs() < 0.9);
        Ok(vec![*last.ok_or_else(|| Error::other("it ends too loud"))?])
    }
}

/// The demo piece from `start` on, with its last sample set.
fn song(start: usize, ending: f32) -> Signal {
    let mut signal = load("fixtures/demo.mp3", 22_050).expect("a valid file");
    signal.samples.rotate_left(start);
    *signal.samples.last_mut().expect("it has samples") = ending;
    signal
}

/// Two genres of four songs each, which only [`Ending`] tells apart, and a list of two artists
/// each.
fn music() -> TempDir {
    let folder = tempfile::tempdir().expect("it is writable");
    let mut artists = "filename,artist\n".to_owned();
    for (label, ending) in [("down", -0.5), ("up", 0.5)] {
        fs::create_dir(folder.path().join(label)).expect("it is writable");
        for n in 0..4 {
            let name = format!("{label}/{label}-{n}.wav");
            write_wav(folder.path().join(&name), &song(0, ending + 0.01 * n as f32))
                .expect("it is writable");
            artists += &format!("{name},{label} {}\n", n / 2);
        }
    }
    fs::write(folder.path().join("artists.csv"), artists).expect("it is writable");
    folder
}

#[test]
fn a_feature_of_ones_own_is_learned_saved_and_used() {
    let folder = music();
    write_wav(folder.path().join("up/loud.wav"), &song(0, 0.95)).unwrap();
    let front_end = FeatureFrontEnd::new(30.0).unwrap().with(Ending).unwrap();
    let options =
        CorpusOptions { artists: Some(folder.path().join("artists.csv")), ..Default::default() };
    let corpus = Corpus::open_with(folder.path(), front_end.clone(), &options, |_| {}).unwrap();
    assert_eq!((corpus.data.columns().len(), corpus.data.artist_count()), (58, 4));
    assert!(corpus.skipped[0].to_string().ends_with("loud.wav: it ends too loud"));

    let recipe = Recipe { select: Some(1), ..Recipe::new(Logistic::default()) };
    let rows = corpus.data.rows().slice_move(genrekit::ndarray::s![.., 57..]);
    let alone = Dataset::from_rows(["ending"], rows, corpus.data.tracks().to_vec()).unwrap();
    let model = Model::train(&Corpus::new(alone, front_end.clone()).unwrap(), &recipe, 0).unwrap();
    let bytes = model.to_bytes().unwrap();
    let model =
        Model::<WithFeature<FeatureFrontEnd, Ending>, Pipeline>::from_bytes(&bytes).unwrap();
    assert!(model.classify(&song(5000, 0.4)).unwrap().to_string().starts_with("up ("));
    assert!(model.classify(&song(5000, -0.4)).unwrap().to_string().starts_with("down ("));
    assert!(<Model>::from_bytes(&bytes).unwrap_err().to_string().contains("this program lacks"));

    // With the 57 among its columns, a model still tells a tone from music.
    let samples = Vec::from_iter((0..200_000).map(|n| 0.5 * (n as f32 * 0.1).sin()));
    let tone = Model::train(&corpus, &recipe, 0)
        .unwrap()
        .classify(&Signal { samples, sample_rate: 22_050 });
    assert_eq!(tone.unwrap().reason, Some(Reason::Unfamiliar));

    let table = Corpus::open_with("fixtures/table.csv", front_end.clone(), &options, |_| {});
    assert!(table.unwrap_err().to_string().ends_with("a folder of audio, not from a table"));
    let segments = CorpusOptions { segment_seconds: Some(3.0), ..options };
    assert!(Corpus::open_with(folder.path(), front_end, &segments, |_| {}).is_err());
}

/// A front end that gives a fixed number of values, however many columns it names.
#[derive(Clone, Debug)]
struct Miscounted([&'static str; 2], usize);

impl FrontEnd for Miscounted {
    fn sample_rate(&self) -> u32 {
        22_050
    }

    fn window_seconds(&self) -> f64 {
        30.0
    }

    fn layout(&self) -> Layout {
        self.0.into()
    }

    fn examples(&self, window: &Signal) -> Result<Examples> {
        Ok(Examples::one(window, vec![1.0; self.1]))
    }
}

#[test]
fn rows_must_fit_the_layout() {
    let folder = music();
    let refusal = |front_end| {
        let corpus = Corpus::open_with(folder.path(), front_end, &Default::default(), |_| {});
        corpus.unwrap_err().to_string()
    };
    assert!(refusal(Miscounted(["a", "b"], 4)).ends_with("it gives rows of 4 values, not 2"));
    assert!(refusal(Miscounted(["a", "a"], 2)).ends_with("two columns are named \"a\""));

    let narrow = Corpus::new(signs(), Miscounted(["other", "x"], 1)).unwrap();
    let model = Model::train(&narrow, &Logistic::default(), 0).unwrap();
    let error = model.classify_file("fixtures/clip.wav").unwrap_err();
    assert!(error.to_string().ends_with("it gives rows of 1 values, not 2"));
}

/// 40 tracks that are `high` or `low` by the sign of `x`, except for four.
fn signs() -> Dataset {
    let rows = Array2::from_shape_fn((40, 1), |(n, _)| n as f32 - 19.5);
    let label = |n: usize| if (n >= 20) != n.is_multiple_of(10) { "high" } else { "low" };
    let tracks = (0..40).map(|n| Track::new(format!("song {n}"), label(n)));
    Dataset::from_rows(["x"], rows.view(), tracks).expect("a row for each track")
}

/// Gives this weight to the class that the sign suggests, and none to the other.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Sign(f32);

impl Learner for Sign {
    type Classifier = Self;

    fn fit(&self, _: &Dataset, _: u64) -> Result<Self> {
        Ok(*self)
    }
}

impl Classifier for Sign {
    fn probabilities(&self, rows: ArrayView2<f32>) -> Result<Array2<f32>> {
        let weight =
            |(row, class)| if (rows[[row, 0]] < 0.0) == (class == 1) { self.0 } else { 0.0 };
        Ok(Array2::from_shape_fn((rows.nrows(), 2), weight))
    }
}

#[test]
fn an_overconfident_learner_is_calibrated_to_its_accuracy() {
    let corpus = Corpus::new(signs(), Miscounted(["x", "y"], 2)).unwrap();
    let recipe = Recipe {
        calibrate: true,
        scaling: genrekit::classical::Scaling::None,
        ..Recipe::around(Sign(1.0))
    };
    let model = Model::train(&corpus, &recipe, 0).unwrap();
    assert_eq!(model.learner()["learner"], 1.0);
    let rows = corpus.data.rows();
    assert_eq!(model.predict(rows, model.labels()).unwrap(), [["low"; 20], ["high"; 20]].concat());
    let confidence = model.probabilities(rows).unwrap()[[0, 1]];
    assert!((confidence - 0.9).abs() < 0.02, "{confidence}");
}

#[test]
fn an_evaluation_lists_its_mistakes_and_rejects_invalid_probabilities() {
    let data = signs();
    let plan = Plan::new(&data, Protocol::default(), 0).unwrap();
    let held_out = plan.evaluate("sign", &Sign(1.0), |_| {}).unwrap().metrics.held_out;
    let wrong = held_out.iter().filter(|track| track.predicted != track.label);
    let mut names = Vec::from_iter(wrong.map(|track| &track.name));
    names.sort();
    assert_eq!(names, ["song 0", "song 10", "song 20", "song 30"]);

    let error = plan.evaluate("sign", &Sign(0.5), |_| {}).unwrap_err();
    assert!(error.to_string().ends_with("are not probabilities that sum to 1"), "{error}");
}

/// Independent labels, and an embedding, from the last sample alone.
struct EndingModel([String; 3]);

impl AudioModel for EndingModel {
    fn sample_rate(&self) -> u32 {
        22_050
    }

    fn window_seconds(&self) -> f64 {
        30.0
    }

    fn labels(&self) -> &[String] {
        &self.0
    }

    fn label_kind(&self) -> LabelKind {
        LabelKind::Independent
    }

    fn score(&self, window: &Signal) -> Result<Scores> {
        let last = window.samples[window.samples.len() - 1];
        let probabilities = array![[if last > 0.0 { 0.9 } else { 0.2 }, 0.8, 0.7]];
        Ok(Scores { probabilities, embedding: Some(array![last]), ..Default::default() })
    }
}

#[test]
fn any_audio_model_classifies_tags_finds_similar_songs_and_is_scored() {
    let (folder, model) = (music(), EndingModel(["up", "down", "loud"].map(String::from)));
    let genres = model.classify(&song(0, 0.5)).unwrap().genres;
    assert_eq!(
        Vec::from_iter(genres.iter().map(ToString::to_string)),
        ["up (90.0%)", "down (80.0%)", "loud (70.0%)"]
    );

    let mut actions = Vec::new();
    let note = |_, tagging: Result<Tagging>| tagging.map(|tagging| actions.push(tagging));
    genrekit::tag_files(&model, &["fixtures/demo.mp3"], &Default::default(), |_| {}, note).unwrap();
    assert!(matches!(actions[..], [Tagging::Set { written: false, .. }]));

    let metrics =
        genrekit::assess(&model, folder.path(), &Default::default(), |_| {}).unwrap().metrics;
    assert_eq!((metrics.tracks, metrics.accuracy), (8, 1.0));

    let library = Library::open_with(folder.path(), model, |_| {}, drop).unwrap();
    let nearest = library.similar(folder.path().join("up/up-0.wav"), 1, false).unwrap();
    assert!(nearest[0].path.ends_with("up-1.wav"));
}

#[test]
fn el_achkars_protocol_takes_three_slices_of_each_track() {
    let mut images = Dataset::builder(Layout::Image([1, 1]));
    for n in 0..8 {
        images
            .push(
                Track::new(n.to_string(), ["high", "low"][n % 2]),
                &[1.0 - (n % 2) as f32 * 2.0; 5],
            )
            .unwrap();
    }
    let images = images.build().unwrap();
    let scored = |protocol| {
        Plan::new(&images, protocol, 0)
            .unwrap()
            .evaluate("", &Sign(1.0), |_| {})
            .unwrap()
            .metrics
            .tracks
    };
    assert_eq!([Protocol::ElAchkar, Protocol::ElAchkarSlices(4)].map(scored), [24, 32]);
}
