//! Essentia's models, against ONNX Runtime and against Essentia.

use std::collections::HashMap;
use std::path::Path;
use std::process::Command;

use genrekit::audio::{load, write_wav_float};
use genrekit::essentia::EssentiaModel;
use genrekit::{AudioModel, Classify, LabelKind, Signal};

/// The demo piece at 16 kHz, repeated to a length that takes more than one window.
fn song() -> Signal {
    let demo = load("fixtures/demo.mp3", 16_000).expect("a valid file").samples;
    let samples = demo.iter().cycle().zip(0..600_001).map(|(x, n)| x * (1.0 - n as f32 / 7e5));
    Signal { samples: samples.collect(), sample_rate: 16_000 }
}

/// The largest difference between a model's probabilities for [`song`] and the expected ones.
fn largest_gap(model: &impl AudioModel, expected: &[f32]) -> f32 {
    let genres = model.classify(&song()).expect("valid audio").genres;
    assert_eq!(genres.len(), expected.len());
    let position = |label| model.labels().iter().position(|other| other == label);
    let gaps = genres
        .iter()
        .map(|genre| genre.probability - expected[position(&genre.label).expect("a label")]);
    gaps.map(f32::abs).fold(0.0, f32::max)
}

/// `GENREKIT_PYTHON` names a Python with torch, transformers, onnx and onnxruntime.
#[test]
fn an_efficientnet_and_its_head_match_onnx_runtime() {
    let folder = tempfile::tempdir().unwrap();
    let file = |name: &str| folder.path().join(name);
    std::fs::write(file("samples"), bytemuck::cast_slice(&song().samples)).unwrap();
    let mut python = Command::new(std::env::var_os("GENREKIT_PYTHON").unwrap_or("python3".into()));
    let run =
        python.arg("fixtures/efficientnet.py").args([file(""), file("samples")]).output().unwrap();
    assert!(run.status.success(), "{}", String::from_utf8_lossy(&run.stderr));
    let expected: HashMap<String, Vec<f32>> = serde_json::from_slice(&run.stdout).unwrap();

    for name in ["discogs-effnet-bsdynamic-1.onnx", "discogs-effnet-bs64-1.onnx"] {
        let model = EssentiaModel::open(file(name)).unwrap();
        assert_eq!(model.label_kind(), LabelKind::Independent);
        assert!(largest_gap(&model, &expected["styles"]) < 1e-4);
    }
    let head = EssentiaModel::open(file("mood.onnx")).unwrap();
    assert_eq!(head.label_kind(), LabelKind::Exclusive);
    assert!(largest_gap(&head, &expected["mood"]) < 1e-4);
    assert!(largest_gap(&(&head).with_step(2.0).unwrap(), &expected["mood"]) < 1e-4);

    write_wav_float(file("song.wav"), &song()).unwrap();
    let embedding = head.embed_file(file("song.wav")).unwrap();
    assert_eq!(embedding.len(), 1280);
    assert!(embedding.iter().zip(&expected["embedding"]).all(|(a, b)| (a - b).abs() < 1e-4));
}

/// The expected tags are those that `benches/peers/essentia_times.py` prints for [`song`].
#[test]
#[ignore = "needs GENREKIT_DATA"]
fn musicnn_gives_essentias_tags() {
    let data = std::env::var_os("GENREKIT_DATA").unwrap();
    let model = EssentiaModel::open(Path::new(&data).join("models/msd-musicnn-1.onnx")).unwrap();
    let expected = std::fs::read("fixtures/musicnn_tags.json").unwrap();
    assert!(largest_gap(&model, &serde_json::from_slice::<Vec<f32>>(&expected).unwrap()) < 1e-3);
}
