//! The tracks of a folder or a table that sound most like a song.

use std::fmt;
use std::path::{Path, PathBuf};

use genrekit_classical::{Discriminant, LevelFree, Scaling};
use genrekit_core::{AudioModel, Dataset, Error, Result, SILENCE_RMS, Track, fold_name};
use genrekit_data::{
    Artists, AudioFile, GTZAN_FOLDERS, Table, find_audio, find_tracks, name_as_text, name_from_text,
};
use genrekit_dsp::{Features, feature_names};
use genrekit_library::nearest;
use ndarray::{Array1, Array2, ArrayView2, Axis};
use serde::Serialize;

use crate::extract::artists::artist_and_album;
use crate::extract::feature_table::FeatureTable;
use crate::extract::row_length::row_seconds;
use crate::model::registry::EncoderOptions;
use crate::predict::batch::{self, FileProgress};
use crate::predict::classify::{Classify, embed_file};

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
    /// The track's genre folder, or its label in the table.
    pub label: String,
    /// The track's artist, if that is known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub artist: Option<String>,
    /// The track's distance from the song.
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
            let table_for = |segment| match encoder {
                Some(encoder) => FeatureTable::of_encoder(encoder, segment),
                None => FeatureTable::new(segment),
            };
            let (mut data, paths, table) = if Table::is_at(path) {
                let (data, paths, segment) = read(path, options)?;
                (data, paths, table_for(segment)?)
            } else {
                let table = table_for(None)?;
                let (data, paths) = extract(path, &table, progress, skip)?;
                (data, paths, table)
            };
            if let Some(list) = &options.artists {
                Artists::read(list)?
                    .apply(data.tracks_mut())
                    .map_err(|error| error.in_file(list))?;
            }
            match encoder {
                Some(_) => Self::of_embeddings(&data, paths, table),
                None => Self::of_features(&data, paths, table),
            }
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
        mut skip: impl FnMut(Error),
    ) -> Result<Self> {
        let (files, mut data, mut paths) = (find_audio(&[&folder]), None, Vec::new());
        let work =
            |file: &AudioFile, progress: &FileProgress| embed_file(&model, &file.path, progress);
        batch::run(&files, progress, work, |file, embedding| {
            let Ok(embedding) = embedding.map_err(&mut skip) else { return Ok(()) };
            let names = || Vec::from_iter((0..embedding.len()).map(|index| index.to_string()));
            paths.push(file.path.clone());
            data.get_or_insert_with(|| Dataset::builder(names()))
                .push(tagged_track(file), &embedding.to_vec())
        })?;
        let data =
            data.ok_or_else(|| Error::Empty("no file has an embedding".into()).in_file(folder))?;
        Ok(Self { data: data.build()?, paths, embed: Box::new(move |song| model.embed_file(song)) })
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
        let (song, tracks) = (song.as_ref(), self.data.tracks());
        let (query, own) = self.locate(song).map_err(|error| error.in_file(song))?;
        let artist = own.iter().find_map(|&track| tracks[track].artist.as_deref()).map(fold_name);
        if other_artists && artist.is_none() {
            return Err(
                Error::Unsuitable("its artist is not known to the library".into()).in_file(song)
            );
        }
        let is_related = |track: usize| {
            own.contains(&track)
                || (artist.is_some() && tracks[track].artist.as_deref().map(fold_name) == artist)
        };
        let others = Vec::from_iter((0..tracks.len()).filter(|&track| !is_related(track)));
        let space = Discriminant::fit(&if others.is_empty() {
            self.data.clone()
        } else {
            self.data.subset(&others)
        })?;
        let query = space.apply(query.insert_axis(Axis(0)).view())?;
        let mut found = nearest(space.apply(self.data.rows())?.view(), query.row(0));
        found.retain(|&(track, _)| !(own.contains(&track) || other_artists && is_related(track)));
        let describe = |(track, distance): (usize, f32)| {
            let Track { label, artist, .. } = tracks[track].clone();
            Neighbour { path: self.paths[track].clone(), label, artist, distance }
        };
        Ok(found.into_iter().take(count).map(describe).collect())
    }

    /// A song's features, and the tracks that are the song.
    fn locate(&self, song: &Path) -> Result<(Array1<f32>, Vec<usize>)> {
        if let Err(error) = song.metadata() {
            return match find_tracks(self.data.tracks(), &name_as_text(song))[..] {
                [] => Err(error.into()),
                [track] => Ok((self.data.row(track).to_owned(), vec![track])),
                _ => Err(Error::Unsuitable("several tracks have this name; add its folder".into())),
            };
        }
        let query = (self.embed)(song)?;
        let scaler = Scaling::Standard.fit(self.data.rows());
        let gaps =
            scaler.apply(self.data.rows())? - scaler.apply(query.view().insert_axis(Axis(0)))?;
        let (stem, real) = (
            |path: &Path| path.file_stem().map(|stem| fold_name(&stem.to_string_lossy())),
            song.canonicalize().ok(),
        );
        let is_song = |&track: &usize| {
            let (path, is_close) = (
                &self.paths[track],
                gaps.row(track).pow2().mean() < Some(SAME_SONG_TOLERANCE.powi(2)),
            );
            let has_its_name = stem(path) == stem(song);
            (has_its_name && is_close)
                || ((has_its_name || is_close) && path.canonicalize().ok() == real)
        };
        Ok((query, (0..self.paths.len()).filter(is_song).collect()))
    }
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

/// The tracks of a folder with their rows, and their files.
fn extract(
    folder: &Path,
    table: &FeatureTable,
    progress: impl Fn(f64) + Sync,
    mut skip: impl FnMut(Error),
) -> Result<(Dataset, Vec<PathBuf>)> {
    let (mut data, mut paths) = (Dataset::builder(table.columns()), Vec::new());
    let work = |file: &AudioFile, progress: &FileProgress| table.matrix(&file.path, progress);
    batch::run(&find_audio(&[folder]), progress, work, |file, rows| {
        let Ok(rows) = rows.map_err(&mut skip) else { return Ok(()) };
        paths.push(file.path.clone());
        data.push(tagged_track(file), &Vec::from_iter(rows))
    })?;
    Ok((data.build()?, paths))
}

fn tagged_track(file: &AudioFile) -> Track {
    let mut track = file.track();
    artist_and_album(&file.path).apply(&mut track);
    track
}

/// The tracks of a table, their files, and the length of the segments that they are cut into.
fn read(path: &Path, options: &LibraryOptions) -> Result<(Dataset, Vec<PathBuf>, Option<f64>)> {
    let (table, names) = Table::read_with_files(path)?;
    let has_segments = table.data.len() > table.data.tracks().len();
    let segment = has_segments.then(|| row_seconds(&table, None)).transpose()?;
    let root = options.root.as_deref().or(path.parent()).unwrap_or(path);
    // A file directly in the folder that was searched has that folder's name as its label.
    let locate = |(folder, name): (String, String)| {
        let inside = |wrapper: &str| Path::new(wrapper).join(&folder).join(&name);
        let places = [inside(""), name.clone().into()].into_iter().chain(GTZAN_FOLDERS.map(inside));
        let spellings = places.flat_map(|place| {
            let unescaped = PathBuf::from(name_from_text(&place.to_string_lossy()));
            let other = (unescaped != place).then_some(place);
            std::iter::once(unescaped).chain(other).map(|place| root.join(place))
        });
        spellings
            .clone()
            .find(|path| path.exists())
            .or(spellings.into_iter().next())
            .unwrap_or_default()
    };
    Ok((table.data, names.into_iter().map(locate).collect(), segment))
}
