//! Each song is analysed once, and the built-in model hears only excerpts of a long one.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use genrekit::audio::{load, write_wav};
use genrekit::library::with_genre;
use genrekit::ndarray::array;
use genrekit::{
    AudioModel, Cache, Classify, EncoderOptions, FeatureTable, Model, Result, Scores, Signal,
};

/// A model that counts the windows that it hears, and always gives its first label this probability.
struct Counting {
    labels: [String; 2],
    probability: f32,
    takes_excerpts: bool,
    windows: AtomicUsize,
}

impl AudioModel for Counting {
    fn sample_rate(&self) -> u32 {
        16_000
    }

    fn window_seconds(&self) -> f64 {
        30.0
    }

    fn labels(&self) -> &[String] {
        &self.labels
    }

    fn score(&self, _: &Signal) -> Result<Scores> {
        self.windows.fetch_add(1, Ordering::Relaxed);
        Ok(Scores {
            probabilities: array![[self.probability, 1.0 - self.probability]],
            ..Default::default()
        })
    }

    fn takes_excerpts(&self) -> bool {
        self.takes_excerpts
    }

    fn cache_key(&self) -> Option<String> {
        Some(self.probability.to_string())
    }
}

/// Four minutes of the demo piece.
fn long_song(folder: &Path) -> Result<PathBuf> {
    let samples = load("fixtures/demo.mp3", 16_000)?.samples;
    let (samples, path) =
        (samples.into_iter().cycle().take(240 * 16_000).collect(), folder.join("song.wav"));
    write_wav(&path, &Signal { samples, sample_rate: 16_000 }).map(|()| path)
}

#[test]
fn a_long_song_is_heard_once_and_in_excerpts_unless_they_leave_doubt() {
    let folder = tempfile::tempdir().unwrap();
    let (song, moved) = (long_song(folder.path()).unwrap(), folder.path().join("moved.wav"));
    std::fs::write(&moved, with_genre(&std::fs::read(&song).unwrap(), "Polka").unwrap()).unwrap();
    for (probability, takes_excerpts, expected) in
        [(0.9, true, 2), (0.51, true, 2 + 8), (0.9, false, 8)]
    {
        let model = Counting {
            labels: ["a", "b"].map(String::from),
            probability,
            takes_excerpts,
            windows: 0.into(),
        };
        let prediction = model.classify_file(&song).unwrap();
        assert_eq!(model.windows.swap(0, Ordering::Relaxed), expected);
        for path in [&song, &song, &moved] {
            let check = |_, found: Result<_>| found.map(|found| assert_eq!(found, prediction));
            Cache::open(&folder).unwrap().classify_files(&model, &[path], |_| {}, check).unwrap();
            assert_eq!(model.windows.load(Ordering::Relaxed), expected);
        }
    }
}

#[test]
fn excerpts_give_nearly_the_embedding_of_the_whole_song() {
    let folder = tempfile::tempdir().unwrap();
    let (song, mut whole) = (long_song(folder.path()).unwrap(), Model::built_in());
    whole.prepare(&EncoderOptions { whole_songs: true, ..Default::default() }).unwrap();
    let [some, all] = [&Model::built_in(), &whole].map(|model| model.embed_file(&song).unwrap());
    assert!(some != all && (&some - &all).pow2().sum() < 0.01 * all.pow2().sum());

    let table = FeatureTable::new(None).unwrap();
    let expected = (table.rows(&song).unwrap(), whole.classify_file(&song).unwrap());
    assert_eq!(table.rows_and_prediction(&song, &Model::built_in()).unwrap(), expected);
}
