//! One network or encoder, which does its work once for each line of input.

use std::time::Instant;

use genrekit::nn::tch::{self, Kind, Tensor};
use genrekit::nn::{Adam, Architecture, Encoder, FrontEnd, Net, Network};

use crate::Result;

/// Times a network on a batch of eight images. `work` is `step` or `prediction`, and `precision` is
/// `float32` or `bfloat16`.
pub fn serve(setup: &[String]) -> Result<()> {
    let [name, work, device, precision, channels, height, width] = setup else {
        return Err("a network takes seven arguments".into());
    };
    let (channels, height, width) = (channels.parse()?, height.parse()?, width.parse()?);
    let architecture = Architecture { channels, ..name.parse::<Network>()?.architecture };
    let mut net = Net::new(architecture, [height, width], 10, (Kind::Float, device.parse()?), 0)?;
    let mut adam = Adam::new(&net)?;
    tch::Cuda::cudnn_set_benchmark(true);

    let device = net.tensors()[0].1.device();
    let kind = if precision == "bfloat16" { Kind::BFloat16 } else { Kind::Float };
    let images = Tensor::rand([8, height as i64, width as i64, channels], (kind, device));
    let (images, classes) =
        (images.permute([0, 3, 1, 2]), Tensor::arange(8, (Kind::Int64, device)));
    repeat(|| {
        let result = match work.as_str() {
            "step" => adam.step(&mut net, &images, &classes, 0.01)?.0,
            _ => tch::no_grad(|| net.forward(&images, false))?,
        };
        // This waits for a GPU.
        let _ = result.to_device(tch::Device::Cpu);
        Ok(())
    })
}

/// Times an encoder, from a clip's samples to its embedding.
pub fn embed(setup: &[String]) -> Result<()> {
    let [folder, clip, device, precision] = setup else {
        return Err("an encoder takes four arguments".into());
    };
    let mut encoder = Encoder::open(folder, 30.0, device.parse()?)?;
    if precision == "bfloat16" && !encoder.use_bfloat16()? {
        eprintln!("This device has no bfloat16, so genrekit uses float32.");
    }
    let signal = genrekit::audio::load(clip, encoder.sample_rate())?;
    repeat(|| Ok(encoder.examples(&signal).map(drop)?))
}

fn repeat(mut job: impl FnMut() -> Result<()>) -> Result<()> {
    for _ in std::io::stdin().lines() {
        let start = Instant::now();
        job()?;
        println!("[{}, []]", start.elapsed().as_secs_f64());
    }
    Ok(())
}
