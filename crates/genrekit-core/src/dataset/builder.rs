use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use ndarray::Array2;

use super::{Dataset, Track};
use crate::{Error, Layout, Result, fold_name};

/// Builds a [`Dataset`] track by track.
#[derive(Debug)]
pub struct DatasetBuilder {
    layout: Layout,
    tracks: Vec<Track>,
    starts: Vec<usize>,
    values: Vec<f32>,
}

impl DatasetBuilder {
    pub(super) fn new(layout: Layout) -> Self {
        Self { layout, tracks: Vec::new(), starts: vec![0], values: Vec::new() }
    }

    /// Adds a track with its rows, concatenated in one slice. Fails if there is no row, if the last
    /// row is incomplete, or if a value is not finite.
    pub fn push(&mut self, track: Track, rows: &[f32]) -> Result<()> {
        let (name, width) = (&track.name, self.layout.width());
        if rows.is_empty() || !rows.len().is_multiple_of(width) {
            let count = rows.len();
            let reason = format!("{name} has {count} values, but each row needs {width}");
            return Err(Error::parameter("rows", reason));
        }
        if let Some(index) = rows.iter().position(|value| !value.is_finite()) {
            let column = self.layout.columns().get(index % width).map_or("a pixel", String::as_str);
            return Err(Error::Malformed(format!("{column} of {name} is NaN or infinite")));
        }
        self.values.extend_from_slice(rows);
        self.starts.push(self.values.len() / width);
        self.tracks.push(track);
        Ok(())
    }

    /// Finishes the data set. Labels with the same [folded name](fold_name) are merged under their
    /// most common spelling. Fails if no track was added.
    pub fn build(self) -> Result<Dataset> {
        let Self { layout, mut tracks, starts, values } = self;
        if tracks.is_empty() {
            return Err(Error::Empty("there is no usable track".into()));
        }
        let labels = unify_labels(&mut tracks);
        let mut classes = Vec::new();
        for (track, &end) in tracks.iter().zip(&starts[1..]) {
            classes.resize(end, labels.partition_point(|label| *label < track.label));
        }
        let rows = Array2::from_shape_vec((classes.len(), layout.width()), values)
            .expect("push takes only whole rows");
        Ok(Dataset {
            layout,
            labels,
            tracks,
            starts,
            classes,
            recordings: None,
            all_rows: Arc::new(rows),
            selection: None,
        })
    }
}

/// Gives each label one spelling, and returns the labels in order.
fn unify_labels(tracks: &mut [Track]) -> Vec<String> {
    let mut counts = BTreeMap::<String, usize>::new();
    tracks.iter().for_each(|track| *counts.entry(track.label.clone()).or_default() += 1);
    let mut spellings = Vec::from_iter(counts);
    spellings.sort_by_key(|(_, count)| Reverse(*count));
    let mut chosen = HashMap::new();
    for (spelling, _) in spellings {
        chosen.entry(fold_name(&spelling)).or_insert(spelling);
    }
    for track in tracks {
        track.label.clone_from(&chosen[&fold_name(&track.label)]);
    }
    let mut labels = Vec::from_iter(chosen.into_values());
    labels.sort();
    labels
}
