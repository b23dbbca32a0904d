//! musicnn or Discogs-EffNet, with the log-mel patches that both take.

use std::f64::consts::TAU;

use genrekit_core::{Error, Patches, Result};
use genrekit_dsp::{Framing, Mel, MelOptions, Padding, Stft};
use genrekit_onnx::Graph;
use ndarray::{Array2, s};

use crate::metadata::Metadata;

pub(crate) const SAMPLE_RATE: u32 = 16_000;
const FRAME_LENGTH: usize = 512;
const HOP_LENGTH: usize = 256;
const BANDS: usize = 96;
/// Essentia's name for each network, the frames in its patch, and the frames from one to the next.
const ALGORITHMS: [(&str, usize, usize); 2] =
    [("TensorflowPredictMusiCNN", 187, 93), ("TensorflowPredictEffnetDiscogs", 128, 62)];
/// Half a minute, which is ten times the longest patch of a published model.
const MAX_FRAMES: usize = 1875;

/// A network that takes patches of audio.
#[derive(Debug)]
pub(crate) struct AudioNetwork {
    pub graph: Graph,
    /// The position of the embedding among the graph's outputs, if it has one.
    pub embedding: Option<usize>,
    mel: Mel,
    frames: usize,
    hop_frames: usize,
}

impl AudioNetwork {
    /// It fails if the model takes other input than these patches.
    pub fn new(graph: Graph, metadata: &Metadata) -> Result<Self> {
        let (frames, hop_frames) = patch_frames(graph.example_shape(), metadata)?;
        let widths = Vec::from_iter(graph.outputs().iter().map(|output| output.width));
        let classes = metadata.classes.as_ref().map(Vec::len);
        let embedding =
            (widths.iter().position(|&width| Some(width) == metadata.embedding_width()))
                .or_else(|| widths.iter().position(|&width| Some(width) != classes));

        // Essentia's Hann window is symmetric, where librosa's is periodic.
        let angle = |n| TAU * n as f64 / (FRAME_LENGTH - 1) as f64;
        let hann = Vec::from_iter((0..FRAME_LENGTH).map(|n| (0.5 - 0.5 * angle(n).cos()) as f32));
        let framing = Framing {
            sample_rate: SAMPLE_RATE,
            frame_length: FRAME_LENGTH,
            hop_length: HOP_LENGTH,
            padding: Padding::None,
        };
        let options = MelOptions { bands: BANDS, ..Default::default() };
        let mel = Mel::new(&Stft::with_window(framing, &hann)?, options)?;
        Ok(Self { graph, embedding, mel, frames, hop_frames })
    }

    /// Essentia centres its first frame on the first sample, and its last at or just past the end.
    pub fn patches(&self) -> Patches {
        Patches {
            length: (self.frames - 1) * HOP_LENGTH + FRAME_LENGTH,
            hop: self.hop_frames * HOP_LENGTH,
            padding: [FRAME_LENGTH / 2, FRAME_LENGTH / 2 + HOP_LENGTH - 1],
        }
    }

    /// Each of the graph's outputs, with a row for each whole patch in `samples`.
    pub fn run(&self, samples: &[f32]) -> Result<Vec<Array2<f32>>> {
        let mut patches = Array2::zeros((0, self.frames * BANDS));
        if samples.len() >= self.patches().length {
            let image = self.mel.compute(samples)?.mapv_into(|power| (1.0 + 1e4 * power).log10());
            for start in (0..=image.ncols() - self.frames).step_by(self.hop_frames) {
                let patch = image.slice(s![.., start..start + self.frames]).reversed_axes();
                patches.push_row(patch.flatten().view()).expect("a patch fills a row");
            }
        }
        self.graph.run(patches.view())
    }

    /// The position and the width of the embedding. It fails if the graph gives none.
    pub fn embedding_output(&self) -> Result<(usize, usize)> {
        let found = self.embedding.map(|output| (output, self.graph.outputs()[output].width));
        found.ok_or_else(|| Error::Unsuitable("it has no output for its embeddings".into()))
    }
}

/// The frames in a patch, and from one patch to the next.
fn patch_frames(shape: &[usize], metadata: &Metadata) -> Result<(usize, usize)> {
    let unsupported = |what: String| {
        Error::Unsupported(format!("{what}; genrekit runs musicnn, Discogs-EffNet and their heads"))
    };
    let algorithm = metadata.inference.algorithm.as_deref();
    let mut known = ALGORITHMS.iter().filter(|(name, ..)| algorithm.is_none_or(|own| own == *name));
    if let (Some(name), None) = (algorithm, known.clone().next()) {
        return Err(unsupported(format!("it is a model for {name}")));
    }
    if let Some(rate) =
        metadata.inference.sample_rate.filter(|&rate| rate != f64::from(SAMPLE_RATE))
    {
        return Err(unsupported(format!("it takes audio at {rate} Hz")));
    }
    let misfit =
        || unsupported(format!("its input of shape {shape:?} is no patch of {BANDS} bands"));
    let (&[frames, BANDS] | &[1, frames, BANDS]) = shape else { return Err(misfit()) };
    let found = known.find(|(_, usual, _)| algorithm.is_some() || *usual == frames);
    let (.., hop) = found.filter(|_| frames <= MAX_FRAMES).ok_or_else(misfit)?;
    Ok((frames, frames.min(*hop)))
}
