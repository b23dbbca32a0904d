//! The encoders against those of `transformers`.
//!
//! `GENREKIT_PYTHON` names a Python that has it; `cargo xtask test` sets it. whisper-tiny is
//! downloaded once.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use genrekit_nn::ndarray::Array2;
use genrekit_nn::tch::{self, Tensor};
use genrekit_nn::{Device, Encoder, Error, FrontEnd, Signal};

static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("encoders");
    save_references("../../benches/peers/encoders.py", &folder, Some("../../fixtures/clip.wav"));
    folder
});

fn save_references(script: impl AsRef<OsStr>, folder: &Path, clip: Option<&str>) {
    let python = std::env::var_os("GENREKIT_PYTHON").unwrap_or("python3".into());
    let script = Command::new(python).arg(script).arg(folder).args(clip).status();
    assert!(script.expect("Python starts").success());
}

fn open(folder: &Path) -> genrekit_nn::Result<Encoder> {
    Encoder::open(folder.to_str().expect("a plain name"), 30.0, Device::Cpu)
}

fn copy_of(name: &str) -> tempfile::TempDir {
    let copy = tempfile::tempdir().expect("a folder");
    for file in ["config.json", "model.safetensors"] {
        fs::copy(FOLDER.join(name).join(file), copy.path().join(file)).expect("a copy");
    }
    copy
}

fn sound(seconds: usize, gain: f32) -> Signal {
    let sample = |n: usize| gain * ((n * n % 9973) as f32 + (n / 5000) as f32).sin();
    Signal { samples: (0..seconds * 16_000).map(sample).collect(), sample_rate: 16_000 }
}

/// Every value is within 1e-3 of the largest, and so is each tensor as a whole.
fn assert_matches(name: &str, encoder: &Encoder) {
    let file = Tensor::read_safetensors(FOLDER.join(format!("{name}.safetensors")));
    let expected: HashMap<_, _> = file.expect("the script wrote it").into_iter().collect();
    for clip in ["short", "long"] {
        let samples = Vec::<f32>::try_from(&expected[&format!("{clip}.0")]).expect("floats");
        let image = encoder.spectrogram(&samples).expect("a valid clip");
        let pixels = Tensor::from_slice(&Vec::from_iter(image.iter().copied()));
        let mut found = vec![pixels.view([image.nrows() as i64, -1])];
        found.extend(encoder.hidden_states(&samples).expect("a valid clip"));
        assert_eq!(2 * (found.len() + 1), expected.len());
        for (index, found) in (1..).zip(found) {
            let expected = &expected[&format!("{clip}.{index}")];
            let gap = found.to(tch::Device::Cpu) - expected;
            let ratios = [gap.abs().max() / expected.abs().max(), gap.norm() / expected.norm()];
            let ratios = ratios.map(|ratio| ratio.double_value(&[]));
            println!("{name}, {clip}, {index}: {ratios:?}");
            assert!(ratios.iter().all(|&ratio| ratio < 1e-3));
        }
    }
}

#[test]
fn the_spectrogram_and_every_layer_match_transformers() {
    for name in ["ast", "whisper"] {
        assert_matches(name, &open(&FOLDER.join(name)).unwrap());
    }
}

#[test]
#[cfg(feature = "hub")]
fn a_published_whisper_matches_transformers() {
    let encoder = Encoder::open("openai/whisper-tiny", 30.0, Device::Cpu).unwrap();
    assert_matches("whisper-tiny", &encoder);
}

/// The distance of an encoder's embedding from `expected`, relative to the length of that.
fn relative_error(encoder: &Encoder, expected: &Array2<f32>) -> f32 {
    let gap = encoder.examples(&sound(30, 0.1)).expect("a valid clip").rows - expected;
    let error = (gap.pow2().sum() / expected.pow2().sum()).sqrt();
    println!("{}: off by {error:.1e}", encoder.name());
    error
}

#[test]
fn bfloat16_changes_an_embedding_by_under_a_hundredth_and_is_cached_apart() {
    let published = cfg!(feature = "hub").then(|| "openai/whisper-tiny".into());
    for folder in [FOLDER.join("ast"), FOLDER.join("whisper")].into_iter().chain(published) {
        let exact = open(&folder).unwrap();
        let mut fast = exact.clone();
        assert_eq!(fast.use_bfloat16().unwrap(), fast.cache_key() != exact.cache_key());
        assert!(relative_error(&fast, &exact.examples(&sound(30, 0.1)).unwrap().rows) < 0.01);
    }
}

#[test]
#[ignore = "needs a GPU"]
fn cuda_gives_the_embeddings_of_the_cpu() {
    // In the GPU bundle, the script lies beside this program, and nothing can be downloaded.
    let bundled = std::env::current_exe().unwrap().with_file_name("encoders.py");
    let script = if bundled.exists() { bundled } else { "../../benches/peers/encoders.py".into() };
    let folder = tempfile::tempdir().unwrap();
    save_references(script, folder.path(), None);
    for name in ["ast", "whisper"] {
        let mut encoder = open(&folder.path().join(name)).unwrap();
        let expected = encoder.examples(&sound(30, 0.1)).unwrap().rows;
        encoder.load(None, Device::Auto).unwrap();
        assert!(relative_error(&encoder, &expected) < 1e-3);
        encoder.use_bfloat16().unwrap();
        assert!(relative_error(&encoder, &expected) < 0.01);
    }
}

#[test]
fn a_row_is_the_mean_and_deviation_of_each_layer_at_any_level() {
    // This is as long as two of AST's inputs.
    let (encoder, mut window) = (open(&FOLDER.join("ast")).unwrap(), sound(21, 0.02));
    window.samples.truncate(2 * 164_080);
    let levelled = window.at_one_level();
    let [first, second] =
        [0, 164_080].map(|start| encoder.hidden_states(&levelled[start..]).unwrap());
    let summaries = first.iter().zip(&second).flat_map(|(first, second)| {
        let (deviation, mean) = Tensor::cat(&[first, second], 0).std_mean_dim(0, false, false);
        [mean, deviation]
    });
    let expected = Tensor::cat(&Vec::from_iter(summaries), 0);
    for gain in [1.0, 30.0] {
        window.samples.iter_mut().for_each(|sample| *sample *= gain);
        let row = encoder.examples(&window).unwrap().rows;
        assert_eq!(row.dim(), (1, encoder.layout().width()));
        assert!(Tensor::from_slice(row.as_slice().unwrap()).allclose(&expected, 1e-3, 1e-4, false));
    }
    assert_eq!(encoder.examples(&sound(1, 0.1)).unwrap().rows.nrows(), 1);
    assert_eq!(encoder.examples(&sound(0, 0.1)).unwrap().rows.nrows(), 0);
}

#[test]
fn a_stored_encoder_loads_moved_weights_and_rejects_changed_ones() {
    let folder = copy_of("whisper");
    let encoder = open(folder.path()).unwrap();
    let stored = || serde_json::from_value::<Encoder>(serde_json::json!(encoder)).unwrap();
    let expected = encoder.examples(&sound(2, 0.1)).unwrap();
    let mut moved = stored();
    moved.load(FOLDER.join("whisper").to_str(), Device::Cpu).unwrap();
    assert_eq!(moved.examples(&sound(2, 0.1)).unwrap(), expected);

    let path = folder.path().join("model.safetensors");
    let mut bytes = fs::read(&path).unwrap();
    *bytes.last_mut().unwrap() ^= 1;
    fs::write(&path, bytes).unwrap();
    let error = stored().examples(&sound(2, 0.1)).unwrap_err().to_string();
    assert!(error.contains("model.safetensors: these are other weights"), "{error}");
}

#[test]
fn a_missing_folder_and_other_architectures_are_named() {
    let message = |folder: &Path| open(folder).unwrap_err().to_string();
    assert!(matches!(open(Path::new("./no/such")).unwrap_err().kind(), Error::Io(_)));
    assert!(message(Path::new("./no/such")).starts_with("./no/such: "));
    let folder = copy_of("whisper");
    let (config, weights) =
        (folder.path().join("config.json"), folder.path().join("model.safetensors"));
    fs::copy(FOLDER.join("ast/model.safetensors"), &weights).unwrap();
    assert!(message(folder.path()).contains("weights of another architecture"));
    fs::write(&weights, "<html>").unwrap();
    assert!(message(folder.path()).contains("model.safetensors: malformed: not safetensors"));
    fs::write(&config, r#"{"model_type": "bert"}"#).unwrap();
    assert!(
        message(folder.path()).contains("config.json: unsupported: the model type is \"bert\"")
    );
}
