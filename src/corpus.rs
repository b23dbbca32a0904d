//! From a folder or a table to examples that a model can learn from.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use genrekit_core::{Dataset, Error, FrontEnd, Result, SILENCE_RMS, Track};
use genrekit_data::{Artists, Collection, FmaSubset, SplitLists, Table, TableOptions};
use genrekit_dsp::{Framing, feature_names};
use genrekit_spectrogram::SliceRecipe;
use ndarray::Axis;

use crate::batch::{self, Player, Sink};
use crate::front_end::{AnyFrontEnd, EncoderOptions};
use crate::listen::{listen, places_of_columns};
use crate::sound;

/// The length of a GTZAN or FMA clip.
pub(crate) const CLIP_SECONDS: f64 = 30.0;
/// The length of the published tables' segments.
const SEGMENT_SECONDS: f64 = 3.0;

/// How to read training data.
#[derive(Clone, Debug, Default)]
pub struct CorpusOptions {
    /// The length of the windows that audio is cut into: 30 seconds by default. For a table, it
    /// is the length that a row describes, if there is no `length` column to say so.
    pub segment_seconds: Option<f64>,
    /// Spectrogram slices in place of the 57 features. It needs audio, and has its own window.
    pub slices: Option<SliceRecipe>,
    /// An encoder's embeddings in place of the 57 features. A table must hold just those.
    pub encoder: Option<EncoderOptions>,
    /// Keeps only the first so many examples of each file. Classifying still uses all of a song.
    pub examples_per_track: Option<NonZeroUsize>,
    /// A list of each track's artist: see [`Artists`].
    pub artists: Option<PathBuf>,
    /// The part of FMA to read.
    pub subset: Option<FmaSubset>,
    /// How to read a table.
    pub table: TableOptions,
}

impl CorpusOptions {
    fn front_end(&self, seconds: f64) -> Result<AnyFrontEnd> {
        match (self.slices, &self.encoder) {
            (Some(_), Some(_)) => Err(Error::parameter("encoder", "it takes audio, not slices")),
            (Some(recipe), None) => AnyFrontEnd::slices(recipe),
            (None, Some(encoder)) => AnyFrontEnd::encoder(encoder, seconds),
            (None, None) => AnyFrontEnd::features(seconds),
        }
    }
}

/// Labelled examples, with the front end that makes more like them from audio.
#[derive(Debug)]
#[non_exhaustive]
pub struct Corpus<F = AnyFrontEnd> {
    /// The examples.
    pub data: Dataset,
    /// What a model of them will apply to audio.
    pub front_end: F,
    /// The split that was published with them, as for FMA.
    pub split: Option<SplitLists>,
    /// Why each missing or broken file was skipped.
    pub skipped: Vec<Error>,
    /// What else was left out, in words for the user.
    pub notes: Vec<String>,
    /// The 57 features of the same windows, where the examples are something else.
    pub(crate) features: Option<Dataset>,
}

impl Corpus {
    /// Reads a feature table, or computes the examples of a folder of genre folders, GTZAN or
    /// FMA. `progress` is told the share of the files that is done.
    pub fn open(
        path: impl AsRef<Path>,
        options: &CorpusOptions,
        progress: impl Fn(f64) + Sync,
    ) -> Result<Self> {
        Self::read(path.as_ref(), |seconds| options.front_end(seconds), options, progress)
    }

    /// Takes a table's rows as audio would have given them: in the same column order, and without
    /// silence. `segment_seconds` is as in [`CorpusOptions`].
    pub fn from_table(table: Table, segment_seconds: Option<f64>) -> Result<Self> {
        let front_end = AnyFrontEnd::features(row_seconds(&table, segment_seconds)?)?;
        Self::tabulated(table, front_end, false)
    }
}

impl<F: FrontEnd> Corpus<F> {
    /// Examples that you have made, with the front end that makes more like them.
    pub fn new(data: Dataset, front_end: F) -> Result<Self> {
        let layout = front_end.layout();
        layout.check().and(data.layout().check())?;
        let has_images = data.columns().is_empty() || layout.columns().is_empty();
        if has_images && *data.layout() != layout {
            return Err(Error::parameter(
                "front end",
                "its examples are not shaped like the data's",
            ));
        }
        let (skipped, notes) = Default::default();
        Ok(Self { data, front_end, split: None, skipped, notes, features: None })
    }

    /// Like [`Corpus::open`], with a front end of your own. That sets the windows and the examples,
    /// so `options` must leave them unset.
    pub fn open_with(
        path: impl AsRef<Path>,
        front_end: F,
        options: &CorpusOptions,
        progress: impl Fn(f64) + Sync,
    ) -> Result<Self> {
        let CorpusOptions { segment_seconds: None, slices: None, encoder: None, .. } = options
        else {
            let reason = "your own front end takes no segment length, slices or encoder";
            return Err(Error::parameter("options", reason));
        };
        let segment_seconds = Some(front_end.window_seconds());
        let options = CorpusOptions { segment_seconds, ..options.clone() };
        Self::read(path.as_ref(), |_| Ok(front_end), &options, progress)
    }

    /// Applies any front end to a collection's files, in parallel.
    pub fn from_collection(
        collection: Collection,
        front_end: F,
        progress: impl Fn(f64) + Sync,
    ) -> Result<Self> {
        Self::gather(collection, front_end, &CorpusOptions::default(), progress)
    }

    /// `front_end` is told the seconds in a window.
    fn read(
        path: &Path,
        front_end: impl FnOnce(f64) -> Result<F>,
        options: &CorpusOptions,
        progress: impl Fn(f64) + Sync,
    ) -> Result<Self> {
        let artists = options
            .artists
            .as_ref()
            .map(|list| Ok::<_, Error>((list, Artists::read(list)?)))
            .transpose()?;
        let name_artists = |tracks: &mut [Track]| match &artists {
            Some((list, artists)) => artists.apply(tracks).map_err(|error| error.in_file(list)),
            None => Ok(()),
        };
        if Table::is_at(path) {
            if options.slices.is_some() {
                let cause = "a network learns from a folder of audio, not from a table";
                let error =
                    path.metadata().map_or_else(Error::from, |_| Error::Unsuitable(cause.into()));
                return Err(error.in_file(path));
            }
            let table = Table::read(path, &options.table)?;
            let corpus = row_seconds(&table, options.segment_seconds)
                .and_then(front_end)
                .and_then(|front_end| Self::tabulated(table, front_end, options.encoder.is_some()));
            let mut corpus = corpus.map_err(|error| error.in_file(path))?;
            name_artists(corpus.data.tracks_mut())?;
            return Ok(corpus);
        }
        if options.table.group.is_some() || !options.table.ignore.is_empty() {
            return Err(Error::parameter("column", "a folder of audio has no columns to name"));
        }
        let front_end = front_end(options.segment_seconds.unwrap_or(CLIP_SECONDS))?;
        let mut collection = match options.subset {
            Some(subset) => Collection::fma(path, Some(subset))?,
            None => Collection::open(path)?,
        };
        let (paths, mut tracks): (Vec<_>, Vec<_>) = collection.files.into_iter().unzip();
        name_artists(&mut tracks)?;
        collection.files = paths.into_iter().zip(tracks).collect();
        Self::gather(collection, front_end, options, progress).map_err(|error| error.in_file(path))
    }

    fn tabulated(table: Table, front_end: F, is_encoder: bool) -> Result<Self> {
        let Table { data, mut notes, .. } = table;
        let (names, layout) = (data.columns(), front_end.layout());
        let places = places_of_columns(&layout);
        if is_encoder && !names.iter().any(|name| places.contains_key(name)) {
            return Err(Error::Unsuitable(
                "the table does not hold this encoder's embeddings".into(),
            ));
        }
        let mut order = Vec::from_iter(0..names.len());
        let place = |name| places.get(name).copied().unwrap_or(usize::MAX);
        order.sort_by_key(|&column| (place(&names[column]), &names[column]));

        // A level that is ever negative has been standardized, and tells nothing of silence.
        let rows = data.rows();
        let levels =
            names.iter().position(|name| name == "rms_mean").map(|column| rows.column(column));
        let levels = levels.filter(|levels| levels.iter().all(|&level| level >= 0.0));
        let is_audible = |&row: &usize| levels.is_none_or(|levels| levels[row] >= SILENCE_RMS);

        let mut builder =
            Dataset::builder(Vec::from_iter(order.iter().map(|&column| names[column].clone())));
        let mut silent = rows.len_of(Axis(0));
        for (index, track) in data.tracks().iter().enumerate() {
            let audible = data.rows_of(index).filter(is_audible).inspect(|_| silent -= 1);
            let values = Vec::from_iter(
                audible.flat_map(|row| order.iter().map(move |&column| rows[(row, column)])),
            );
            if !values.is_empty() {
                builder.push(track.clone(), &values)?;
            }
        }
        if silent > 0 {
            notes.push(format!("silent rows: {silent}"));
        }
        Ok(Self { notes, ..Self::new(builder.build()?, front_end)? })
    }

    fn gather(
        collection: Collection,
        front_end: F,
        options: &CorpusOptions,
        progress: impl Fn(f64) + Sync,
    ) -> Result<Self> {
        let layout = front_end.layout();
        layout.check()?;
        let most_examples = options.examples_per_track.map_or(usize::MAX, NonZeroUsize::get);
        let most_values = most_examples.saturating_mul(layout.width());
        let with_features = options.slices.is_some() || options.encoder.is_some();
        let Collection { files, split, mut notes } = collection;
        let (mut builder, mut skipped) = (Dataset::builder(layout), Vec::new());
        let mut features = Dataset::builder(feature_names().to_vec());
        let work = |(path, _): &(PathBuf, Track), player: &Player| {
            let (mut values, mut described) = (Vec::new(), Vec::new());
            let play = |sink: Sink| player.play(path, front_end.sample_rate(), sink);
            let reason = listen(&front_end, play, |window, examples| {
                if with_features && !examples.rows.is_empty() {
                    described.extend(sound::features(window.signal)?);
                }
                values.extend(examples.rows.iter().take(most_values - values.len()));
                Ok(())
            })?;
            Ok((values, described, reason))
        };
        batch::run(&files, progress, work, |(path, track), heard: Result<_>| {
            let added = heard.and_then(|(values, described, reason)| match reason {
                None if described.is_empty() => builder.push(track.clone(), &values),
                None => builder
                    .push(track.clone(), &values)
                    .and_then(|()| features.push(track.clone(), &described)),
                Some(reason) => {
                    notes.push(format!("{} is {reason}", path.display()));
                    Ok(())
                }
            });
            skipped.extend(added.err().map(|error| error.in_file(path)));
            Ok(())
        })?;
        let data = builder.build().map_err(|error| match skipped.first() {
            Some(first) => {
                Error::Empty(format!("none of its {} files is usable; {first}", files.len()))
            }
            None => error,
        })?;
        Ok(Self { data, front_end, split, skipped, notes, features: features.build().ok() })
    }
}

/// The seconds that a table's rows describe, which become the model's window.
pub(crate) fn row_seconds(table: &Table, given: Option<f64>) -> Result<f64> {
    let rate = f64::from(Framing::default().sample_rate);
    // To a tenth of a second, since GTZAN's clips are a few samples off. A length under that is
    // in some other unit than samples.
    let stated = table.samples_per_row.map(|samples| (10.0 * samples / rate).round() / 10.0);
    let has_segments = table.data.len() > table.data.tracks().len();
    match (given, stated.filter(|&seconds| seconds > 0.0)) {
        (Some(given), Some(stated)) if (given / stated - 1.0).abs() > 0.1 => Err(Error::parameter(
            "segment length",
            format!("the table's rows are {stated} s long, and cannot be cut into {given} s"),
        )),
        (Some(seconds), _) => Ok(seconds),
        (None, Some(seconds)) => Ok(seconds.min(genrekit_core::MAX_WINDOW_SECONDS)),
        (None, None) => Ok(if has_segments { SEGMENT_SECONDS } else { CLIP_SECONDS }),
    }
}
