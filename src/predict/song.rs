//! From the scores of a song's windows to its prediction, or to its embedding.

use genrekit_core::probability::{TrackMean, ranking};
use genrekit_core::{AudioModel, Error, LabelKind, Result, Scores, Signal, Sound};
use ndarray::{Array1, Axis, aview1, concatenate};

use super::prediction::{Genre, Prediction, Reason};
use super::votes::{Votes, decibels};
use super::windows::UnscoredReason;

/// Excerpts cannot decide between two genres whose probabilities are closer than this.
const CLOSE_CALL: f32 = 0.08;

/// A window's level in decibels and its scores, or `None` if it is silent.
pub(crate) type Scored = Option<(i32, Scores)>;

pub(crate) fn score(model: &(impl AudioModel + ?Sized), window: &Signal) -> Result<Scored> {
    (!window.is_silent()).then(|| Ok((decibels(window), model.score(window)?))).transpose()
}

/// Something that is built up from a song's windows.
pub(crate) trait Summary: Default {
    type Output;

    fn add(&mut self, model: &(impl AudioModel + ?Sized), window: Scored) -> Result<()>;

    fn finish(self, model: &(impl AudioModel + ?Sized)) -> Result<Self::Output>;

    /// Whether a result from excerpts may well differ from that of the whole song.
    fn is_in_doubt(_: &Self::Output) -> bool {
        false
    }
}

/// The genres and tags of the windows so far.
#[derive(Default)]
pub(crate) struct Genres {
    votes: Votes,
    unscored: UnscoredReason,
}

impl Genres {
    /// Adds a window's vote, and returns it.
    pub fn add_vote(
        &mut self,
        model: &(impl AudioModel + ?Sized),
        window: &Scored,
    ) -> Result<Vote> {
        let vote = Vote::of(model, window)?;
        self.unscored.add(vote.reason);
        if let Some((level, _)) = window.as_ref().filter(|_| vote.reason != Some(Reason::TooShort))
        {
            self.votes.add(*level, &vote.mean, vote.reason);
        }
        Ok(vote)
    }
}

impl Summary for Genres {
    type Output = Prediction;

    fn add(&mut self, model: &(impl AudioModel + ?Sized), window: Scored) -> Result<()> {
        self.add_vote(model, &window).map(drop)
    }

    fn finish(self, model: &(impl AudioModel + ?Sized)) -> Result<Prediction> {
        let (mean, reason) = self.votes.result();
        Ok(Vote { mean, reason: self.unscored.0.or(reason) }.rank(model))
    }

    fn is_in_doubt(prediction: &Prediction) -> bool {
        matches!(&prediction.genres[..], [first, second, ..] if first.probability - second.probability < CLOSE_CALL)
    }
}

/// The mean embedding of the windows so far.
#[derive(Default)]
pub(crate) struct Embedding(TrackMean);

impl Summary for Embedding {
    type Output = Array1<f32>;

    /// Each window is weighted by its number of scored parts, since the last may have few.
    fn add(&mut self, _: &(impl AudioModel + ?Sized), window: Scored) -> Result<()> {
        if let Some((_, Scores { probabilities, embedding: Some(embedding), .. })) = window {
            let shape = (probabilities.nrows(), embedding.len());
            self.0.add(embedding.broadcast(shape).expect("a row can be repeated"));
        }
        Ok(())
    }

    fn finish(self, _: &(impl AudioModel + ?Sized)) -> Result<Array1<f32>> {
        let missing = "it is silent or too short, or the model gives no embedding";
        self.0.probabilities().map(Array1::from).ok_or_else(|| Error::Unsuitable(missing.into()))
    }
}

/// The probabilities of the labels and then of the tags, and why there is no genre, if there is none.
pub(crate) struct Vote {
    mean: TrackMean,
    reason: Option<Reason>,
}

impl Vote {
    pub fn of(model: &(impl AudioModel + ?Sized), window: &Scored) -> Result<Self> {
        let mut mean = TrackMean::default();
        let Some((_, scores)) = window else {
            return Ok(Self { mean, reason: Some(Reason::Silent) });
        };
        if scores.probabilities.is_empty() {
            return Ok(Self { mean, reason: Some(Reason::TooShort) });
        }
        if scores.probabilities.ncols() != model.labels().len()
            || scores.tags.len() != model.tags().len()
            || !scores.probabilities.iter().chain(&scores.tags).all(|p| (0.0..=1.0).contains(p))
            || (model.label_kind() == LabelKind::Exclusive
                && scores
                    .probabilities
                    .rows()
                    .into_iter()
                    .any(|row| (row.sum() - 1.0).abs() > 1e-3))
        {
            return Err(Error::Unsuitable(
                "the model does not give a probability for each label, \
                 with a sum of 1 if they are exclusive"
                    .into(),
            ));
        }
        let (tags, shape) =
            (aview1(&scores.tags), (scores.probabilities.nrows(), scores.tags.len()));
        let tags = tags.broadcast(shape).expect("a row can be repeated");
        mean.add(concatenate![Axis(1), scores.probabilities, tags].view());
        let reason = match scores.sound {
            Sound::Music => scores.is_outlier.then_some(Reason::Unfamiliar),
            Sound::Speech => Some(Reason::Speech),
            Sound::Other => Some(Reason::NotMusic),
        };
        Ok(Self { mean, reason })
    }

    pub fn rank(&self, model: &(impl AudioModel + ?Sized)) -> Prediction {
        let probabilities =
            self.mean.probabilities().filter(|_| self.reason.is_none()).unwrap_or_default();
        let (genres, tags) =
            probabilities.split_at_checked(model.labels().len()).unwrap_or_default();
        let ranked = |names: &[String], probabilities: &[f32]| {
            let genre =
                |at: usize| Genre { label: names[at].clone(), probability: probabilities[at] };
            ranking(probabilities).into_iter().map(genre).collect()
        };
        Prediction {
            genres: ranked(model.labels(), genres),
            tags: ranked(model.tags(), tags),
            reason: self.reason,
            timeline: Vec::new(),
            label_kind: model.label_kind(),
        }
    }
}

/// Summarizes a song from its excerpts if the model takes those, and from all of it if they leave
/// doubt. `hear` is told whether it may use excerpts, and also returns whether it did.
pub(crate) fn decide<S: Summary>(
    model: &(impl AudioModel + ?Sized),
    mut hear: impl FnMut(bool) -> Result<(S, bool)>,
) -> Result<S::Output> {
    let (summary, is_of_excerpts) = hear(model.takes_excerpts())?;
    match summary.finish(model)? {
        output if is_of_excerpts && S::is_in_doubt(&output) => hear(false)?.0.finish(model),
        output => Ok(output),
    }
}
