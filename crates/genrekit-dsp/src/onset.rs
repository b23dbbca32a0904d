//! Onset strength: the increase in the spectrum from one frame to the next.

use genrekit_core::Result;
use ndarray::Array1;

use crate::input::Input;
use crate::median::{median, sorting_network};
use crate::mel::Mel;
use crate::simd::{LANES, Row, run};

/// How the increases in all mel bands are combined into one onset strength.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Aggregate {
    /// The mean over the bands, librosa's default.
    #[default]
    Mean,
    /// The median over the bands, which librosa's beat tracker and the 57 features use.
    Median,
}

/// The increase in the mel spectrogram since the previous frame, in decibels, with decreases
/// counted as zero: `librosa.onset.onset_strength`. As in librosa, the result is delayed by half a
/// frame if the frames are padded.
///
/// Fails if `input` is [invalid](crate::Input#invalid-input), such as empty or at the wrong sample
/// rate.
///
/// ```
/// use genrekit_dsp::{Aggregate, Mel, onset_strength};
///
/// let mut samples = vec![0.0; 22_050];
/// samples[20 * 512] = 1.0; // A click in the middle of frame 20.
/// let strength = onset_strength(&samples, &Mel::default(), Aggregate::Mean)?;
/// assert!(strength[20] == 0.0 && strength[21] > 10.0);
/// # Ok::<(), genrekit_dsp::Error>(())
/// ```
pub fn onset_strength<'a>(
    input: impl Into<Input<'a>>,
    mel: &Mel,
    aggregate: Aggregate,
) -> Result<Array1<f32>> {
    let mut onsets = Onsets::new(mel, aggregate);
    mel.for_each_decibel_block(input.into(), |frames, decibels| {
        onsets.push(frames.len(), decibels)
    })?;
    Ok(onsets.take().into())
}

/// Builds the onset envelope block by block.
pub(crate) struct Onsets {
    /// The sorting network that finds the median, if that is the aggregate.
    network: Option<Vec<(u16, u16)>>,
    delay: usize,
    /// Each band's level in the last frame so far.
    latest: Vec<f32>,
    rises: Vec<Row>,
    envelope: Vec<f32>,
}

impl Onsets {
    pub fn new(mel: &Mel, aggregate: Aggregate) -> Self {
        let framing = mel.stft.framing();
        Self {
            network: (aggregate == Aggregate::Median).then(|| sorting_network(mel.bands())),
            delay: framing.pad() / framing.hop_length,
            latest: vec![0.0; mel.bands()],
            rises: vec![Row::ZERO; mel.bands()],
            envelope: Vec::new(),
        }
    }

    pub fn push(&mut self, frames: usize, decibels: &[Row]) {
        for ((rise, now), latest) in self.rises.iter_mut().zip(decibels).zip(&mut self.latest) {
            let before = |lane: usize| if lane == 0 { *latest } else { now.0[lane - 1] };
            *rise = Row(std::array::from_fn(|lane| (now.0[lane] - before(lane)).max(0.0)));
            *latest = now.0[LANES - 1];
        }
        let strengths = match &self.network {
            Some(network) => run!(median(&mut self.rises, network)),
            None => mean(&self.rises),
        };
        self.envelope.extend_from_slice(&strengths.0[..frames]);
    }

    /// Returns the envelope, and resets for another signal.
    pub fn take(&mut self) -> Vec<f32> {
        let mut envelope = std::mem::take(&mut self.envelope);
        let delay = self.delay.min(envelope.len() - 1);
        envelope.rotate_right(delay);
        // The first frame has none before it.
        envelope[..=delay].fill(0.0);
        envelope
    }
}

fn mean(rows: &[Row]) -> Row {
    let add = |sum: [f32; LANES], row: &Row| std::array::from_fn(|lane| sum[lane] + row.0[lane]);
    Row(rows.iter().fold([0.0; LANES], add).map(|sum| sum / rows.len() as f32))
}
