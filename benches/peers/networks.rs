//! One network, which works on a batch of eight images for each line of input.

use genrekit::nn::tch::{self, Kind, Tensor};
use genrekit::nn::{Adam, Architecture, Net, Network};

use crate::{Result, time};

/// `work` is `step` or `prediction`, and `precision` is `float32` or `bfloat16`.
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
    for _ in std::io::stdin().lines() {
        let answer = time(|| {
            let result = match work.as_str() {
                "step" => adam.step(&mut net, &images, &classes, 0.01)?.0,
                _ => tch::no_grad(|| net.forward(&images, false))?,
            };
            // This waits for a GPU.
            let _ = result.to_device(tch::Device::Cpu);
            Ok(Vec::new())
        })?;
        println!("{}", serde_json::json!(answer));
    }
    Ok(())
}
