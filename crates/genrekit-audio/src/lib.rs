//! Decodes audio to mono samples at the rate that you choose, as `librosa.load` does.
//!
//! It reads WAV, Sun `.au`, AIFF, CAF, FLAC, MP1 to MP3, Vorbis, AAC-LC and ALAC, also in MP4, Ogg
//! and Matroska. The feature `opus` adds Opus. Other formats are decoded by the `ffmpeg` program if
//! it is on the PATH. The format is detected from the content, never from the file's name.
//!
//! ```
//! use genrekit_audio::{Decoder, Signal, load, write_wav};
//!
//! # let folder = tempfile::tempdir()?;
//! # let path = folder.path().join("tone.wav");
//! let samples = (0..44_100).map(|n| 0.5 * (n as f32 * 0.05).sin()).collect();
//! write_wav(&path, &Signal { samples, sample_rate: 44_100 })?;
//!
//! // Load the whole file...
//! let signal = load(&path, 22_050)?;
//! assert_eq!(signal.samples.len(), 22_050);
//!
//! // ...or decode it in chunks, in constant memory.
//! let mut decoder = Decoder::open(&path)?.resampled(22_050)?;
//! let mut samples = Vec::new();
//! while let Some(chunk) = decoder.next_chunk()? {
//!     samples.extend_from_slice(chunk);
//! }
//! assert_eq!(samples, signal.samples);
//! # Ok::<(), genrekit_audio::Error>(())
//! ```

mod au;
mod codec;
mod container;
mod cut_off;
mod decoder;
mod demuxer;
mod downmix;
mod excerpts;
mod ffmpeg;
mod flac;
mod frames;
mod he_aac;
mod mono;
mod mp4;
mod packets;
mod pcm;
mod resample;
mod riff;
mod scan;
mod stream;
mod wav;
mod xing;

pub use decoder::{Decoder, load, tags_from_ffmpeg};
pub use genrekit_core::{Error, Result, Signal};
pub use packets::MAX_CHANNELS;
pub use resample::{Resampler, resample, resample_samples};
pub use scan::{scan, scan_bytes};
pub use wav::{write_wav, write_wav_float};
