//! Tagging, undoing, checking and similar songs. Results are the JSON that the command prints.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use genrekit::library::expand_playlists;
use genrekit::{
    CheckOptions, EncoderOptions, GenreTagOptions, Library, LibraryOptions, TagOptions,
};
use pyo3::prelude::*;

use crate::errors::{detached, interruptible};
use crate::model::{Model, encoder_options, json};
use crate::options::{cache, with_jobs};

type Jobs = Option<NonZeroUsize>;
/// Files with their results, and warnings.
type Listing = (Vec<(std::ffi::OsString, String)>, Vec<String>);

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Tagging {
    write: bool,
    overwrite: bool,
    refresh: bool,
    min_confidence: f32,
    by_album: bool,
    second_genre: bool,
    moods: bool,
    cache: bool,
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Search {
    top: usize,
    other_artists: bool,
    artists: Option<PathBuf>,
    root: Option<PathBuf>,
    encoder: Option<String>,
    features: bool,
    whole_songs: bool,
    cache: bool,
}

fn line(outcome: genrekit::Result<impl serde::Serialize>) -> String {
    outcome.map_or_else(|error| json(serde_json::json!({"error": error.kind().to_string()})), json)
}

#[pyfunction]
pub fn tag(
    py: Python,
    model: &Model,
    paths: Vec<PathBuf>,
    options: Tagging,
    jobs: Jobs,
) -> PyResult<Vec<String>> {
    let Tagging {
        write, overwrite, refresh, min_confidence, by_album, second_genre, moods, ..
    } = options;
    let mut lines = Vec::new();
    interruptible(py, |check| {
        let cache = cache(options.cache);
        let options = TagOptions {
            write,
            overwrite,
            refresh,
            min_confidence,
            by_album,
            second_genre,
            moods,
            cache,
            history: None,
        };
        let emit = |_, outcome| {
            lines.push(line(outcome));
            check()
        };
        with_jobs(jobs, || genrekit::tag_files(model.audio(), &paths, &options, |_| {}, emit))
    })?;
    Ok(lines)
}

#[pyfunction]
pub fn undo(
    py: Python,
    paths: Vec<PathBuf>,
    write: bool,
    uses_cache: bool,
    jobs: Jobs,
) -> PyResult<Vec<String>> {
    let mut lines = Vec::new();
    interruptible(py, |check| {
        let options = TagOptions { write, cache: cache(uses_cache), ..Default::default() };
        let emit = |_, outcome| {
            lines.push(line(outcome));
            check()
        };
        with_jobs(jobs, || genrekit::undo_tags(&paths, &options, |_| {}, emit))
    })?;
    Ok(lines)
}

#[pyfunction]
pub fn check(
    py: Python,
    model: &Model,
    paths: Vec<PathBuf>,
    max_probability: f32,
    aliases: Option<PathBuf>,
    uses_cache: bool,
    jobs: Jobs,
) -> PyResult<Listing> {
    let run = || {
        let tags = GenreTagOptions { aliases, ..Default::default() };
        let options = CheckOptions { max_probability, tags, cache: cache(uses_cache) };
        match model.trained() {
            Ok(model) => model.check_tags(&paths, &options, |_| {}),
            Err(_) => genrekit::check_tags(model.audio(), &paths, &options, |_| {}),
        }
    };
    let check = detached(py, || with_jobs(jobs, run))?;
    let notes = check.skipped.iter().map(ToString::to_string).chain(check.notes).collect();
    Ok((check.doubts.iter().map(|doubt| (doubt.path.clone().into(), json(doubt))).collect(), notes))
}

#[pyfunction]
pub fn similar(
    py: Python,
    songs: Vec<PathBuf>,
    library: PathBuf,
    search: Search,
    jobs: Jobs,
) -> PyResult<Listing> {
    let run = || {
        let songs = expand_playlists(&songs)?;
        let built_in =
            EncoderOptions::built_in().name.filter(|_| library.is_dir() && !search.features);
        let encoder =
            search.encoder.or(built_in).map(|name| encoder_options(Some(name), search.whole_songs));
        let options = LibraryOptions {
            artists: search.artists,
            root: search.root,
            cache: cache(search.cache),
        };
        let (mut skipped, mut bad_songs) = (Vec::new(), Vec::new());
        let library = Library::open_with_encoder(
            &library,
            &options,
            encoder.as_ref(),
            |_| {},
            |error| skipped.push(error),
        )?;
        let found = library.similar_to_any(&songs, search.top, search.other_artists, |error| {
            bad_songs.push(error)
        })?;
        if bad_songs.len() == songs.len() && !songs.is_empty() {
            return Err(bad_songs.swap_remove(0));
        }
        let notes = skipped.iter().chain(&bad_songs).map(ToString::to_string).collect();
        Ok((found.iter().map(|track| (track.path.clone().into(), json(track))).collect(), notes))
    };
    detached(py, || with_jobs(jobs, run))
}
