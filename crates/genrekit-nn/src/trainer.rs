//! The training loop that all networks share, with its checkpoints.

use std::sync::{Mutex, PoisonError};

use genrekit_core::split::Groups;
use genrekit_core::{Dataset, Epoch, Error, Learner, Result, Settings};
use genrekit_networks::{Images, Parts};
use rand::seq::SliceRandom;
use rand::{Rng, RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use tch::{Kind, Tensor};

use crate::augment::mix;
use crate::batch::{to_batch, to_targets};
use crate::checkpoint::Checkpoint;
use crate::model::NetworkModel;
use crate::network::Network;
use crate::schedule;
use crate::torch::adam::{Adam, loss};
use crate::torch::device::set_torch_threads;
use crate::torch::errors::torch;
use crate::torch::net::{Net, to_vec};

/// The training images that batch norm's statistics are measured on after each epoch.
const STATISTICS_IMAGES: usize = 192;
/// A network without validation tracks holds out this fraction for calibration, if there are at
/// least `MIN_TRACKS_FOR_CALIBRATION` tracks. Smaller data sets need every track for training.
const CALIBRATION_FRACTION: f64 = 1.0 / 9.0;
const MIN_TRACKS_FOR_CALIBRATION: usize = 90;

/// Dropout draws from libtorch's one global generator, so one network trains at a time.
static TRAINING: Mutex<()> = Mutex::new(());

struct Trainer<'a> {
    network: &'a Network,
    images: Images,
    net: Net,
    adam: Adam,
}

/// What an epoch of training needs.
struct EpochState<'a> {
    /// The learning rate when a given fraction of the epoch is done.
    rate_at: &'a dyn Fn(f64) -> f64,
    random: ChaCha8Rng,
}

impl Learner for Network {
    type Classifier = NetworkModel;

    fn fit(&self, data: &Dataset, seed: u64) -> Result<NetworkModel> {
        self.check()?;
        data.check_learnable()?;
        train(self, data, seed)
    }

    fn runs_alone(&self) -> bool {
        true
    }
}

fn train(network: &Network, data: &Dataset, seed: u64) -> Result<NetworkModel> {
    let _lock = TRAINING.lock().unwrap_or_else(PoisonError::into_inner);
    set_torch_threads();
    let (mut network, mut data) = (network.clone(), data.clone());
    let mut state = Checkpoint::open(&mut network, &mut data, seed)?;
    let (network, data) = (&network, &data);
    let label_kind = data.label_kind();
    let calibrates = network.calibrate && label_kind.is_exclusive();
    let is_only_for_calibration = network.validation == 0.0
        && calibrates
        && data.tracks().len() >= MIN_TRACKS_FOR_CALIBRATION;
    let fraction = if is_only_for_calibration { CALIBRATION_FRACTION } else { network.validation };
    // If there are too few tracks to hold any out, the last epoch's weights are kept.
    let (train, held_out) = match Groups::of(data).hold_out(data, fraction, seed) {
        Ok(fold) => (data.subset(&fold.train), Some(data.subset(&fold.test))),
        Err(_) => (data.clone(), None),
    };
    // A genre with only one artist may have been held out entirely.
    let lacks_a_genre = train.learnable_classes() != data.learnable_classes();
    let (train, held_out) = if is_only_for_calibration && lacks_a_genre {
        (data.clone(), None)
    } else {
        (train, held_out)
    };
    let validation = held_out.as_ref().filter(|_| !is_only_for_calibration);
    let images = Images::fit(&train, network.standardize)?;
    let (classes, epochs) = (data.labels().len(), network.max_epochs(images.shape));
    let net =
        Net::new(network.architecture, images.shape, classes, (Kind::Float, network.device), seed)?;
    if net.device().is_cuda() {
        tch::Cuda::cudnn_set_benchmark(true);
    }
    let mut trainer = Trainer { network, images, adam: Adam::new(&net)?, net };
    trainer.restore(&state)?;

    while state.history.len() < epochs && !schedule::should_stop(network, &state.history) {
        // Each epoch has its own random stream, so a resumed run gets the same numbers.
        let number = state.history.len();
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        random.set_stream(number as u64 + 1);
        tch::manual_seed((random.next_u64() >> 1) as i64);
        let mut order = Vec::from_iter(0..train.len());
        order.shuffle(&mut random);

        let rate = schedule::rate(network, &state.history);
        let rate_at = |fraction| {
            let done = (number as f64 + fraction) / epochs as f64;
            network.progress.iter().for_each(|report| report.0(done));
            rate * schedule::rate_factor(network, done)
        };
        let epoch = EpochState { rate_at: &rate_at, random };
        let [loss, accuracy] = trainer.pass(&train, &order, Some(epoch))?;
        trainer.measure_statistics(&train, &order)?;
        let validate = |data: &Dataset| trainer.pass(data, &Vec::from_iter(0..data.len()), None);
        let checked = validation.map(validate).transpose()?;
        if !(loss + checked.map_or(0.0, |[loss, _]| loss)).is_finite() {
            let epoch = number + 1;
            return Err(Error::Unsuitable(format!(
                "the loss turned NaN in epoch {epoch}; lower the rate"
            )));
        }
        let (validation_loss, validation_accuracy) =
            checked.map(|[loss, accuracy]| (loss, accuracy)).unzip();
        state.history.push(Epoch { loss, accuracy, validation_loss, validation_accuracy });
        trainer.record(&mut state)?;
    }
    let Checkpoint { best, history, .. } = state;
    let (architecture, images) = (network.architecture, trainer.images);
    let parts =
        Parts { architecture, images, classes, weights: best, history, exponent: None, label_kind };
    let model = NetworkModel::new(parts, network.device);
    match held_out.filter(|_| calibrates) {
        Some(held_out) => model.calibrated(&held_out, &train.learnable_classes()),
        None => Ok(model),
    }
}

impl Trainer<'_> {
    /// One pass over `rows`, which trains if `epoch` is given. Returns the loss and the accuracy.
    fn pass(
        &mut self,
        data: &Dataset,
        rows: &[usize],
        mut epoch: Option<EpochState>,
    ) -> Result<[f64; 2]> {
        let (network, device) = (self.network, self.net.device());
        let place = (network.precision.kind(device), device);
        // The sums stay on the device until the pass is over.
        let mut sums = torch(|| Tensor::f_zeros([2], (Kind::Float, device)))?;
        let batches = rows.chunks(network.batch);
        let count = batches.len() as f64;
        for (index, batch) in batches.enumerate() {
            let images = to_batch(
                &self.images,
                batch.iter().map(|&row| data.row(row)),
                network.architecture.channels,
                place,
                epoch.as_mut().filter(|_| network.augment).map(|epoch| &mut epoch.random),
            )?;
            let truth = to_targets(data, batch, device)?;
            let (mut images, mut targets) = (images, truth.shallow_clone());
            if let Some(epoch) = epoch.as_mut().filter(|_| network.mixup) {
                // The other image's weight is at most 0.5, and usually small.
                let weight = epoch.random.random::<f64>().powi(2) / 2.0;
                (images, targets) = torch(|| Ok((mix(&images, weight)?, mix(&truth, weight)?)))?;
            }
            let _no_gradients = epoch.is_none().then(tch::no_grad_guard);
            let scores = self.net.forward(&images, epoch.is_some())?;
            let loss = torch(|| loss(&scores, &targets, data.label_kind()))?;
            if let Some(EpochState { rate_at, .. }) = epoch {
                self.adam.minimize(&mut self.net, &loss, rate_at((index as f64 + 0.5) / count))?;
            }
            sums = torch(|| {
                let right =
                    truth.f_gather(1, &scores.f_argmax(1, true)?, false)?.f_sum(Kind::Float)?;
                let loss = loss.f_detach()?.f_mul_scalar(batch.len() as f64)?;
                sums.f_add(&Tensor::f_stack(&[loss, right], 0)?)
            })?;
        }
        let sums = torch(|| to_vec(&sums))?;
        Ok([sums[0], sums[1]].map(|sum| f64::from(sum) / rows.len() as f64))
    }

    fn measure_statistics(&mut self, data: &Dataset, order: &[usize]) -> Result<()> {
        let (channels, place) =
            (self.network.architecture.channels, (Kind::Float, self.net.device()));
        let batches = order[..order.len().min(STATISTICS_IMAGES)].chunks(self.network.batch);
        let images = |batch: &[usize]| {
            to_batch(&self.images, batch.iter().map(|&row| data.row(row)), channels, place, None)
        };
        self.net.measure_statistics(batches.map(images))
    }

    /// Keeps the weights if the last epoch is the best, and writes the checkpoint.
    fn record(&self, state: &mut Checkpoint) -> Result<()> {
        if schedule::is_best(&state.history) {
            state.best = self.net.to_weights()?;
        }
        let Some(path) = &self.network.checkpoint else { return Ok(()) };
        (state.weights, state.moments) = (self.net.to_weights()?, self.adam.to_moments()?);
        state.steps = self.net.steps;
        state.save(path)
    }

    /// Sets the network and Adam to where they were in `state`, unless that is the start.
    fn restore(&mut self, state: &Checkpoint) -> Result<()> {
        let (Some(path), [_, ..]) = (&self.network.checkpoint, &state.history[..]) else {
            return Ok(());
        };
        let restored = self.net.set_weights(&state.weights);
        restored
            .and_then(|()| self.adam.resume(&mut self.net, &state.moments, state.steps))
            .map_err(|error| error.in_file(path))
    }
}
