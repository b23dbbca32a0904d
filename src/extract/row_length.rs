//! The length of the audio that each of a table's rows describes.

use genrekit_core::{Error, Result};
use genrekit_data::Table;
use genrekit_dsp::Framing;

use crate::predict::windows::DEFAULT_WINDOW_SECONDS;

/// The length of the published tables' segments.
const SEGMENT_SECONDS: f64 = 3.0;

/// The seconds that a table's rows describe, which become the model's window.
pub(crate) fn row_seconds(table: &Table, given: Option<f64>) -> Result<f64> {
    let rate = f64::from(Framing::default().sample_rate);
    // Rounded to a tenth of a second, since GTZAN's clips are a few samples off. A length under
    // that is not counted in samples.
    let stated = table.samples_per_row.map(|samples| (10.0 * samples / rate).round() / 10.0);
    let has_segments = table.data.len() > table.data.tracks().len();
    match (given, stated.filter(|&seconds| seconds > 0.0)) {
        (Some(given), Some(stated)) if (given / stated - 1.0).abs() > 0.1 => Err(Error::parameter(
            "segment length",
            format!("the table's rows are {stated} s long, and cannot be cut into {given} s"),
        )),
        (Some(seconds), _) => Ok(seconds),
        (None, Some(seconds)) => Ok(seconds.min(genrekit_core::MAX_WINDOW_SECONDS)),
        (None, None) => Ok(if has_segments { SEGMENT_SECONDS } else { DEFAULT_WINDOW_SECONDS }),
    }
}
