//! Maps the labels of a model and of some data to the genres that they share.

use std::collections::{BTreeMap, BTreeSet};

use genrekit_core::{Error, LabelKind, Result, Track, split_style};
use genrekit_data::{Aliases, genre_key};

/// The genres that a model and some data share.
pub(super) struct LabelMap {
    pub label_kind: LabelKind,
    /// Their names, as the data spells them.
    pub genres: Vec<String>,
    /// The genre for each of the model's labels, and for each of the data's with its number of tracks.
    pub of_model: Vec<Option<usize>>,
    pub of_data: BTreeMap<String, (Option<usize>, usize)>,
}

impl LabelMap {
    pub fn new<'a>(
        labels: &[String],
        tracks: impl Iterator<Item = &'a Track>,
        label_kind: LabelKind,
        aliases: &Aliases,
    ) -> Result<Self> {
        let mut of_data = BTreeMap::<_, (_, usize)>::new();
        let own_labels = tracks.flat_map(|track| track.labels_as(label_kind));
        own_labels.for_each(|label| of_data.entry(label.to_owned()).or_default().1 += 1);
        let key = |name: &str| aliases.resolve(name).map(genre_key);
        let wanted = BTreeSet::from_iter(of_data.keys().filter_map(|label| key(label)));
        let keys = Vec::from_iter(labels.iter().map(|label| {
            let parts = split_style(label).into_iter().flat_map(|(genre, style)| [style, genre]);
            [label.as_str()]
                .into_iter()
                .chain(parts)
                .filter_map(key)
                .find(|key| wanted.contains(key))
        }));
        let shared = Vec::from_iter(BTreeSet::from_iter(keys.iter().flatten()));
        let position = |key: &Option<String>| shared.binary_search(&key.as_ref()?).ok();
        let mut genres = vec![String::new(); shared.len()];
        for (label, (genre, _)) in &mut of_data {
            *genre = position(&key(label));
            genre
                .iter()
                .for_each(|&genre| genres[genre] = aliases.resolve(label).unwrap_or(label).into());
        }
        if genres.len() < 2 {
            let own = Vec::from_iter(labels.iter().take(20).map(String::as_str)).join(", ");
            return Err(Error::Unsuitable(format!(
                "it shares fewer than two genres with the model; aliases can map them to its labels, such as {own}"
            )));
        }
        Ok(Self { label_kind, genres, of_model: keys.iter().map(position).collect(), of_data })
    }

    /// The track's genres that the model shares.
    pub fn genres_of(&self, track: &Track) -> Vec<usize> {
        let labels = track.labels_as(self.label_kind).into_iter();
        labels.filter_map(|label| self.of_data.get(label)?.0).collect()
    }
}
