//! Audio features with librosa's values, on SIMD kernels.
//!
//! Plan an [`Stft`] once, and share it between calls and threads. Features come as ndarrays in
//! librosa's layout, with time as the last axis.
//!
//! ```
//! use genrekit_dsp::{Extractor, Framing, Mel, MelOptions, Mfcc, Stft, spectral_centroid};
//!
//! // One second of a 440 Hz tone.
//! let step = 440.0 * std::f32::consts::TAU / 22_050.0;
//! let samples: Vec<f32> = (0..22_050).map(|n| (n as f32 * step).sin()).collect();
//!
//! let stft = Stft::new(Framing::default())?;
//! let mfcc = Mfcc::new(&Mel::new(&stft, MelOptions::default())?, 20)?;
//! assert_eq!(mfcc.compute(&samples)?.dim(), (20, 44));
//!
//! // A feature takes any `Audio`, or a power spectrogram that is already computed.
//! let power = stft.power(&samples)?;
//! assert!((spectral_centroid(&power, &stft)?[20] - 440.0).abs() < 5.0);
//!
//! // The 57 features of the GTZAN feature table, from a single STFT.
//! let features = Extractor::default().extract(&samples)?;
//! assert!((features.get("rms_mean").unwrap() - 0.7).abs() < 0.02);
//! # Ok::<(), genrekit_dsp::Error>(())
//! ```

// Every kernel works on a block of 16 frames, held as `Row`s: one row for each bin or band, and
// one SIMD lane for each frame. Sums over frequency then need no horizontal operation.
mod audio;
mod chroma;
mod decibels;
mod extractor;
mod fft;
mod filter_bank;
mod framing;
mod front_end;
mod hpss;
mod input;
mod inverse;
mod median;
mod mel;
mod mfcc;
mod moments;
mod onset;
mod simd;
mod spectral;
mod stft;
mod tempo;
mod temporal;
mod tuning;

pub use audio::Audio;
pub use chroma::Chroma;
pub use decibels::power_to_db;
pub use extractor::{Extractor, FEATURE_COUNT, Features, feature_names};
pub use framing::{Framing, Padding};
pub use front_end::FeatureFrontEnd;
pub use genrekit_core::simd::level as simd_level;
pub use genrekit_core::{Error, Examples, Feature, FrontEnd, Layout, Result, Signal, WithFeature};
pub use hpss::{Separated, hpss};
pub use input::Input;
pub use mel::{Mel, MelOptions, MelScale};
pub use mfcc::Mfcc;
pub use ndarray;
pub use num_complex::Complex32;
pub use onset::{Aggregate, onset_strength};
pub use spectral::{DEFAULT_ROLLOFF, spectral_bandwidth, spectral_centroid, spectral_rolloff};
pub use stft::{Stft, hann};
pub use tempo::{Tempo, tempo};
pub use temporal::{rms, zero_crossing_rate};
pub use tuning::estimate_tuning;
