//! A feature table's rows, as audio would have given them.

use genrekit_classical::CopyFinder;
use genrekit_core::{Dataset, FrontEnd, Result, SILENCE_RMS};
use genrekit_dsp::feature_names;
use ndarray::{Axis, CowArray, s};

use crate::model::columns::{StandardFeatures, positions_by_name};

/// No real audio has a lower spectral centroid.
const LOWEST_HERTZ: f32 = 20.0;

/// A table's rows as audio would have given them: in the front end's order of columns, without
/// silence or unlabelled tracks, and with copies marked. It also gives the number of silent rows.
pub(super) fn as_from_audio(data: &Dataset, front_end: &impl FrontEnd) -> Result<(Dataset, usize)> {
    let (names, layout) = (data.columns(), front_end.layout());
    let places = positions_by_name(&layout);
    let mut order = Vec::from_iter(0..names.len());
    let place = |name| places.get(name).copied().unwrap_or(usize::MAX);
    order.sort_by_key(|&column| (place(&names[column]), &names[column]));

    // A level that is ever negative has been standardized, and tells nothing of silence.
    let rows = data.rows();
    let levels = names.iter().position(|name| name == "rms_mean").map(|column| rows.column(column));
    let levels = levels.filter(|levels| levels.iter().all(|&level| level >= 0.0));
    let is_audible = |&row: &usize| levels.is_none_or(|levels| levels[row] >= SILENCE_RMS);

    let is_clean = order.is_sorted()
        && (0..data.len()).all(|row| is_audible(&row))
        && data.label_kind().is_exclusive();
    if is_clean {
        return with_copies_marked(data.clone()).map(|data| (data, 0));
    }

    let mut builder =
        Dataset::builder(Vec::from_iter(order.iter().map(|&column| names[column].clone())))
            .with_label_kind(data.label_kind());
    let mut silent = rows.len_of(Axis(0));
    for (index, track) in data.tracks().iter().enumerate() {
        let audible = data.rows_of(index).filter(is_audible).inspect(|_| silent -= 1);
        let values = Vec::from_iter(
            audible.flat_map(|row| order.iter().map(move |&column| rows[(row, column)])),
        );
        if !values.is_empty() && !track.label.is_empty() {
            builder.push(track.clone(), &values)?;
        }
    }
    Ok((with_copies_marked(builder.build()?)?, silent))
}

/// Marks the copies among the tracks, if the table has the raw 57 features.
fn with_copies_marked(mut data: Dataset) -> Result<Dataset> {
    let Some(places) = StandardFeatures::among(data.columns()).positions else { return Ok(data) };
    let all = data.rows();
    // They usually come first, and in order, and then need no copy.
    let rows: CowArray<_, _> = match places.iter().copied().eq(0..places.len()) {
        true => all.slice(s![.., ..places.len()]).into(),
        false => all.select(Axis(1), &places).into(),
    };
    // In a table that has been scaled, frequencies are no longer in hertz.
    let centroid = feature_names().iter().position(|name| name == "spectral_centroid_mean");
    if centroid.and_then(|column| rows.column(column).mean()) < Some(LOWEST_HERTZ) {
        return Ok(data);
    }
    let positions = CopyFinder::built_in().positions(&data, rows.view());
    data.set_recordings(CopyFinder::recordings(&positions)).map(|()| data)
}
