//! From a stream of samples to examples: the one path that training and classifying share.

use std::collections::HashMap;
use std::fmt;

use genrekit_core::{Error, Examples, FrontEnd, Layout, Result, Window, Windows};
use serde::{Serialize, Serializer};

use crate::batch::Sink;

/// Why a sound has no genre.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Reason {
    /// Every window is under -80 dB.
    Silent,
    /// It does not fill one frame.
    TooShort,
    /// Most of its windows are far from the training data, as noise and tones are.
    Unfamiliar,
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Silent => "silent",
            Self::TooShort => "too short",
            Self::Unfamiliar => "far from the training data",
        })
    }
}

impl Serialize for Reason {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// Where each named column stands in a front end's rows.
pub(crate) fn places_of_columns(layout: &Layout) -> HashMap<&String, usize> {
    layout.columns().iter().zip(0..).collect()
}

/// Visits each window of what `play` sends at the front end's rate.
pub(crate) fn for_each_window(
    front_end: &impl FrontEnd,
    play: impl FnOnce(Sink) -> Result<()>,
    mut visit: impl FnMut(Window) -> Result<()>,
) -> Result<()> {
    let mut windows = Windows::new(front_end.window_seconds(), front_end.sample_rate())?;
    play(&mut |chunk| windows.push(chunk, &mut visit))?;
    windows.finish(visit)
}

/// Visits each window with its examples, of which a silent one has none. Returns why there were
/// none at all, if so.
pub(crate) fn listen(
    front_end: &impl FrontEnd,
    play: impl FnOnce(Sink) -> Result<()>,
    mut visit: impl FnMut(Window, Examples) -> Result<()>,
) -> Result<Option<Reason>> {
    let (mut reason, width) = (Some(Reason::TooShort), front_end.layout().width());
    for_each_window(front_end, play, |window| {
        if window.signal.is_silent() {
            reason = reason.and(Some(Reason::Silent));
            return visit(window, Examples::default());
        }
        let examples = front_end.examples(window.signal)?;
        if examples.rows.nrows() > 0 && examples.rows.ncols() != width {
            let cause = format!("it gives rows of {} values, not {width}", examples.rows.ncols());
            return Err(Error::parameter("front end", cause));
        }
        reason = reason.filter(|_| examples.rows.is_empty());
        visit(window, examples)
    })?;
    Ok(reason)
}
