//! Networks and encoders.

use std::process::Stdio;

use super::*;

const TINY: &str = "--jobs 1 --segment 3 --device cpu --set width=4 --set blocks=2";

#[test]
fn a_killed_run_resumes_to_the_same_model() {
    let folder = workspace().unwrap();
    let train = format!("train music --learner cnn --input mfcc {TINY} --set epochs=150 --out");
    let whole = run(&folder, &format!("{train} whole.model"));
    assert_eq!((whole.status, whole.err.as_str()), (Some(0), "device: cpu\n"));

    // With no variable set, as users run it.
    let mut command = crate::command(&folder);
    command.args(train.split(' ')).args(["killed.model", "--no-cache"]).env_clear();
    let mut child = command.stderr(Stdio::null()).spawn().unwrap();
    let checkpoint = folder.path().join("killed.model.checkpoint");
    while !checkpoint.exists() {
        assert_eq!(child.try_wait().unwrap(), None);
        std::thread::sleep(std::time::Duration::from_millis(2));
    }
    if let Ok(maps) = fs::read_to_string(format!("/proc/{}/maps", child.id())) {
        let has_cuda = Path::new(env!("LIBTORCH")).join("lib/libtorch_cuda.so").exists();
        assert_eq!(maps.contains("libtorch_cuda.so"), has_cuda);
    }
    child.kill().and_then(|()| child.wait()).unwrap();

    assert_eq!(run(&folder, &format!("{train} killed.model")).status, Some(2));
    assert_eq!(run(&folder, &format!("{train} killed.model --resume")).status, Some(0));
    let read = |name| fs::read(folder.path().join(name)).unwrap();
    assert!(read("killed.model") == read("whole.model") && !checkpoint.exists());
    let lines = run(&folder, "classify --model whole.model music --format json").json();
    let firsts = lines.iter().map(|line| line["genres"][0]["label"].as_str().unwrap());
    assert_eq!(Vec::from_iter(firsts), [["=fast"; 5], ["slow"; 5]].concat());
}

const ENCODER: &str = "--encoder openai/whisper-tiny --device cpu";

#[test]
fn an_encoder_works_with_training_tables_and_any_learner() {
    let folder = workspace().unwrap();
    let trained = run(&folder, &format!("train music --learner encoder {ENCODER} --out a.model"));
    assert_eq!(trained.err, "encoder: openai/whisper-tiny\ndevice: cpu\n");
    let lines = run(&folder, "classify --model a.model music/slow/00.wav --format json").json();
    assert_eq!(lines[0]["genres"][0]["label"], "slow");

    assert_eq!(run(&folder, &format!("features music {ENCODER} --out t.csv")).status, Some(0));
    let from_table = format!("train t.csv --learner encoder {ENCODER} --out b.model");
    assert_eq!(run(&folder, &from_table).status, Some(0));
    let lines = run(&folder, "classify --model b.model music/slow/00.wav --format json").json();
    assert_eq!(lines[0]["genres"][0]["label"], "slow");
    let lines =
        run(&folder, &format!("evaluate t.csv --learner svm --folds 5 {ENCODER} --format json"));
    assert_eq!(lines.json()[0]["accuracy"], 1.0);
    let other = run(&folder, &format!("train table.csv {ENCODER} --out c.model"));
    assert!(other.err.contains("does not hold this encoder's embeddings"), "{}", other.err);
}

#[test]
fn offline_only_a_cached_encoder_opens() {
    let folder = workspace().unwrap();
    // A closed port: it is bound and released at once.
    let closed = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let offline = |cache: Option<&Path>| {
        let mut command = crate::command(&folder);
        command.args(["features", "song.mp3"]).args(ENCODER.split(' '));
        command.envs(cache.map(|cache| ("HF_HUB_CACHE", cache)));
        command.env("HF_ENDPOINT", format!("http://{closed}")).output().unwrap()
    };
    let error = String::from_utf8(offline(Some(folder.path())).stderr).unwrap();
    assert!(error.contains("Hugging Face cannot be reached"), "{error}");
    assert_eq!(run(&folder, &format!("features song.mp3 {ENCODER}")).status, Some(0));
    assert!(offline(None).status.success());
}

#[test]
fn networks_are_evaluated_beside_classical_learners() {
    let folder = workspace().unwrap();
    let both = format!("evaluate music --learner knn,bbnn --folds 2 {TINY} --set epochs=2");
    let lines = run(&folder, &format!("{both} --format json --report r.html")).json();
    assert!(lines[0]["curves"].is_null() && lines[1]["curves"][1][1]["loss"].is_f64());
    assert!(fs::read_to_string(folder.path().join("r.html")).unwrap().contains("Epoch"));

    let paper = format!("evaluate music --protocol el-achkar {TINY} --set epochs=1 --format json");
    let line = run(&folder, &paper).json().remove(0);
    assert_eq!((&line["learner"], &line["tracks"]), (&"reduction-dense".into(), &30.into()));
    assert!(line["folds"].as_str().unwrap().contains("It leaks"));

    let absent = run(&folder, "train music --learner cnn --device cuda:99 --out m");
    assert!(absent.status == Some(1) && absent.err.contains("GPU"), "{}", absent.err);
}
