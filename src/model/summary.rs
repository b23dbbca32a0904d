//! What a model records about its training data.

use std::collections::BTreeMap;

use genrekit_core::{Track, fold_name};
use ndarray::Array1;
use serde::{Deserialize, Serialize};

/// The size of the data that a model was trained on. It names no track and no artist.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct TrainingSummary {
    /// The number of tracks of each genre, in the order of the labels.
    pub tracks: Vec<usize>,
    /// The number of rows or segments.
    pub examples: usize,
    /// The number of artists that were known.
    pub artists: usize,
    /// The learner's seed.
    pub seed: u64,
    /// The aliases that were applied to the genres in tags, by their keys.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) aliases: BTreeMap<String, String>,
    /// The distinct [hashes] of the tracks and their artists, in order.
    #[serde(default, with = "genrekit_support::tensor", skip_serializing_if = "Array1::is_empty")]
    pub(crate) hashes: Array1<u32>,
}

impl TrainingSummary {
    /// Whether the model was trained on this track's artist, or on a track with its folder and name.
    /// Models of format 1 have no record, and always say no.
    pub fn knows(&self, track: &Track) -> bool {
        let known = self.hashes.as_slice().unwrap_or_default();
        hashes(track).any(|hash| known.binary_search(&hash).is_ok())
    }
}

/// The hashes of a track's folder and name, and of its artist.
pub(crate) fn hashes(track: &Track) -> impl Iterator<Item = u32> {
    let parts = track.name.rsplit('/').chain([track.label.as_str()]);
    let place = Vec::from_iter(parts.take(2)).join("/");
    [place]
        .into_iter()
        .chain(track.artist.clone())
        .map(|name| crc32fast::hash(fold_name(&name).as_bytes()))
}
