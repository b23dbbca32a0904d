//! The tracks of a folder or a table that sound most like a song.

use std::collections::HashSet;
use std::fmt;
use std::path::{Path, PathBuf};

use genrekit_classical::{Discriminant, LevelFree};
use genrekit_core::{AudioModel, Dataset, Error, Result, SILENCE_RMS, Track, fold_name};
use genrekit_data::{Artists, Table, find_tracks, name_as_text};
use genrekit_dsp::{Features, feature_names};
use genrekit_library::nearest;
use genrekit_support::parallel;
use ndarray::{Array1, Array2, ArrayView2, Axis, Zip};
use serde::Serialize;

use super::library_sources::{of_folder, of_table};
use crate::extract::artists::artist_and_album;
use crate::extract::feature_table::FeatureTable;
use crate::model::embedder::Embedder;
use crate::model::front_ends::AnyFrontEnd;
use crate::model::registry::EncoderOptions;
use crate::predict::batch::FileProgress;
use crate::predict::song::Embedding;
use crate::predict::windows::DEFAULT_WINDOW_SECONDS;
use crate::stored::cache::{Cache, CachedFile};
use crate::stored::reader::Reader;

/// So many tracks are projected at a time, which keeps them in the CPU's cache.
const BLOCK: usize = 256;
/// The distance is fitted on evenly spaced tracks with at most this many values in all.
const MAX_FITTED_VALUES: usize = 1 << 20;
/// A track with the song's name is the song itself if its features differ by less than this many
/// standard deviations, as they do after re-encoding.
const SAME_SONG_TOLERANCE: f32 = 0.2;

/// How to read a library.
#[derive(Clone, Debug, Default)]
pub struct LibraryOptions {
    /// A list of each track's artist: see [`Artists`].
    pub artists: Option<PathBuf>,
    /// The folder that a table was made from. By default it is the one that holds the table.
    pub root: Option<PathBuf>,
    /// The cache for the tags and embeddings of a folder. By default there is none.
    pub cache: Cache,
}

/// Tracks to search, by their 57 features or by a model's embeddings.
pub struct Library {
    /// One row for each track.
    data: Dataset,
    paths: Vec<PathBuf>,
    embed: Embed,
}

/// Computes a song's row in the same way as the tracks' rows.
type Embed = Box<dyn Fn(&Path) -> Result<Array1<f32>> + Send + Sync>;

impl fmt::Debug for Library {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "Library({})", self.data)
    }
}

/// A track that is like a song.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Neighbour {
    /// The track's file.
    #[serde(skip)]
    pub path: PathBuf,
    /// The track's genre folder, its label in the table, or its genre tag if the folders are artists.
    pub label: String,
    /// The track's artist, if that is known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub artist: Option<String>,
    /// The track's distance from the song, or from the nearest of several.
    pub distance: f32,
}

impl Library {
    /// Reads a feature table, or computes the features of all audio in a folder. A bad file goes to
    /// `skip`, and `progress` is told the fraction that is done. It fails if the table or the list
    /// of artists cannot be read, if the table lacks the raw 57 features, or if no track is usable.
    pub fn open(
        path: impl AsRef<Path>,
        options: &LibraryOptions,
        progress: impl Fn(f64) + Sync,
        skip: impl FnMut(Error),
    ) -> Result<Self> {
        Self::open_with_encoder(path, options, None, progress, skip)
    }

    /// Opens a library as [`Library::open`] does, but describes its tracks by the embeddings of
    /// `encoder`, if that is given. It also fails if a table holds anything but that encoder's
    /// embeddings, or if the encoder cannot be loaded.
    pub fn open_with_encoder(
        path: impl AsRef<Path>,
        options: &LibraryOptions,
        encoder: Option<&EncoderOptions>,
        progress: impl Fn(f64) + Sync,
        skip: impl FnMut(Error),
    ) -> Result<Self> {
        let path = path.as_ref();
        let open = || {
            let mut library = match (Table::is_at(path), encoder) {
                (true, _) => {
                    let (data, paths, segment) = of_table(path, options.root.as_deref())?;
                    match encoder {
                        Some(encoder) => Self::of_embeddings(
                            &data,
                            paths,
                            FeatureTable::of_encoder(encoder, segment)?,
                        ),
                        None => Self::of_features(&data, paths, FeatureTable::new(segment)?),
                    }
                }
                (false, Some(encoder)) => {
                    let model =
                        Embedder::new(AnyFrontEnd::encoder(encoder, DEFAULT_WINDOW_SECONDS)?);
                    Self::of_model(path, model, options.cache.clone(), progress, skip)
                }
                (false, None) => {
                    let table = FeatureTable::new(None)?;
                    let describe = |file: &mut CachedFile, progress: &FileProgress| {
                        table.matrix(file.path, progress).map(Vec::from_iter)
                    };
                    let (data, paths) = of_folder(
                        path,
                        &options.cache,
                        |_| table.columns(),
                        describe,
                        progress,
                        skip,
                    )?;
                    Self::of_features(&data, paths, table)
                }
            }?;
            if let Some(list) = &options.artists {
                Artists::read(list)?
                    .apply(library.data.tracks_mut())
                    .map_err(|error| error.in_file(list))?;
            }
            Ok::<_, Error>(library)
        };
        open().map_err(|error| error.in_file(path))
    }

    fn of_embeddings(rows: &Dataset, paths: Vec<PathBuf>, table: FeatureTable) -> Result<Self> {
        if rows.columns() != table.columns() {
            let cause = "the table does not hold this encoder's embeddings";
            return Err(Error::Unsuitable(cause.into()));
        }
        let mean = |rows: ArrayView2<f32>| rows.mean_axis(Axis(0)).unwrap_or_default();
        let mut data = Dataset::builder(table.columns());
        for (index, track) in rows.tracks().iter().enumerate() {
            let own = rows.rows().slice_axis_move(Axis(0), rows.rows_of(index).into());
            data.push(track.clone(), &mean(own).to_vec())?;
        }
        let embed =
            move |song: &Path| Ok(mean(table.matrix(song, &FileProgress::unreported())?.view()));
        Ok(Self { data: data.build()?, paths, embed: Box::new(embed) })
    }

    fn of_features(raw: &Dataset, files: Vec<PathBuf>, table: FeatureTable) -> Result<Self> {
        let (kept, columns): (Vec<_>, Vec<_>) = raw
            .columns()
            .iter()
            .cloned()
            .enumerate()
            .filter(|(_, name)| feature_names().contains(name))
            .unzip();
        let wrong_columns = || {
            Error::Unsuitable(
                "the table does not hold the 57 features with their raw, unscaled values".into(),
            )
        };
        let raw = raw
            .with_columns(columns.clone(), raw.rows().select(Axis(1), &kept))
            .map_err(|_| wrong_columns())?;
        let level_free = LevelFree::fit(&raw).ok_or_else(wrong_columns)?;
        let (mut data, mut paths) = (Dataset::builder(level_free.columns()), Vec::new());
        for (index, path) in files.into_iter().enumerate() {
            let rows = raw.rows().slice_axis_move(Axis(0), raw.rows_of(index).into());
            if let Some(row) = summary(&level_free, &columns, rows)? {
                data.push(raw.tracks()[index].clone(), &row.to_vec())?;
                paths.push(path);
            }
        }
        let embed = move |song: &Path| {
            let rows = table.rows(song)?;
            let value = |(row, column): (usize, usize)| {
                Features::get(&rows[row].features, &columns[column])
            };
            let rows = Array2::from_shape_fn((rows.len(), columns.len()), |at| {
                value(at).unwrap_or_default()
            });
            summary(&level_free, &columns, rows.view())?
                .ok_or_else(|| Error::Unsuitable("it is silent".into()))
        };
        Ok(Self { data: data.build()?, paths, embed: Box::new(embed) })
    }

    /// Describes all audio in a folder by a model's embeddings. A bad file goes to `skip`, and
    /// `progress` is told the fraction that is done. It fails if no file has an embedding.
    pub fn open_with(
        folder: impl AsRef<Path>,
        model: impl AudioModel + 'static,
        progress: impl Fn(f64) + Sync,
        skip: impl FnMut(Error),
    ) -> Result<Self> {
        Self::of_model(folder.as_ref(), model, Cache::default(), progress, skip)
            .map_err(|error| error.in_file(folder))
    }

    fn of_model(
        folder: &Path,
        model: impl AudioModel + 'static,
        cache: Cache,
        progress: impl Fn(f64) + Sync,
        skip: impl FnMut(Error),
    ) -> Result<Self> {
        let reader = Reader::new(&model, &cache);
        let columns = |width| Vec::from_iter((0..width).map(|index: usize| index.to_string()));
        let describe = |file: &mut CachedFile, progress: &FileProgress| {
            reader.summarize::<Embedding>(file, progress).map(|row| row.into_raw_vec_and_offset().0)
        };
        let (data, paths) = of_folder(folder, &cache, columns, describe, progress, skip)?;
        let embed = move |song: &Path| {
            Reader::new(&model, &cache)
                .summarize::<Embedding>(&mut cache.file(song), &FileProgress::unreported())
        };
        Ok(Self { data, paths, embed: Box::new(embed) })
    }

    /// The `count` tracks that are nearest to `song`: an audio file, or a track's name.
    ///
    /// The song itself is left out, and with `other_artists` all tracks by its artist. Distance is
    /// in the [`Discriminant`] of the library's labels, which is fitted without that artist. It
    /// fails if the song cannot be read or is silent, if its name matches no track or several, or
    /// if `other_artists` is set and its artist is unknown.
    pub fn similar(
        &self,
        song: impl AsRef<Path>,
        count: usize,
        other_artists: bool,
    ) -> Result<Vec<Neighbour>> {
        let mut failure = None;
        let found =
            self.similar_to_any(&[song], count, other_artists, |error| failure = Some(error));
        failure.map_or(found, Err)
    }

    /// The `count` tracks that are nearest to any of `songs`, as [`Library::similar`] finds them for
    /// one. A song for which that would fail goes to `skip`. If none is left, nothing is found.
    pub fn similar_to_any(
        &self,
        songs: &[impl AsRef<Path>],
        count: usize,
        other_artists: bool,
        mut skip: impl FnMut(Error),
    ) -> Result<Vec<Neighbour>> {
        let tracks = self.data.tracks();
        let step = (tracks.len() * self.data.layout().width()).div_ceil(MAX_FITTED_VALUES).max(1);
        let sample = Vec::from_iter((0..tracks.len()).step_by(step));
        let spread = self.data.subset(&sample).rows().std_axis(Axis(0), 0.0);
        let (mut queries, mut own, mut artists) =
            (Array2::zeros((0, spread.len())), HashSet::new(), HashSet::new());
        for song in songs.iter().map(AsRef::as_ref) {
            let located = self.locate(song, &spread).and_then(|(query, same)| {
                let listed = same.iter().find_map(|&track| tracks[track].artist.clone());
                let artist = listed.or_else(|| artist_and_album(song).artist);
                if other_artists && artist.is_none() {
                    return Err(Error::Unsuitable("its artist is not known to the library".into()));
                }
                own.extend(same);
                artists.extend(artist.as_deref().map(fold_name));
                queries.push_row(query.view()).map_err(Error::other)
            });
            located.unwrap_or_else(|error| skip(error.in_file(song)));
        }
        let is_related = |track: usize| {
            own.contains(&track)
                || tracks[track]
                    .artist
                    .as_deref()
                    .is_some_and(|artist| artists.contains(&fold_name(artist)))
        };
        // Tracks without a label would blur the genres.
        let mut fitted = Vec::from_iter(
            sample
                .iter()
                .copied()
                .filter(|&track| !is_related(track) && !tracks[track].label.is_empty()),
        );
        if 4 * fitted.len() < sample.len() {
            fitted = sample;
        }
        let space = Discriminant::fit(&self.data.subset(&fitted))?;
        let queries = space.apply(queries.view())?;
        let rows = self.data.rows();
        let blocks = Vec::from_iter(rows.axis_chunks_iter(Axis(0), BLOCK));
        let mut found = Vec::new();
        for distances in
            parallel::map(&blocks, |rows| nearest_distances(&space, *rows, queries.view()))
        {
            found.extend((found.len()..).zip(distances?).filter(|_| !queries.is_empty()));
        }
        found.sort_by(|a, b| a.1.total_cmp(&b.1));
        let is_left_out = |track| own.contains(&track) || (other_artists && is_related(track));
        let describe = |(track, distance): (usize, f32)| {
            let Track { label, artist, .. } = tracks[track].clone();
            Neighbour { path: self.paths[track].clone(), label, artist, distance }
        };
        Ok(found
            .into_iter()
            .filter(|&(track, _)| !is_left_out(track))
            .take(count)
            .map(describe)
            .collect())
    }

    /// A song's row, and the tracks that are the song. `spread` is each column's standard deviation.
    fn locate(&self, song: &Path, spread: &Array1<f32>) -> Result<(Array1<f32>, Vec<usize>)> {
        if let Err(error) = song.metadata() {
            return match find_tracks(self.data.tracks(), &name_as_text(song))[..] {
                [] => Err(error.into()),
                [track] => Ok((self.data.row(track).to_owned(), vec![track])),
                _ => Err(Error::Unsuitable("several tracks have this name; add its folder".into())),
            };
        }
        let (query, real, rows) = ((self.embed)(song)?, song.canonicalize().ok(), self.data.rows());
        let weights = spread.mapv(|spread| if spread > 0.0 { spread.recip() } else { 1.0 });
        let stem = |path: &Path| path.file_stem().map(|stem| fold_name(&stem.to_string_lossy()));
        let is_song = |&track: &usize| {
            let gaps = Zip::from(rows.row(track)).and(&query).and(&weights);
            let squares =
                gaps.fold(0.0, |sum, own, other, weight| sum + ((own - other) * weight).powi(2));
            let (path, is_close) =
                (&self.paths[track], squares < SAME_SONG_TOLERANCE.powi(2) * query.len() as f32);
            (is_close && stem(path) == stem(song))
                || ((is_close || path.file_name() == song.file_name())
                    && path.canonicalize().ok() == real)
        };
        let same = (0..self.paths.len()).filter(is_song).collect();
        Ok((query, same))
    }
}

/// Each row's distance from the nearest of `queries`, which are already in the space.
fn nearest_distances(
    space: &Discriminant,
    rows: ArrayView2<f32>,
    queries: ArrayView2<f32>,
) -> Result<Vec<f32>> {
    let (rows, mut least) = (space.apply(rows)?, vec![f32::INFINITY; rows.nrows()]);
    for (row, distance) in queries.outer_iter().flat_map(|query| nearest(rows.view(), query)) {
        least[row] = least[row].min(distance);
    }
    Ok(least)
}

/// The mean of a track's level-free rows, if any is not silent.
fn summary(
    step: &LevelFree,
    columns: &[String],
    rows: ArrayView2<f32>,
) -> Result<Option<Array1<f32>>> {
    let levels =
        rows.column(columns.iter().position(|name| name == "rms_mean").unwrap_or_default());
    let audible = Vec::from_iter((0..rows.nrows()).filter(|&row| levels[row] >= SILENCE_RMS));
    Ok(step.apply(rows.select(Axis(0), &audible).view())?.mean_axis(Axis(0)))
}
