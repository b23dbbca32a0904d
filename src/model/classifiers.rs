//! The classifiers that any model file may hold.

use genrekit_classical::Pipeline;
use genrekit_core::{Classifier, Device, Epoch, LabelKind, Result};
use ndarray::{Array2, ArrayView2};
use serde::{Deserialize, Serialize};

/// A build with libtorch predicts with it, and so can use a GPU. Both types have one file format.
#[cfg(feature = "nn")]
type Network = genrekit_nn::NetworkModel;
#[cfg(not(feature = "nn"))]
type Network = genrekit_networks::TrainedNetwork;

/// Any of genrekit's own classifiers. It is saved just as the one inside it is.
#[derive(Debug, Serialize, Deserialize)]
#[serde(untagged)]
#[non_exhaustive]
pub enum AnyModel {
    /// A fitted classical recipe.
    Classical(Box<Pipeline>),
    /// A trained network.
    Network(Box<Network>),
}

impl AnyModel {
    /// Sets the device that a network predicts on, and returns the device that it will use. A
    /// classical model returns `None`. It fails for a GPU that cannot be used.
    pub fn use_device(&mut self, device: Device) -> Result<Option<Device>> {
        match (self, device) {
            (Self::Classical(_), _) => Ok(None),
            (Self::Network(model), device) => model.use_device(device).map(Some),
        }
    }

    fn inner(&self) -> &dyn Classifier {
        match self {
            Self::Classical(model) => &**model,
            Self::Network(model) => &**model,
        }
    }
}

impl Classifier for AnyModel {
    fn probabilities(&self, rows: ArrayView2<f32>) -> Result<Array2<f32>> {
        self.inner().probabilities(rows)
    }

    fn label_kind(&self) -> LabelKind {
        self.inner().label_kind()
    }

    fn history(&self) -> &[Epoch] {
        self.inner().history()
    }
}
