use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use genrekit_core::{Error, Result, Signal};
use genrekit_formats::Family;
use symphonia::core::io::ReadOnlySource;

use crate::container::Container;
use crate::excerpts::Excerpts;
use crate::packets::Source;
use crate::stream::{Origin, SharedBytes, Stream};
use crate::{Resampler, ffmpeg};

/// Decodes a whole file to mono at `sample_rate`, like `librosa.load(path, sr=sample_rate)`.
///
/// It fails if `sample_rate` is out of range, or if the file is unreadable, unsupported, empty,
/// truncated or damaged.
pub fn load(path: impl AsRef<Path>, sample_rate: u32) -> Result<Signal> {
    Decoder::open(path)?.resampled(sample_rate)?.read_all()
}

/// The tags that ffmpeg finds in a file, as lower-case names with their values.
///
/// This is for CAF, Matroska and the formats that only ffmpeg decodes, such as WMA. The result is
/// empty for any other file, or if ffmpeg is not installed.
pub fn tags_from_ffmpeg(path: &Path) -> Vec<(String, String)> {
    let container = File::open(path).ok().and_then(|file| Container::identify(Box::new(file)).ok());
    let has_only_such_tags = |container: &Container| {
        matches!(container.format.family, Family::Caf | Family::Matroska | Family::Other)
    };
    container
        .filter(has_only_such_tags)
        .map(|container| ffmpeg::tags(path, container.format))
        .unwrap_or_default()
}

/// Decodes audio to a stream of mono samples, at the source's initial sample rate unless
/// [resampled](Decoder::resampled).
///
/// A source that is empty, more than 5% short of the length that it states, or more than 5%
/// undecodable gives an error when its end is reached.
pub struct Decoder<'a> {
    stream: Stream<'a>,
    path: Option<PathBuf>,
    sample_rate: u32,
    resampler: Option<Resampler>,
    decoded: Vec<f32>,
    chunk: Vec<f32>,
    ended: bool,
}

impl<'a> Decoder<'a> {
    /// Opens a file. All errors, including those of later reads, name the file.
    ///
    /// It fails if the file cannot be read, has a damaged header, or is in an unsupported format.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::open_file(path.as_ref(), None)
    }

    /// Opens a file, to decode only the `seconds` in the middle of each `period`. The excerpts follow
    /// each other in the output.
    ///
    /// The audio between them is read but not decoded, so a truncated file is still an error. It
    /// fails as [`Decoder::open`] does, and if the excerpts would be under a second apart.
    pub fn open_excerpts(path: impl AsRef<Path>, seconds: f64, period: f64) -> Result<Self> {
        Self::open_file(path.as_ref(), Some(Excerpts::new(seconds, period)?))
    }

    fn open_file(path: &Path, excerpts: Option<Excerpts>) -> Result<Self> {
        let open = || {
            if path.is_dir() {
                path.read_dir()?;
                return Err(Error::Unsupported("a folder where an audio file was expected".into()));
            }
            let origin = if path.is_file() { Origin::File(path.to_owned()) } else { Origin::Pipe };
            Self::new(Box::new(File::open(path)?), origin, excerpts)
        };
        let decoder = open().map_err(|error| error.in_file(path))?;
        Ok(Self { path: Some(path.to_owned()), ..decoder })
    }

    /// Opens a file that is already in memory. For a format that needs ffmpeg, the bytes are copied
    /// to a temporary file.
    ///
    /// It fails if the bytes are empty, have a damaged header, or are in an unsupported format, or
    /// if the temporary file cannot be written.
    pub fn from_bytes(bytes: impl AsRef<[u8]> + Send + Sync + 'a) -> Result<Self> {
        let bytes = SharedBytes(Arc::new(bytes));
        Self::new(bytes.source(), Origin::Memory(bytes), None)
    }

    /// Opens a pipe, a socket or any other reader.
    ///
    /// It fails if reading fails, the header is damaged, or the format is unsupported. It also
    /// fails for an MP4 file whose index comes after its audio, and for any format that needs
    /// ffmpeg: use [`Decoder::from_bytes`] for those.
    pub fn from_reader(reader: impl Read + Send + Sync + 'a) -> Result<Self> {
        Self::new(Box::new(ReadOnlySource::new(reader)), Origin::Pipe, None)
    }

    fn new(source: Source<'a>, origin: Origin<'a>, excerpts: Option<Excerpts>) -> Result<Self> {
        let stream = Stream::open(source, origin, excerpts)?;
        Ok(Self {
            sample_rate: stream.sample_rate,
            stream,
            path: None,
            resampler: None,
            decoded: Vec::new(),
            chunk: Vec::new(),
            ended: false,
        })
    }

    /// Resamples the output to `sample_rate`. Call it before the first read.
    ///
    /// It fails if `sample_rate` is out of range.
    pub fn resampled(self, sample_rate: u32) -> Result<Self> {
        let from = self.stream.sample_rate;
        let resampler = (from != sample_rate).then(|| Resampler::new(from, sample_rate));
        Ok(Self { sample_rate, resampler: resampler.transpose()?, ..self })
    }

    /// The sample rate of the decoder's output, in Hz.
    pub fn sample_rate(&self) -> u32 {
        self.sample_rate
    }

    /// The duration that the source's header states, if it states one.
    pub fn stated_seconds(&self) -> Option<f64> {
        self.stream.stated_seconds
    }

    /// Decodes the next chunk, which is never empty. Returns `None` after the end or after an
    /// error.
    ///
    /// It fails if the source is unreadable, unsupported, empty, truncated or damaged.
    pub fn next_chunk(&mut self) -> Result<Option<&[f32]>> {
        self.chunk.clear();
        while self.chunk.is_empty() && !self.ended {
            self.advance()?;
        }
        Ok((!self.chunk.is_empty()).then_some(&self.chunk))
    }

    /// Calls `visit` with each remaining chunk. It fails as soon as [`Decoder::next_chunk`] or
    /// `visit` does.
    pub fn for_each_chunk(mut self, mut visit: impl FnMut(&[f32]) -> Result<()>) -> Result<()> {
        while let Some(chunk) = self.next_chunk()? {
            visit(chunk)?;
        }
        Ok(())
    }

    /// Decodes all the remaining samples.
    ///
    /// It fails if the source is unreadable, unsupported, empty, truncated or damaged.
    pub fn read_all(self) -> Result<Signal> {
        self.read_part(0.0, None)
    }

    /// Skips `offset` seconds, then decodes `duration` seconds, or to the end if that is `None`.
    ///
    /// It fails if either is negative or NaN, or if [`Decoder::next_chunk`] would. Later audio is
    /// never decoded, so damage there causes no error.
    pub fn read_part(mut self, offset: f64, duration: Option<f64>) -> Result<Signal> {
        let count = |name, seconds: f64| match seconds {
            0.0.. => Ok((seconds * f64::from(self.sample_rate)) as usize),
            _ => Err(Error::parameter(name, format!("must be at least 0 s, not {seconds}"))),
        };
        let mut unwanted = count("offset", offset)?;
        let wanted = count("duration", duration.unwrap_or(f64::INFINITY))?;
        self.chunk.clear();
        while !self.ended && self.chunk.len() < wanted {
            self.advance()?;
            unwanted -= self.chunk.drain(..unwanted.min(self.chunk.len())).len();
        }
        self.chunk.truncate(wanted);
        Ok(Signal { samples: self.chunk, sample_rate: self.sample_rate })
    }

    /// Appends one packet's worth of output to `chunk`.
    fn advance(&mut self) -> Result<()> {
        let target = if self.resampler.is_some() { &mut self.decoded } else { &mut self.chunk };
        let more = self.stream.read(target);
        self.ended = !matches!(more, Ok(true));
        more.map_err(|error| match &self.path {
            Some(path) => error.in_file(path),
            None => error,
        })?;
        if let Some(resampler) = &mut self.resampler {
            resampler.push(&self.decoded, &mut self.chunk);
            self.decoded.clear();
        }
        if let Some(resampler) = self.resampler.take_if(|_| self.ended) {
            resampler.finish(&mut self.chunk);
        }
        Ok(())
    }
}
