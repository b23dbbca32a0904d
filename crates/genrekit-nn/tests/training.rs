//! The trainer, on tiny networks.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use genrekit_core::probability::ranking;
use genrekit_nn::*;

/// Noisy images of 12 × 10 pixels, with stripes that run one way or the other.
fn stripes() -> Dataset {
    let mut data = Dataset::builder(Layout::Image([12, 10]));
    for track in 0..36 {
        let (label, period) = [("across", 10), ("down", 1)][track % 2];
        let pixel = |n: usize| (n / period % 2) as f32 + 0.3 * ((n * n + 977 * track) as f32).sin();
        data.push(Track::new(track.to_string(), label), &Vec::from_iter((0..120).map(pixel)))
            .expect("finite pixels");
    }
    data.build().expect("some tracks")
}

fn tiny(name: &str, epochs: usize) -> Network {
    let network: Network = name.parse().expect("a known name");
    // Five plain blocks shrink both axes to one pixel.
    let blocks = if name == "cnn" { 5 } else { 2 };
    let architecture = Architecture { width: 4, blocks, ..network.architecture };
    Network {
        architecture,
        epochs: Some(epochs),
        batch: 8,
        rate: 0.01,
        device: Device::Cpu,
        ..network
    }
}

fn saved(model: &NetworkModel) -> Vec<u8> {
    genrekit_support::archive::encode(model).expect("a model can be saved")
}

fn assert_learns(network: &Network) -> NetworkModel {
    let data = stripes();
    let model = network.fit(&data, 0).expect("training succeeds");
    let probabilities = model.probabilities(data.rows()).expect("prediction succeeds");
    let firsts = Vec::from_iter(probabilities.rows().into_iter().map(|row| ranking(row)[0]));
    assert_eq!(firsts, data.classes(), "{network:?}");
    model
}

#[test]
fn each_network_learns_and_reloads() {
    for name in Network::NAMES {
        let model = assert_learns(&tiny(name, 20));
        assert_eq!(
            model.history()[0].validation_accuracy.is_some(),
            ["bbnn", "reduction-dense"].contains(&name)
        );
        let mut loaded: NetworkModel = genrekit_support::archive::decode(&saved(&model)).unwrap();
        loaded.use_device(Device::Cpu).unwrap();
        let data = stripes();
        assert_eq!(
            loaded.probabilities(data.rows()).unwrap(),
            model.probabilities(data.rows()).unwrap()
        );
    }
}

#[test]
fn each_network_learns_several_labels_and_predicts_them_without_libtorch() {
    let mut data =
        Dataset::builder(Layout::Image([12, 10])).with_label_kind(LabelKind::Independent);
    for track in 0..36 {
        let (label, weights) =
            [("across", [1, 0]), ("down", [0, 1]), ("across; down", [1, 1])][track % 3];
        let stripes = |n: usize| (weights[0] * (n / 10 % 2) + weights[1] * (n % 2)) as f32;
        let pixel = |n: usize| stripes(n) + 0.2 * ((n * n + 977 * track) as f32).sin();
        data.push(Track::new(track.to_string(), label), &Vec::from_iter((0..120).map(pixel)))
            .unwrap();
    }
    let data = data.build().unwrap();
    for name in Network::NAMES {
        let mut network = Network { augment: false, validation: 0.0, ..tiny(name, 30) };
        (network.architecture.blocks, network.architecture.width) = (2, 8);
        let model = network.fit(&data, 0).unwrap();
        let found = model.probabilities(data.rows()).unwrap();
        for ((row, class), &probability) in found.indexed_iter() {
            assert_eq!(probability > 0.5, data.classes_of(row).contains(&class), "{name}");
        }
        let in_rust = genrekit_networks::TrainedNetwork::new(model.parts().clone());
        assert_eq!(in_rust.label_kind(), LabelKind::Independent);
        assert!(
            (in_rust.probabilities(data.rows()).unwrap() - found)
                .iter()
                .all(|gap| gap.abs() < 1e-4)
        );
    }
}

#[test]
fn mixed_precision_learns_too() {
    assert_learns(&Network { precision: Precision::Bfloat16, ..tiny("reduction-dense", 10) });
}

#[test]
fn a_resumed_run_equals_an_uninterrupted_one() {
    let (data, folder) = (stripes(), tempfile::tempdir().unwrap());
    for name in Network::NAMES {
        let checkpoint = Some(folder.path().join(name));
        let fit = |epochs, seed| {
            Network { checkpoint: checkpoint.clone(), ..tiny(name, epochs) }.fit(&data, seed)
        };
        // The schedule of these two depends on the number of epochs, so they are interrupted instead.
        let cut_off = Progress(Arc::new(|done| assert!(done < 0.5)));
        let first =
            Network { checkpoint: checkpoint.clone(), progress: Some(cut_off), ..tiny(name, 5) };
        if ["compact", "tagger"].contains(&name) {
            catch_unwind(AssertUnwindSafe(|| first.fit(&data, 7))).unwrap_err();
        } else {
            fit(2, 7).unwrap();
        }
        assert!(fit(5, 8).unwrap_err().to_string().contains("other data, settings or seed"));
        let uninterrupted = saved(&tiny(name, 5).fit(&data, 7).unwrap());
        assert!(saved(&fit(5, 7).unwrap()) == uninterrupted, "{name}");
        assert!(saved(&tiny(name, 5).fit(&data, 8).unwrap()) != uninterrupted);
    }
}

#[test]
fn a_nan_loss_stops_training_and_keeps_the_checkpoint() {
    let (data, folder) = (stripes(), tempfile::tempdir().unwrap());
    let path = folder.path().join("checkpoint");
    let network = Network { checkpoint: Some(path.clone()), ..tiny("cnn", 1) };
    network.fit(&data, 0).unwrap();
    let good = std::fs::read(&path).unwrap();
    let error = Network { rate: 1e30, epochs: Some(9), ..network }.fit(&data, 0).unwrap_err();
    assert_eq!(error.to_string(), "the loss turned NaN in epoch 2; lower the rate");
    assert!(std::fs::read(&path).unwrap() == good);
}

#[test]
fn bad_input_is_an_error_and_no_panic() {
    let cpu = (tch::Kind::Float, Device::Cpu);
    let too_low = Net::new(Network::bbnn().architecture, [3, 10], 2, cpu, 0).unwrap_err();
    assert!(too_low.to_string().starts_with("the network cannot run"), "{too_low}");
    let too_large =
        Net::new(Network::bbnn().architecture, [1 << 24, 1 << 24], 2, cpu, 0).unwrap_err();
    assert!(matches!(too_large, Error::Limit(_)), "{too_large}");
    let model = tiny("cnn", 1).fit(&stripes(), 0).unwrap();
    assert!(model.probabilities(ndarray::Array2::zeros((1, 7)).view()).is_err());
    assert!(
        resolve_device("cuda:99".parse::<Device>().unwrap())
            .unwrap_err()
            .to_string()
            .contains("GPU")
    );
}

/// A GPU draws other dropout than the CPU, so its network must learn the stripes with any seed.
/// Augmentation, which always runs on the CPU, can blur stripes this small.
fn for_any_seed(name: &str) -> Network {
    let mut network = Network { augment: false, ..tiny(name, 20) };
    if network.validation == 0.0 {
        (network.epochs, network.architecture.width, network.rate) = (Some(40), 8, 0.003);
    }
    network
}

#[test]
#[ignore = "needs a GPU"]
fn cuda_learns_and_its_models_move_to_the_cpu_and_back() {
    assert_eq!(resolve_device(Device::Auto).unwrap(), Device::Cuda(0));
    let data = stripes();
    for name in Network::NAMES {
        for (device, other) in [(Device::Cuda(0), Device::Cpu), (Device::Cpu, Device::Cuda(0))] {
            let model = assert_learns(&Network { device, ..for_any_seed(name) });
            let mut moved: NetworkModel =
                genrekit_support::archive::decode(&saved(&model)).unwrap();
            moved.use_device(other).unwrap();
            let [here, there] =
                [model, moved].map(|model| model.probabilities(data.rows()).unwrap());
            assert!((here - there).iter().all(|gap| gap.abs() < 1e-2), "{name} from {device}");
        }
    }
}

#[test]
fn a_checkpoint_allows_more_epochs_and_rejects_changed_audio() {
    let (data, folder) = (stripes(), tempfile::tempdir().unwrap());
    let mut network =
        Network { checkpoint: Some(folder.path().join("checkpoint")), ..tiny("cnn", 1) };
    network.fit(&data, 0).unwrap();
    network.set("epochs", "2").unwrap();
    let changed = |change: f32| {
        let mut rows = data.rows().to_owned();
        rows.row_mut(5).iter_mut().step_by(7).for_each(|pixel| *pixel += change);
        Dataset::from_rows(data.layout().clone(), rows.view(), data.tracks().to_vec()).unwrap()
    };
    let error = network.fit(&changed(0.1), 0).unwrap_err().to_string();
    assert!(error.contains("the audio of down/5 has changed"), "{error}");
    network.fit(&changed(1e-5), 0).unwrap();
}

#[test]
fn version_1_checkpoints_resume_when_tracks_have_artists_and_albums() {
    let (mut data, folder) = (stripes(), tempfile::tempdir().unwrap());
    data.tracks_mut()[0] = Track {
        artist: Some("Ann".into()),
        group: Some("Hits".into()),
        ..data.tracks()[0].clone()
    };
    for name in ["cnn", "bbnn"] {
        let path = folder.path().join(name);
        std::fs::copy(format!("../../fixtures/checkpoints/v1-{name}.checkpoint"), &path).unwrap();
        // It was written after two epochs.
        let progress = Some(Progress(Arc::new(|done| assert!(done > 0.66))));
        let mut network = Network { checkpoint: Some(path), progress, ..tiny(name, 3) };
        (network.architecture.blocks, network.architecture.width) = (1, 2);
        assert_eq!(network.fit(&data, 0).unwrap().history().len(), 3);
    }
}

#[test]
fn a_network_that_has_learned_from_noise_is_calibrated_to_chance() {
    let mut state = 1u32;
    let mut noise = |_| {
        state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        (state >> 8) as f32 / (1 << 24) as f32
    };
    let rows = ndarray::Array2::from_shape_fn((360, 120), &mut noise);
    let tracks = (0..360).map(|track| Track::new(track.to_string(), (track % 2).to_string()));
    let data = Dataset::from_rows(Layout::Image([12, 10]), rows.view(), tracks).unwrap();
    let new = ndarray::Array2::from_shape_fn((200, 120), &mut noise);
    let confidence = |calibrate| {
        let mut network = Network { calibrate, batch: 64, ..tiny("cnn", 100) };
        (network.architecture.blocks, network.architecture.width) = (2, 32);
        let probabilities = network.fit(&data, 0).unwrap().probabilities(new.view()).unwrap();
        probabilities.outer_iter().map(|row| row[0].max(row[1])).sum::<f32>() / 200.0
    };
    let [raw, calibrated] = [false, true].map(confidence);
    assert!(calibrated < 0.55 && raw > calibrated + 0.03, "{raw} and {calibrated}");
}
