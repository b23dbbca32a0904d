//! Each network without libtorch, and in ONNX Runtime, against libtorch.
//!
//! `GENREKIT_PYTHON` names a Python with onnx and onnxruntime; `cargo xtask test` sets it.

use std::process::Command;

use genrekit_networks::TrainedNetwork;
use genrekit_nn::ndarray::Array2;
use genrekit_nn::{Classifier, Dataset, Device, Layout, Learner, Network, NetworkModel, Track};
use genrekit_support::archive;

/// Checks the file against the ONNX standard, runs it, and prints the probabilities.
const ONNX_RUNTIME: &str = "
import json, sys, numpy, onnx, onnxruntime
onnx.checker.check_model(sys.argv[1], full_check=True)
session = onnxruntime.InferenceSession(sys.argv[1])
images = numpy.fromfile(sys.argv[2], '<f4').reshape(-1, *session.get_inputs()[0].shape[1:])
print(json.dumps(session.run(['probabilities'], {'spectrogram': images})[0].ravel().tolist()))
";

/// Six images in three classes, each with stripes of its own.
fn stripes(shape: [usize; 2]) -> genrekit_nn::Result<Dataset> {
    let mut data = Dataset::builder(Layout::Image(shape));
    for image in 0..6 {
        let pixel = |n: usize| (n as f32 * (0.3 + (image % 3) as f32) + image as f32).sin();
        let pixels = Vec::from_iter((0..shape[0] * shape[1]).map(pixel));
        data.push(Track::new(format!("{image}"), format!("class {}", image % 3)), &pixels)?;
    }
    data.build()
}

#[test]
fn all_three_runtimes_give_the_same_probabilities() {
    let folder = tempfile::tempdir().unwrap();
    let python = std::env::var_os("GENREKIT_PYTHON").unwrap_or("python3".into());
    let [graph, images] = ["network.onnx", "images"].map(|name| folder.path().join(name));
    // The CNN pools 15 lines down to one, which it must then pad.
    for (name, shape, exponent) in [
        ("cnn", [217, 315], None),
        ("cnn", [15, 130], Some(0.6)),
        ("bbnn", [67, 32], Some(1.7)),
        ("reduction-dense", [32, 24], None),
        ("compact", [80, 128], Some(0.6)),
        ("tagger", [96, 187], None),
    ] {
        let (data, network) = (stripes(shape).unwrap(), name.parse().unwrap());
        let network = Network {
            epochs: Some(2),
            rate: 1e-3,
            validation: 0.0,
            device: Device::Cpu,
            ..network
        };
        let mut parts = network.fit(&data, 0).unwrap().parts().clone();
        parts.exponent = exponent;
        let stored = archive::encode(&parts).unwrap();

        let mut on_libtorch: NetworkModel = archive::decode(&stored).unwrap();
        on_libtorch.use_device(Device::Cpu).unwrap();
        let expected = on_libtorch.probabilities(data.rows()).unwrap();
        assert!(expected.column(0).std(0.0) > 2e-3, "{name} ignores its input: {expected}");

        let pure_rust: TrainedNetwork = archive::decode(&stored).unwrap();
        std::fs::write(&graph, parts.to_graph().unwrap().to_bytes().unwrap()).unwrap();
        std::fs::write(&images, Vec::from_iter(data.rows().iter().flat_map(|x| x.to_le_bytes())))
            .unwrap();
        let run = Command::new(&python)
            .args(["-c", ONNX_RUNTIME])
            .args([&graph, &images])
            .output()
            .unwrap();
        assert!(run.status.success(), "{}", String::from_utf8_lossy(&run.stderr));
        let exported = Array2::from_shape_vec((6, 3), serde_json::from_slice(&run.stdout).unwrap());

        for found in [pure_rust.probabilities(data.rows()).unwrap(), exported.unwrap()] {
            let gap = (found - &expected).fold(0.0, |largest, gap: &f32| gap.abs().max(largest));
            println!("{name}: {gap:e}");
            assert!(gap < 1e-4, "{name}: off by {gap}");
        }
    }
}
