//! How the data is split, and what a learner scores on those splits.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashSet};
use std::sync::atomic::{AtomicUsize, Ordering};

use genrekit_core::split::{Fold, Groups};
use genrekit_core::{Dataset, Error, Layout, Learner, Result, fold_name};
use serde::Serialize;

use crate::comparison::Comparison;
use crate::metrics::Metrics;
use crate::protocol::Protocol;
use crate::trial::Trial;

const MAX_REPEATS: usize = 1000;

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

/// The scores of one learner.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Evaluation {
    /// The learner's name, as given to [`Plan::evaluate`].
    pub learner: String,
    /// The learner's scores over all folds.
    #[serde(flatten)]
    pub metrics: Metrics,
    /// How the folds were formed.
    pub folds: String,
    /// For [`Protocol::Lau`], the accuracy on the held-out 20%.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub test_accuracy: Option<f64>,
    /// For [`Protocol::Lau`] on segments, the accuracy by track on ten folds that keep tracks
    /// whole.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub whole_track_accuracy: Option<f64>,
    /// For [`Protocol::Lau`] on segments, the accuracy by segment on ten folds that keep tracks
    /// whole.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub whole_track_segment_accuracy: Option<f64>,
    /// After a [search](crate::Search), how many fits chose each candidate's settings.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub chosen: BTreeMap<String, usize>,
    /// The learner's settings as text, for a report. [`Plan::evaluate`] leaves them to its caller.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub settings: BTreeMap<String, String>,
    /// [Comparisons](Evaluation::compare) with other learners, which that leaves to its caller too.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub comparisons: Vec<Comparison>,
}

impl Evaluation {
    /// A sentence on which settings a search chose, if there was one.
    pub fn describe_search(&self) -> Option<String> {
        let counts = self.chosen.iter().map(|(settings, count)| format!("{settings} in {count}"));
        let counts = Some(Vec::from_iter(counts).join(", ")).filter(|text| !text.is_empty())?;
        Some(format!("The search for {} chose {counts} of the folds.", self.learner))
    }
}

impl<'a> Plan<'a> {
    /// Splits `data`. `seed` determines the folds, and is passed on to the learners.
    ///
    /// Fails if the data has fewer than two genres, if it has too few tracks or artists for the
    /// protocol, if a number in the protocol is out of range, or if a side of a given split is
    /// empty.
    pub fn new(data: &'a Dataset, protocol: Protocol, seed: u64) -> Result<Self> {
        data.check_learnable()?;
        if protocol.is_from_a_paper() && !data.label_kind().is_exclusive() {
            return Err(Error::parameter("protocol", "the papers have one genre for each track"));
        }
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
                let name =
                    "El Achkar et al.'s protocol: equally many tracks per genre, and 10 folds";
                let split = |groups: &Groups, rows: &Dataset| groups.folds(rows, 10, seed);
                return Self::shuffled(data, rows, name, split, seed);
            }
            Protocol::Given(fold) => given(data, fold)?,
            Protocol::HoldOut(fraction) => {
                let fold = groups.hold_out(data, fraction, seed)?;
                let held = format!("{} of {} tracks", fold.test.len(), data.tracks().len());
                (
                    vec![fold],
                    format!("One stratified split holds out {held}. {}", describe_groups(data)),
                )
            }
            Protocol::Folds { folds, repeats } => {
                let times = if repeats == 1 { String::new() } else { format!("{repeats} × ") };
                let description =
                    format!("{times}{folds} stratified folds. {}", describe_groups(data));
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
        let training_rows = rows.subset(&split.train);
        let test = Trial { data: Cow::Owned(rows), groups, folds: vec![split] };
        let groups = Groups::singletons(&training_rows);
        let folds = repeated_folds(&training_rows, &groups, 10, 3, seed)?;
        let main = Trial { data: Cow::Owned(training_rows), groups, folds };

        let mut description = "Lau and Ajoodha's protocol: shuffled rows, an 80/20 split, and \
                               3 × 10 folds on the 80%. Artists are on both sides"
            .to_owned();
        let has_segments = data.len() > data.tracks().len();
        // If there are too few tracks for these extra folds, the paper's protocol still runs.
        let whole = has_segments
            .then(|| Self::new(data, Protocol::default(), seed).ok())
            .flatten()
            .map(|plan| plan.main);
        if whole.is_some() {
            description += ", and so are segments of one track, so it overstates accuracy. The \
                            figures for whole tracks are from 10 stratified folds. ";
            description += &describe_groups(data);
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

    /// The seed of the folds and of the learners.
    pub fn seed(&self) -> u64 {
        self.seed
    }

    /// Whether the tracks that are held out are the data's, and not its rows.
    pub fn holds_out_tracks(&self) -> bool {
        matches!(self.main.data, Cow::Borrowed(_))
    }

    /// How the folds were formed, in a few sentences.
    pub fn description(&self) -> &str {
        &self.description
    }

    /// Fits and tests `learner` on every fold, in parallel. `progress` is called with the fraction
    /// of the fits that are done.
    ///
    /// Fails if fitting or predicting fails, if the model's probabilities are invalid, or if no
    /// track can be scored.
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
            chosen: BTreeMap::new(),
            settings: BTreeMap::new(),
            comparisons: Vec::new(),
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
    let folds_of_repeat = |repeat: usize| groups.folds(data, count, seed ^ (repeat as u64) << 48);
    Ok((0..repeats).map(folds_of_repeat).collect::<Result<Vec<_>>>()?.concat())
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
        let cause = "every training track is a copy of a test track, or in the same group as one";
        return Err(Error::Unsuitable(cause.into()));
    }

    let (train, test) = (fold.train.len(), fold.test.len());
    let mut description = format!("The given split: {train} tracks to fit on, {test} to test.");
    if train < listed {
        description += &format!(
            " Training tracks left out for being a copy of a test track or in its group: {}.",
            listed - train
        );
    }
    let artist = |&track: &usize| tracks[track].artist.as_deref().map(fold_name);
    let training_artists: HashSet<String> = fold.train.iter().filter_map(artist).collect();
    if !training_artists.is_empty() {
        let by_training_artists =
            fold.test.iter().filter_map(artist).filter(|name| training_artists.contains(name));
        description += &format!(
            " Test tracks whose artist is in the training set: {}.",
            by_training_artists.count()
        );
    }
    Ok((vec![fold], description))
}

/// The number of tracks that are copies of another, if copies were searched for.
fn copy_count(data: &Dataset) -> Option<usize> {
    data.recordings().map(|all| all.len() - HashSet::<_>::from_iter(all).len())
}

/// Describes what stays on one side of a split of `data`.
fn describe_groups(data: &Dataset) -> String {
    let tracks = data.tracks();
    let groups = tracks.iter().filter_map(|track| track.group.as_deref()).map(fold_name);
    let (artists, groups) = (data.artist_count(), HashSet::<_>::from_iter(groups).len());
    let mut text = match copy_count(data) {
        Some(copies) => format!("Each track and its copies ({copies} found) stay on one side"),
        None => "Re-encoded copies cannot be recognized in this data. Each track and its exact \
                 copies stay on one side"
            .into(),
    };
    if groups > 0 {
        text += &format!(", as does each of {groups} albums or groups");
    }
    if artists == 0 {
        return text + ". Artists are not known, so expect lower accuracy on new artists.";
    }
    text += &format!(", as does each of {artists} artists.");
    match tracks.iter().filter(|track| track.artist.is_none()).count() {
        0 => text,
        unknown => text + &format!(" Tracks with no known artist: {unknown}."),
    }
}
