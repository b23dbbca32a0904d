//! Networks without libtorch, and models in the form of Essentia's.

use genrekit::ndarray::{Array2, array};
use genrekit::onnx::Attribute::{Int, Ints};
use genrekit::onnx::GraphBuilder;
use serde_json::json;

use super::*;

fn write_model(folder: &TempDir, name: &str, graph: &GraphBuilder, description: Value) {
    let path = folder.path().join(name);
    fs::write(path.with_extension("onnx"), graph.to_bytes().expect("a valid graph"))
        .expect("a folder");
    fs::write(path.with_extension("json"), description.to_string()).expect("a folder");
}

/// A workspace with `net.onnx`, whose embedding is the mean of each band and whose strongest label
/// is not a genre, and with a head on it.
fn workspace_with_models() -> TempDir {
    let folder = workspace().expect("a folder");
    let mut net = GraphBuilder::new("x", &[187, 96]);
    let bands = net.node("ReduceMean", &["x"], &[("axes", Ints(&[1])), ("keepdims", Int(0))]);
    let weights = Array2::from_shape_fn((96, 3), |(_, label)| [-0.01, 0.02, 0.05][label]);
    let weights = net.floats(weights.view());
    let logits = net.node("MatMul", &[&bands, &weights], &[]);
    let probabilities = net.node("Sigmoid", &[&logits], &[]);
    net.output(&bands, "embeddings", &[96]);
    net.output(&probabilities, "activations", &[3]);
    let classes = ["Rock---Punk", "Electronic---House", "female vocalists"];
    let inference = json!({"algorithm": "TensorflowPredictMusiCNN", "sample_rate": 16000});
    write_model(&folder, "net", &net, json!({"classes": classes, "inference": inference}));

    let mut head = GraphBuilder::new("x", &[96]);
    let (weights, bias) =
        (head.floats(Array2::zeros((96, 2)).view()), head.floats(array![0.0, 3f32.ln()].view()));
    let logits = head.node("Gemm", &["x", &weights, &bias], &[]);
    let probabilities = head.node("Softmax", &[&logits], &[]);
    head.output(&probabilities, "activations", &[2]);
    let inference = json!({"embedding_model": {"model_name": "net"}});
    for (name, classes) in [("genre", ["blu", "roc"]), ("mood", ["happy", "non_happy"])] {
        write_model(
            &folder,
            name,
            &head,
            json!({"name": name, "classes": classes, "inference": inference}),
        );
    }
    folder
}

#[test]
fn styles_are_shown_with_their_genre_and_tagged_without_it() {
    let folder = workspace_with_models();
    let text = succeed(&folder, "classify --model net.onnx song.mp3").out;
    assert!(text.contains("%  House (Electronic)\n") && !text.contains("---"), "{text}");
    let line =
        succeed(&folder, "classify --model net.onnx song.mp3 --format json").json().remove(0);
    let house = &line["genres"][1];
    assert_eq!(
        [&house["label"], &house["genre"], &house["style"]],
        ["Electronic---House", "Electronic", "House"]
    );

    succeed(&folder, "classify --model net.onnx song.mp3 --step 3 --picture pictures");
    let picture = fs::read_to_string(folder.path().join("pictures/song.svg")).unwrap();
    assert!(picture.contains("House (Electronic)") && picture.contains("in proportion"));

    succeed(&folder, "tag --model net.onnx song.mp3 --write");
    assert!(succeed(&folder, "tag song.mp3").out.contains("keeps House\n"));
}

#[test]
fn a_head_finds_its_embedding_model() {
    let folder = workspace_with_models();
    assert!(
        succeed(&folder, "classify --model mood.onnx song.mp3").out.contains("75.0%  non_happy")
    );
    assert!(succeed(&folder, "tag --model genre.onnx song.mp3").out.contains("set Rock (75%)"));
    assert!(run(&folder, "tag --model mood.onnx song.mp3").err.contains("labels is a genre"));

    for ending in ["onnx", "json"] {
        let [old, new] =
            ["net", "moved"].map(|name| folder.path().join(name).with_extension(ending));
        fs::rename(old, new).unwrap();
    }
    let error = run(&folder, "classify --model mood.onnx song.mp3").err;
    assert!(error.starts_with("error: mood.onnx: it is a head on the embeddings of net.onnx"));
    succeed(&folder, "classify --model mood.onnx --encoder moved.onnx song.mp3");
}

#[test]
fn an_onnx_encoder_works_with_every_command() {
    let folder = workspace_with_models();
    let with_encoder = |arguments: &str| {
        let run = run(&folder, &format!("{arguments} --encoder net.onnx"));
        assert_eq!((run.status, &*run.err), (Some(0), "encoder: net.onnx\ndevice: cpu\n"));
        run
    };
    assert_eq!(
        with_encoder("features music --jobs 1").out,
        with_encoder("features music -j 3").out
    );
    with_encoder("features music --out music/t.csv");
    for data in ["music", "music/t.csv"] {
        assert_eq!(
            with_encoder(&format!("evaluate {data} --folds 2 --format json")).json()[0]["accuracy"],
            1.0
        );
        let nearest =
            with_encoder(&format!("similar music/slow/02.wav {data} --format json")).json();
        assert_eq!((nearest.len(), &nearest[0]["label"]), (9, &"slow".into()));
        with_encoder(&format!("train {data} --out m"));
        let lines = run(&folder, "classify --model m music/slow/00.wav --format json").json();
        assert_eq!(lines[0]["genres"][0]["label"], "slow");
    }
    let mut other = fs::read(folder.path().join("net.onnx")).unwrap();
    other[4] = b'G';
    fs::write(folder.path().join("net.onnx"), other).unwrap();
    assert!(run(&folder, "classify --model m song.mp3").err.contains("other weights"));
}

#[test]
fn the_error_for_a_bad_model_names_the_file_and_the_cause() {
    let folder = workspace_with_models();
    let fails_with = |cause: &str| {
        let run = run(&folder, "classify --model net.onnx song.mp3");
        assert!(
            run.status == Some(1) && run.err.starts_with("error: net.") && run.err.contains(cause),
            "{}",
            run.err
        );
    };
    let json = folder.path().join("net.json");
    for (description, cause) in [
        ("<html>", "not the JSON of one of Essentia's models"),
        ("{}", "it has no classes"),
        (r#"{"classes": ["a", "b"]}"#, "each of the JSON's 2 classes"),
        (r#"{"classes": ["a", "b", "c"], "inference": {"algorithm": "VGGish"}}"#, "for VGGish"),
        (r#"{"classes": ["a", "b", "c"], "inference": {"sample_rate": 8000}}"#, "at 8000 Hz"),
    ] {
        fs::write(&json, description).unwrap();
        fails_with(cause);
    }
    fs::write(&json, "\u{feff}{\"classes\": [\"a\", \"b\", \"c\"]}").unwrap();
    succeed(&folder, "classify --model net.onnx song.mp3");
    fs::copy(&json, json.with_extension("pb")).unwrap();
    for arguments in ["classify song.mp3 --model net.pb", "features song.mp3 --encoder net.pb"] {
        assert!(run(&folder, arguments).err.contains("download the model's .onnx"));
    }
    fs::remove_file(json).unwrap();
    fails_with("net.json is missing");
    fs::write(folder.path().join("net.onnx"), "<html>Not found</html>").unwrap();
    fails_with("not an ONNX file");
}

#[test]
fn an_exported_network_gives_the_predictions_of_its_model() {
    let folder = workspace().unwrap();
    for name in ["cnn", "bbnn", "reduction-dense", "compact"] {
        fs::copy(fixture(&format!("models/v1-{name}.model")), folder.path().join("m")).unwrap();
        succeed(&folder, "export m --out m.onnx");
        let [stored, exported] = ["m", "m.onnx"].map(|model| {
            run(&folder, &format!("classify --model {model} --any-sound song.mp3 --format json"))
                .json()
        });
        assert!(stored == exported && stored[0]["genres"][2].is_object(), "{name}");
    }
    assert!(run(&folder, "export m --out table.csv").err.contains("table.csv"));
    assert_eq!(
        fs::read(folder.path().join("table.csv")).unwrap(),
        fs::read(fixture("table.csv")).unwrap()
    );
    succeed(&folder, "train table.csv --out classical");
    assert!(run(&folder, "export classical --out m.onnx").err.contains("only a network"));
}
