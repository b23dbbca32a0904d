//! What a model makes of a song.

use std::fmt;
use std::io::Write;
use std::path::Path;

use genrekit_core::Result;
use genrekit_core::files::{check_output, write_atomically};
use genrekit_library::{Column, TimelinePicture};
use serde::Serialize;

use crate::listen::Reason;

/// A genre with its probability.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Genre {
    /// Its name.
    pub label: String,
    /// The mean of its probability over the song's windows.
    pub probability: f32,
}

/// Such as `disco (47.9%)`.
impl fmt::Display for Genre {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(&format!("{} ({:.1}%)", self.label, 100.0 * self.probability))
    }
}

/// What a model makes of one song.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Prediction {
    /// All the model's genres, from the likeliest down, or none.
    pub genres: Vec<Genre>,
    /// Why there are none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<Reason>,
    /// Each window's own answer, where that was [asked for](crate::Model::timelines).
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub timeline: Vec<Stretch>,
}

/// What a model makes of one window.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Stretch {
    /// Its start in seconds. A song's last window overlaps the one before, and its stretch does not.
    pub start: f64,
    /// Its end in seconds.
    pub end: f64,
    /// Its genres.
    #[serde(flatten)]
    pub prediction: Prediction,
}

/// Its first genre, or why it has none.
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
    /// Keeps only the first `count` genres, also of each stretch.
    pub fn truncate(&mut self, count: usize) {
        self.genres.truncate(count);
        self.timeline.iter_mut().for_each(|stretch| stretch.prediction.truncate(count));
    }

    /// Draws the timeline as an SVG file, which may replace only another such picture.
    pub fn write_picture(&self, title: &str, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        check_output(path, "timeline", |head| {
            head.starts_with(TimelinePicture::SIGNATURE.as_bytes())
        })?;
        let columns = Vec::from_iter(self.timeline.iter().map(|stretch| {
            Column {
                seconds: stretch.start..stretch.end,
                genres: stretch
                    .prediction
                    .genres
                    .iter()
                    .map(|genre| (&*genre.label, genre.probability))
                    .collect(),
            }
        }));
        // A song with no genre may still have stretches with one.
        let mut ranked =
            std::iter::once(self).chain(self.timeline.iter().map(|stretch| &stretch.prediction));
        let ranked = ranked.find(|found| !found.genres.is_empty()).unwrap_or(self);
        let genres = Vec::from_iter(ranked.genres.iter().map(|genre| &*genre.label));
        let picture = TimelinePicture { title, genres: &genres, columns: &columns };
        write_atomically(path, |file| Ok(write!(file, "{picture}")?))
    }
}
