//! A trained network as a classifier.

use std::sync::{Mutex, PoisonError};

use genrekit_core::calibration::{apply_exponent, fit_exponent};
use genrekit_core::{Classifier, Dataset, Device, Epoch, Error, Result, probability};
use ndarray::{Array2, ArrayView2, Axis};
use serde::{Deserialize, Serialize};
use tch::Kind;

use crate::images::Images;
use crate::network::Network;
use crate::networks::Architecture;
use crate::torch::device::{resolve_device, use_jobs};
use crate::torch::errors::torch;
use crate::torch::net::{Net, restore, to_vec};
use crate::weights::Weights;

/// The images that are classified at once.
const BATCH: usize = 8;

/// A trained [`Network`]. Its weights are saved apart from any device.
#[derive(Debug, Serialize, Deserialize)]
pub struct NetworkModel {
    network: Architecture,
    images: Images,
    classes: usize,
    weights: Weights,
    history: Vec<Epoch>,
    /// The power that calibration raises its probabilities to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    exponent: Option<f32>,
    #[serde(skip)]
    device: Device,
    /// The weights on the device, once they have been needed.
    #[serde(skip)]
    loaded: Mutex<Option<Net>>,
}

impl NetworkModel {
    pub(crate) fn new(
        network: &Network,
        images: Images,
        classes: usize,
        weights: Weights,
        history: Vec<Epoch>,
    ) -> Self {
        let Network { architecture, device, .. } = *network;
        Self {
            network: architecture,
            images,
            classes,
            weights,
            history,
            exponent: None,
            device,
            loaded: Mutex::default(),
        }
    }

    /// Matches its confidence to its accuracy on the `held_out` tracks whose class it has learned.
    pub(crate) fn calibrated(self, held_out: &Dataset, is_learned: &[bool]) -> Result<Self> {
        let predict = |track| {
            Ok((held_out.class_of(track), self.probabilities(held_out.subset(&[track]).rows())?))
        };
        let tracks =
            (0..held_out.tracks().len()).filter(|&track| is_learned[held_out.class_of(track)]);
        let exponent = fit_exponent(&tracks.map(predict).collect::<Result<Vec<_>>>()?);
        Ok(Self { exponent: Some(exponent), ..self })
    }

    /// Predicts on `device` from now on, and returns what that resolves to. Until then, a loaded
    /// model uses [`Device::Auto`]. On the CPU, libtorch gets as many threads as this one may use.
    pub fn use_device(&mut self, device: Device) -> Result<Device> {
        use_jobs();
        (self.device, self.loaded) = (resolve_device(device)?, Mutex::default());
        Ok(self.device)
    }

    fn load(&self) -> Result<Net> {
        let net =
            Net::new(self.network, self.images.shape, self.classes, (Kind::Float, self.device), 0)?;
        restore(net.tensors(), &self.weights).map(|()| net)
    }
}

impl Classifier for NetworkModel {
    fn probabilities(&self, rows: ArrayView2<f32>) -> Result<Array2<f32>> {
        let damaged = || Error::Malformed("the network's image size is inconsistent".into());
        probability::check_rows(&rows, self.images.pixels().ok_or_else(damaged)?)?;
        let mut loaded = self.loaded.lock().unwrap_or_else(PoisonError::into_inner);
        let net = match &mut *loaded {
            Some(net) => net,
            none => none.insert(self.load()?),
        };
        let mut values = Vec::with_capacity(rows.nrows() * self.classes);
        for batch in rows.axis_chunks_iter(Axis(0), BATCH) {
            let place = (Kind::Float, net.device());
            let images =
                self.images.batch(batch.rows().into_iter(), self.network.channels, place, None)?;
            let scores = tch::no_grad(|| net.forward(&images, false))?;
            values.extend(torch(|| to_vec(&scores.f_softmax(1, Kind::Float)?))?);
        }
        let weights = Array2::from_shape_vec((rows.nrows(), self.classes), values);
        let probabilities =
            probability::from_weights(weights.expect("each image has a score for each class"))?;
        match self.exponent {
            Some(exponent) => apply_exponent(probabilities, exponent),
            None => Ok(probabilities),
        }
    }

    fn history(&self) -> &[Epoch] {
        &self.history
    }
}
