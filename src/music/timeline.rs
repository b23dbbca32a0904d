//! Draws a prediction's timeline.

use std::io::Write;
use std::path::Path;

use genrekit_core::Result;
use genrekit_library::{Column, TimelinePicture};
use genrekit_support::files::{check_output, write_atomically};

use crate::predict::prediction::Prediction;

impl Prediction {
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
