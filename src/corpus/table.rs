//! A feature table's rows, as audio would have given them.

use genrekit_classical::CopyFinder;
use genrekit_core::{Dataset, Error, FrontEnd, Result, SILENCE_RMS};
use genrekit_data::Table;
use genrekit_dsp::{Framing, feature_names};
use ndarray::Axis;

use super::{CLIP_SECONDS, Corpus, CorpusOptions};
use crate::listen::places_of_columns;
use crate::sound::places_of_features;

/// The length of the published tables' segments.
const SEGMENT_SECONDS: f64 = 3.0;
/// No sound has a lower mean frequency.
const LOWEST_HERTZ: f32 = 20.0;

impl Corpus {
    /// Takes a table's rows as audio would have given them: in the same column order, and without
    /// silence. `segment_seconds` is as in [`CorpusOptions`].
    pub fn from_table(table: Table, segment_seconds: Option<f64>) -> Result<Self> {
        Self::tabulated(table, &CorpusOptions { segment_seconds, ..CorpusOptions::default() })
    }

    pub(super) fn tabulated(table: Table, options: &CorpusOptions) -> Result<Self> {
        let front_end = options.front_end(row_seconds(&table, options.segment_seconds)?)?;
        let Table { data, mut notes, warnings, .. } = table;
        let (names, layout) = (data.columns(), front_end.layout());
        let places = places_of_columns(&layout);
        if options.encoder.is_some() && !names.iter().any(|name| places.contains_key(name)) {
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
        let mut data = builder.build()?;
        find_copies(&mut data)?;
        Ok(Self { notes, warnings, ..Self::new(data, front_end)? })
    }
}

/// Marks the copies among the tracks, if the table has the 57 features as they are computed.
fn find_copies(data: &mut Dataset) -> Result<()> {
    let Some(places) = places_of_features(data.columns()) else { return Ok(()) };
    let rows = data.rows().select(Axis(1), &places);
    // In a table that has been scaled, frequencies are no longer in hertz.
    let centroid = feature_names().iter().position(|name| name == "spectral_centroid_mean");
    if centroid.and_then(|column| rows.column(column).mean()) < Some(LOWEST_HERTZ) {
        return Ok(());
    }
    let finder = CopyFinder::built_in();
    let position = |track| finder.position(rows.slice_axis(Axis(0), data.rows_of(track).into()));
    let positions = Vec::from_iter((0..data.tracks().len()).map(position));
    data.set_recordings(CopyFinder::recordings(&positions))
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
