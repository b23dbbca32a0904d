//! Recognizes audio formats by their content, and walks their frames, pages and boxes.
//!
//! The decoder, the tag editor and the folder search all use this crate, so they agree on a file's
//! format. It decodes no audio.
//!
//! ```
//! use genrekit_formats::{Family, Lookahead, find_start};
//!
//! let file = std::fs::File::open("../../fixtures/demo.mp3")?;
//! let format = find_start(&mut Lookahead::new(file))?.format.expect("it is audio");
//! assert_eq!((format.name, format.family), ("MPEG audio", Family::Mpeg));
//! # Ok::<(), std::io::Error>(())
//! ```

mod format;
pub mod frames;
mod lookahead;
pub mod mp4;
pub mod ogg;
mod start;
pub mod tag_blocks;

pub use format::{Family, Format, is_audio_extension};
pub use lookahead::Lookahead;
pub use start::{Start, find_start};

/// The big-endian number in `width` bytes at `at`, or `None` if `bytes` ends before them.
pub fn big_endian(bytes: &[u8], at: usize, width: usize) -> Option<u64> {
    Some(bytes.get(at..)?.get(..width)?.iter().fold(0, append_byte))
}

/// The little-endian number in `width` bytes at `at`, or `None` if `bytes` ends before them.
pub fn little_endian(bytes: &[u8], at: usize, width: usize) -> Option<u64> {
    Some(bytes.get(at..)?.get(..width)?.iter().rev().fold(0, append_byte))
}

fn append_byte(number: u64, byte: &u8) -> u64 {
    number << 8 | u64::from(*byte)
}

/// Where `pattern`, which must not be empty, first occurs in `bytes`.
pub fn find(bytes: &[u8], pattern: &[u8]) -> Option<usize> {
    bytes.windows(pattern.len()).position(|window| window == pattern)
}
