//! A file's mono samples at one rate, from our own decoders or, where those fail, from ffmpeg.

use std::io::{self, Cursor, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::Arc;

use genrekit_core::{Error, Result, check_samples};
use genrekit_formats::{Family, Format};
use tempfile::TempPath;

use crate::Resampler;
use crate::container::Container;
use crate::cut_off::Completeness;
use crate::excerpts::Excerpts;
use crate::ffmpeg::Ffmpeg;
use crate::mono::MonoStream;
use crate::packets::Source;

/// The most packets that are decoded on opening, to find out whether AAC is HE-AAC.
const MAX_TRIAL_PACKETS: usize = 1000;

/// Where a source came from, which decides whether ffmpeg can read it again.
pub(crate) enum Origin<'a> {
    File(PathBuf),
    Memory(SharedBytes<'a>),
    Pipe,
}

#[derive(Clone)]
pub(crate) struct SharedBytes<'a>(pub Arc<dyn AsRef<[u8]> + Send + Sync + 'a>);

impl AsRef<[u8]> for SharedBytes<'_> {
    fn as_ref(&self) -> &[u8] {
        (*self.0).as_ref()
    }
}

impl<'a> SharedBytes<'a> {
    pub fn source(&self) -> Source<'a> {
        Box::new(Cursor::new(self.clone()))
    }
}

pub(crate) struct Stream<'a> {
    mono: MonoStream<'a>,
    fallback: Fallback<'a>,
    /// The rate that the file starts with. Parts at another rate are converted to it.
    pub sample_rate: u32,
    pub stated_seconds: Option<f64>,
    resampler: Option<Resampler>,
    /// The samples that were decoded on opening, and whether more follow.
    trial: Option<(Vec<f32>, bool)>,
    decoded: Vec<f32>,
    /// The samples returned so far, and how many to drop because ffmpeg restarts from the
    /// beginning.
    returned: usize,
    to_drop: usize,
}

impl<'a> Stream<'a> {
    pub fn open(
        source: Source<'a>,
        origin: Origin<'a>,
        excerpts: Option<Excerpts>,
    ) -> Result<Self> {
        let container = Container::identify(source)?;
        let (format, completeness) = (container.format, container.completeness.clone());
        let mut fallback =
            Fallback { origin: Some(origin), format, completeness, excerpts, copy: None };
        let own = catch_panic(|| {
            let mut stream = MonoStream::new(container.open()?, excerpts)?;
            let trial = Self::try_first_packets(&mut stream)?;
            Ok((stream, trial))
        });
        let (mono, trial) = own.or_else(|error| fallback.start(error).map(|mono| (mono, None)))?;
        Ok(Self {
            sample_rate: mono.sample_rate,
            stated_seconds: mono.stated_seconds(),
            mono,
            fallback,
            resampler: None,
            trial,
            decoded: Vec::new(),
            returned: 0,
            to_drop: 0,
        })
    }

    /// HE-AAC has twice the rate that it states, so it must be detected before the rate is
    /// reported.
    fn try_first_packets(mono: &mut MonoStream) -> Result<Option<(Vec<f32>, bool)>> {
        let (mut samples, rate) = (Vec::new(), mono.sample_rate);
        let mut has_more = None;
        for _ in 0..MAX_TRIAL_PACKETS {
            if has_more == Some(false) || !mono.may_be_he_aac() || mono.sample_rate != rate {
                break;
            }
            has_more = Some(mono.read(&mut samples)?);
        }
        Ok(has_more.map(|has_more| (samples, has_more)))
    }

    /// Appends the next samples, if any are ready, to `out`. Returns false at the end.
    pub fn read(&mut self, out: &mut Vec<f32>) -> Result<bool> {
        let start = out.len();
        let rate = if self.trial.is_some() { self.sample_rate } else { self.mono.sample_rate };
        let target = if self.resampler.is_some() { &mut self.decoded } else { &mut *out };
        let outcome = match self.trial.take() {
            Some((samples, has_more)) => {
                target.extend(samples);
                Ok(has_more)
            }
            None => catch_panic(|| self.mono.read(target)),
        };
        if let Some(resampler) = &mut self.resampler {
            resampler.push(&self.decoded, out);
            self.decoded.clear();
        }
        if outcome.as_ref().ok() != Some(&true) || self.mono.sample_rate != rate {
            self.resampler.take().into_iter().for_each(|resampler| resampler.finish(out));
        }
        check_samples(&out[start..])?;
        self.to_drop -= out.drain(start..(start + self.to_drop).min(out.len())).len();
        self.returned += out.len() - start;

        match outcome {
            Ok(true) => {}
            Ok(false) => match self.mono.check_complete() {
                // In an empty WAV file, ffmpeg would take the tags for samples.
                Err(error @ (Error::Empty(_) | Error::Malformed(_)))
                    if self.returned == 0 && self.fallback.format.family != Family::Wav =>
                {
                    self.mono = self.fallback.start(error)?;
                }
                checked => return checked.map(|()| false),
            },
            Err(error) => (self.mono, self.to_drop) = (self.fallback.start(error)?, self.returned),
        }
        if self.resampler.is_none() && self.mono.sample_rate != self.sample_rate {
            self.resampler = Some(Resampler::new(self.mono.sample_rate, self.sample_rate)?);
        }
        Ok(true)
    }
}

/// What is needed to decode the file again with ffmpeg.
struct Fallback<'a> {
    /// `None` once ffmpeg has been tried.
    origin: Option<Origin<'a>>,
    format: Format,
    completeness: Completeness,
    excerpts: Option<Excerpts>,
    /// A temporary copy of a file in memory, so that ffmpeg can seek in it.
    copy: Option<TempPath>,
}

impl<'a> Fallback<'a> {
    /// Starts decoding with ffmpeg, after our own decoders have failed with `error`.
    fn start(&mut self, error: Error) -> Result<MonoStream<'a>> {
        let origin =
            self.origin.take().filter(|_| !matches!(error, Error::Io(_) | Error::Limit(_)));
        let Some(origin) = origin else { return Err(error) };
        let path = match origin {
            _ if self.format.demuxer.is_empty() => return Err(error),
            _ if cfg!(target_family = "wasm") => {
                return Err(self.explain(error, "ffmpeg, which a browser cannot run"));
            }
            Origin::Pipe => return Err(self.explain(error, "ffmpeg, which is not used on a pipe")),
            Origin::File(path) => path,
            Origin::Memory(bytes) => self.copy.insert(write_copy(bytes.as_ref())?).to_path_buf(),
        };
        match Ffmpeg::open(&path, self.format, self.completeness.clone()) {
            Ok(Some(ffmpeg)) => MonoStream::new(Box::new(ffmpeg), self.excerpts),
            Ok(None) => Err(self.explain(error, "ffmpeg; install it, and put it on the PATH")),
            Err(failure) => {
                self.completeness.check()?;
                Err(if matches!(error, Error::Unsupported(_)) { failure } else { error })
            }
        }
    }

    /// Adds the format's name and the `remedy` to an error that ffmpeg might have avoided.
    fn explain(&self, error: Error, remedy: &str) -> Error {
        let name = self.format.name;
        match (error, self.completeness.check()) {
            (Error::Unsupported(what), _) if what == name => {
                Error::Unsupported(format!("{name} needs {remedy}"))
            }
            (Error::Unsupported(what), Ok(())) => {
                Error::Unsupported(format!("{name} with {what} needs {remedy}"))
            }
            (_, Err(cut_off)) => cut_off,
            (Error::Malformed(what), _) => {
                Error::Malformed(format!("{what}; this {name} file may be read by {remedy}"))
            }
            (error, _) => error,
        }
    }
}

fn write_copy(bytes: &[u8]) -> io::Result<TempPath> {
    let mut file = tempfile::NamedTempFile::new()?;
    file.write_all(bytes).map(|()| file.into_temp_path())
}

/// symphonia can panic on corrupt input, and one bad file must not end a batch.
pub(crate) fn catch_panic<T>(decode: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(decode))
        .unwrap_or_else(|_| Err(Error::Malformed("the decoder failed on corrupt data".into())))
}
