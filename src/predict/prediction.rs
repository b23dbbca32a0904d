//! Predictions, and their timelines.

use std::fmt;

use genrekit_core::{LabelKind, split_style};
use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};

/// Why a sound has no genre.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Reason {
    /// Every window is under -80 dB.
    Silent,
    /// The audio is shorter than one frame.
    TooShort,
    /// Most windows are far from the training data, as noise and tones are.
    Unfamiliar,
    /// It is speech.
    Speech,
    /// It is neither music nor speech, such as noise, a tone or rain.
    NotMusic,
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Silent => "silent",
            Self::TooShort => "too short",
            Self::Unfamiliar => "far from the training data",
            Self::Speech => "speech",
            Self::NotMusic => "not music",
        })
    }
}

impl Serialize for Reason {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// One of a model's labels, with its probability.
///
/// For a label such as `Electronic---House`, it serializes with the further keys `genre` and
/// `style`.
#[derive(Clone, Debug, PartialEq)]
pub struct Genre {
    /// The label, as the model spells it.
    pub label: String,
    /// The label's mean probability over the song's windows.
    pub probability: f32,
}

impl Genre {
    /// The label as it is shown to people: `Electronic---House` is `House (Electronic)`.
    pub fn name(&self) -> String {
        split_style(&self.label)
            .map_or_else(|| self.label.clone(), |(genre, style)| format!("{style} ({genre})"))
    }
}

#[cfg(any(feature = "library", feature = "train"))]
impl Genre {
    /// The genre as a file's tag spells it, or `None` if the model's label is no genre.
    pub(crate) fn as_tag(&self, model: &(impl genrekit_core::AudioModel + ?Sized)) -> Option<Self> {
        Some(Self { label: model.genre_tag(&self.label)?.into(), ..*self })
    }
}

impl Serialize for Genre {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("label", &self.label)?;
        map.serialize_entry("probability", &self.probability)?;
        if let Some((genre, style)) = split_style(&self.label) {
            map.serialize_entry("genre", genre).and(map.serialize_entry("style", style))?;
        }
        map.end()
    }
}

/// Formats a genre as in `disco (47.9%)`.
impl fmt::Display for Genre {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(&format!("{} ({:.1}%)", self.name(), 100.0 * self.probability))
    }
}

/// A model's prediction for one song.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Prediction {
    /// All the model's genres, most likely first. It is empty if there is a `reason`.
    pub genres: Vec<Genre>,
    /// The model's styles, moods and decades, most likely first, if it has any. Each has a
    /// probability of its own.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tags: Vec<Genre>,
    /// Why there are no genres.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<Reason>,
    /// Each window's own prediction, if that was [asked for](crate::Model::timelines).
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub timeline: Vec<TimelineEntry>,
    /// Whether the probabilities of the genres sum to 1.
    #[serde(skip)]
    pub label_kind: LabelKind,
}

/// A model's prediction for one part of a song.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct TimelineEntry {
    /// The entry's start in seconds. Entries never overlap, even where their windows do.
    pub start: f64,
    /// The entry's end in seconds.
    pub end: f64,
    /// The entry's genres.
    #[serde(flatten)]
    pub prediction: Prediction,
}

/// Formats the most likely genre, or the reason why there is none.
impl fmt::Display for Prediction {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match (self.genres.first(), self.reason) {
            (Some(genre), _) => genre.fmt(f),
            (None, Some(reason)) => f.pad(&format!("no genre: {reason}")),
            (None, None) => f.pad("no genre"),
        }
    }
}

impl Prediction {
    /// Keeps only the first `count` genres and tags, also in each timeline entry.
    pub fn truncate(&mut self, count: usize) {
        self.genres.truncate(count);
        self.tags.truncate(count);
        self.timeline.iter_mut().for_each(|entry| entry.prediction.truncate(count));
    }
}
