//! The networks against PyTorch's, with the same weights and the same batch.
//!
//! `GENREKIT_PYTHON` names a Python with torch; `cargo xtask test` sets it.

use std::process::Command;

use genrekit_nn::tch::{self, Kind, Tensor};
use genrekit_nn::{Adam, Device, Net, Network};

fn build(name: &str, shape: [usize; 2], kind: Kind) -> Net {
    build_on(name, shape, (kind, Device::Cpu))
}

fn build_on(name: &str, shape: [usize; 2], place: (Kind, Device)) -> Net {
    let mut architecture = name.parse::<Network>().expect("a known name").architecture;
    if name == "cnn" {
        architecture.channels = 3;
    }
    Net::new(architecture, shape, 10, place, 0).expect("a valid network")
}

#[test]
fn the_parameter_counts_are_the_documented_ones() {
    for (name, shape, count) in [
        ("cnn", [217, 315], 530_858),
        ("bbnn", [647, 128], 185_642),
        ("reduction-dense", [128, 128], 792_554),
        ("compact", [80, 128], 204_090),
    ] {
        let net = build(name, shape, Kind::Float);
        assert_eq!(net.parameters().map(|(_, tensor)| tensor.numel()).sum::<usize>(), count);
    }
}

/// Each value must be within `tolerance` of the expected one, relative to the tensor's largest,
/// or else within `floor`.
fn assert_close(what: &str, found: &Tensor, expected: &Tensor, tolerance: f64, floor: f64) {
    let largest = |tensor: Tensor| tensor.abs().max().double_value(&[]);
    let (gap, scale) = (largest(found - expected), largest(expected.shallow_clone()));
    assert!(gap <= tolerance * scale + floor, "{what}: off by {gap:e} of {scale:e}");
}

#[test]
fn outputs_gradients_and_adam_match_pytorch() {
    let folder = tempfile::tempdir().unwrap();
    let python = std::env::var_os("GENREKIT_PYTHON").unwrap_or("python3".into());
    let script =
        Command::new(python).arg("../../benches/peers/networks.py").arg(folder.path()).status();
    assert!(script.unwrap().success());

    for (name, [channels, height, width]) in [
        ("cnn", [3, 217, 315]),
        ("bbnn", [1, 35, 12]),
        ("reduction-dense", [3, 16, 12]),
        ("compact", [1, 80, 128]),
    ] {
        let bytes = std::fs::read(folder.path().join(format!("{name}.bin"))).unwrap();
        let mut values = bytes.as_chunks().0.iter().copied().map(f64::from_le_bytes);
        let mut next = |shape: &[i64]| {
            let count = shape.iter().product::<i64>() as usize;
            Tensor::from_slice(&Vec::from_iter(values.by_ref().take(count))).view(shape)
        };
        let (images, classes) =
            (next(&[2, channels, height, width]), Tensor::from_slice(&[0i64, 1]));
        let shape = [height as usize, width as usize];
        let state = Vec::from_iter(
            build(name, shape, Kind::Float).tensors().iter().map(|(_, t)| next(&t.size())),
        );
        let with_saved_weights = |kind| {
            let net = build(name, shape, kind);
            net.tensors()
                .iter()
                .zip(&state)
                .for_each(|((_, tensor), saved)| tensor.detach().copy_(saved));
            tch::manual_seed(1);
            net
        };

        for (kind, tolerance) in [(Kind::Float, 1e-4), (Kind::Double, 1e-7)] {
            for is_training in [false, true] {
                let (mut net, what) =
                    (with_saved_weights(kind), format!("{name}, {kind:?}, training {is_training}"));
                let scores = net.forward(&images.to_kind(kind), is_training).unwrap();
                assert_close(&what, &scores, &next(&[2, 10]), tolerance, 0.0);
                if kind == Kind::Double {
                    scores.log_softmax(1, kind).nll_loss(&classes).backward();
                    for (path, parameter) in net.parameters() {
                        // A bias before batch norm has a gradient of zero, apart from rounding.
                        assert_close(
                            &format!("{what}, {path}"),
                            &parameter.grad(),
                            &next(&parameter.size()),
                            tolerance,
                            1e-13,
                        );
                    }
                }
            }
        }
        let mut net = with_saved_weights(Kind::Double);
        let mut adam = Adam::new(&net).unwrap();
        for _ in 0..3 {
            let _ = adam.step(&mut net, &images, &classes, 1e-3).unwrap();
        }
        for is_training in [true, false] {
            let scores = net.forward(&images, is_training).unwrap();
            assert_close(name, &scores, &next(&[2, 10]), 1e-7, 0.0);
        }
        assert_eq!(values.next(), None);
    }
}

/// The scores of a batch and the gradients of all parameters, in float64 on the CPU.
fn scores_and_gradients(name: &str, images: &Tensor, kind: Kind, device: Device) -> [Tensor; 2] {
    let (_, _, height, width) = images.size4().expect("a batch of images");
    let weights = if kind == Kind::Double { kind } else { Kind::Float };
    let mut net = build_on(name, [height as usize, width as usize], (weights, device));
    let images = images.to_kind(kind).to_device(net.tensors()[0].1.device());
    // Each device draws its own dropout, so only networks without it run in training mode.
    let is_training = ["bbnn", "reduction-dense"].contains(&name);
    let scores = net.forward(&images, is_training).expect("the network runs");
    scores.square().sum(weights).backward();
    let gradients = net.parameters().map(|(_, tensor)| tensor.grad().flatten(0, -1));
    [scores.detach(), Tensor::cat(&Vec::from_iter(gradients), 0)]
        .map(|tensor| tensor.to(tch::Device::Cpu).to_kind(Kind::Double))
}

/// Without a GPU, this compares the CPU's own precisions. libtorch has no channels-last kernels for
/// float64, so only the other two precisions test the kernels that training uses.
#[test]
#[ignore = "needs a GPU"]
fn cuda_gives_the_outputs_and_gradients_of_the_cpu() {
    let mut failures = Vec::new();
    for (name, [channels, height, width]) in [
        ("cnn", [3, 217, 315]),
        ("bbnn", [1, 647, 128]),
        ("reduction-dense", [3, 128, 128]),
        ("compact", [1, 80, 128]),
        ("tagger", [1, 80, 128]),
    ] {
        tch::manual_seed(0);
        let pixels = Tensor::rand([2, height, width, channels], tch::kind::DOUBLE_CPU);
        let images = pixels.permute([0, 3, 1, 2]);
        let expected = scores_and_gradients(name, &images, Kind::Double, Device::Cpu);
        // The limits are for the scores and for the gradients. cuDNN multiplies float32 as TF32, with
        // 10 bits of mantissa. A rounding that changes the winner of a max pooling, or the sign
        // before a ReLU, moves a whole gradient, so these differ by about the root of the rounding.
        for (kind, limits) in [
            (Kind::Double, [1e-7, 1e-7]),
            (Kind::Float, [1e-2, 0.1]),
            (Kind::BFloat16, [0.05, 0.4]),
        ] {
            let found = scores_and_gradients(name, &images, kind, Device::Auto);
            let errors = [0, 1].map(|part| {
                ((&found[part] - &expected[part]).norm() / expected[part].norm()).double_value(&[])
            });
            println!(
                "{name}, {kind:?}: scores off by {:.1e}, gradients by {:.1e}",
                errors[0], errors[1]
            );
            if !(errors[0] < limits[0] && errors[1] < limits[1]) {
                failures.push((name, kind));
            }
            if kind == Kind::Double {
                assert_close(name, &found[1], &expected[1], 1e-7, 0.0);
            }
            if kind != Kind::BFloat16 {
                assert_close(name, &found[0], &expected[0], limits[0], 0.0);
            }
        }
    }
    assert_eq!(failures, []);
}
