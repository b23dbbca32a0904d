//! Recognizes copies of one recording by their 57 features, also after lossy encoding.
//!
//! An encoder moves the features in a few typical ways, such as by cutting off the highest
//! frequencies, and may move them further than two songs of one album lie apart. So distance is
//! measured in a linear discriminant projection, along the axes on which songs differ much and
//! copies little. The example `copy_finder` fits the projection that is built in.

use std::collections::{BTreeMap, HashMap};

use genrekit_core::split::DisjointSets;
use genrekit_core::{Dataset, Error, Result};
use ndarray::{Array1, Array2, ArrayView2, Axis, s};
use serde::{Deserialize, Serialize};

use super::whitening::{covariance, eigen};
use crate::loudness::LevelFree;

/// The number of axes in the projection.
const AXES: usize = 16;
/// Tracks this close are copies. Along each axis, copies have a standard deviation of 1.
const CERTAIN_DISTANCE: f32 = 5.0;
/// Tracks up to this far apart are copies too, unless many similar recordings lie nearby, as pieces
/// for one synthesizer do. So the pair must be [`NEIGHBOUR_RATIO`] times closer to each other than
/// each is to its neighbour of rank [`NEIGHBOUR_RANK`].
const MAX_DISTANCE: f32 = 14.0;
const NEIGHBOUR_RANK: usize = 8;
const NEIGHBOUR_RATIO: f32 = 2.5;

/// A track's coordinates in the projection of a [`CopyFinder`].
pub type Position = [f32; AXES];

/// Finds the tracks that are the same recording in another format, bit rate, sample rate or level.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CopyFinder {
    level_free: LevelFree,
    /// A column for each axis, starting with the one that separates songs best.
    projection: Array2<f32>,
}

impl CopyFinder {
    /// The built-in copy finder, which was fitted on copies of real music.
    pub fn built_in() -> Self {
        serde_json::from_str(include_str!("copies.json"))
            .expect("the built-in projection is tested")
    }

    /// Fits the projection on tracks of the 57 features whose label names their recording. The
    /// first track of each label is the original. It fails if there are too few copies, or if the
    /// columns are not the 57 features.
    pub fn fit(data: &Dataset) -> Result<Self> {
        let unsuitable = || {
            Error::Unsuitable(
                "a copy finder needs the 57 features of many songs and their copies".into(),
            )
        };
        let level_free = LevelFree::fit(data).ok_or_else(unsuitable)?;
        let rows = level_free.apply(data.rows())?.mapv(f64::from);
        let (mut originals, mut differences) =
            (BTreeMap::<usize, Array1<f64>>::new(), Array2::<f64>::zeros((0, rows.ncols())));
        for track in 0..data.tracks().len() {
            let mean = rows
                .slice(s![data.rows_of(track), ..])
                .mean_axis(Axis(0))
                .ok_or_else(unsuitable)?;
            match originals.get(&data.class_of(track)) {
                Some(original) => {
                    differences.push_row((mean - original).view()).map_err(Error::other)?
                }
                None => drop(originals.insert(data.class_of(track), mean)),
            }
        }
        let second_moment = |rows: &Array2<f64>| rows.t().dot(rows) / rows.nrows() as f64;
        // Standardize the columns over all songs, and add a little noise as regularization.
        let scale = rows.std_axis(Axis(0), 1.0).mapv(f64::recip);
        let noise = Array2::<f64>::eye(rows.ncols()) * 1e-4;
        if differences.nrows() < 4 * rows.ncols() || rows.ncols() < AXES || !scale.sum().is_finite()
        {
            return Err(unsuitable());
        }
        let (variances, directions) = eigen(&(second_moment(&(differences * &scale)) + noise))?;
        let whitening = directions / variances.sqrt() * scale.insert_axis(Axis(1));
        let (_, axes) = eigen(&covariance(&rows.dot(&whitening))?)?;
        let projection = whitening.dot(&axes.slice(s![.., ..;-1]).slice(s![.., ..AXES]));
        Ok(Self { level_free, projection: projection.mapv(|weight| weight as f32) })
    }

    /// The position of a track, from its rows of the 57 features in their usual order. It is `None`
    /// if there are no rows, or they are not such features.
    pub fn position(&self, rows: ArrayView2<f32>) -> Option<Position> {
        mean_position(self.project(rows)?.view())
    }

    /// The [position](CopyFinder::position) of each track of `data`, whose rows of the 57 features
    /// are `rows`.
    pub fn positions(&self, data: &Dataset, rows: ArrayView2<f32>) -> Vec<Option<Position>> {
        let projected = self.project(rows).filter(|rows| rows.nrows() == data.len());
        let position =
            |track| mean_position(projected.as_ref()?.slice(s![data.rows_of(track), ..]));
        (0..data.track_count()).map(position).collect()
    }

    fn project(&self, rows: ArrayView2<f32>) -> Option<Array2<f32>> {
        Some(self.level_free.apply(rows).ok()?.dot(&self.projection))
    }

    /// Assigns a recording ID to each position. Copies of one recording get the same ID.
    pub fn recordings(positions: &[Option<Position>]) -> Vec<usize> {
        let known =
            positions.iter().enumerate().filter_map(|(track, found)| Some((track, (*found)?)));
        let (known, mut candidates) = (Vec::from_iter(known), Vec::new());
        let mut recordings = DisjointSets::new(positions.len());
        for_each_close_pair(&known, |one, other, distance| match distance < CERTAIN_DISTANCE {
            true => recordings.join(one.0, other.0),
            false => candidates.push((one, other, distance)),
        });
        candidates.retain(|(one, other, _)| recordings.root(one.0) != recordings.root(other.0));
        let distinct =
            Vec::from_iter(known.iter().filter(|(track, _)| recordings.root(*track) == *track));
        let mut limits = HashMap::new();
        for (one, other, distance) in candidates {
            let mut is_near = |(track, position): &TrackPosition| {
                distance < *limits.entry(*track).or_insert_with(|| limit_among(&distinct, position))
            };
            if is_near(one) && is_near(other) {
                recordings.join(one.0, other.0);
            }
        }
        (0..positions.len()).map(|track| recordings.root(track)).collect()
    }
}

fn mean_position(rows: ArrayView2<f32>) -> Option<Position> {
    (rows.nrows() > 0 && rows.ncols() == AXES)
        .then(|| std::array::from_fn(|axis| rows.column(axis).sum() / rows.nrows() as f32))
}

/// A track's number and its position.
type TrackPosition = (usize, Position);

/// The greatest distance at which a track counts as a copy of the one at `position`, given all the
/// `distinct` recordings.
fn limit_among(distinct: &[&TrackPosition], position: &Position) -> f32 {
    let distances = distinct.iter().map(|(_, other)| squared_distance(position, other));
    let mut near = Vec::from_iter(
        distances.filter(|&square| square < (NEIGHBOUR_RATIO * MAX_DISTANCE).powi(2)),
    );
    near.sort_by(f32::total_cmp);
    near.get(NEIGHBOUR_RANK).map_or(MAX_DISTANCE, |square| square.sqrt() / NEIGHBOUR_RATIO)
}

/// Visits each pair that is less than [`MAX_DISTANCE`] apart. Only neighbours in a grid over the
/// first three axes are compared, and only if they are near along the fourth.
fn for_each_close_pair<'a>(
    tracks: &'a [TrackPosition],
    mut visit: impl FnMut(&'a TrackPosition, &'a TrackPosition, f32),
) {
    let mut cells = BTreeMap::<[i32; 3], Vec<(Position, &TrackPosition)>>::new();
    for track @ (_, position) in tracks {
        let cell = std::array::from_fn(|axis| {
            (position[axis] / MAX_DISTANCE).floor().clamp(-1e9, 1e9) as i32
        });
        cells.entry(cell).or_default().push((*position, track));
    }
    cells.values_mut().for_each(|cell| cell.sort_by(|a, b| a.0[3].total_cmp(&b.0[3])));
    for (cell, own) in &cells {
        // The cell itself and half of the 26 around it, so that each pair of cells comes up once.
        for step in 13..27 {
            let neighbour =
                [cell[0] + step / 9 - 1, cell[1] + step / 3 % 3 - 1, cell[2] + step % 3 - 1];
            let (mut first, mut end) = (0, 0);
            for (index, (there, other)) in cells.get(&neighbour).into_iter().flatten().enumerate() {
                first += own[first..]
                    .iter()
                    .take_while(|one| one.0[3] < there[3] - MAX_DISTANCE)
                    .count();
                end +=
                    own[end..].iter().take_while(|one| one.0[3] <= there[3] + MAX_DISTANCE).count();
                for (here, one) in
                    own.get(first..if neighbour == *cell { index } else { end }).unwrap_or_default()
                {
                    let square = squared_distance(here, there);
                    if square < MAX_DISTANCE.powi(2) {
                        visit(one, other, square.sqrt());
                    }
                }
            }
        }
    }
}

fn squared_distance(here: &Position, there: &Position) -> f32 {
    let squares: [f32; AXES] = std::array::from_fn(|axis| (here[axis] - there[axis]).powi(2));
    // Four sums side by side, which the compiler keeps in one register.
    let add = |sums: [f32; 4], part: &[f32; 4]| std::array::from_fn(|lane| sums[lane] + part[lane]);
    squares.as_chunks().0.iter().fold([0.0; 4], add).iter().sum()
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::*;

    #[test]
    fn the_grid_finds_what_comparing_all_pairs_finds() {
        let mut random = ChaCha8Rng::seed_from_u64(0);
        let mut position = || {
            std::array::from_fn(|axis| {
                random.random_range(-1.0..1.0) * if axis < 4 { 70.0 } else { 2.0 }
            })
        };
        let tracks = Vec::from_iter((0..900).map(|track| (track, position())));
        let mut found = Vec::new();
        for_each_close_pair(&tracks, |one, other, _| {
            found.push((one.0.max(other.0), one.0.min(other.0)))
        });
        found.sort();
        let is_close = |&(a, b): &(usize, usize)| {
            squared_distance(&tracks[a].1, &tracks[b].1) < MAX_DISTANCE.powi(2)
        };
        let expected =
            Vec::from_iter((0..900).flat_map(|a| (0..a).map(move |b| (a, b))).filter(is_close));
        assert!(found == expected && found.len() > 50);
    }

    #[test]
    fn close_tracks_are_not_copies_among_many_equally_close_ones() {
        let count = |tracks: usize| {
            let position =
                |track| Some(std::array::from_fn(|axis| if axis == track { 7.0 } else { 0.0 }));
            let recordings = CopyFinder::recordings(&Vec::from_iter((0..tracks).map(position)));
            std::collections::HashSet::<_>::from_iter(recordings).len()
        };
        assert_eq!([3, 8, 12].map(count), [1, 1, 12]);
    }
}
