//! The picture of `sox IN -n spectrogram -Y 200 -X 20 -m -r`.
//!
//! Each column is the mean power of several 256-sample frames, shaded from -120 dB to full scale.

use std::f32::consts::LOG10_2;

use genrekit_core::{Error, Result};
use genrekit_dsp::{Framing, Padding, Stft, hann};
use ndarray::Array2;

pub(crate) const FRAME: usize = 256;
pub(crate) const ROWS: usize = FRAME / 2 + 1;
const COLUMNS_PER_SECOND: usize = 20;
const RANGE_DB: f32 = 120.0;
/// The index of SoX's brightest grey level. Index 0 is for anything below the range.
const TOP_SHADE: f32 = 250.0;
/// The number of columns whose frames are transformed at once.
const BATCH: usize = 16;

#[derive(Clone, Debug)]
pub(crate) struct Sox {
    stft: Stft,
    frames_per_column: usize,
}

impl Sox {
    /// Chooses a hop at which frames overlap by at least half, and a whole number of hops is
    /// closest to one column.
    pub fn new(sample_rate: u32) -> Result<Self> {
        let column = (sample_rate as usize / COLUMNS_PER_SECOND).max(1);
        let hop_length = rounded_ratio(column, column.div_ceil(FRAME / 2));
        let framing =
            Framing { sample_rate, frame_length: FRAME, hop_length, padding: Padding::None };
        let stft = Stft::with_window(framing, &window(0, FRAME))?;
        Ok(Self { stft, frames_per_column: rounded_ratio(column, hop_length) })
    }

    /// The number of samples from one column to the next.
    pub fn hop(&self) -> usize {
        self.stft.framing().hop_length * self.frames_per_column
    }

    /// The number of columns in a signal's image. Columns are a little narrower than a twentieth of
    /// a second, and SoX stops at 20 for each second.
    pub fn columns(&self, length: usize) -> Result<usize> {
        let columns =
            rounded_ratio(COLUMNS_PER_SECOND * length, self.stft.framing().sample_rate as usize)
                .min(self.frames(length).div_ceil(self.frames_per_column));
        if columns == 0 || length < FRAME {
            return Err(Error::Unsuitable(format!("{length} samples do not fill one column")));
        }
        Ok(columns)
    }

    fn frames(&self, length: usize) -> usize {
        let hop = self.stft.framing().hop_length;
        (length + hop.div_ceil(2)) / hop
    }

    /// Computes up to `columns` columns, as far as the samples reach: grey levels from 0 to 1, with
    /// the highest frequency in the first row.
    pub fn draw(&self, samples: &[f32], columns: usize) -> Result<Array2<f32>> {
        let (frames, group) = (self.frames(samples.len()), self.frames_per_column);
        let columns = columns.min(frames.div_ceil(group));
        let mut pixels = vec![0.0; ROWS * columns];
        for first in (0..columns).step_by(BATCH) {
            let end = frames.min(columns.min(first + BATCH) * group);
            let power = self.power(samples, first * group, end)?;
            let bins = power.as_slice().expect("power is row-major").chunks_exact(power.ncols());
            for (line, bin) in pixels.chunks_exact_mut(columns).rev().zip(bins) {
                for (pixel, powers) in line[first..].iter_mut().zip(bin.chunks(group)) {
                    *pixel = powers.iter().sum::<f32>() / powers.len() as f32;
                }
            }
        }
        pixels.iter_mut().for_each(|pixel| *pixel = shade(*pixel));
        Ok(Array2::from_shape_vec((ROWS, columns), pixels).expect("each row has its columns"))
    }

    /// The power of the frames `first..end`. Each is centred on its hop, and one that passes an
    /// end of the signal gets a shorter window in place of padding.
    fn power(&self, samples: &[f32], first: usize, end: usize) -> Result<Array2<f32>> {
        let framing = self.stft.framing();
        let (hop, lead) = (framing.hop_length, (FRAME - framing.hop_length) / 2);
        let (start, length) = (first * hop, (end - first - 1) * hop + FRAME);
        let mut span = vec![0.0; lead.saturating_sub(start)];
        span.extend_from_slice(
            &samples[start.saturating_sub(lead)..samples.len().min(start + length - lead)],
        );
        span.resize(length, 0.0);
        let mut power = self.stft.power(&span)?;
        for (index, start) in (first * hop..end * hop).step_by(hop).enumerate() {
            let (from, to) = (lead.saturating_sub(start), FRAME.min(lead + samples.len() - start));
            if to - from < FRAME {
                let edge = Stft::with_window(framing, &window(from, to))?;
                power
                    .column_mut(index)
                    .assign(&edge.power(&span[index * hop..][..FRAME])?.column(0));
            }
        }
        Ok(power)
    }
}

/// A Hann window over `from..to` of a frame. Over a whole frame, it gives a full-scale tone a power
/// of 1. SoX scales a shorter window by the square of the fraction of the frame that it covers.
fn window(from: usize, to: usize) -> Vec<f32> {
    let length = (to - from) as f32;
    let gain = 4.0 / length * (length / FRAME as f32).powi(2);
    let mut window = vec![0.0; FRAME];
    window[from..to].iter_mut().zip(hann(to - from)).for_each(|(w, hann)| *w = gain * hann);
    window
}

fn shade(power: f32) -> f32 {
    let decibels = 10.0 * LOG10_2 * power.log2();
    let fraction = 1.0 + decibels / RANGE_DB;
    let shade =
        if fraction < 0.0 { 0.0 } else { (1.0 + fraction * (TOP_SHADE - 1.0)).min(TOP_SHADE) };
    // Both casts round down, and cost less than a call to `floor`.
    f32::from((0.5 + 255.0 * f32::from(shade as u8) / TOP_SHADE) as u8) / 255.0
}

fn rounded_ratio(a: usize, b: usize) -> usize {
    (2 * a + b) / (2 * b)
}
