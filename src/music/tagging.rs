//! Writes a model's genres into songs' tags.

use std::path::Path;
use std::sync::Mutex;

use genrekit_core::{AudioModel, Classifier, Error, FrontEnd, Result, check_range};
use genrekit_support::parallel;

use super::albums;
use super::tag_options::{TagOptions, Tagging};
use super::tag_song::Run;
use crate::model::trained::Model;
use crate::stored::history::OwnTags;
use crate::stored::reader::Reader;

/// Tags MP3, FLAC, Ogg, M4A, WAV and AIFF files with a model's most likely genre, in parallel, and
/// passes each result to `emit` in order. `progress` is told the fraction that is done.
///
/// Each write is first recorded for [`undo_tags`](crate::undo_tags). The file is then replaced
/// atomically, and only if its audio is unchanged. A bad file's error goes to `emit` too.
///
/// It fails if `emit` does, if the options are out of range, if the history cannot be used, if the
/// model cannot classify audio, or if none of its labels is a genre.
pub fn tag_files<'a, P: AsRef<Path> + Sync>(
    model: &(impl AudioModel + ?Sized),
    paths: &'a [P],
    options: &TagOptions,
    progress: impl Fn(f64) + Sync,
    mut emit: impl FnMut(&'a P, Result<Tagging>) -> Result<()>,
) -> Result<()> {
    model.check_takes_audio()?;
    if model.labels().iter().all(|label| model.genre_tag(label).is_none()) {
        return Err(Error::Unsuitable("none of the model's labels is a genre".into()));
    }
    check_range("minimum confidence", options.min_confidence, 0.0, 1.0)?;
    let own = OwnTags::open(options.history.as_deref())?;
    if options.write {
        own.history.create()?;
    }
    let run = Run { reader: Reader::new(model, &options.cache), options, own };
    for batch in albums::batches(paths) {
        let own_paths = &paths[batch.clone()];
        let (songs, states): (Vec<_>, Vec<_>) =
            parallel::map(own_paths, |path| run.inspect(path.as_ref())).into_iter().unzip();
        let report =
            |done| progress((batch.start as f64 + done * batch.len() as f64) / paths.len() as f64);
        let predictions = albums::predict(&run.reader, &songs, report)?;
        // Each job is moved to the thread that does it.
        let jobs = Vec::from_iter(
            own_paths
                .iter()
                .zip(states.into_iter().zip(predictions).map(|job| Mutex::new(Some(job)))),
        );
        let work = |(path, job): &(&P, Mutex<Option<_>>)| {
            let (state, prediction) =
                job.lock().ok().and_then(|mut job| job.take()).expect("a job runs once");
            run.finish(path.as_ref(), state, prediction).map_err(|error| error.in_file(path))
        };
        parallel::for_each(&jobs, work, |(path, _), outcome| emit(path, outcome))?;
    }
    Ok(())
}

impl<F: FrontEnd, C: Classifier> Model<F, C> {
    /// Tags files with this model's most likely genre, as the function [`tag_files`] describes. It
    /// fails as that function does.
    pub fn tag_files<'a, P: AsRef<Path> + Sync>(
        &self,
        paths: &'a [P],
        options: &TagOptions,
        progress: impl Fn(f64) + Sync,
        emit: impl FnMut(&'a P, Result<Tagging>) -> Result<()>,
    ) -> Result<()> {
        tag_files(self, paths, options, progress, emit)
    }
}
