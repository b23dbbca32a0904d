//! The embeddings of one of Essentia's models, as a front end.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use genrekit_core::{Error, Examples, FrontEnd, Layout, Result, Signal, Windows};
use genrekit_onnx::Graph;
use ndarray::Axis;
use serde::{Deserialize, Serialize};

use crate::audio_network::{AudioNetwork, SAMPLE_RATE};
use crate::metadata::Metadata;

/// A window under a tenth of a second gets no embedding.
const MIN_SAMPLES: usize = 1600;

/// musicnn or Discogs-EffNet as a [`FrontEnd`].
///
/// A window gives one row: the mean embedding of its patches. The window is first brought to a
/// fixed level, since the networks are sensitive to that, and is repeated if it is under a patch.
///
/// It serializes as the path of its ONNX file and a checksum. Cloning is cheap.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct EssentiaEncoder {
    window_seconds: f64,
    path: PathBuf,
    crc32: u32,
    width: u16,
    /// The network, once it has been needed.
    #[serde(skip)]
    loaded: Arc<Mutex<Option<Arc<AudioNetwork>>>>,
}

impl EssentiaEncoder {
    /// Loads an ONNX file and the JSON file beside it. It fails, and names the file, if one is
    /// missing or damaged, or if the model is a head or gives no embeddings.
    pub fn open(path: impl AsRef<Path>, window_seconds: f64) -> Result<Self> {
        Windows::new(window_seconds, SAMPLE_RATE)?;
        let (network, crc32, width) = read(path.as_ref())?;
        let (path, loaded) = (std::path::absolute(path)?, Arc::new(Some(network).into()));
        Ok(Self { window_seconds, path, crc32, width, loaded })
    }

    /// Loads a stored encoder's network now, from `moved_to` if that is given. It fails if the file
    /// cannot be loaded, or is another than the one that was stored.
    pub fn load(&mut self, moved_to: Option<&Path>) -> Result<()> {
        if let Some(path) = moved_to {
            (self.path, self.loaded) = (std::path::absolute(path)?, Arc::default());
        }
        self.network().map(drop)
    }

    fn network(&self) -> Result<Arc<AudioNetwork>> {
        let mut loaded = self.loaded.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(network) = &*loaded {
            return Ok(network.clone());
        }
        if !self.path.exists() {
            let cause = "the model's encoder is missing; name the place that it has moved to";
            return Err(Error::Unsuitable(cause.into()).in_file(&self.path));
        }
        let (network, crc32, width) = read(&self.path)?;
        if (crc32, width) != (self.crc32, self.width) {
            let cause = "these are other weights than the model was trained on";
            return Err(Error::Unsuitable(cause.into()).in_file(&self.path));
        }
        Ok(loaded.insert(network).clone())
    }
}

/// The network, the checksum of its file, and the width of its embeddings.
fn read(path: &Path) -> Result<(Arc<AudioNetwork>, u32, u16)> {
    let read = || {
        let (graph, metadata) = (Graph::open(path)?, Metadata::beside(path)?);
        if let Some(model) = &metadata.inference.embedding_model {
            let cause = format!("it is a head; the encoder under it is {}", model.model_name);
            return Err(Error::Unsuitable(cause));
        }
        let network = AudioNetwork::new(graph, &metadata)?;
        let width = u16::try_from(network.embedding_output()?.1)
            .map_err(|_| Error::Limit("an embedding may have at most 65,535 values".into()))?;
        Ok((Arc::new(network), crc32fast::hash(&std::fs::read(path)?), width))
    };
    read().map_err(|error| error.in_file(path))
}

impl FrontEnd for EssentiaEncoder {
    fn sample_rate(&self) -> u32 {
        SAMPLE_RATE
    }

    fn window_seconds(&self) -> f64 {
        self.window_seconds
    }

    /// The names begin with the file's checksum, so that another encoder's table is not accepted.
    fn layout(&self) -> Layout {
        Vec::from_iter((0..self.width).map(|unit| format!("{:08x}_mean{unit}", self.crc32))).into()
    }

    fn cache_key(&self) -> Option<String> {
        Some(format!("Essentia {:08x}", self.crc32))
    }

    fn examples(&self, window: &Signal) -> Result<Examples> {
        window.check_rate_is(SAMPLE_RATE)?;
        if window.samples.len() < MIN_SAMPLES {
            return Ok(Examples::default());
        }
        let network = self.network()?;
        let (patches, levelled) = (network.patches(), window.at_one_level());
        let [before, after] = patches.padding.map(|length| std::iter::repeat_n(0.0, length));
        let repeated = levelled.iter().copied().cycle().take(levelled.len().max(patches.length));
        let outputs = network.run(&Vec::from_iter(before.chain(repeated).chain(after)))?;
        let mean = outputs[network.embedding_output()?.0].mean_axis(Axis(0));
        Ok(Examples::one(window, mean.unwrap_or_default()))
    }
}
