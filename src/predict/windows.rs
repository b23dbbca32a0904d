//! Cuts a stream of samples into windows, in the same way for training and for predicting.

use genrekit_core::{AudioModel, Error, Examples, FrontEnd, Result, Signal, Window, Windows};

#[cfg(feature = "data")]
use super::batch::Sink;
use super::overlapping::{Emit, OverlappingWindows};
use super::prediction::Reason;

/// The length of a GTZAN or FMA clip, which is the default length of a window.
pub const DEFAULT_WINDOW_SECONDS: f64 = 30.0;

/// The windows that a model scores a song by.
pub(crate) enum ModelWindows {
    Adjacent(Windows),
    OfPatches(OverlappingWindows),
}

impl ModelWindows {
    pub fn new(model: &(impl AudioModel + ?Sized)) -> Result<Self> {
        let (seconds, rate) = (model.window_seconds(), model.sample_rate());
        let adjacent = Windows::new(seconds, rate)?;
        let Some(patches) = model.patches() else { return Ok(Self::Adjacent(adjacent)) };
        let seconds = model.step_seconds().unwrap_or(seconds);
        OverlappingWindows::of_patches(patches, seconds, rate).map(Self::OfPatches)
    }

    pub fn push(&mut self, samples: &[f32], emit: Emit) -> Result<()> {
        match self {
            Self::Adjacent(windows) => windows.push(samples, |window| with_end(window, emit)),
            Self::OfPatches(windows) => windows.push(samples, emit),
        }
    }

    pub fn finish(self, emit: Emit) -> Result<()> {
        match self {
            Self::Adjacent(windows) => windows.finish(|window| with_end(window, emit)),
            Self::OfPatches(windows) => windows.finish(emit),
        }
    }
}

fn with_end(window: Window, emit: Emit) -> Result<()> {
    emit(window.signal, window.start_seconds + window.signal.seconds())
}

/// Visits each window of the samples that `decode` sends to its sink.
#[cfg(feature = "data")]
pub(crate) fn for_each_window(
    window_seconds: f64,
    sample_rate: u32,
    decode: impl FnOnce(Sink) -> Result<()>,
    mut visit: impl FnMut(Window) -> Result<()>,
) -> Result<()> {
    let mut windows = Windows::new(window_seconds, sample_rate)?;
    decode(&mut |chunk| windows.push(chunk, &mut visit))?;
    windows.finish(visit)
}

/// Why no window has been scored so far, or `None` once one has.
pub(crate) struct UnscoredReason(pub Option<Reason>);

impl Default for UnscoredReason {
    fn default() -> Self {
        Self(Some(Reason::TooShort))
    }
}

impl UnscoredReason {
    /// Records one more window, with the reason why it has no genre, if there is one.
    pub fn add(&mut self, reason: Option<Reason>) {
        self.0 = match reason {
            Some(Reason::Silent) => self.0.and(reason),
            Some(Reason::TooShort) => self.0,
            _ => None,
        };
    }
}

/// A front end's examples for one window. It fails if they do not have `width` values.
pub(crate) fn checked_examples(
    front_end: &impl FrontEnd,
    window: &Signal,
    width: usize,
) -> Result<Examples> {
    let examples = front_end.examples(window)?;
    if examples.rows.nrows() > 0 && examples.rows.ncols() != width {
        let cause = format!("it gives rows of {} values, not {width}", examples.rows.ncols());
        return Err(Error::parameter("front end", cause));
    }
    Ok(examples)
}

/// Visits each window with its examples, of which a silent one has none. If there were none at
/// all, it returns the reason.
#[cfg(feature = "data")]
pub(crate) fn for_each_example(
    front_end: &impl FrontEnd,
    decode: impl FnOnce(Sink) -> Result<()>,
    mut visit: impl FnMut(Window, Examples) -> Result<()>,
) -> Result<Option<Reason>> {
    let (mut unscored, width) = (UnscoredReason::default(), front_end.layout().width());
    for_each_window(front_end.window_seconds(), front_end.sample_rate(), decode, |window| {
        if window.signal.is_silent() {
            unscored.add(Some(Reason::Silent));
            return visit(window, Examples::default());
        }
        let examples = checked_examples(front_end, window.signal, width)?;
        unscored.add(examples.rows.is_empty().then_some(Reason::TooShort));
        visit(window, examples)
    })?;
    Ok(unscored.0)
}
