//! Finished models, predictions, searches and pairs in `evaluate`.

use std::fs;

use crate::{fixture, run, succeed, workspace};

#[test]
fn a_model_is_scored_through_aliases_and_admits_its_training_data() {
    let folder = workspace().unwrap();
    succeed(&folder, "train music --out m");
    let own = succeed(&folder, "evaluate music --model m --predictions p.csv").out;
    assert!(
        own.contains("accuracy is 100.0%") && own.contains("trained on 10 of these tracks"),
        "{own}"
    );
    let table = fs::read_to_string(folder.path().join("p.csv")).unwrap();
    assert!(table.lines().count() == 11 && table.contains("music/slow/00.wav,slow,slow,"));

    assert!(run(&folder, "evaluate music --model built-in").err.contains("fewer than two genres"));
    fs::write(folder.path().join("map.csv"), "alias,genre\nslow,Jazz\nfast,Rock\npop,Rock\n")
        .unwrap();
    let found =
        succeed(&folder, "evaluate music --model built-in --aliases map.csv --format json").json();
    assert_eq!(
        [&found[0]["classes"][0]["label"], &found[0]["classes"][1]["label"]],
        ["Jazz", "Rock"]
    );
    assert_eq!(
        (&found[0]["tracks"], &found[0]["tracks_known_from_training"]),
        (&10.into(), &0.into())
    );

    succeed(&folder, "train table.csv --out t");
    assert!(succeed(&folder, "evaluate table.csv --model t").out.contains("overstates"));
    assert!(run(&folder, "evaluate table.csv --model m").err.contains("lacks the model's columns"));
    fs::copy(fixture("models/v1-gtzan.model"), folder.path().join("old")).unwrap();
    assert!(
        succeed(&folder, "evaluate music --model old --aliases map.csv").out.contains("no record")
    );
}

#[test]
fn predictions_give_the_reported_accuracies_and_their_difference() {
    let folder = workspace().unwrap();
    let command = "evaluate table.csv --learner knn,bayes --folds 3 --predictions p.csv";
    let found = succeed(&folder, &format!("{command} --format json")).json();
    let table = fs::read_to_string(folder.path().join("p.csv")).unwrap();
    let rows = Vec::from_iter(table.lines().skip(1).map(|line| Vec::from_iter(line.split(','))));
    let accuracies = ["knn", "bayes"].map(|learner| {
        let own = rows.iter().filter(|row| row[5] == learner && ["1", "2", "3"].contains(&row[4]));
        own.clone().filter(|row| row[1] == row[2]).count() as f64 / own.count() as f64
    });
    assert_eq!([&found[0]["accuracy"], &found[1]["accuracy"]], accuracies);
    let pair = &found[1]["comparisons"][0];
    assert!(
        pair["with"] == "knn"
            && (pair["difference"].as_f64().unwrap() - accuracies[1] + accuracies[0]).abs() < 1e-12
    );
    assert!(succeed(&folder, command).out.contains(" over "));
    assert_eq!(run(&folder, "evaluate table.csv --predictions table.csv").status, Some(2));
}

#[test]
fn a_search_chooses_within_each_fold_and_for_training() {
    let folder = workspace().unwrap();
    let search = "--learner svm --search gamma=1000,0.02 --search c=10";
    let found =
        succeed(&folder, &format!("evaluate table.csv --folds 3 {search} --format json")).json();
    assert_eq!(found[0]["chosen"], serde_json::json!({"gamma=0.02 c=10": 3}));
    assert!(
        succeed(&folder, &format!("train table.csv {search} --out a"))
            .out
            .contains("chose gamma=0.02 c=10.")
    );
    succeed(&folder, "train table.csv --learner svm --set gamma=0.02 --set c=10 --out b");
    assert!(
        fs::read(folder.path().join("a")).unwrap() == fs::read(folder.path().join("b")).unwrap()
    );
    assert_eq!(run(&folder, "train table.csv --search c=1,x --out a").status, Some(2));
}

#[test]
fn several_labels_are_learned_scored_and_predicted_independently() {
    let folder = workspace().unwrap();
    let row = |(speed, track): (&str, usize)| {
        let extra = ["; Music", "; music; rare"][usize::from(track == 0)];
        format!("{speed}/0{track}.wav,{speed}{track},{}{extra}\n", speed.trim_start_matches('='))
    };
    let tracks = ["=fast", "slow"].into_iter().flat_map(|speed| (0..5).map(move |n| (speed, n)));
    let manifest = format!("path,artist,genres\n{}", String::from_iter(tracks.map(row)));
    fs::write(folder.path().join("list.csv"), manifest).unwrap();

    let evaluated =
        run(&folder, "evaluate list.csv --root music --folds 5 --format json --report r.html");
    assert_eq!(evaluated.err, "left out: genres with fewer than 3 artists: rare (2)\n");
    let [found] = &evaluated.json()[..] else { panic!("only logistic regression runs") };
    assert_eq!((&found["label_kind"], &found["roc_auc"]), (&"independent".into(), &1.0.into()));
    assert!(found["classes"][0]["label"] == "Music" && found["classes"][0]["roc_auc"].is_null());
    let page = fs::read_to_string(folder.path().join("r.html")).unwrap();
    assert!(page.contains("PR-AUC") && !page.contains("Confusion"));
    assert!(
        run(&folder, "evaluate list.csv --root music --learner svm")
            .err
            .contains("takes one for each")
    );

    run(&folder, "train list.csv --root music --set c=1 --out m");
    let song = &succeed(&folder, "classify music/slow/01.wav --model m --format json").json()[0];
    let likely =
        song["genres"].as_array().unwrap().iter().filter(|g| g["probability"].as_f64() > Some(0.8));
    assert_eq!(Vec::from_iter(likely.map(|genre| &genre["label"])), ["Music", "slow"]);
    assert!(
        run(&folder, "evaluate list.csv --root music --model m").out.contains("ROC-AUC is 1.000")
    );
    assert!(
        run(&folder, "train list.csv --root music --top-labels 2 --out m")
            .out
            .contains("any of 2 labels")
    );
}

#[test]
fn the_report_records_its_run_and_names_its_mistakes() {
    let folder = workspace().unwrap();
    let command = "evaluate table.csv --learner bayes,svm --search c=1,3 --set select=1 --seed 7 --report <r>.html";
    let command = &if cfg!(windows) { command.replace(['<', '>'], "") } else { command.into() };
    succeed(&folder, &format!("{command} --predictions p.csv"));
    let page = fs::read_to_string(folder.path().join(command.rsplit(' ').next().unwrap())).unwrap();
    let table = fs::read_to_string(folder.path().join("p.csv")).unwrap();
    let rows = table.lines().skip(1).map(|line| Vec::from_iter(line.split(',')));
    let wrong = rows.filter(|row| row[1] != row[2]);
    let worst =
        wrong.max_by(|a, b| a[3].cmp(b[3])).expect("one column is not enough")[..3].to_vec();
    for text in [
        "<pre>genrekit evaluate table.csv --learner bayes,svm --search c=1,3",
        concat!("genrekit ", env!("CARGO_PKG_VERSION"), ", seed 7."),
        "c=1,3 calibrate=true gamma=none",
        "is chance",
        "Map of the tracks",
        &format!("<th>{}</th><td>{}</td><td>{}</td>", worst[0], worst[1], worst[2]),
    ] {
        assert!(page.contains(text) && !page.contains("<r>"), "{text}");
    }
}
