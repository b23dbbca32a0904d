//! From a window of audio to one row that describes it.

use std::sync::{Arc, Mutex, PoisonError};

use genrekit_core::{
    EXCERPT_SECONDS, Error, Examples, FrontEnd, Layout, Result, Signal, Sound, Windows,
};
use genrekit_onnx::Graph;
use ndarray::{Array1, Array2, ArrayView1, Axis, s};
use serde::{Deserialize, Serialize};

use crate::audible::audible;
use crate::patch::{self, BANDS, FRAMES, SAMPLE_RATE};

/// The number of the teacher's tags. The network's logits go on with music, speech and other sound.
pub const TAGS: usize = 50;
const SOUNDS: usize = 3;
/// Under a tenth of a second of sound gets no row.
const MIN_SAMPLES: usize = 1600;
/// A window is music if this fraction of it is, and if no more of it is other sound. A spoken passage
/// then does not hide a song.
const MIN_MUSIC: f32 = 0.3;

/// A tag as it is shown, and the teacher's tags that mean it. The likeliest of those counts.
#[derive(Clone, Debug)]
pub struct Tag {
    /// Its name.
    pub name: String,
    /// The positions of the teacher's tags.
    pub sources: Vec<u8>,
}

/// A small network as a [`FrontEnd`]. It is stored with its weights, as an ONNX graph.
///
/// A window gives one row: the square root of the mean probability of each of the teacher's tags, the
/// fractions of music and of speech, and the mean embedding. The means are over patches of three
/// seconds, each weighted by its probability of being music. Cloning is cheap.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Tagger {
    window_seconds: f64,
    tags: Vec<String>,
    tag_sources: Vec<Vec<u8>>,
    embedding_width: u16,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    whole_songs: bool,
    #[serde(flatten)]
    network: Arc<Network>,
}

#[derive(Serialize, Deserialize)]
struct Network {
    #[serde(with = "genrekit_support::tensor")]
    onnx: Array1<u8>,
    /// The graph, once it has been needed.
    #[serde(skip)]
    loaded: Mutex<Option<Arc<Graph>>>,
}

impl std::fmt::Debug for Network {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "Network({} bytes)", self.onnx.len())
    }
}

impl Tagger {
    /// A front end around the bytes of an ONNX file that takes [patches](patch), and gives logits and
    /// an embedding. It fails if the file is damaged, or has other inputs or outputs.
    pub fn new(onnx: Vec<u8>, tags: Vec<Tag>, window_seconds: f64) -> Result<Self> {
        Windows::new(window_seconds, SAMPLE_RATE)?;
        let graph = Graph::from_bytes(&onnx)?;
        let embedding_width = embedding_width(&graph)?;
        let (tags, tag_sources) = tags.into_iter().map(|tag| (tag.name, tag.sources)).unzip();
        let network = Arc::new(Network { onnx: onnx.into(), loaded: Some(graph.into()).into() });
        Ok(Self { window_seconds, tags, tag_sources, embedding_width, whole_songs: false, network })
    }

    /// The same network on windows of another length. It fails if that is out of range.
    pub fn with_window_seconds(self, window_seconds: f64) -> Result<Self> {
        Windows::new(window_seconds, SAMPLE_RATE).map(|_| Self { window_seconds, ..self })
    }

    /// Has the network hear all of a long file, in place of excerpts.
    pub fn use_whole_songs(&mut self) {
        self.whole_songs = true;
    }

    fn checksum(&self) -> u32 {
        crc32fast::hash(self.network.onnx.as_slice().unwrap_or_default())
    }

    fn graph(&self) -> Result<Arc<Graph>> {
        let mut loaded = self.network.loaded.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(graph) = &*loaded {
            return Ok(graph.clone());
        }
        let graph = Graph::from_bytes(self.network.onnx.as_slice().unwrap_or_default())?;
        embedding_width(&graph)?;
        Ok(loaded.insert(graph.into()).clone())
    }
}

/// It fails unless the graph has a tagger's input and outputs.
fn embedding_width(graph: &Graph) -> Result<u16> {
    let width = match (graph.example_shape(), graph.outputs()) {
        ([BANDS, FRAMES], [logits, embedding]) if logits.width == TAGS + SOUNDS => {
            u16::try_from(embedding.width).ok()
        }
        _ => None,
    };
    width.ok_or_else(|| {
        Error::Malformed("the network has another input or output than a tagger".into())
    })
}

/// The pixels of patches that are spread evenly over the samples, a row for each. Sound that is
/// shorter than a patch is repeated.
fn patches(samples: &[f32]) -> Result<Array2<f32>> {
    let mut power = patch::mel_power(samples)?;
    if power.ncols() < FRAMES {
        power =
            power.select(Axis(1), &Vec::from_iter((0..FRAMES).map(|frame| frame % power.ncols())));
    }
    // A remainder of under a tenth of a patch gets none of its own.
    let (count, spare) = ((power.ncols() - FRAMES / 10).div_ceil(FRAMES), power.ncols() - FRAMES);
    let mut pixels = Vec::with_capacity(count * BANDS * FRAMES);
    for start in (0..count).map(|index| spare * index / (count - 1).max(1)) {
        pixels.extend(patch::pixels(power.slice(s![.., start..start + FRAMES])));
    }
    Ok(Array2::from_shape_vec((count, BANDS * FRAMES), pixels).expect("each patch fills a row"))
}

impl FrontEnd for Tagger {
    fn sample_rate(&self) -> u32 {
        SAMPLE_RATE
    }

    fn window_seconds(&self) -> f64 {
        self.window_seconds
    }

    /// The names begin with the network's checksum, so that another network's table is not accepted.
    fn layout(&self) -> Layout {
        let checksum = self.checksum();
        let tags = (0..TAGS).map(|tag| format!("tag{tag}"));
        let embedding = (0..self.embedding_width).map(|unit| format!("embedding{unit}"));
        let names = tags.chain(["music", "speech"].map(String::from)).chain(embedding);
        Vec::from_iter(names.map(|name| format!("{checksum:08x}_{name}"))).into()
    }

    fn examples(&self, window: &Signal) -> Result<Examples> {
        window.check_rate_is(SAMPLE_RATE)?;
        let samples = audible(&window.samples);
        if samples.len() < MIN_SAMPLES {
            return Ok(Examples::default());
        }
        let outputs = self.graph()?.run(patches(&samples)?.view())?;
        let (logits, embeddings) = (&outputs[0], &outputs[1]);
        let mut sounds = logits.slice(s![.., TAGS..]).to_owned();
        for mut row in sounds.rows_mut() {
            let largest = row.fold(f32::MIN, |largest, &logit| largest.max(logit));
            row.mapv_inplace(|logit| (logit - largest).exp());
            row /= row.sum();
        }
        // Sound with no music in it gets the plain mean.
        let weights = &sounds.column(0) + 1e-3;
        let weights = &weights / weights.sum();
        let tags =
            weights.dot(&logits.slice(s![.., ..TAGS]).mapv(|logit| 1.0 / (1.0 + (-logit).exp())));
        let fractions = [0, 1].map(|sound| sounds.column(sound).mean().unwrap_or_default());
        Ok(Examples::one(
            window,
            tags.sqrt().into_iter().chain(fractions).chain(weights.dot(embeddings)),
        ))
    }

    /// Only if a window holds a whole number of them, and more than one.
    fn takes_excerpts(&self) -> bool {
        let count = self.window_seconds / EXCERPT_SECONDS;
        !self.whole_songs && count > 1.0 && count.fract() == 0.0
    }

    fn cache_key(&self) -> Option<String> {
        Some(format!("tagger {:08x}", self.checksum()))
    }

    fn tags(&self) -> &[String] {
        &self.tags
    }

    fn describe(&self, row: ArrayView1<f32>) -> (Sound, Vec<f32>) {
        let value = |column: usize| row.get(column).copied().unwrap_or_default();
        let (music, speech) = (value(TAGS), value(TAGS + 1));
        let sound = match 1.0 - music - speech {
            other if music >= MIN_MUSIC.max(other) => Sound::Music,
            other if speech >= other => Sound::Speech,
            _ => Sound::Other,
        };
        let likeliest = |sources: &Vec<u8>| {
            sources.iter().map(|&tag| value(tag.into()).powi(2)).fold(0.0, f32::max).min(1.0)
        };
        (sound, self.tag_sources.iter().map(likeliest).collect())
    }
}
