//! Keeps a model from naming a genre for sound that is far from its training data.
//!
//! Whatever a model's front end is, this is judged on the 57 features of its windows.

use std::sync::LazyLock;

use genrekit_audio::resample;
use genrekit_classical::Familiarity;
use genrekit_core::{Dataset, Examples, FrontEnd, Result, Signal};
use genrekit_dsp::{FeatureFrontEnd, feature_names};
use ndarray::{Array2, Axis};

use crate::corpus::CLIP_SECONDS;
use crate::model::Model;

/// Where each of the 57 features stands among `columns`, if all do.
pub(crate) fn places_of_features(columns: &[String]) -> Option<Vec<usize>> {
    feature_names().iter().map(|name| columns.iter().position(|other| other == name)).collect()
}

/// The 57 features of a window at any rate: one row, or none if it is too short.
pub(crate) fn features(window: &Signal) -> Result<Array2<f32>> {
    static FEATURES: LazyLock<FeatureFrontEnd> =
        LazyLock::new(|| FeatureFrontEnd::new(CLIP_SECONDS).expect("the defaults are valid"));
    let Examples { rows, .. } = FEATURES.examples(&resample(window, FEATURES.sample_rate())?)?;
    Ok(rows)
}

/// What is familiar to a model of these tracks. Too few to tell borrow the built-in model's idea
/// of music, if they all fit it.
pub(crate) fn familiarity(data: &Dataset) -> Result<Option<Familiarity>> {
    let Some(places) = places_of_features(data.columns()) else { return Ok(None) };
    let features =
        data.with_columns(feature_names().to_vec(), data.rows().select(Axis(1), &places))?;
    if let Some(own) = Familiarity::fit(&features)? {
        return Ok(Some(own));
    }
    let fits = |music: &Familiarity| matches!(music.count_unfamiliar(features.rows()), Ok(0));
    Ok(Model::built_in().familiarity().cloned().filter(fits))
}
