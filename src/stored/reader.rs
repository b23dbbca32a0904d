//! Runs a model on files through the cache.

use std::path::Path;

use genrekit_core::{AudioModel, Result, Signal};
use genrekit_store::Table;

use super::cache::{Cache, CachedFile, key};
use crate::predict::batch::{self, FileProgress};
use crate::predict::classify::summarize;
use crate::predict::excerpts::fold_windows;
use crate::predict::prediction::Prediction;
use crate::predict::song::{Genres, Summary, decide};
use crate::predict::votes::decibels;

/// A window's level in decibels and its [analysis](AudioModel::analyse), or `None` if it is silent.
pub(crate) type Analysed = Option<(i32, Vec<f32>)>;

pub(crate) struct Reader<'a, M: ?Sized> {
    pub model: &'a M,
    pub cache: &'a Cache,
    /// The key of the model and its windows, if its analyses are cached.
    key: Option<u64>,
}

impl<'a, M: AudioModel + ?Sized> Reader<'a, M> {
    pub fn new(model: &'a M, cache: &'a Cache) -> Self {
        let windows = (model.sample_rate(), model.window_seconds().to_bits());
        let name = cache.0.as_ref().and_then(|_| model.cache_key());
        Self { model, cache, key: name.map(|name| key((name, windows))) }
    }

    /// The prediction or the embedding of a file. Errors name the file.
    pub fn summarize<S: Summary>(
        &self,
        file: &mut CachedFile,
        progress: &FileProgress,
    ) -> Result<S::Output> {
        let (model, path) = (self.model, file.path);
        if self.key.is_none() || !file.is_cacheable() {
            return summarize::<S>(model, path, progress);
        }
        let hear = |allows_excerpts| {
            let ((windows, is_of_excerpts), mut summary) =
                (self.analyse(file, progress, allows_excerpts)?, S::default());
            for window in windows {
                let scored = window.map(|(level, values)| {
                    model.score_analysis(&values).map(|scores| (level, scores))
                });
                summary.add(model, scored.transpose()?)?;
            }
            Ok((summary, is_of_excerpts))
        };
        decide(model, hear).map_err(|error| error.in_file(path))
    }

    /// The analysis of each of a file's windows, and whether those are of excerpts. Errors name the file.
    pub fn analyse(
        &self,
        file: &mut CachedFile,
        progress: &FileProgress,
        allows_excerpts: bool,
    ) -> Result<(Vec<Analysed>, bool)> {
        let place = self.cache.0.as_ref().zip(self.key).filter(|_| file.is_cacheable());
        let place = place.and_then(|(store, model)| {
            Some((store, key((model, allows_excerpts, file.audio().ok()?))))
        });
        if let Some(found) = place.and_then(|(store, key)| store.get(Table::Analyses, key, decode))
        {
            return Ok(found);
        }
        let add = |windows: &mut Vec<Analysed>, window: &Signal| {
            let values = (!window.is_silent()).then(|| self.model.analyse(window)).transpose()?;
            windows.push(values.map(|values| (decibels(window), values)));
            Ok(())
        };
        let (windows, is_of_excerpts) =
            fold_windows(self.model, file.path, progress, allows_excerpts, add)?;
        if let Some((store, key)) = place.filter(|_| file.is_current()) {
            store.put(Table::Analyses, key, &encode(&windows, is_of_excerpts));
        }
        Ok((windows, is_of_excerpts))
    }
}

/// After a flag for excerpts, each window is its level, its number of values and those values, in
/// this machine's byte order. The number is -1 for a silent window.
fn encode(windows: &[Analysed], is_of_excerpts: bool) -> Vec<u8> {
    let mut bytes = vec![is_of_excerpts.into()];
    for window in windows {
        let head = window.as_ref().map_or([0, -1], |(level, values)| [*level, values.len() as i32]);
        bytes.extend_from_slice(bytemuck::cast_slice(&head));
        window.iter().for_each(|(_, values)| bytes.extend_from_slice(bytemuck::cast_slice(values)));
    }
    bytes
}

fn decode(mut bytes: &[u8]) -> Option<(Vec<Analysed>, bool)> {
    let (mut windows, is_of_excerpts) = (Vec::new(), *bytes.split_off_first()? != 0);
    while !bytes.is_empty() {
        let [level, count]: [i32; 2] = bytemuck::pod_read_unaligned(bytes.split_off(..8)?);
        windows.push(match usize::try_from(count) {
            Ok(count) => {
                let values = bytes.split_off(..count.checked_mul(4)?)?.as_chunks().0;
                Some((level, values.iter().copied().map(f32::from_ne_bytes).collect()))
            }
            Err(_) => None,
        });
    }
    Some((windows, is_of_excerpts))
}

impl Cache {
    /// Classifies files as [`Classify::classify_files`](crate::Classify::classify_files) does, but
    /// decodes only those whose audio is not in the cache. It fails as that method does.
    pub fn classify_files<'a, P: AsRef<Path> + Sync>(
        &self,
        model: &(impl AudioModel + ?Sized),
        paths: &'a [P],
        progress: impl Fn(f64) + Sync,
        emit: impl FnMut(&'a P, Result<Prediction>) -> Result<()>,
    ) -> Result<()> {
        model.check_takes_audio()?;
        let reader = Reader::new(model, self);
        let work = |path: &P, progress: &FileProgress| {
            reader.summarize::<Genres>(&mut self.file(path.as_ref()), progress)
        };
        batch::run(paths, progress, work, emit)
    }
}
