//! The second step: the network learns the teacher's outputs, and the kind of sound.

use std::f64::consts::PI;
use std::io::Write;
use std::path::PathBuf;

use genrekit_core::{Device, Error, Result, Sound};
use genrekit_networks::{Architecture, Block, Images, Parts, Weights};
use genrekit_nn::tch::{Kind, Tensor};
use genrekit_nn::{Adam, Net};
use genrekit_support::archive;
use genrekit_support::files::write_atomically;
use genrekit_tagger::TAGS;
use genrekit_tagger::patch::{self, BANDS, FRAMES};
use ndarray::{Array1, Array2, Axis};
use rand::SeedableRng;
use rand::seq::IndexedRandom;
use rand_chacha::ChaCha8Rng;
use serde::{Deserialize, Serialize};

use crate::degrade::degrade;
use crate::shard::{self, Example, PIXELS, TARGETS};

const ARCHITECTURE: Architecture =
    Architecture { block: Block::Temporal, blocks: 2, width: 16, channels: 1 };
const SOUNDS: usize = 3;
const BATCH: usize = 64;
const CHECKPOINT_STEPS: u64 = 500;
const WARM_UP_STEPS: f64 = 200.0;
/// The pixels of a patch lie around this value.
const PIXEL_OFFSET: f32 = 2.0;
/// The weights of the teacher's embedding and of the kind of sound in the loss, beside its tags.
const EMBEDDING_WEIGHT: f64 = 0.5;
const SOUND_WEIGHT: f64 = 0.3;

#[derive(clap::Args)]
pub struct Args {
    /// The folder with the patches, which gets the checkpoint and network.onnx
    work: PathBuf,
    /// The steps of 64 patches to have taken in all. The rate falls to zero over them.
    #[arg(long, value_name = "N", default_value = "100000")]
    steps: u64,
    /// The highest learning rate
    #[arg(long, default_value = "0.003")]
    rate: f64,
    /// Compute in 32 bits, which is faster on a CPU without bfloat16
    #[arg(long)]
    float32: bool,
    /// auto, cpu or cuda[:N]
    #[arg(long, default_value = "auto")]
    device: Device,
}

#[derive(Serialize, Deserialize)]
struct Checkpoint {
    steps: u64,
    weights: Weights,
    moments: Weights,
}

/// The examples, with the mean and the standard deviation of each of the teacher's outputs.
struct Data {
    examples: Vec<Example>,
    means: Array1<f32>,
    deviations: Array1<f32>,
    powers: [f32; 256],
}

impl Args {
    pub fn run(self) -> Result<()> {
        let data =
            Data::new(shard::read_all(&self.work)?).map_err(|error| error.in_file(&self.work))?;
        let mut net = Net::new(
            ARCHITECTURE,
            [BANDS, FRAMES],
            TARGETS + SOUNDS,
            (Kind::Float, self.device),
            0,
        )?;
        let (mut adam, path, mut first) = (Adam::new(&net)?, self.work.join("checkpoint"), 0);
        if path.exists() {
            let Checkpoint { steps, weights, moments } = archive::decode(&archive::read(&path)?)?;
            net.set_weights(&weights).and_then(|()| adam.resume(&mut net, &moments, steps))?;
            first = steps;
        }
        let device = net.tensors()[0].1.device();
        let kind = if self.float32 { Kind::Float } else { Kind::BFloat16 };
        let mut sums = Tensor::zeros([3], (Kind::Float, device));
        for step in first..self.steps {
            let [images, targets, sounds] = data.batch(step).map(|tensor| tensor.to_device(device));
            let parts = losses(&net.forward(&images.to_kind(kind), true)?, &targets, &sounds);
            let loss = &parts[0] + &parts[1] * EMBEDDING_WEIGHT + &parts[2] * SOUND_WEIGHT;
            let fraction = (step as f64 + 0.5) / self.steps as f64;
            let schedule = (step as f64 / WARM_UP_STEPS).min(0.5 + 0.5 * (PI * fraction).cos());
            adam.minimize(&mut net, &loss, self.rate * schedule)?;
            sums += Tensor::stack(&parts, 0).detach();

            let steps = step + 1;
            if steps % CHECKPOINT_STEPS == 0 || steps == self.steps {
                let count = (step % CHECKPOINT_STEPS + 1) as f64;
                let [tags, embedding, sound] =
                    [0, 1, 2].map(|part| sums.double_value(&[part]) / count);
                eprintln!(
                    "step {steps}: tags {tags:.4}, embedding {embedding:.4}, sound {sound:.4}"
                );
                sums = sums.zeros_like();
                let checkpoint =
                    Checkpoint { steps, weights: net.to_weights()?, moments: adam.to_moments()? };
                write_atomically(
                    &path,
                    |file| Ok(file.write_all(&archive::encode(&checkpoint)?)?),
                )?;
                let graph =
                    data.for_prediction(checkpoint.weights)?.to_embedding_graph()?.to_bytes()?;
                write_atomically(&self.work.join("network.onnx"), |file| {
                    Ok(file.write_all(&graph)?)
                })?;
            }
        }
        Ok(())
    }
}

/// The squared errors of the tags and of the embedding, on music alone, and the cross-entropy of the
/// kind of sound.
fn losses(outputs: &Tensor, targets: &Tensor, sounds: &Tensor) -> [Tensor; 3] {
    let is_music = sounds.eq(Sound::Music as i64).to_kind(Kind::Float).unsqueeze(1);
    let errors = (outputs.narrow(1, 0, TARGETS as i64) - targets).square() * &is_music;
    let errors =
        errors.sum_dim_intlist(0, false, Kind::Float) / is_music.sum(Kind::Float).clamp_min(1);
    let [tags, embedding] = [0..TAGS, TAGS..TARGETS]
        .map(|part| errors.narrow(0, part.start as i64, part.len() as i64).mean(Kind::Float));
    [
        tags,
        embedding,
        outputs.narrow(1, TARGETS as i64, SOUNDS as i64).cross_entropy_for_logits(sounds),
    ]
}

impl Data {
    fn new(examples: Vec<Example>) -> Result<Self> {
        let music = examples.iter().filter(|example| example.sound == Sound::Music as u32);
        // Further shards may be added between runs, and must not move these.
        let targets = Array2::from(Vec::from_iter(
            music.take(shard::PATCHES / 2).map(|example| example.targets),
        ));
        let means =
            targets.mean_axis(Axis(0)).ok_or_else(|| Error::Empty("it holds no patches".into()))?;
        let deviations = targets.std_axis(Axis(0), 0.0).mapv_into(|deviation| deviation.max(1e-3));
        Ok(Self {
            examples,
            means,
            deviations,
            powers: std::array::from_fn(|byte| shard::to_power(byte as u8)),
        })
    }

    /// A step's images, standardized targets and kinds of sound. A resumed run draws the same.
    fn batch(&self, step: u64) -> [Tensor; 3] {
        let mut random = ChaCha8Rng::seed_from_u64(step);
        let (mut pixels, mut targets, mut sounds) =
            (Vec::with_capacity(BATCH * PIXELS), Vec::new(), Vec::new());
        for example in Vec::from_iter(self.examples.sample(&mut random, BATCH)) {
            let bytes = example.pixels.as_flattened().iter();
            let power = Array1::from_iter(bytes.map(|&byte| self.powers[usize::from(byte)]));
            let mut power =
                power.into_shape_with_order((BANDS, FRAMES)).expect("a patch has these");
            degrade(&mut power, &mut random);
            pixels.extend(patch::pixels(power.view()).map(|pixel| pixel - PIXEL_OFFSET));
            targets.extend((&ndarray::aview1(&example.targets) - &self.means) / &self.deviations);
            sounds.push(i64::from(example.sound));
        }
        let images = Tensor::from_slice(&pixels).view([-1, BANDS as i64, FRAMES as i64, 1]);
        let targets = Tensor::from_slice(&targets).view([-1, TARGETS as i64]);
        [images.permute([0, 3, 1, 2]), targets, Tensor::from_slice(&sounds)]
    }

    /// The network with the teacher's own scale for its tags, and without its embedding's outputs.
    fn for_prediction(&self, mut weights: Weights) -> Result<Parts> {
        let kept = Vec::from_iter((0..TAGS).chain(TARGETS..TARGETS + SOUNDS));
        let (outputs, hidden) = ((TARGETS + SOUNDS) as i64, 14 * ARCHITECTURE.width);
        let mut matrix = weights.get("classes.weight", &[outputs, hidden])?.select(Axis(0), &kept);
        let mut bias = weights.get("classes.bias", &[outputs])?.select(Axis(0), &kept);
        for tag in 0..TAGS {
            matrix
                .index_axis_mut(Axis(0), tag)
                .mapv_inplace(|weight| weight * self.deviations[tag]);
            bias[tag] = bias[tag] * self.deviations[tag] + self.means[tag];
        }
        weights.insert("classes.weight".into(), matrix);
        weights.insert("classes.bias".into(), bias);
        let (offsets, gains) = (Array1::from_elem(BANDS, PIXEL_OFFSET), Array1::ones(BANDS));
        let images = Images { shape: [BANDS, FRAMES], offsets, gains };
        Ok(Parts {
            architecture: ARCHITECTURE,
            images,
            classes: kept.len(),
            weights,
            history: Vec::new(),
            exponent: None,
            label_kind: Default::default(),
        })
    }
}
