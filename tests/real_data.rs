//! Checks on real music. `cargo xtask test` runs them when `GENREKIT_DATA` names a folder laid out
//! as docs/architecture.md describes.

use std::path::{Path, PathBuf};
use std::process::Command;

use genrekit::audio::load;
use genrekit::classical::{AnyLearner, Recipe};
use genrekit::data::{AudioFile, Collection, CollectionOptions, FmaSubset, SplitLists, find_audio};
use genrekit::dsp::feature_names;
use genrekit::eval::{Plan, Protocol};
use genrekit::ndarray::Axis;
use genrekit::spectrogram::{Kind, Spectrogram};
use genrekit::{
    AnyFrontEnd, Classifier, Corpus, CorpusOptions, FeatureTable, Library, LibraryOptions, Model,
    Prediction, Result, parallel,
};

fn data(path: &str) -> PathBuf {
    Path::new(&std::env::var_os("GENREKIT_DATA").expect("GENREKIT_DATA is set")).join(path)
}

fn tracks() -> Vec<AudioFile> {
    let files = find_audio(&[data("gtzan/genres")]);
    assert_eq!(files.len(), 100);
    files
}

fn full_table() -> Result<Corpus> {
    let options =
        CorpusOptions { artists: Some(data("gtzan/splits/index.txt")), ..Default::default() };
    Corpus::open(data("gtzan/features_30_sec.csv"), &options, |_| {})
}

#[test]
#[ignore = "needs GENREKIT_DATA"]
fn the_57_features_match_librosa() {
    let deviations = full_table().unwrap().data.rows().std_axis(Axis(0), 1.0);
    let expected = std::fs::read_to_string(data("gtzan/librosa_values.csv")).unwrap();
    let table = FeatureTable::new(None).unwrap();
    for file in tracks() {
        let line =
            expected.lines().find(|line| line.starts_with(file.name.trim_end_matches("flac")));
        let mut cells = line.unwrap().split(',').skip(1).map(|cell| cell.parse::<f32>().unwrap());
        let found = table.rows(&file.path).unwrap().remove(0).features;
        assert_eq!(Some(found.length as f32), cells.next());
        for (column, expected) in cells.enumerate() {
            let gap = (found.values[column] - expected).abs() / deviations[column];
            assert!(gap < 0.001, "{} of {}: {gap}", feature_names()[column], file.name);
        }
    }
}

#[test]
#[ignore = "needs GENREKIT_DATA"]
fn the_built_in_model_classifies_gtzan_at_any_level_and_as_mp3() {
    let (model, folder) = (Model::built_in(), tempfile::tempdir().unwrap());
    let first = |prediction: Result<Prediction>| prediction.unwrap().genres.remove(0).label;
    let outcomes = parallel::map(&tracks(), |file| {
        let mut quiet = load(&file.path, 22_050).unwrap();
        quiet.samples.iter_mut().for_each(|sample| *sample = (*sample * 8231.0).round() / 32768.0);
        let mp3 = folder.path().join(&file.name).with_extension("mp3");
        let mut ffmpeg = Command::new("ffmpeg");
        ffmpeg.arg("-i").arg(&file.path).args("-v error -ar 44100 -ac 2 -b:a 128k".split(' '));
        assert!(ffmpeg.arg(&mp3).status().unwrap().success());
        let clean = model.classify_file(&file.path).unwrap();
        let is_gtzans = |genre: &&genrekit::Genre| data("gtzan/genres").join(&genre.label).exists();
        let genre = clean.genres[0].label.clone();
        [
            clean.genres.iter().find(is_gtzans).unwrap().label == file.label,
            genre == first(model.classify(&quiet)),
            genre == first(model.classify_file(mp3)),
        ]
    });
    let [right, quiet, mp3] =
        [0, 1, 2].map(|kind| outcomes.iter().filter(|same| same[kind]).count());
    println!("{right} right; the same for {quiet} at -12 dB, and for {mp3} as MP3");
    assert!(right >= 76 && quiet >= 97 && mp3 >= 90, "{right} {quiet} {mp3}");
}

#[test]
#[ignore = "needs GENREKIT_DATA"]
fn speech_gets_no_genre_but_a_song_with_a_spoken_introduction_does() {
    let model = Model::built_in();
    let [speech, song] = ["speech", "hungarian-dance-5"]
        .map(|name| load(data(&format!("open/{name}.ogg")), 16_000).unwrap());
    assert_eq!(model.classify(&speech).unwrap().reason, Some(genrekit::Reason::Speech));
    let genre = model.classify(&song).unwrap().genres.remove(0).label;
    for seconds in [10, 45] {
        let spoken = speech.samples.iter().cycle().take(seconds * 16_000);
        let samples = spoken.chain(&song.samples).copied().collect();
        let both = model.classify(&genrekit::Signal { samples, sample_rate: 16_000 }).unwrap();
        assert_eq!(both.genres[0].label, genre);
    }
}

#[test]
#[ignore = "needs GENREKIT_DATA"]
fn the_model_of_gtzans_table_is_reproducible_and_accurate_on_unseen_artists() {
    let (corpus, stored) =
        (full_table().unwrap(), Model::load("fixtures/models/v1-gtzan.model").unwrap());
    let recipe: Recipe = serde_json::from_value(stored.learner().clone()).unwrap();
    let refitted =
        Model::train(&corpus, &recipe, 0).unwrap().probabilities(corpus.data.rows()).unwrap();
    let gaps = refitted - stored.probabilities(corpus.data.rows()).unwrap();
    assert!(gaps.iter().all(|gap| gap.abs() < 0.02));

    let plan = Plan::new(&corpus.data, Protocol::Folds { folds: 10, repeats: 5 }, 0).unwrap();
    let m = plan.evaluate("stored", &recipe, |_| {}).unwrap().metrics;
    assert!(m.accuracy >= 0.57 && m.top3_accuracy >= 0.85, "{m:?}");
    assert!((m.mean_confidence - m.accuracy).abs() <= 0.03, "{m:?}");
}

#[test]
#[ignore = "needs GENREKIT_DATA"]
fn the_papers_protocol_gives_the_papers_figures() {
    let corpus = full_table().unwrap();
    let plan = Plan::new(&corpus.data, Protocol::Lau, 0).unwrap();
    for (name, paper) in
        [("logistic", 66.04), ("knn", 66.17), ("svm", 66.5), ("forest", 69.33), ("mlp", 62.87)]
    {
        let recipe = Recipe::lau(name.parse::<AnyLearner>().unwrap());
        let accuracy = 100.0 * plan.evaluate(name, &recipe, |_| {}).unwrap().metrics.accuracy;
        assert!(accuracy >= paper - 2.0, "{name}: {accuracy}");
    }
}

#[test]
#[ignore = "needs GENREKIT_DATA"]
fn published_files_and_lists_are_read() {
    for original in find_audio(&[data("gtzan/originals")]) {
        let genre = original.name.split('.').next().unwrap();
        let copy = data("gtzan/genres").join(genre).join(&original.name).with_extension("flac");
        assert!(load(&original.path, 22_050).unwrap() == load(copy, 22_050).unwrap());
    }
    let lists = SplitLists::read(data("gtzan/splits")).unwrap();
    let fold = lists.fold(full_table().unwrap().data.tracks()).unwrap();
    assert_eq!((fold.train.len(), fold.test.len()), (443 + 197, 290));

    let fma = Collection::fma(data("fma"), Some(FmaSubset::Small)).unwrap();
    let listed = fma.files.len();
    let options =
        CollectionOptions { subset: Some(FmaSubset::Small), multi_label: true, root: None };
    let all = Collection::open_with(data("fma"), &options).unwrap().files;
    assert!(all.len() == listed && all.iter().any(|(_, track)| track.labels().count() > 2));
    for ((_, several), (_, top)) in all.iter().zip(&fma.files) {
        assert!(several.labels().any(|label| label == top.label), "{several:?}");
    }
    let corpus =
        Corpus::from_collection(fma, AnyFrontEnd::features(30.0).unwrap(), |_| {}).unwrap();
    assert_eq!(
        (corpus.data.labels(), corpus.skipped.len()),
        (&["Hip-Hop".to_owned()][..], listed - 1)
    );
}

#[test]
#[ignore = "needs GENREKIT_DATA"]
fn the_stft_image_is_soxs() {
    let spectrogram = Spectrogram::new(Kind::Stft, 22_050).unwrap();
    let gaps = parallel::map(&tracks(), |file| {
        let effect = "-n spectrogram -Y 200 -X 20 -m -r -o -".split(' ');
        let png = Command::new("sox").arg(&file.path).args(effect).output().unwrap().stdout;
        let mut decoder = png::Decoder::new(std::io::Cursor::new(png));
        decoder.set_transformations(png::Transformations::EXPAND);
        let mut reader = decoder.read_info().unwrap();
        let mut rgb = vec![0; reader.output_buffer_size().unwrap()];
        let info = reader.next_frame(&mut rgb).unwrap();

        let ours = spectrogram.compute(&load(&file.path, 22_050).unwrap().samples).unwrap();
        assert_eq!(ours.dim(), (info.height as usize, info.width as usize), "{}", file.name);
        let pairs = ours.iter().zip(rgb.into_iter().step_by(3));
        let gaps = Vec::from_iter(
            pairs.map(|(ours, theirs)| ((255.0 * ours).round() as u8).abs_diff(theirs)),
        );
        assert!(gaps.iter().filter(|&&gap| gap > 2).count() * 100 <= gaps.len(), "{}", file.name);
        gaps
    });
    let gaps = gaps.concat();
    let unequal = gaps.iter().filter(|&&gap| gap > 0).count();
    println!("{unequal} of {} pixels differ, by at most {:?}", gaps.len(), gaps.iter().max());
}

#[test]
#[ignore = "needs GENREKIT_DATA"]
fn one_song_in_many_forms_has_the_same_features_and_genre() {
    let (model, table, folder) =
        (Model::built_in(), FeatureTable::new(None).unwrap(), tempfile::tempdir().unwrap());
    let song = data("gtzan/genres/pop/pop.00000.flac");
    let lossless = [
        "wav -c:a pcm_s16le",
        "wav -c:a pcm_s24le",
        "wav -c:a pcm_s32le",
        "wav -c:a pcm_f32le",
        "wav -c:a pcm_f64le",
        "wav -rf64 always",
        "wav -seekable 0",
        "wav -write_bext 1",
        "wav -af pan=stereo|c0=c0|c1=c0",
        "flac -filter_complex [0][0][0]amerge=3",
        "flac -sample_fmt s32",
        "au -c:a pcm_s16be",
        "au -c:a pcm_s24be",
        "au -c:a pcm_f32be",
        "au -seekable 0",
        "aiff -c:a pcm_s16be",
        "aiff -c:a pcm_s24be",
        "aiff -c:a pcm_s16le",
        "m4a -c:a alac",
        "oga -c:a flac",
    ];
    let others = [
        "wav -ar 32000",
        "wav -ar 44100 -ac 6",
        "flac -ar 48000",
        "flac -ar 96000",
        "wav -ar 192000",
        "wav -c:a pcm_u8",
        "au -c:a pcm_mulaw",
        "wav -c:a adpcm_ms -ar 44100",
        "mp3 -ar 44100 -ac 2 -b:a 128k",
        "mp3 -ar 48000 -q:a 2",
        "ogg -ar 44100 -q:a 5",
        "m4a -ar 44100 -ac 2",
        "m4a -ar 48000 -movflags faststart",
        "aac -ar 44100",
        "opus -b:a 96k",
    ];
    let (features, genre) =
        (table.rows(&song).unwrap(), model.classify_file(&song).unwrap().genres.remove(0).label);
    let forms = Vec::from_iter(lossless.iter().chain(&others).enumerate());
    parallel::map(&forms, |&(index, form)| {
        let (extension, options) = form.split_once(' ').unwrap();
        let path = folder.path().join(format!("{index}.{extension}"));
        let mut ffmpeg = Command::new("ffmpeg");
        ffmpeg.args(["-v", "error", "-i"]).arg(&song).args(options.split(' ')).arg(&path);
        assert!(ffmpeg.status().unwrap().success());
        assert!(index >= lossless.len() || table.rows(&path).unwrap() == features, "{form}");
        assert_eq!(model.classify_file(&path).unwrap().genres[0].label, genre, "{form}");
    });
}

#[test]
#[ignore = "needs GENREKIT_DATA"]
fn hardly_any_music_by_unseen_artists_is_rejected_as_an_outlier() {
    let data = full_table().unwrap().data;
    let folds = genrekit::split::Groups::of(&data).folds(&data, 10, 0).unwrap();
    let rejected = folds.iter().map(|fold| {
        let known =
            genrekit::classical::OutlierDetector::fit(&data.subset(&fold.train)).unwrap().unwrap();
        known.count_outliers(data.subset(&fold.test).rows()).unwrap()
    });
    let count: usize = rejected.sum();
    println!("{count} of 1000 are rejected");
    assert!(count <= 10);
}

#[test]
#[ignore = "needs GENREKIT_DATA"]
fn the_nearest_track_by_another_artist_often_shares_the_genre() {
    let options =
        LibraryOptions { artists: Some(data("gtzan/splits/index.txt")), ..Default::default() };
    let library = Library::open(data("gtzan/features_30_sec.csv"), &options, |_| {}, drop).unwrap();
    let outcomes = parallel::map(full_table().unwrap().data.tracks(), |track| {
        let nearest = library.similar(&track.name, 1, track.artist.is_some()).unwrap().remove(0);
        assert!(track.artist.is_none() || nearest.artist != track.artist);
        (track.artist.is_some(), nearest.label == track.label)
    });
    let known = Vec::from_iter(outcomes.iter().filter(|(has_artist, _)| *has_artist));
    let right = known.iter().filter(|(_, is_same)| *is_same).count();
    println!(
        "{right} of {} with a known artist; {} of all",
        known.len(),
        outcomes.iter().filter(|found| found.1).count()
    );
    assert!(100 * right >= 46 * known.len());
}

#[test]
#[ignore = "needs GENREKIT_DATA"]
fn renamed_and_re_encoded_copies_with_random_labels_score_chance() {
    let (folder, files) =
        (tempfile::tempdir().unwrap(), Vec::from_iter(tracks().into_iter().enumerate()));
    let forms = [
        "mp3 -ar 44100 -ac 2 -b:a 128k",
        "ogg -q:a 2",
        "mp3 -b:a 48k -af volume=0.5",
        "m4a -b:a 64k",
    ];
    parallel::map(&files, |(index, file)| {
        let genre = folder.path().join((index * index % 101 % 4).to_string());
        let (extension, options) = forms[index % 4].split_once(' ').unwrap();
        std::fs::create_dir_all(&genre).unwrap();
        std::fs::copy(&file.path, genre.join(&file.name)).unwrap();
        let mut ffmpeg = Command::new("ffmpeg");
        ffmpeg.args(["-v", "error", "-i"]).arg(&file.path).args(options.split(' '));
        assert!(
            ffmpeg.arg(genre.join(format!("copy {index}.{extension}"))).status().unwrap().success()
        );
    });
    let data = Corpus::open(folder.path(), &CorpusOptions::default(), |_| {}).unwrap().data;
    // Most of these clips share an album with others.
    let recordings = genrekit::split::Groups::of(&data).count();
    let knn = Recipe::new("knn".parse::<AnyLearner>().unwrap());
    let plan = Plan::new(&data, Protocol::default(), 0).unwrap();
    let accuracy = plan.evaluate("knn", &knn, |_| {}).unwrap().metrics.accuracy;
    println!("{recordings} recordings, and an accuracy of {accuracy}");
    assert!((100..=102).contains(&recordings) && accuracy < 0.38);
}

#[test]
#[ignore = "needs GENREKIT_DATA"]
fn the_default_learners_are_calibrated_on_unseen_artists() {
    let corpus = full_table().unwrap();
    let plan = Plan::new(&corpus.data, Protocol::default(), 0).unwrap();
    for name in ["logistic", "knn", "svm", "forest"] {
        let recipe = Recipe::new(name.parse::<AnyLearner>().unwrap());
        let m = plan.evaluate(name, &recipe, |_| {}).unwrap().metrics;
        println!("{name}: {:.3} right, {:.3} confidence", m.accuracy, m.mean_confidence);
        assert!((m.mean_confidence - m.accuracy).abs() < 0.05, "{name}");
    }
}
