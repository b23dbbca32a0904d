//! Classifying, extracting, training and evaluating.

use super::*;

#[test]
fn classify_prints_text_json_and_csv() {
    let folder = workspace().unwrap();
    let json = succeed(&folder, "classify song.mp3 --top 99 --format json").json().remove(0);
    let genres = json["genres"].as_array().unwrap();
    let probabilities =
        Vec::from_iter(genres.iter().map(|genre| genre["probability"].as_f64().unwrap()));
    assert_eq!((&json["path"], genres.len()), (&"song.mp3".into(), 14));
    assert!(
        probabilities.iter().rev().is_sorted()
            && (probabilities.iter().sum::<f64>() - 1.0).abs() < 1e-5
    );

    let (first, probability) = (genres[0]["label"].as_str().unwrap(), probabilities[0]);
    let text = succeed(&folder, "classify song.mp3").out;
    assert!(text.starts_with(&format!("song.mp3\n  {:>5.1}%  {first}\n", 100.0 * probability)));
    let tag = json["tags"][0]["label"].as_str().unwrap();
    assert!(text.lines().count() == 5 && text.contains(&format!("\n  tags: {tag} (")), "{text}");
    let csv = succeed(&folder, "classify song.mp3 --top 1 --format csv").out;
    assert_eq!(
        csv,
        format!("path,rank,label,probability,reason,error\nsong.mp3,1,{first},{probability},,\n")
    );
}

#[test]
fn bad_files_are_reported_and_the_rest_are_processed() {
    let folder = workspace().unwrap();
    let path = |name| folder.path().join(name);
    fs::write(path("empty.mp3"), "").unwrap();
    fs::write(path("text.wav"), "Lyrics, by mistake").unwrap();
    fs::write(path("cut.mp3"), &fs::read(path("song.mp3")).unwrap()[..60_000]).unwrap();
    fs::create_dir(path("nothing")).unwrap();
    write_wav(path("silent.wav"), &Signal { samples: vec![0.0; 9000], sample_rate: 8000 }).unwrap();
    let batch = "missing.flac empty.mp3 cut.mp3 text.wav nothing silent.wav song.mp3";

    let classified = run(&folder, &format!("classify --format json {batch}"));
    let extracted = run(&folder, &format!("features {batch}"));
    for run in [&classified, &extracted] {
        let causes = [
            "missing.flac: No such",
            "empty.mp3: empty",
            "cut.mp3: cut off",
            "text.wav: unsupported",
            "nothing: ",
        ];
        assert_eq!((run.status, run.err.lines().count()), (Some(1), causes.len()), "{}", run.err);
        assert!(
            run.err.lines().zip(causes).all(|(line, cause)| line.contains(cause)),
            "{}",
            run.err
        );
    }
    let lines = classified.json();
    assert!(lines[..5].iter().all(|line| line["error"].is_string()));
    assert_eq!(
        lines[5],
        serde_json::json!({"path": "silent.wav", "genres": [], "reason": "silent"})
    );
    assert_eq!(lines[6]["genres"].as_array().unwrap().len(), 3);
    assert_eq!(extracted.out.lines().count(), 3);
}

#[test]
fn features_have_the_published_layout_with_any_number_of_jobs() {
    let folder = workspace().unwrap();
    let whole = succeed(&folder, "features music --jobs 1").out;
    assert_eq!(whole, succeed(&folder, "features music --jobs 3").out);
    assert_eq!(
        whole.lines().next(),
        fs::read_to_string(fixture("table.csv")).unwrap().lines().next()
    );
    let last = whole.lines().last().unwrap();
    assert!(last.starts_with("04.wav,154350,") && last.ends_with(",slow"));

    let segments = succeed(&folder, "features music/slow/00.wav --segment 3").out;
    let names = Vec::from_iter(segments.lines().skip(1).map(|line| &line[..14]));
    assert_eq!(names, ["00.0.wav,66150", "00.1.wav,66150", "00.2.wav,66150"]);
}

#[test]
fn audio_and_its_table_train_the_same_model() {
    let folder = workspace().unwrap();
    succeed(&folder, "features music --segment 3 --out music.csv");
    succeed(&folder, "train music --features --segment 3 --learner svm --set c=3 --out a.model");
    succeed(&folder, "train music.csv --learner SVM --set svm.c=3 --out b.model --jobs 1");
    let read = |name| fs::read(folder.path().join(name)).unwrap();
    assert!(read("a.model") == read("b.model"));
    let lines = succeed(&folder, "classify --model a.model music --format json").json();
    let firsts = lines.iter().map(|line| line["genres"][0]["label"].as_str().unwrap());
    assert_eq!(Vec::from_iter(firsts), [["=fast"; 5], ["slow"; 5]].concat());
}

#[test]
fn evaluate_prints_a_table_json_and_a_report() {
    let folder = workspace().unwrap();
    let lines =
        succeed(&folder, "evaluate table.csv --set trees=20 --format json --report r.html").json();
    assert_eq!(
        Vec::from_iter(lines.iter().map(|line| &line["learner"])),
        ["logistic", "knn", "svm", "forest"]
    );
    assert!(
        lines
            .iter()
            .all(|line| line["accuracy"].as_f64() > Some(0.8) && line["fit_seconds"].is_f64())
    );
    assert!(fs::read_to_string(folder.path().join("r.html")).unwrap().contains("<h2>forest</h2>"));

    let text =
        succeed(&folder, "evaluate music --segment 3 --learner knn --protocol lau --report r.html")
            .out;
    assert!(
        ["whole tracks", "overstates", "precision"].iter().all(|part| text.contains(part)),
        "{text}"
    );
    assert_eq!(succeed(&folder, "rank table.csv --raw --format json").json().len(), 57);
}

#[test]
fn segments_of_one_song_in_a_folder_stay_in_one_fold() {
    let folder = workspace().unwrap();
    for (genre, track) in
        ["=fast", "slow"].into_iter().flat_map(|genre| (0..5).map(move |n| (genre, n)))
    {
        let inside = |name: String| folder.path().join("music").join(genre).join(name);
        fs::rename(
            inside(format!("0{track}.wav")),
            inside(format!("song{}.{track}.wav", track % 2)),
        )
        .unwrap();
    }
    assert!(run(&folder, "evaluate music").err.contains("10 is outside 2 to 4"));
}

#[test]
fn a_broken_track_is_listed_and_skipped_in_training() {
    let folder = workspace().unwrap();
    fs::write(folder.path().join("music/slow/broken.wav"), "").unwrap();
    let trained = run(&folder, "train music --out my.model");
    assert_eq!(trained.status, Some(1));
    assert!(
        trained.err.contains("broken.wav: empty") && trained.out.contains("10 tracks in 2 genres")
    );
    succeed(&folder, "classify --model my.model song.mp3");
}

#[test]
fn usage_errors_exit_with_2_and_change_no_file() {
    let folder = workspace().unwrap();
    let before = ["song.mp3", "table.csv"].map(|name| fs::read(folder.path().join(name)).unwrap());
    let annotated = String::from_utf8_lossy(&before[1]).replace(",label", ",label,notes");
    fs::write(folder.path().join("annotated.csv"), annotated).unwrap();
    for arguments in [
        "classify",
        "classify song.mp3 --top 0",
        "features song.mp3 --segment 0.01",
        "features song.mp3 --out song.mp3",
        "features song.mp3 --out annotated.csv",
        "features song.mp3 --out nowhere/t.csv",
        "train table.csv --out table.csv",
        "train table.csv --out m --learner oracle",
        "train table.csv --out m --set k=3",
        "train table.csv --out m --set c=-1",
        "train table.csv --out m --segment 30",
        "evaluate table.csv --report song.mp3",
        "evaluate table.csv --folds 37",
        "evaluate table.csv --protocol lau --folds 5",
    ] {
        assert_eq!(run(&folder, arguments).status, Some(2), "{arguments}");
    }
    assert_eq!(run(&folder, "features missing.mp3 --out table.csv").status, Some(1));
    assert!(
        before == ["song.mp3", "table.csv"].map(|name| fs::read(folder.path().join(name)).unwrap())
    );
}

#[test]
fn spectrograms_are_written_and_replace_nothing_else() {
    let folder = workspace().unwrap();
    let exists = |name: &str| folder.path().join(name).exists();
    succeed(&folder, "spectrogram song.mp3 music --out png --kind mel");
    assert!(
        exists("png/song.png") && exists("png/slow/00.wav.png") && exists("png/=fast/00.wav.png")
    );
    succeed(&folder, "spectrogram song.mp3 --out png --slices");
    assert!(exists("png/song.2.png") && !exists("png/song.3.png"));
    succeed(&folder, "spectrogram song.mp3 --out png --kind mfcc");

    fs::write(folder.path().join("song.png"), "cover art").unwrap();
    assert_eq!(run(&folder, "spectrogram song.mp3 --out .").status, Some(1));
    assert_eq!(fs::read_to_string(folder.path().join("song.png")).unwrap(), "cover art");
}

#[cfg(not(feature = "nn"))]
#[test]
fn a_build_without_libtorch_says_how_to_get_it() {
    let folder = workspace().unwrap();
    fs::copy(fixture("models/v1-encoder.model"), folder.path().join("whisper.model")).unwrap();
    for arguments in [
        "classify --model whisper.model song.mp3",
        "train music --learner cnn --out m",
        "train music --learner encoder --out m",
        "features song.mp3 --encoder openai/whisper-tiny",
    ] {
        let run = run(&folder, arguments);
        assert!(run.status != Some(0) && run.err.contains("cargo xtask install"), "{}", run.err);
    }
}
