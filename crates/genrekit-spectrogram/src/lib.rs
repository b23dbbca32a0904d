//! Spectrogram images for networks and for people: SoX's grey STFT, log-mel and MFCC.
//!
//! ```
//! use genrekit_spectrogram::{Kind, Slicing, Spectrogram};
//!
//! let samples: Vec<f32> = (0..30 * 22_050).map(|n| 0.5 * (n as f32 * 0.3).sin()).collect();
//! let spectrogram = Spectrogram::new(Kind::Stft, 22_050)?;
//! let image = spectrogram.compute(&samples)?;
//! assert_eq!(image.dim(), (129, 600));
//!
//! // El Achkar et al. keep the first three slices.
//! let slices: Vec<_> = spectrogram.slices(&image, Slicing::new(128, 128)?).take(3).collect();
//! assert_eq!(slices[2].pixels.dim(), (128, 128));
//!
//! let mut png = Vec::new();
//! spectrogram.write_png(&image, &mut png)?;
//! # Ok::<(), genrekit_spectrogram::Error>(())
//! ```

mod front_end;
mod image;
mod slicing;
mod sox;

pub use front_end::{SliceFrontEnd, SliceRecipe};
pub use genrekit_core::{Error, Examples, FrontEnd, Layout, Result, Signal, ndarray};
pub use genrekit_dsp::Audio;
pub use image::{Kind, Spectrogram, is_png_header};
pub use slicing::{Slice, Slicing};
