//! Lets the tracks of an album inform each other's genres.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::path::Path;

use genrekit_core::{AudioModel, Result, fold_name};
use genrekit_library::SongTags;
use genrekit_support::parallel;

use crate::extract::artists::artist_and_album_in;
use crate::predict::batch::{self, FileProgress};
use crate::predict::prediction::Prediction;
use crate::predict::song::Genres;
use crate::stored::cache::Cache;
use crate::stored::reader::Reader;

/// The weight of the album's mean in a track's probabilities. The rest is the track's own.
const ALBUM_WEIGHT: f32 = 0.8;
/// The fewest files that are worked on together. Their results appear when all are classified.
const MIN_BATCH: usize = 128;

/// An album's folder, title and artist.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Album<'a>(&'a Path, String, String);

impl<'a> Album<'a> {
    /// A track of a compilation has none, and neither has speech or a track that lacks either tag.
    pub fn of(path: &'a Path, tags: &SongTags) -> Option<Self> {
        let names = artist_and_album_in(tags);
        let title = names.album.filter(|_| !tags.is_compilation() && tags.spoken().is_none())?;
        Some(Self(album_folder(path), fold_name(&title), fold_name(&names.artist?)))
    }
}

/// A file's folder, or the one above if that is named like `CD1` or `Disc 2`.
fn album_folder(path: &Path) -> &Path {
    let folder = path.parent().unwrap_or(path);
    let name = folder.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let word = name.trim_end_matches(|letter: char| !letter.is_alphabetic());
    folder.parent().filter(|_| matches!(word, "cd" | "disc" | "disk")).unwrap_or(folder)
}

/// Cuts a list into batches, and keeps all the files of an album's folder in one.
pub(super) fn batches(paths: &[impl AsRef<Path>]) -> Vec<Range<usize>> {
    let folders = Vec::from_iter(paths.iter().map(|path| album_folder(path.as_ref()).as_os_str()));
    let ends: HashMap<_, usize> = folders.iter().zip(1..).collect();
    let (mut batches, mut next) = (Vec::new(), 0..0);
    for (folder, count) in folders.iter().zip(1..) {
        next.end = next.end.max(ends[folder]);
        if next.end == count && (next.len() >= MIN_BATCH || count == paths.len()) {
            batches.push(std::mem::replace(&mut next, count..count));
        }
    }
    batches
}

/// One file of a batch.
pub(super) struct Song<'a> {
    pub path: &'a Path,
    pub album: Option<Album<'a>>,
    pub is_wanted: bool,
}

/// The prediction for each song that is wanted, and for the other tracks of its album.
pub(super) fn predict(
    reader: &Reader<impl AudioModel + ?Sized>,
    songs: &[Song],
    progress: impl Fn(f64) + Sync,
) -> Result<Vec<Option<Result<Prediction>>>> {
    let wanted: HashSet<_> =
        songs.iter().filter(|song| song.is_wanted).flat_map(|song| &song.album).collect();
    let work = |song: &Song, progress: &FileProgress| {
        let is_needed =
            song.is_wanted || song.album.as_ref().is_some_and(|album| wanted.contains(album));
        is_needed.then(|| reader.summarize::<Genres>(&mut reader.cache.file(song.path), progress))
    };
    let mut predictions = Vec::new();
    batch::run(songs, progress, work, |_, prediction| {
        predictions.push(prediction);
        Ok(())
    })?;
    let mut albums = HashMap::<_, Vec<_>>::new();
    for (song, prediction) in songs.iter().zip(&mut predictions) {
        if let (Some(album), Some(Ok(prediction @ Prediction { reason: None, .. }))) =
            (&song.album, prediction)
        {
            albums.entry(album).or_default().push(prediction);
        }
    }
    albums.values_mut().filter(|tracks| tracks.len() > 1).for_each(|tracks| blend(tracks));
    Ok(predictions)
}

fn blend(tracks: &mut [&mut Prediction]) {
    tracks.iter_mut().for_each(|track| track.genres.sort_by(|a, b| a.label.cmp(&b.label)));
    for label in 0..tracks[0].genres.len() {
        let mean = tracks.iter().map(|track| track.genres[label].probability).sum::<f32>()
            / tracks.len() as f32;
        for track in tracks.iter_mut() {
            let own = &mut track.genres[label].probability;
            *own += ALBUM_WEIGHT * (mean - *own);
        }
    }
    tracks
        .iter_mut()
        .for_each(|track| track.genres.sort_by(|a, b| b.probability.total_cmp(&a.probability)));
}

/// Classifies files so that the tracks of an album inform each other, and passes each result to `emit`
/// in order. `progress` is told the fraction that is done.
///
/// An album is the tracks among `paths` with one folder, album tag and artist, unless they are marked
/// as a compilation. It fails as [`Classify::classify_files`](crate::Classify::classify_files) does.
pub fn classify_albums<'a, P: AsRef<Path> + Sync>(
    model: &(impl AudioModel + ?Sized),
    paths: &'a [P],
    cache: &Cache,
    progress: impl Fn(f64) + Sync,
    mut emit: impl FnMut(&'a P, Result<Prediction>) -> Result<()>,
) -> Result<()> {
    model.check_takes_audio()?;
    let reader = Reader::new(model, cache);
    for batch in batches(paths) {
        let songs = parallel::map(&paths[batch.clone()], |path| {
            let (path, tags) = (path.as_ref(), cache.file(path.as_ref()).tags());
            Song { path, album: tags.ok().and_then(|tags| Album::of(path, &tags)), is_wanted: true }
        });
        let report =
            |done| progress((batch.start as f64 + done * batch.len() as f64) / paths.len() as f64);
        let predictions = predict(&reader, &songs, report)?.into_iter().flatten();
        paths[batch].iter().zip(predictions).try_for_each(|(path, found)| emit(path, found))?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_batch_ends_only_after_the_last_file_of_its_albums() {
        let mut paths = Vec::from_iter((0..400).map(|track| format!("{}/{track}.mp3", track / 10)));
        assert_eq!(batches(&paths), [0..130, 130..260, 260..390, 390..400]);
        paths[200] = "3/Disc 2/1.mp3".into();
        assert_eq!(batches(&paths), [0..201, 201..330, 330..400]);
    }
}
