//! Identifies a file's audio, and finds its length, without decoding it.

use std::fs::File;
use std::hash::Hasher;
use std::io::Cursor;
use std::path::Path;

use genrekit_core::{Error, Result};

use crate::Decoder;
use crate::container::Container;
use crate::packets::{Source, Step};
use crate::stream::catch_panic;

/// Feeds a file's audio to `hasher`, and returns its length in seconds.
///
/// The hash does not depend on the file's name or tags. Where genrekit can read the packets, they are
/// hashed as they are, which is much faster than decoding. It fails if the file is not audio, but
/// may accept a damaged one.
pub fn scan<H: Hasher + Clone>(path: impl AsRef<Path>, hasher: &mut H) -> Result<f64> {
    let path = path.as_ref();
    let file = File::open(path).map_err(|error| Error::from(error).in_file(path))?;
    scan_either(Box::new(file), || Decoder::open(path), hasher)
}

/// Does what [`scan`] does, for a file that is in memory.
pub fn scan_bytes<H: Hasher + Clone>(file: &[u8], hasher: &mut H) -> Result<f64> {
    scan_either(Box::new(Cursor::new(file)), || Decoder::from_bytes(file), hasher)
}

fn scan_either<'a, H: Hasher + Clone>(
    source: Source<'a>,
    open: impl FnOnce() -> Result<Decoder<'a>>,
    hasher: &mut H,
) -> Result<f64> {
    let mut of_packets = hasher.clone();
    if let Ok(Some(seconds)) = catch_panic(|| hash_packets(source, &mut of_packets)) {
        *hasher = of_packets;
        return Ok(seconds);
    }
    let (decoder, mut count) = (open()?, 0);
    let rate = decoder.sample_rate();
    hasher.write(&rate.to_le_bytes());
    decoder.for_each_chunk(|chunk| {
        count += chunk.len();
        hasher.write(bytemuck::cast_slice(chunk));
        Ok(())
    })?;
    Ok(count as f64 / f64::from(rate))
}

/// Hashes all that decides the samples. It returns `None` if the packets do not give the length.
fn hash_packets(source: Source, hasher: &mut impl Hasher) -> Result<Option<f64>> {
    let (mut packets, mut seconds) = (Container::identify(source)?.open()?, 0.0);
    let mut step = Step::NewCodec;
    loop {
        match step {
            Step::NewCodec => {
                let (codec, kept) = (packets.codec()?, packets.trimmed_range().unwrap_or_default());
                let channels = codec.channels.map_or(0, |channels| channels.count() as u32);
                let sizes = [codec.sample_rate.unwrap_or_default(), channels];
                hasher.write(sizes.map(u32::to_le_bytes).as_flattened());
                hasher.write([kept.start, kept.end].map(f64::to_le_bytes).as_flattened());
                hasher.write(&codec.extra_data.unwrap_or_default());
            }
            Step::Packet(packet) => {
                let Some(length) = packets.seconds_in(&packet) else { return Ok(None) };
                seconds += length;
                let trimmed = [packet.trim_start.get(), packet.trim_end.get()];
                hasher.write(trimmed.map(u64::to_le_bytes).as_flattened());
                hasher.write(&packet.data);
            }
            Step::End => break,
        }
        step = packets.next()?;
    }
    // A file that is cut off must not pass for a whole one that happens to end there.
    packets.check_complete(seconds)?;
    Ok(Some(seconds).filter(|&seconds| seconds > 0.0))
}
