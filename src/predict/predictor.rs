//! From samples to the predictions for their windows, and for the whole song.

use genrekit_core::probability::{TrackMean, ranking};
use genrekit_core::{AudioModel, Error, LabelKind, Result, Signal, Sound};
use ndarray::{Axis, aview1, concatenate};

use super::overlapping::OverlappingWindows;
use super::prediction::{Genre, Prediction, Reason, TimelineEntry};
use super::votes::Votes;
use super::windows::{ModelWindows, UnscoredReason};

/// Takes each entry of a timeline.
pub(crate) type Visit<'a> = &'a mut dyn FnMut(TimelineEntry) -> Result<()>;

/// Classifies one song, whose samples are pushed into it at the model's rate.
pub(crate) struct Predictor<M> {
    windows: ModelWindows,
    /// Separate sliding windows for the timeline, if it has a step of its own.
    steps: Option<OverlappingWindows>,
    scorer: Scorer<M>,
}

struct Scorer<M> {
    model: M,
    votes: Votes,
    unscored: UnscoredReason,
    has_own_steps: bool,
    /// The time in seconds at which the timeline ends so far.
    end: f64,
}

impl<M: AudioModel> Predictor<M> {
    pub fn new(model: M) -> Result<Self> {
        model.check_takes_audio()?;
        let windows = ModelWindows::new(&model)?;
        let step = model.step_seconds().filter(|_| model.patches().is_none());
        let steps = step.map(|step| {
            OverlappingWindows::sliding(model.window_seconds(), step, model.sample_rate())
        });
        let (votes, unscored, has_own_steps) =
            (Votes::default(), UnscoredReason::new(), steps.is_some());
        Ok(Self {
            windows,
            steps,
            scorer: Scorer { model, votes, unscored, has_own_steps, end: 0.0 },
        })
    }

    pub fn push(&mut self, samples: &[f32], visit: Visit) -> Result<()> {
        let Self { windows, steps, scorer } = self;
        if let Some(steps) = steps {
            steps.push(samples, &mut |window, end| scorer.add_step(window, end, visit))?;
        }
        windows.push(samples, &mut |window, end| scorer.add_window(window, end, visit))
    }

    pub fn finish(self, visit: Visit) -> Result<Prediction> {
        let Self { windows, steps, mut scorer } = self;
        if let Some(steps) = steps {
            steps.finish(&mut |window, end| scorer.add_step(window, end, visit))?;
        }
        windows.finish(&mut |window, end| scorer.add_window(window, end, visit))?;
        let (song, reason) = scorer.votes.result();
        Ok(rank(&scorer.model, &song, scorer.unscored.0.or(reason)))
    }
}

impl<M: AudioModel> Scorer<M> {
    fn add_window(&mut self, window: &Signal, end: f64, visit: Visit) -> Result<()> {
        let (mean, reason) = score_window(&self.model, window)?;
        self.unscored.add(reason);
        if !matches!(reason, Some(Reason::Silent | Reason::TooShort)) {
            self.votes.add(window, &mean, reason);
        }
        if self.has_own_steps { Ok(()) } else { visit(self.entry(end, &mean, reason)) }
    }

    fn add_step(&mut self, window: &Signal, end: f64, visit: Visit) -> Result<()> {
        let (mean, reason) = score_window(&self.model, window)?;
        visit(self.entry(end, &mean, reason))
    }

    fn entry(&mut self, end: f64, mean: &TrackMean, reason: Option<Reason>) -> TimelineEntry {
        let start = std::mem::replace(&mut self.end, end);
        TimelineEntry { start, end, prediction: rank(&self.model, mean, reason) }
    }
}

/// A window's probabilities of the labels and then of the tags, and why it gets no genre, if it gets none.
fn score_window(model: &impl AudioModel, window: &Signal) -> Result<(TrackMean, Option<Reason>)> {
    let mut mean = TrackMean::default();
    if window.is_silent() {
        return Ok((mean, Some(Reason::Silent)));
    }
    let scores = model.score(window)?;
    if scores.probabilities.is_empty() {
        return Ok((mean, Some(Reason::TooShort)));
    }
    if scores.probabilities.ncols() != model.labels().len()
        || scores.tags.len() != model.tags().len()
        || !scores.probabilities.iter().chain(&scores.tags).all(|p| (0.0..=1.0).contains(p))
        || (model.label_kind() == LabelKind::Exclusive
            && scores.probabilities.rows().into_iter().any(|row| (row.sum() - 1.0).abs() > 1e-3))
    {
        return Err(Error::Unsuitable(
            "the model does not give a probability for each label, \
             with a sum of 1 if they are exclusive"
                .into(),
        ));
    }
    let (tags, shape) = (aview1(&scores.tags), (scores.probabilities.nrows(), scores.tags.len()));
    let tags = tags.broadcast(shape).expect("a row can be repeated");
    mean.add(concatenate![Axis(1), scores.probabilities, tags].view());
    let reason = match scores.sound {
        Sound::Music => scores.is_outlier.then_some(Reason::Unfamiliar),
        Sound::Speech => Some(Reason::Speech),
        Sound::Other => Some(Reason::NotMusic),
    };
    Ok((mean, reason))
}

fn rank(model: &impl AudioModel, mean: &TrackMean, reason: Option<Reason>) -> Prediction {
    let probabilities = mean.probabilities().filter(|_| reason.is_none()).unwrap_or_default();
    let (genres, tags) = probabilities.split_at_checked(model.labels().len()).unwrap_or_default();
    let ranked = |names: &[String], probabilities: &[f32]| {
        let genre = |at: usize| Genre { label: names[at].clone(), probability: probabilities[at] };
        ranking(probabilities).into_iter().map(genre).collect()
    };
    Prediction {
        genres: ranked(model.labels(), genres),
        tags: ranked(model.tags(), tags),
        reason,
        timeline: Vec::new(),
        label_kind: model.label_kind(),
    }
}
