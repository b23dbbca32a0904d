//! Model files.

use genrekit::audio::load;
use genrekit::classical::{AnyLearner, Logistic, Recipe};
use genrekit::data::Table;
use genrekit::{Classifier, Corpus, Error, FrontEnd, Model, Reason, Signal};

const VERSION_1: &[u8] = include_bytes!("../fixtures/models/v1-logistic.model");

fn corpus() -> Corpus {
    Corpus::open("fixtures/table.csv", &Default::default(), |_| {}).expect("a valid table")
}

fn gtzan_model() -> Model {
    Model::load("fixtures/models/v1-gtzan.model").expect("a sound model")
}

fn load_error(bytes: &[u8]) -> Error {
    <Model>::from_bytes(bytes).expect_err("the file is bad")
}

/// These files are never regenerated: they stand for the ones that users keep.
#[test]
fn version_1_files_give_the_probabilities_that_they_always_gave() {
    let expected = std::fs::read("fixtures/models/v1-expected.json").unwrap();
    let expected: serde_json::Value = serde_json::from_slice(&expected).unwrap();
    assert_eq!(expected.as_object().unwrap().len(), 14);
    for (name, genres) in expected.as_object().unwrap() {
        if name == "encoder" && !cfg!(feature = "hub") {
            continue;
        }
        let model = Model::load(format!("fixtures/models/v1-{name}.model")).unwrap();
        // `tree` and `bayes` were fitted by smartcore, and `+own` ones by genrekit.
        assert_eq!(model.learner()["learner"], name.trim_end_matches("+own"));
        assert_eq!((model.labels().len(), model.front_end().window_seconds()), (3, 3.0));
        let found = model.classify_file("fixtures/clip.wav").unwrap().genres;
        assert_eq!(found.len(), 3, "{name}");
        for genre in found {
            let gap = f64::from(genre.probability) - genres[&genre.label].as_f64().unwrap();
            assert!(gap.abs() < 1e-3, "{name}: {genre:?}");
        }
    }
}

#[test]
fn a_saved_model_is_the_same_model() {
    let corpus = corpus();
    for name in AnyLearner::NAMES {
        let model =
            Model::train(&corpus, &Recipe::new(name.parse::<AnyLearner>().unwrap()), 0).unwrap();
        let bytes = model.to_bytes().unwrap();
        let loaded = <Model>::from_bytes(&bytes).unwrap();
        let rows = corpus.data.rows();
        assert_eq!(
            loaded.probabilities(rows).unwrap(),
            model.probabilities(rows).unwrap(),
            "{name}"
        );
        assert!(loaded.to_bytes().unwrap() == bytes, "{name}");
    }
}

#[test]
fn saving_replaces_only_a_model() {
    let recipe = Recipe::new(Logistic::default());
    let model: Model = Model::train(&corpus(), &recipe, 0).unwrap().into();
    let file = tempfile::NamedTempFile::new().unwrap();
    model.save(&file).and_then(|()| model.save(&file)).unwrap();
    assert_eq!(Model::load(&file).unwrap().labels(), model.labels());
    std::fs::write(&file, "notes").unwrap();
    assert!(model.save(&file).unwrap_err().to_string().contains("is not a genrekit model"));
    assert_eq!(std::fs::read(&file).unwrap(), b"notes");
}

#[test]
fn any_damage_is_noticed() {
    for position in 0..VERSION_1.len() {
        let mut bytes = VERSION_1.to_vec();
        bytes[position] ^= 1;
        load_error(&bytes);
        load_error(&VERSION_1[..position]);
    }
    assert!(
        load_error(&VERSION_1[..3000])
            .to_string()
            .starts_with("malformed: the model file is damaged")
    );
    assert_eq!(load_error(b"filename,length").to_string(), "unsupported: not a genrekit model");
}

#[test]
fn a_newer_file_asks_for_an_upgrade() {
    let key = br#"format_version\":"#;
    let mut bytes = VERSION_1.to_vec();
    bytes[VERSION_1.windows(key.len()).position(|window| window == key).unwrap() + key.len()] =
        b'3';
    assert!(load_error(&bytes).to_string().contains("format 3, and this genrekit reads up to 2"));
}

#[test]
fn a_model_takes_audio_only_if_its_columns_can_be_computed() {
    let train = |column: &str| {
        let text = format!("file,{column},rms_mean,label\na,500,0.1,dull\nb,2500,0.1,bright\n");
        let corpus = Corpus::from_table(Table::parse(&text, &Default::default()).unwrap(), None);
        Model::train(&corpus.unwrap(), &Recipe::new(Logistic::default()), 0).unwrap()
    };
    let prediction = train("spectral_centroid_mean").classify_file("fixtures/clip.wav").unwrap();
    assert_eq!(prediction.genres[0].label, "bright");
    let error = train("danceability").classify_file("fixtures/clip.wav").unwrap_err();
    assert!(
        error.to_string().contains("the column \"danceability\", which genrekit cannot compute")
    );
}

#[test]
fn a_song_is_the_mean_of_its_audible_windows() {
    let model = gtzan_model();
    let classify =
        |samples: Vec<f32>| model.classify(&Signal { samples, sample_rate: 22_050 }).unwrap();
    let window = |path, step| {
        let samples = load(path, 22_050).unwrap().samples;
        Vec::from_iter(samples.into_iter().cycle().step_by(step).take(30 * 22_050))
    };
    let (a, b, silence) =
        (window("fixtures/demo.mp3", 1), window("fixtures/clip.wav", 2), vec![0.0; 30 * 22_050]);
    let parts = [classify(a.clone()).genres, classify(b.clone()).genres].concat();
    for genre in classify([a, silence.clone(), b.clone()].concat()).genres {
        let sum: f32 = parts
            .iter()
            .filter(|part| part.label == genre.label)
            .map(|part| part.probability)
            .sum();
        assert!((genre.probability - sum / 2.0).abs() < 1e-6);
    }
    assert_eq!(classify(silence).reason, Some(Reason::Silent));
    assert_eq!(classify(b[..2000].to_vec()).reason, Some(Reason::TooShort));
}

#[test]
fn tensors_are_named_for_their_place_in_the_model() {
    let bytes = gtzan_model().to_bytes().unwrap();
    let file = safetensors::SafeTensors::deserialize(&bytes).unwrap();
    assert_eq!(file.tensor("classifier.scaler.offsets").unwrap().shape(), [32]);
    assert!(<Model>::from_bytes(&bytes).unwrap().to_bytes().unwrap() == bytes);
}
