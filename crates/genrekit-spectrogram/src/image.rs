//! The three kinds of image.

use std::ops::Range;

use genrekit_core::{Error, Result};
use genrekit_dsp::{Audio, Framing, Mel, MelOptions, Mfcc, Stft, power_to_db};
use ndarray::{Array2, ArrayRef2, Axis, s};
use serde::{Deserialize, Serialize};

use crate::slicing::{Slice, Slicing};
use crate::sox::{self, Sox};

/// How far under an image's peak a mel band is black.
const MEL_RANGE_DB: f32 = 80.0;
/// The number of columns of a stream that are computed at once.
const PIECE_COLUMNS: usize = 4096;

/// What an image shows. Time runs to the right, and the highest band is the first row.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Kind {
    /// The grey levels, from 0 to 1, of `sox IN -n spectrogram -Y 200 -X 20 -m -r`: 129 rows, and
    /// about 20 columns a second.
    Stft,
    /// The mel spectrogram in decibels, scaled from 0 at 80 dB under its peak to 1 at the peak.
    Mel {
        /// The number of samples in a frame.
        frame_length: usize,
        /// The number of samples from one column to the next.
        hop_length: usize,
        /// The number of rows.
        bands: usize,
    },
    /// librosa's 20 MFCCs, unscaled.
    Mfcc,
}

impl Kind {
    /// BBNN's input: 128 bands, and 647 columns for a GTZAN clip.
    pub const BBNN_MEL: Self = Self::Mel { frame_length: 2048, hop_length: 1024, bands: 128 };
    /// The input of Lau and Ajoodha's CNN: 217 bands, and 315 columns for 30 seconds.
    pub const CNN_MEL: Self = Self::Mel { frame_length: 4096, hop_length: 2104, bands: 217 };
    /// The compact network's input: 80 bands, and 128 columns for three seconds.
    pub const COMPACT_MEL: Self = Self::Mel { frame_length: 1024, hop_length: 512, bands: 80 };
}

/// A plan for computing one [`Kind`] of image at one sample rate.
#[derive(Clone, Debug)]
pub struct Spectrogram {
    plan: Plan,
    sample_rate: u32,
    frame_length: usize,
    hop: usize,
}

#[derive(Clone, Debug)]
enum Plan {
    Stft(Sox),
    Mel(Mel),
    Mfcc(Mel, Mfcc),
}

impl Spectrogram {
    /// Plans images of audio at `sample_rate`. Fails if the rate, or the frame length, hop or
    /// number of bands of a mel image, is out of range.
    pub fn new(kind: Kind, sample_rate: u32) -> Result<Self> {
        let framing = Framing { sample_rate, ..Framing::default() };
        let mel = |framing, bands| {
            Mel::new(&Stft::new(framing)?, MelOptions { bands, ..Default::default() })
        };
        let (frame_length, hop, plan) = match kind {
            Kind::Stft => {
                Sox::new(sample_rate).map(|sox| (sox::FRAME, sox.hop(), Plan::Stft(sox)))?
            }
            Kind::Mel { frame_length, hop_length, bands } => {
                let mel = mel(Framing { frame_length, hop_length, ..framing }, bands)?;
                (frame_length, hop_length, Plan::Mel(mel))
            }
            Kind::Mfcc => {
                let mel = mel(framing, 128)?;
                (
                    framing.frame_length,
                    framing.hop_length,
                    Plan::Mfcc(mel.clone(), Mfcc::new(&mel, 20)?),
                )
            }
        };
        Ok(Self { plan, sample_rate, frame_length, hop })
    }

    /// The rate that audio must have.
    pub fn sample_rate(&self) -> u32 {
        self.sample_rate
    }

    /// The seconds from one column to the next.
    pub fn column_seconds(&self) -> f64 {
        self.hop as f64 / f64::from(self.sample_rate)
    }

    /// The number of rows in a slice. It is the image's height, except that an STFT slice omits the
    /// top row.
    pub fn slice_height(&self) -> usize {
        match &self.plan {
            Plan::Stft(_) => sox::ROWS - 1,
            Plan::Mel(mel) => mel.bands(),
            Plan::Mfcc(..) => 20,
        }
    }

    /// Computes the image of a signal. Fails if `audio` is [invalid](Audio#invalid-audio), such as
    /// empty or at the wrong sample rate, or is too short for one column.
    pub fn compute(&self, audio: &(impl Audio + ?Sized)) -> Result<Array2<f32>> {
        let samples = audio.samples_at(self.sample_rate)?;
        let mut image = match &self.plan {
            Plan::Stft(sox) => return sox.draw(samples, sox.columns(samples.len())?),
            Plan::Mfcc(_, mfcc) => mfcc.compute(samples)?,
            Plan::Mel(mel) => to_grey_levels(power_to_db(&mel.compute(samples)?)),
        };
        image.invert_axis(Axis(0));
        Ok(image)
    }

    /// Computes the image of a stream. `source` passes the samples, in chunks, to the callback that
    /// it is given. Only the image and a few minutes of samples are kept in memory.
    ///
    /// Fails if `source` fails, or if the audio is [invalid](Audio#invalid-audio) or too short for
    /// one column.
    pub fn compute_stream(
        &self,
        source: impl FnOnce(&mut dyn FnMut(&[f32]) -> Result<()>) -> Result<()>,
    ) -> Result<Array2<f32>> {
        let rows = match &self.plan {
            Plan::Stft(_) => sox::ROWS,
            Plan::Mel(mel) | Plan::Mfcc(mel, _) => mel.bands(),
        };
        // Each piece is computed with a margin of extra columns, which is then discarded.
        let margin = self.frame_length.div_ceil(self.hop) + 1;
        let (mut image, mut buffered, mut lead, mut length) =
            (Array2::zeros((rows, 0)), Vec::new(), 0, 0);
        let mut append = |samples: &[f32], columns: Range<usize>| {
            let kept = |all: &Array2<f32>| s![.., columns.start..columns.end.min(all.ncols())];
            let piece = match &self.plan {
                Plan::Stft(sox) => {
                    sox.draw(samples, columns.end).map(|all| all.slice(kept(&all)).to_owned())?
                }
                Plan::Mel(mel) | Plan::Mfcc(mel, _) => {
                    mel.compute(samples).map(|all| power_to_db(&all.slice(kept(&all))))?
                }
            };
            image.append(Axis(1), piece.view()).expect("the pieces are equally high");
            Ok::<(), Error>(())
        };
        source(&mut |chunk| {
            buffered.extend_from_slice(chunk);
            length += chunk.len();
            while let Some(piece) = buffered.get(..(lead + PIECE_COLUMNS + 2 * margin) * self.hop) {
                append(piece, lead..lead + PIECE_COLUMNS + margin)?;
                buffered.drain(..(lead + PIECE_COLUMNS) * self.hop);
                lead = margin;
            }
            Ok(())
        })?;
        if lead == 0 {
            return self.compute(&buffered);
        }
        append(&buffered, lead..usize::MAX)?;
        let mut image = match &self.plan {
            Plan::Stft(sox) => {
                let columns = sox.columns(length)?;
                return Ok(image.slice_move(s![.., ..columns]));
            }
            Plan::Mel(_) => to_grey_levels(image),
            Plan::Mfcc(_, mfcc) => {
                let floor = peak(&image) - MEL_RANGE_DB;
                mfcc.transform().dot(&image.mapv_into(|level| level.max(floor)))
            }
        };
        image.invert_axis(Axis(0));
        Ok(image)
    }

    /// Cuts an image that this plan computed into slices.
    pub fn slices<'a>(
        &self,
        image: &'a ArrayRef2<f32>,
        slicing: Slicing,
    ) -> impl Iterator<Item = Slice> + use<'a> {
        slicing.cut(image.slice(s![image.nrows().saturating_sub(self.slice_height()).., ..]))
    }

    /// Writes one of this plan's images or slices as an 8-bit grey PNG, with the first row on top.
    /// Black to white is 0 to 1, or -100 to 100 for MFCCs. Fails if the image is empty, or if
    /// writing to `out` fails.
    #[cfg(feature = "png")]
    pub fn write_png(&self, image: &ArrayRef2<f32>, out: impl std::io::Write) -> Result<()> {
        let (gain, offset) =
            if matches!(self.plan, Plan::Mfcc(..)) { (1.275, 128.0) } else { (255.0, 0.5) };
        let pixels = image.mapv(|value| (value * gain + offset) as u8);
        let pixels = pixels.as_standard_layout();
        let mut encoder = png::Encoder::new(out, image.ncols() as u32, image.nrows() as u32);
        encoder.set_color(png::ColorType::Grayscale);
        encoder.set_compression(png::Compression::Fast);
        let write = || {
            encoder.add_text_chunk("Software".into(), "genrekit".into())?;
            let mut writer = encoder.write_header()?;
            writer.write_image_data(pixels.as_slice().expect("the layout is standard"))?;
            writer.finish()
        };
        write().map_err(|error| std::io::Error::from(error).into())
    }
}

/// The highest level in decibels. It is at least -20 dB, so that silence, at -100 dB, stays black.
fn peak(decibels: &Array2<f32>) -> f32 {
    decibels.fold(MEL_RANGE_DB - 100.0, |peak, &level| peak.max(level))
}

fn to_grey_levels(decibels: Array2<f32>) -> Array2<f32> {
    let peak = peak(&decibels);
    decibels.mapv_into(|level| (1.0 + (level - peak) / MEL_RANGE_DB).max(0.0))
}

/// Whether a file that starts with `head`, at least 64 bytes of it, is from
/// [`Spectrogram::write_png`].
pub fn is_png_header(head: &[u8]) -> bool {
    head.get(37..).is_some_and(|chunk| chunk.starts_with(b"tEXtSoftware\0genrekit"))
}
