//! The features. Python keeps each plan for the next call with the same settings.

use std::sync::OnceLock;

use genrekit::dsp::{self, Aggregate, Complex32, Framing, Input, MelOptions, MelScale, Padding};
use genrekit::ndarray::{Array, Dimension};
use numpy::{Element, IntoPyArray, PyArray, PyArray1, PyArray2, PyArrayDyn};
use numpy::{PyReadonlyArray1, PyReadonlyArray2, PyReadonlyArrayDyn};
use pyo3::prelude::*;

use crate::errors::{ParameterError, detached, to_exception};

pub type Samples<'py> = PyReadonlyArray1<'py, f32>;
pub type Series<'py> = PyResult<Bound<'py, PyArray1<f32>>>;
type Image<'py> = PyResult<Bound<'py, PyArray2<f32>>>;

/// Computes an array without the GIL, and hands it to NumPy without a copy.
pub fn array<T: Element, D: Dimension>(
    py: Python<'_>,
    work: impl FnOnce() -> genrekit::Result<Array<T, D>> + Send,
) -> PyResult<Bound<'_, PyArray<T, D>>> {
    Ok(detached(py, work)?.into_pyarray(py))
}

/// Samples, or a power spectrogram.
#[derive(FromPyObject)]
enum Source<'py> {
    Samples(Samples<'py>),
    Power(PyReadonlyArray2<'py, f32>),
}

impl Source<'_> {
    fn input(&self) -> PyResult<Input<'_>> {
        Ok(match self {
            Self::Samples(samples) => samples.as_slice()?.into(),
            Self::Power(power) => power.as_array().into(),
        })
    }
}

#[pyfunction]
pub fn power_to_db<'py>(
    py: Python<'py>,
    power: PyReadonlyArrayDyn<'py, f32>,
) -> PyResult<Bound<'py, PyArrayDyn<f32>>> {
    let power = power.as_array();
    array(py, || Ok(dsp::power_to_db(&power)))
}

/// One way to cut a signal into frames, with all that is computed from them.
#[pyclass(frozen)]
pub struct Stft {
    stft: dsp::Stft,
    chroma: dsp::Chroma,
    tempo: OnceLock<dsp::Tempo>,
}

#[pymethods]
impl Stft {
    #[new]
    fn new(
        sample_rate: u32,
        frame_length: usize,
        hop_length: usize,
        window_length: usize,
        padding: &str,
    ) -> PyResult<Self> {
        let padding = match padding {
            "constant" => Padding::Zeros,
            "reflect" => Padding::Reflect,
            "edge" => Padding::Edge,
            "none" => Padding::None,
            other => {
                return Err(ParameterError::new_err(format!(
                    "pad_mode {other:?} is not constant, reflect or edge"
                )));
            }
        };
        let framing = Framing { sample_rate, frame_length, hop_length, padding };
        // Cap the length before allocating. A window that is too long is still rejected below.
        let window = dsp::hann(window_length.min(frame_length.min(1 << 16) + 1));
        let stft = dsp::Stft::with_window(framing, &window).map_err(to_exception)?;
        Ok(Self { chroma: dsp::Chroma::new(&stft), tempo: OnceLock::new(), stft })
    }

    fn forward<'py>(
        &self,
        py: Python<'py>,
        y: Samples<'py>,
    ) -> PyResult<Bound<'py, PyArray2<Complex32>>> {
        let y = y.as_slice()?;
        array(py, || self.stft.forward(y))
    }

    fn inverse<'py>(
        &self,
        py: Python<'py>,
        spectra: PyReadonlyArray2<'py, Complex32>,
        length: usize,
    ) -> Series<'py> {
        let spectra = spectra.as_array();
        array(py, || self.stft.inverse(spectra, length))
    }

    fn hpss<'py>(
        &self,
        py: Python<'py>,
        y: Samples<'py>,
    ) -> PyResult<[Bound<'py, PyArray1<f32>>; 2]> {
        let y = y.as_slice()?;
        let parts = detached(py, || dsp::hpss(y, &self.stft))?;
        Ok([parts.harmonic, parts.percussive].map(|part| part.into_pyarray(py)))
    }

    fn rms<'py>(&self, py: Python<'py>, y: Samples<'py>) -> Series<'py> {
        let y = y.as_slice()?;
        array(py, || dsp::rms(y, self.stft.framing()))
    }

    fn zero_crossing_rate<'py>(&self, py: Python<'py>, y: Samples<'py>) -> Series<'py> {
        let y = y.as_slice()?;
        array(py, || dsp::zero_crossing_rate(y, self.stft.framing()))
    }

    fn centroid<'py>(&self, py: Python<'py>, source: Source<'py>) -> Series<'py> {
        let input = source.input()?;
        array(py, || dsp::spectral_centroid(input, &self.stft))
    }

    fn bandwidth<'py>(&self, py: Python<'py>, source: Source<'py>) -> Series<'py> {
        let input = source.input()?;
        array(py, || dsp::spectral_bandwidth(input, &self.stft))
    }

    fn rolloff<'py>(&self, py: Python<'py>, source: Source<'py>, fraction: f32) -> Series<'py> {
        let input = source.input()?;
        array(py, || dsp::spectral_rolloff(input, &self.stft, fraction))
    }

    fn tuning(&self, py: Python, source: Source) -> PyResult<f64> {
        let input = source.input()?;
        detached(py, || dsp::estimate_tuning(input, &self.stft))
    }

    fn chroma<'py>(&self, py: Python<'py>, source: Source<'py>, tuning: Option<f64>) -> Image<'py> {
        let input = source.input()?;
        array(py, || match tuning {
            Some(tuning) => self.chroma.compute_tuned(input, tuning),
            None => self.chroma.compute(input),
        })
    }

    fn tempo(&self, py: Python, onsets: Samples) -> PyResult<f64> {
        let onsets = onsets.as_slice()?;
        detached(py, || match self.tempo.get() {
            Some(tempo) => tempo.estimate(onsets),
            None => {
                let tempo = dsp::Tempo::new(self.stft.framing())?;
                self.tempo.get_or_init(|| tempo).estimate(onsets)
            }
        })
    }
}

/// A mel filter bank, with the DCT of its MFCCs.
#[pyclass(frozen)]
pub struct Mel {
    mel: dsp::Mel,
    mfcc: dsp::Mfcc,
    empty_bands: usize,
}

#[pymethods]
impl Mel {
    #[new]
    fn new(
        stft: &Stft,
        bands: usize,
        min_hz: f64,
        max_hz: Option<f64>,
        htk: bool,
        coefficients: usize,
    ) -> PyResult<Self> {
        let scale = if htk { MelScale::Htk } else { MelScale::Slaney };
        let mel = dsp::Mel::new(&stft.stft, MelOptions { bands, min_hz, max_hz, scale })
            .map_err(to_exception)?;
        Ok(Self {
            mfcc: dsp::Mfcc::new(&mel, coefficients).map_err(to_exception)?,
            empty_bands: mel.empty_bands().len(),
            mel,
        })
    }

    #[getter]
    fn empty_bands(&self) -> usize {
        self.empty_bands
    }

    fn power<'py>(&self, py: Python<'py>, source: Source<'py>) -> Image<'py> {
        let input = source.input()?;
        array(py, || self.mel.compute(input))
    }

    fn mfcc<'py>(&self, py: Python<'py>, y: Samples<'py>) -> Image<'py> {
        let y = y.as_slice()?;
        array(py, || self.mfcc.compute(y))
    }

    fn transform<'py>(&self, py: Python<'py>) -> Image<'py> {
        array(py, || Ok(self.mfcc.transform()))
    }

    fn onsets<'py>(&self, py: Python<'py>, y: Samples<'py>, median: bool) -> Series<'py> {
        let (y, aggregate) =
            (y.as_slice()?, if median { Aggregate::Median } else { Aggregate::Mean });
        array(py, || dsp::onset_strength(y, &self.mel, aggregate))
    }
}
