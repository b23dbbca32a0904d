//! Train/test splits that avoid leakage by keeping tracks, their copies and artists on one side.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::hash::Hash;

use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;

use crate::names::recording;
use crate::{Dataset, Error, Result, Track, fold_name};

/// The tracks to fit on and the tracks to test on, as ascending indices into a [`Dataset`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fold {
    /// The tracks to fit on.
    pub train: Vec<usize>,
    /// The tracks to test on.
    pub test: Vec<usize>,
}

/// A union-find structure over the indices `0..count`.
#[derive(Clone, Debug)]
pub struct DisjointSets(Vec<usize>);

impl DisjointSets {
    /// Puts each index in `0..count` in a set of its own.
    pub fn new(count: usize) -> Self {
        Self((0..count).collect())
    }

    /// The representative of the set that holds `member`, which must be less than the count.
    pub fn root(&mut self, mut member: usize) -> usize {
        while self.0[member] != member {
            self.0[member] = self.0[self.0[member]];
            member = self.0[member];
        }
        member
    }

    /// Merges the sets that hold `one` and `other`.
    pub fn join(&mut self, one: usize, other: usize) {
        let (one, other) = (self.root(one), self.root(other));
        self.0[one] = other;
    }
}

/// Groups of tracks that a split keeps on one side, as in scikit-learn's `StratifiedGroupKFold`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Groups {
    of_track: Vec<usize>,
    count: usize,
}

impl Groups {
    /// Groups tracks by artist, and also by [copy and album](Groups::apart_from_artists).
    pub fn of(data: &Dataset) -> Self {
        let artists = tracks(data).map(|track| track.artist.as_deref().map(fold_name));
        Self::apart_from_artists(data).join(artists)
    }

    /// Groups copies, and tracks with the same [`group`](crate::Track::group), but not tracks by
    /// one artist. Copies have identical rows, the same ID in [`Dataset::recordings`], or one genre
    /// and one title, whatever their folder, letter case and segment number. A title that several
    /// artists use is not taken as a sign of a copy.
    pub fn apart_from_artists(data: &Dataset) -> Self {
        let tracks = Vec::from_iter(tracks(data));
        let fingerprint = |track| Some(data.fingerprint(data.rows_of(track)));
        // Pieces of one recording may have different labels in multi-label data.
        let is_exclusive = data.label_kind().is_exclusive();
        let titles = Vec::from_iter(
            tracks
                .iter()
                .map(|track| (recording(&track.name), is_exclusive.then_some(&track.label))),
        );
        let mut artists = HashMap::<_, HashSet<String>>::new();
        for (title, artist) in titles
            .iter()
            .zip(&tracks)
            .filter_map(|(title, track)| Some((title, track.artist.as_ref()?)))
        {
            artists.entry(title).or_default().insert(fold_name(artist));
        }
        let is_one_song = |title: &&_| artists.get(title).is_none_or(|artists| artists.len() == 1);
        Self::singletons(data)
            .join(titles.iter().map(|title| Some(title).filter(is_one_song)))
            .join(data.recordings().unwrap_or_default().iter().map(Some))
            .join((0..tracks.len()).map(fingerprint))
            .join(tracks.iter().map(|track| track.group.as_deref().map(fold_name)))
    }

    /// Puts each track in a group of its own.
    pub fn singletons(data: &Dataset) -> Self {
        let count = data.track_count();
        Self { of_track: (0..count).collect(), count }
    }

    /// The number of groups.
    pub fn count(&self) -> usize {
        self.count
    }

    /// The group of a track, from 0 to [`Groups::count`].
    pub fn of_track(&self, track: usize) -> usize {
        self.of_track[track]
    }

    /// Merges the groups of tracks that have the same key.
    fn join<K: Hash + Eq>(self, keys: impl Iterator<Item = Option<K>>) -> Self {
        let (mut sets, mut first_with) = (DisjointSets::new(self.count), HashMap::new());
        for (&group, key) in self.of_track.iter().zip(keys) {
            if let Some(key) = key {
                if first_with.is_empty() {
                    first_with.reserve(self.count);
                }
                sets.join(group, *first_with.entry(key).or_insert(group));
            }
        }
        let (mut numbers, mut count) = (vec![None; self.count], 0);
        let renumber = |&group: &usize| {
            *numbers[sets.root(group)].get_or_insert_with(|| {
                count += 1;
                count - 1
            })
        };
        Self { of_track: self.of_track.iter().map(renumber).collect(), count }
    }

    /// Stratified cross-validation: each track is tested in exactly one of `count` folds. Fails if
    /// `count` is less than 2 or more than the number of groups.
    pub fn folds(&self, data: &Dataset, count: usize, seed: u64) -> Result<Vec<Fold>> {
        if !(2..=self.count).contains(&count) {
            let groups = self.count;
            let reason = format!(
                "{count} is outside 2 to {groups}, the number of tracks or artists that can be \
                 held out"
            );
            return Err(Error::parameter("number of folds", reason));
        }
        let parts = self.assign(data, &vec![1.0; count], seed);
        Ok((0..count).map(|test| fold(&parts, test)).collect())
    }

    /// One stratified split, with about `fraction` of each genre's tracks held out. Fails if
    /// `fraction` is not between 0 and 1, or if one side would be empty.
    pub fn hold_out(&self, data: &Dataset, fraction: f64, seed: u64) -> Result<Fold> {
        if !(0.0 < fraction && fraction < 1.0) {
            return Err(Error::parameter(
                "hold-out fraction",
                format!("{fraction} is outside 0 to 1"),
            ));
        }
        let fold = fold(&self.assign(data, &[1.0 - fraction, fraction], seed), 1);
        if fold.train.is_empty() || fold.test.is_empty() {
            let groups = self.count;
            let reason = format!("{fraction} of {groups} tracks or artists leaves one side empty");
            return Err(Error::parameter("hold-out fraction", reason));
        }
        Ok(fold)
    }

    /// Assigns each track to a part, where `sizes` are the parts' relative sizes. Groups are taken
    /// from the largest down. Each goes to the part that has the fewest tracks of its genres,
    /// relative to the part's size.
    fn assign(&self, data: &Dataset, sizes: &[f64], seed: u64) -> Vec<usize> {
        let mut totals = vec![0.0; data.labels().len()];
        let mut pairs = Vec::with_capacity(self.of_track.len());
        for (track, &group) in self.of_track.iter().enumerate() {
            for &class in data.classes_of(track) {
                totals[class] += 1.0;
                pairs.push((group, class));
            }
        }
        pairs.sort_unstable();
        let counted =
            pairs.chunk_by(|a, b| a == b).map(|same| (same[0].0, same[0].1, same.len() as f64));
        let counted = Vec::from_iter(counted);
        // For each group, its number, each of its classes, and the number of its tracks in that.
        let members = Vec::from_iter(counted.chunk_by(|a, b| a.0 == b.0));
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        let mut order: Vec<usize> = (0..self.count).collect();
        order.shuffle(&mut random);
        order.sort_by_cached_key(|&group| {
            Reverse(members[group].iter().map(|own| own.2).sum::<f64>() as usize)
        });

        let mut class_counts = vec![vec![0.0; totals.len()]; sizes.len()];
        let mut filled = vec![0.0; sizes.len()];
        let mut part_of_group = vec![0; self.count];
        for group in order {
            let imbalance = |part: usize| {
                let growth = |&(_, class, count): &(usize, usize, f64)| {
                    count * (2.0 * class_counts[part][class] + count)
                        / (totals[class] * totals[class])
                };
                members[group].iter().map(growth).sum::<f64>() / sizes[part]
            };
            let fullness = |part: usize| filled[part] / sizes[part];
            let part = (0..sizes.len()).min_by(|&a, &b| {
                imbalance(a).total_cmp(&imbalance(b)).then(fullness(a).total_cmp(&fullness(b)))
            });
            let part = part.unwrap_or_default();
            for &(_, class, count) in members[group] {
                class_counts[part][class] += count;
                filled[part] += count;
            }
            part_of_group[group] = part;
        }
        self.of_track.iter().map(|&group| part_of_group[group]).collect()
    }
}

fn tracks(data: &Dataset) -> impl Iterator<Item = &Track> {
    (0..data.track_count()).map(|track| data.track(track))
}

fn fold(parts: &[usize], test: usize) -> Fold {
    let (test, train) = (0..parts.len()).partition(|&track| parts[track] == test);
    Fold { train, test }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    /// Tracks from their class, their artist and their one value.
    fn dataset(tracks: impl IntoIterator<Item = (u8, Option<u8>, u16)>) -> Dataset {
        let mut builder = Dataset::builder(vec!["x".into()]);
        for (index, (class, artist, value)) in tracks.into_iter().enumerate() {
            let artist = artist.map(|artist| artist.to_string());
            let track = Track { artist, ..Track::new(index.to_string(), class.to_string()) };
            builder.push(track, &[f32::from(value)]).unwrap();
        }
        builder.build().unwrap()
    }

    #[test]
    fn splits_are_stratified_and_depend_on_the_seed() {
        let data = dataset((0..150).map(|n| (u8::from(n < 50), None, n)));
        let groups = Groups::of(&data);
        let counts = |fold: &Fold| (fold.test.len(), fold.test.iter().filter(|&&t| t < 50).count());
        let folds = groups.folds(&data, 10, 0).unwrap();
        assert!(folds.iter().all(|fold| counts(fold) == (15, 5)));
        assert_eq!(counts(&groups.hold_out(&data, 0.2, 0).unwrap()), (30, 10));
        assert_eq!(folds, groups.folds(&data, 10, 0).unwrap());
        assert_ne!(folds, groups.folds(&data, 10, 1).unwrap());
        assert!(groups.folds(&data, 151, 0).is_err());
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]
        #[test]
        fn no_artist_or_copy_is_on_both_sides(
            tracks in prop::collection::vec((0..4u8, prop::option::of(0..30u8), 0..300u16), 30..90),
            seed: u64,
        ) {
            let data = dataset(tracks.iter().copied());
            let folds = Groups::of(&data).folds(&data, 3, seed)?;
            prop_assert_eq!(folds.iter().map(|fold| fold.test.len()).sum::<usize>(), tracks.len());
            for Fold { train, test } in folds {
                prop_assert!(!test.is_empty() && train.len() + test.len() == tracks.len());
                for (a, b) in train.iter().flat_map(|a| test.iter().map(move |b| (a, b))) {
                    let ((_, artist, value), other) = (tracks[*a], tracks[*b]);
                    prop_assert!(value != other.2 && (artist.is_none() || artist != other.1));
                }
            }
        }
    }
}
