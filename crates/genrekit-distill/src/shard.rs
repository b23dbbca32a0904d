//! Labelled patches, in files of a thousand.

use std::io::Write;
use std::path::{Path, PathBuf};

use genrekit_core::{Error, Result};
use genrekit_support::files::write_atomically;
use genrekit_tagger::TAGS;
use genrekit_tagger::patch::{BANDS, FRAMES};

pub const PATCHES: usize = 1000;
pub const PIXELS: usize = BANDS * FRAMES;
/// The teacher's logits, and then its embedding.
pub const TARGETS: usize = TAGS + 200;
/// The steps of a stored pixel in one unit of the teacher's input.
const STEPS: f32 = 36.0;

#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Example {
    /// Band after band.
    pub pixels: [[u8; FRAMES]; BANDS],
    /// They are zero for anything but music.
    pub targets: [f32; TARGETS],
    /// A [`Sound`](genrekit_core::Sound), whose order is that of the network's outputs for them.
    pub sound: u32,
}

pub fn to_byte(power: f32) -> u8 {
    ((1.0 + 1e4 * power).log10() * STEPS).round() as u8
}

/// The teacher's input: `log10(1 + 10000 × power)`.
pub fn to_logarithm(byte: u8) -> f32 {
    f32::from(byte) / STEPS
}

pub fn to_power(byte: u8) -> f32 {
    (10f32.powf(to_logarithm(byte)) - 1.0) / 1e4
}

pub fn path(work: &Path, index: usize) -> PathBuf {
    work.join(format!("patches{index}"))
}

pub fn write(path: &Path, examples: &[Example]) -> Result<()> {
    write_atomically(path, |file| Ok(file.write_all(bytemuck::cast_slice(examples))?))
}

/// The examples of all the shards in a folder.
pub fn read_all(work: &Path) -> Result<Vec<Example>> {
    let mut examples = Vec::new();
    for path in (0..).map(|index| path(work, index)).take_while(|path| path.exists()) {
        let bytes = std::fs::read(&path)?;
        if bytes.len() != PATCHES * size_of::<Example>() {
            return Err(Error::Malformed("it is not a file of patches".into()).in_file(path));
        }
        let records = bytes.chunks(size_of::<Example>());
        examples.extend(records.map(bytemuck::pod_read_unaligned::<Example>));
    }
    Ok(examples)
}
