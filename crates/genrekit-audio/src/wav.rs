//! WAV writing.

use std::path::Path;

use genrekit_core::{Error, Result, Signal, check_rate, check_samples};
use genrekit_support::files::write_atomically;
use hound::{SampleFormat, WavSpec, WavWriter};

/// Writes a mono 16-bit WAV file, atomically. Samples beyond full scale are clipped.
///
/// It fails if the rate is out of range, a sample is NaN, infinite or far beyond full scale, the
/// audio exceeds 4 GiB, or the file cannot be written.
pub fn write_wav(path: impl AsRef<Path>, signal: &Signal) -> Result<()> {
    write(path.as_ref(), signal, SampleFormat::Int, |sample| (sample * 32768.0).round() as i16)
}

/// Writes a mono 32-bit float WAV file, atomically. The samples read back exactly.
///
/// It fails if the rate is out of range, a sample is NaN, infinite or far beyond full scale, the
/// audio exceeds 4 GiB, or the file cannot be written.
pub fn write_wav_float(path: impl AsRef<Path>, signal: &Signal) -> Result<()> {
    write(path.as_ref(), signal, SampleFormat::Float, |sample| sample)
}

fn write<S: hound::Sample>(
    path: &Path,
    signal: &Signal,
    sample_format: SampleFormat,
    encode: impl Fn(f32) -> S,
) -> Result<()> {
    write_atomically(path, |file| {
        check_rate(signal.sample_rate)?;
        check_samples(&signal.samples)?;
        if (signal.samples.len() * size_of::<S>()) as u64 > u64::from(u32::MAX - 1024) {
            return Err(Error::Limit("a WAV file holds at most 4 GiB".into()));
        }
        let bits_per_sample = 8 * size_of::<S>() as u16;
        let spec = WavSpec {
            channels: 1,
            sample_rate: signal.sample_rate,
            bits_per_sample,
            sample_format,
        };
        let written = WavWriter::new(file, spec).and_then(|mut writer| {
            signal.samples.iter().try_for_each(|&sample| writer.write_sample(encode(sample)))?;
            writer.finalize()
        });
        written.map_err(|error| match error {
            hound::Error::IoError(error) => error.into(),
            other => Error::Unsupported(other.to_string()),
        })
    })
}
