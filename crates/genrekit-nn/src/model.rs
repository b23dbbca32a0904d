//! A trained network as a classifier.

use std::sync::{Mutex, PoisonError};

use genrekit_core::calibration::{apply_exponent, fit_exponent};
use genrekit_core::{Classifier, Dataset, Device, Epoch, LabelKind, Result, probability};
use genrekit_networks::Parts;
use ndarray::{Array2, ArrayView2, Axis};
use serde::{Deserialize, Serialize};
use tch::Kind;

use crate::batch::to_batch;
use crate::torch::device::{resolve_device, set_torch_threads};
use crate::torch::errors::torch;
use crate::torch::net::{Net, restore, to_vec};

/// The images that are classified at once.
const BATCH: usize = 8;

/// A trained [`Network`](crate::Network) that predicts on libtorch. It is stored as its [`Parts`],
/// so a program without libtorch loads it as a
/// [`TrainedNetwork`](genrekit_networks::TrainedNetwork).
#[derive(Debug, Serialize, Deserialize)]
#[serde(transparent)]
pub struct NetworkModel {
    parts: Parts,
    #[serde(skip)]
    device: Device,
    /// The weights on the device, once they have been needed.
    #[serde(skip)]
    loaded: Mutex<Option<Net>>,
}

impl NetworkModel {
    pub(crate) fn new(parts: Parts, device: Device) -> Self {
        Self { parts, device, loaded: Mutex::default() }
    }

    /// The network's architecture and weights.
    pub fn parts(&self) -> &Parts {
        &self.parts
    }

    /// Calibrates the probabilities on the `held_out` tracks whose class was in the training data.
    pub(crate) fn calibrated(mut self, held_out: &Dataset, is_learned: &[bool]) -> Result<Self> {
        let predict = |track| {
            Ok((held_out.class_of(track), self.probabilities(held_out.subset(&[track]).rows())?))
        };
        let tracks =
            (0..held_out.tracks().len()).filter(|&track| is_learned[held_out.class_of(track)]);
        let exponent = fit_exponent(&tracks.map(predict).collect::<Result<Vec<_>>>()?);
        self.parts.exponent = Some(exponent);
        Ok(self)
    }

    /// Sets the device to predict on, and returns the device in use. Without this call, a loaded
    /// model uses [`Device::Auto`]. On the CPU, libtorch gets as many threads as the calling
    /// thread's job limit allows.
    ///
    /// It fails for a GPU that cannot be used.
    pub fn use_device(&mut self, device: Device) -> Result<Device> {
        set_torch_threads();
        (self.device, self.loaded) = (resolve_device(device)?, Mutex::default());
        Ok(self.device)
    }

    fn load(&self) -> Result<Net> {
        let net = Net::new(
            self.parts.architecture,
            self.parts.images.shape,
            self.parts.classes,
            (Kind::Float, self.device),
            0,
        )?;
        restore(net.tensors(), &self.parts.weights).map(|()| net)
    }
}

impl Classifier for NetworkModel {
    fn probabilities(&self, rows: ArrayView2<f32>) -> Result<Array2<f32>> {
        probability::check_rows(&rows, self.parts.images.pixels()?)?;
        let mut loaded = self.loaded.lock().unwrap_or_else(PoisonError::into_inner);
        let net = match &mut *loaded {
            Some(net) => net,
            none => none.insert(self.load()?),
        };
        let mut values = Vec::with_capacity(rows.nrows() * self.parts.classes);
        for batch in rows.axis_chunks_iter(Axis(0), BATCH) {
            let place = (Kind::Float, net.device());
            let images = to_batch(
                &self.parts.images,
                batch.rows().into_iter(),
                self.parts.architecture.channels,
                place,
                None,
            )?;
            let scores = tch::no_grad(|| net.forward(&images, false))?;
            values.extend(torch(|| match self.parts.label_kind {
                LabelKind::Exclusive => to_vec(&scores.f_softmax(1, Kind::Float)?),
                LabelKind::Independent => to_vec(&scores.f_sigmoid()?),
            })?);
        }
        let weights = Array2::from_shape_vec((rows.nrows(), self.parts.classes), values);
        let weights = weights.expect("each image has a score for each class");
        let probabilities = probability::from_outputs(weights, self.parts.label_kind)?;
        match self.parts.exponent {
            Some(exponent) => apply_exponent(probabilities, exponent),
            None => Ok(probabilities),
        }
    }

    fn label_kind(&self) -> LabelKind {
        self.parts.label_kind
    }

    fn history(&self) -> &[Epoch] {
        &self.parts.history
    }
}
