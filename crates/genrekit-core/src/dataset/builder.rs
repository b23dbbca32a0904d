use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use ndarray::Array2;

use super::{Dataset, Track};
use crate::{Error, LabelKind, Layout, Result, fold_name};

/// Builds a [`Dataset`] track by track.
#[derive(Debug)]
pub struct DatasetBuilder {
    layout: Layout,
    label_kind: LabelKind,
    tracks: Vec<Track>,
    starts: Vec<usize>,
    values: Vec<f32>,
}

impl DatasetBuilder {
    pub(super) fn new(layout: Layout) -> Self {
        let label_kind = LabelKind::Exclusive;
        Self { layout, label_kind, tracks: Vec::new(), starts: vec![0], values: Vec::new() }
    }

    /// With [`LabelKind::Independent`], the data is multi-label: a track has all its
    /// [labels](Track::labels).
    #[must_use]
    pub fn with_label_kind(self, label_kind: LabelKind) -> Self {
        Self { label_kind, ..self }
    }

    /// Adds a track with its rows, concatenated in one slice. Fails if there is no row, if the last
    /// row is incomplete, if a value is not finite, or if a track in multi-label data has no label.
    pub fn push(&mut self, track: Track, rows: &[f32]) -> Result<()> {
        let (name, width) = (&track.name, self.layout.width());
        if rows.is_empty() || !rows.len().is_multiple_of(width) {
            let count = rows.len();
            let reason = format!("{name} has {count} values, but each row needs {width}");
            return Err(Error::parameter("rows", reason));
        }
        if !self.label_kind.is_exclusive() && track.labels().next().is_none() {
            return Err(Error::parameter("label", format!("{name} has none")));
        }
        let are_finite = rows.iter().fold(true, |finite, value| finite & value.is_finite());
        if !are_finite && let Some(index) = rows.iter().position(|value| !value.is_finite()) {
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
        let Self { layout, label_kind, mut tracks, starts, values } = self;
        if tracks.is_empty() {
            return Err(Error::Empty("there is no usable track".into()));
        }
        let (labels, lists) = unify_labels(&mut tracks, label_kind);
        let of_rows = lists.iter().zip(starts.windows(2));
        let of_rows = of_rows.flat_map(|(list, rows)| std::iter::repeat_n(list, rows[1] - rows[0]));
        let classes = Vec::from_iter(of_rows.clone().map(|list| list[0]));
        let class_lists = (!label_kind.is_exclusive()).then(|| of_rows.cloned().collect());
        let rows = Array2::from_shape_vec((classes.len(), layout.width()), values)
            .expect("push takes only whole rows");
        Ok(Dataset {
            layout,
            labels,
            tracks: tracks.into(),
            starts,
            classes,
            class_lists,
            recordings: None,
            all_rows: Arc::new(rows),
            selection: None,
        })
    }
}

/// Gives each label one spelling. Returns the labels in order, and each track's classes.
fn unify_labels(tracks: &mut [Track], kind: LabelKind) -> (Vec<String>, Vec<Arc<[usize]>>) {
    // Most tracks have the same label or list as many others.
    let mut lists = HashMap::<String, (Track, usize)>::new();
    for track in tracks.iter() {
        match lists.get_mut(&track.label) {
            Some((_, count)) => *count += 1,
            None => drop(lists.insert(track.label.clone(), (Track::new("", &track.label), 1))),
        }
    }
    let mut counts = BTreeMap::<&str, usize>::new();
    for (track, count) in lists.values() {
        track
            .labels_as(kind)
            .into_iter()
            .for_each(|label| *counts.entry(label).or_default() += count);
    }
    let mut spellings = Vec::from_iter(counts);
    spellings.sort_by_key(|(_, count)| Reverse(*count));
    let (mut first_of_name, mut chosen) = (HashMap::new(), HashMap::new());
    for (spelling, _) in spellings {
        chosen.insert(spelling, *first_of_name.entry(fold_name(spelling)).or_insert(spelling));
    }
    let mut labels = Vec::from_iter(first_of_name.into_values());
    labels.sort_unstable();
    let unify = |track: &Track| {
        let own = Vec::from_iter(track.labels_as(kind).into_iter().map(|label| chosen[label]));
        let mut respelled = Track::default();
        respelled.set_labels(&own);
        let classes =
            BTreeSet::from_iter(own.iter().filter_map(|label| labels.binary_search(label).ok()));
        (respelled.label, Arc::from_iter(classes))
    };
    let unified: HashMap<_, _> =
        lists.iter().map(|(list, (track, _))| (list, unify(track))).collect();
    let classes = tracks.iter_mut().map(|track| {
        let (label, classes) = &unified[&track.label];
        track.label.clone_from(label);
        classes.clone()
    });
    let classes = classes.collect();
    (labels.into_iter().map(String::from).collect(), classes)
}
