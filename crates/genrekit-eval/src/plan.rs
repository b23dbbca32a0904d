//! How the data is split, and what a learner scores on those splits.

use std::borrow::Cow;
use std::collections::HashSet;
use std::sync::atomic::{AtomicUsize, Ordering};

use genrekit_core::split::{Fold, Groups};
use genrekit_core::{Dataset, Error, Layout, Learner, Result, fold_name};
use serde::Serialize;

use crate::metrics::Metrics;
use crate::trial::Trial;

const MAX_REPEATS: usize = 1000;

/// A way to hold tracks out.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Protocol {
    /// Stratified k-fold cross-validation, with tracks, their copies and artists kept whole.
    Folds {
        /// The number of folds.
        folds: usize,
        /// How many times they are dealt anew.
        repeats: usize,
    },
    /// One stratified split with this share held out, and the same things kept whole.
    HoldOut(f64),
    /// A split that someone else made. Copies and group mates of its test tracks are not fitted on.
    Given(Fold),
    /// Lau and Ajoodha's: shuffled rows, an 80/20 split, and 3 × 10 folds on the 80.
    ///
    /// It puts segments of one track, and tracks by one artist, on both sides.
    Lau,
    /// Theirs for the CNN: shuffled rows, and the 80/20 split alone. It leaks in the same way.
    LauCnn,
    /// El Achkar et al.'s: equally many tracks of each genre, the first three slices of each, and
    /// ten folds of those slices, shuffled. A network's own validation ninth makes each fold 8/1/1.
    /// It puts slices of one track on both sides. Rows of features are all kept.
    ElAchkar,
    /// El Achkar et al.'s protocol with this many slices of each track in place of three.
    ElAchkarSlices(usize),
}

impl Protocol {
    /// Whether it is a paper's, and so puts pieces of one track or one artist on both sides.
    pub fn is_from_a_paper(&self) -> bool {
        matches!(self, Self::Lau | Self::LauCnn | Self::ElAchkar | Self::ElAchkarSlices(_))
    }

    /// The most slices of each track that it uses, if it has a limit.
    pub fn slices_per_track(&self) -> Option<usize> {
        match self {
            Self::ElAchkar => Some(3),
            Self::ElAchkarSlices(count) => Some(*count),
            _ => None,
        }
    }
}

impl Default for Protocol {
    /// Ten folds, once.
    fn default() -> Self {
        Self::Folds { folds: 10, repeats: 1 }
    }
}

/// The splits of one data set.
#[derive(Debug)]
pub struct Plan<'a> {
    data: &'a Dataset,
    seed: u64,
    description: String,
    main: Trial<'a>,
    /// Only for [`Protocol::Lau`]: its 80/20 split, and folds that keep tracks whole.
    test: Option<Trial<'a>>,
    whole: Option<Trial<'a>>,
}

/// What one learner scored.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Evaluation {
    /// The name that it was given.
    pub learner: String,
    /// Its scores over all folds.
    #[serde(flatten)]
    pub metrics: Metrics,
    /// How the folds were formed.
    pub folds: String,
    /// For [`Protocol::Lau`], the accuracy on the held-out 20%.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub test_accuracy: Option<f64>,
    /// For [`Protocol::Lau`] on segments, the share of tracks that are right on ten folds that
    /// keep tracks whole.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub whole_track_accuracy: Option<f64>,
    /// The share of segments that are right on those folds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub whole_track_segment_accuracy: Option<f64>,
}

impl<'a> Plan<'a> {
    /// Splits `data`. `seed` deals the folds, and is passed on to the learners.
    pub fn new(data: &'a Dataset, protocol: Protocol, seed: u64) -> Result<Self> {
        data.check_learnable()?;
        Self::split(data, protocol, seed).map_err(|error| match (error, copy_count(data)) {
            (Error::Parameter { name, reason }, Some(copies @ 1..)) => Error::parameter(
                &name,
                format!("{reason}; tracks that are copies of others: {copies}"),
            ),
            (error, _) => error,
        })
    }

    fn split(data: &'a Dataset, protocol: Protocol, seed: u64) -> Result<Self> {
        let groups = Groups::of(data);
        let (folds, description) = match protocol {
            Protocol::Lau => return Self::lau(data, seed),
            Protocol::LauCnn => {
                let name = "Lau and Ajoodha's protocol for the CNN: one 80/20 split";
                let split =
                    |groups: &Groups, rows: &Dataset| Ok(vec![groups.hold_out(rows, 0.2, seed)?]);
                return Self::shuffled(data, data.rows_as_tracks(), name, split, seed);
            }
            Protocol::ElAchkar | Protocol::ElAchkarSlices(_) => {
                let limit = protocol
                    .slices_per_track()
                    .filter(|_| matches!(data.layout(), Layout::Image(_)));
                let rows = balanced(data).first_rows(limit.unwrap_or(usize::MAX)).rows_as_tracks();
                let name = "El Achkar et al.'s protocol: equally many tracks a genre, and 10 folds";
                let split = |groups: &Groups, rows: &Dataset| groups.folds(rows, 10, seed);
                return Self::shuffled(data, rows, name, split, seed);
            }
            Protocol::Given(fold) => given(data, fold)?,
            Protocol::HoldOut(share) => {
                let fold = groups.hold_out(data, share, seed)?;
                let held = format!("{} of {} tracks", fold.test.len(), data.tracks().len());
                (vec![fold], format!("One stratified split holds out {held}. {}", kept_whole(data)))
            }
            Protocol::Folds { folds, repeats } => {
                let times = if repeats == 1 { String::new() } else { format!("{repeats} × ") };
                let description = format!("{times}{folds} stratified folds. {}", kept_whole(data));
                (repeated_folds(data, &groups, folds, repeats, seed)?, description)
            }
        };
        let main = Trial { data: Cow::Borrowed(data), groups, folds };
        Ok(Self { data, seed, description, main, test: None, whole: None })
    }

    fn shuffled(
        data: &'a Dataset,
        rows: Dataset,
        name: &str,
        split: impl Fn(&Groups, &Dataset) -> Result<Vec<Fold>>,
        seed: u64,
    ) -> Result<Self> {
        let groups = Groups::singletons(&rows);
        let main = Trial { folds: split(&groups, &rows)?, data: Cow::Owned(rows), groups };
        let description = format!(
            "{name} of shuffled rows, each scored as a track. It leaks: artists, and any pieces of \
             one track, are on both sides, so it overstates accuracy."
        );
        Ok(Self { data, seed, description, main, test: None, whole: None })
    }

    fn lau(data: &'a Dataset, seed: u64) -> Result<Self> {
        let rows = data.rows_as_tracks();
        let groups = Groups::singletons(&rows);
        let split = groups.hold_out(&rows, 0.2, seed)?;
        let eighty = rows.subset(&split.train);
        let test = Trial { data: Cow::Owned(rows), groups, folds: vec![split] };
        let groups = Groups::singletons(&eighty);
        let folds = repeated_folds(&eighty, &groups, 10, 3, seed)?;
        let main = Trial { data: Cow::Owned(eighty), groups, folds };

        let mut description = "Lau and Ajoodha's protocol: shuffled rows, an 80/20 split, and \
                               3 × 10 folds on the 80. Artists are on both sides"
            .to_owned();
        let has_segments = data.len() > data.tracks().len();
        // Too few tracks for these folds do not stop the paper's own protocol.
        let whole = has_segments
            .then(|| Self::new(data, Protocol::default(), seed).ok())
            .flatten()
            .map(|plan| plan.main);
        if whole.is_some() {
            description += ", and so are segments of one track, so it overstates accuracy. The \
                            figures for whole tracks are from 10 stratified folds. ";
            description += &kept_whole(data);
        } else if has_segments {
            description += ", and so are segments of one track, so it overstates accuracy.";
        } else {
            description += ", so it overstates accuracy on new artists.";
        }
        Ok(Self { data, seed, description, main, test: Some(test), whole })
    }

    /// The data that is split.
    pub fn data(&self) -> &Dataset {
        self.data
    }

    /// How the folds were formed, in a few sentences.
    pub fn description(&self) -> &str {
        &self.description
    }

    /// Fits and tests `learner` on every fold, in parallel. `progress` is told the share of the
    /// fits that are done.
    pub fn evaluate(
        &self,
        name: &str,
        learner: &impl Learner,
        progress: impl Fn(f64) + Sync,
    ) -> Result<Evaluation> {
        let trials = [Some(&self.main), self.test.as_ref(), self.whole.as_ref()];
        let fits: usize = trials.iter().flatten().map(|trial| trial.folds.len()).sum();
        let done = AtomicUsize::new(0);
        let tick = || progress((done.fetch_add(1, Ordering::Relaxed) + 1) as f64 / fits as f64);
        let run = |trial: &Trial| trial.run(learner, self.seed, &tick);
        let metrics = run(&self.main)?;
        let test = self.test.as_ref().map(run).transpose()?;
        let whole = self.whole.as_ref().map(run).transpose()?;
        Ok(Evaluation {
            learner: name.to_owned(),
            metrics,
            folds: self.description.clone(),
            test_accuracy: test.map(|metrics| metrics.accuracy),
            whole_track_accuracy: whole.as_ref().map(|metrics| metrics.accuracy),
            whole_track_segment_accuracy: whole.map(|metrics| metrics.segment_accuracy),
        })
    }
}

fn repeated_folds(
    data: &Dataset,
    groups: &Groups,
    count: usize,
    repeats: usize,
    seed: u64,
) -> Result<Vec<Fold>> {
    if !(1..=MAX_REPEATS).contains(&repeats) {
        return Err(Error::parameter(
            "repeats",
            format!("{repeats} is outside 1 to {MAX_REPEATS}"),
        ));
    }
    // Each repeat has a seed of its own, which no neighbouring `seed` shares.
    let deal = |repeat: usize| groups.folds(data, count, seed ^ (repeat as u64) << 48);
    Ok((0..repeats).map(deal).collect::<Result<Vec<_>>>()?.concat())
}

/// The first tracks of each genre, as many as the smallest genre has.
fn balanced(data: &Dataset) -> Dataset {
    let mut members = vec![Vec::new(); data.labels().len()];
    (0..data.tracks().len()).for_each(|track| members[data.class_of(track)].push(track));
    let least = members.iter().map(Vec::len).filter(|&count| count > 0).min().unwrap_or(0);
    data.subset(&Vec::from_iter(
        members.into_iter().flat_map(|tracks| tracks.into_iter().take(least)),
    ))
}

fn given(data: &Dataset, mut fold: Fold) -> Result<(Vec<Fold>, String)> {
    let tracks = data.tracks();
    if let Some(track) = fold.train.iter().chain(&fold.test).find(|&&track| track >= tracks.len()) {
        return Err(Error::parameter("split", format!("there is no track number {track}")));
    }
    if fold.train.is_empty() || fold.test.is_empty() {
        return Err(Error::parameter("split", "it needs tracks to fit on, and tracks to test"));
    }
    let listed = fold.train.len();
    let copies = Groups::apart_from_artists(data);
    let tested: HashSet<usize> = fold.test.iter().map(|&track| copies.of_track(track)).collect();
    fold.train.retain(|&track| !tested.contains(&copies.of_track(track)));

    if fold.train.is_empty() {
        let cause = "every training track is a copy or a group mate of a test track";
        return Err(Error::Unsuitable(cause.into()));
    }

    let (train, test) = (fold.train.len(), fold.test.len());
    let mut description = format!("The given split: {train} tracks to fit on, {test} to test.");
    if train < listed {
        description += &format!(
            " Not fitted on, as copies or group mates of test tracks: {}.",
            listed - train
        );
    }
    let artist = |&track: &usize| tracks[track].artist.as_deref().map(fold_name);
    let heard: HashSet<String> = fold.train.iter().filter_map(artist).collect();
    if !heard.is_empty() {
        let familiar = fold.test.iter().filter_map(artist).filter(|name| heard.contains(name));
        description +=
            &format!(" Test tracks by artists that are fitted on: {}.", familiar.count());
    }
    Ok((vec![fold], description))
}

/// The tracks that repeat another's recording, if those were searched for.
fn copy_count(data: &Dataset) -> Option<usize> {
    data.recordings().map(|all| all.len() - HashSet::<_>::from_iter(all).len())
}

/// What the groups of `data` keep on one side.
fn kept_whole(data: &Dataset) -> String {
    let tracks = data.tracks();
    let groups = tracks.iter().filter_map(|track| track.group.as_deref()).map(fold_name);
    let (artists, groups) = (data.artist_count(), HashSet::<_>::from_iter(groups).len());
    let mut text = match copy_count(data) {
        Some(copies) => format!("Each track and its copies ({copies} found) stay on one side"),
        None => "Re-encoded copies cannot be recognized in this data. Each track and its exact copies stay on one side".into(),
    };
    if groups > 0 {
        text += &format!(", as does each of {groups} albums or groups");
    }
    if artists == 0 {
        return text + ". Artists are not known, so expect less on new artists.";
    }
    text += &format!(", as does each of {artists} artists.");
    match tracks.iter().filter(|track| track.artist.is_none()).count() {
        0 => text,
        unknown => text + &format!(" Tracks with no known artist: {unknown}."),
    }
}
