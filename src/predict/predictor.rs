//! From samples to the predictions for their windows, and for the whole song.

use genrekit_core::{AudioModel, Result, Signal};

use super::overlapping::OverlappingWindows;
use super::prediction::{Prediction, TimelineEntry};
use super::song::{Genres, Summary, Vote, score};
use super::windows::ModelWindows;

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
    genres: Genres,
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
        let (genres, has_own_steps) = (Genres::default(), steps.is_some());
        Ok(Self { windows, steps, scorer: Scorer { model, genres, has_own_steps, end: 0.0 } })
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
        scorer.genres.finish(&scorer.model)
    }
}

impl<M: AudioModel> Scorer<M> {
    fn add_window(&mut self, window: &Signal, end: f64, visit: Visit) -> Result<()> {
        let vote = self.genres.add_vote(&self.model, &score(&self.model, window)?)?;
        if self.has_own_steps { Ok(()) } else { visit(self.entry(end, &vote)) }
    }

    fn add_step(&mut self, window: &Signal, end: f64, visit: Visit) -> Result<()> {
        visit(self.entry(end, &Vote::of(&self.model, &score(&self.model, window)?)?))
    }

    fn entry(&mut self, end: f64, vote: &Vote) -> TimelineEntry {
        let start = std::mem::replace(&mut self.end, end);
        TimelineEntry { start, end, prediction: vote.rank(&self.model) }
    }
}
