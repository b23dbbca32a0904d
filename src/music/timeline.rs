//! Draws a prediction's timeline.

use std::io::Write;
use std::path::Path;

use genrekit_core::{LabelKind, Result};
use genrekit_library::{Column, TimelinePicture};
use genrekit_support::files::{check_output, write_atomically};

use crate::predict::prediction::{Genre, Prediction};

/// The number of independent labels that a picture shows.
const MAX_LABELS: usize = 10;

impl Prediction {
    /// Draws the timeline as an SVG file. With independent labels, it shows the song's ten most
    /// likely, in proportion to each other. It fails if `path` cannot be written, or holds anything
    /// but another timeline picture.
    pub fn write_picture(&self, title: &str, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        check_output(path, "timeline", |head| {
            head.starts_with(TimelinePicture::SIGNATURE.as_bytes())
        })?;
        let is_independent = self.label_kind == LabelKind::Independent;
        // A song with no genre may still have windows with one.
        let mut predictions =
            std::iter::once(self).chain(self.timeline.iter().map(|entry| &entry.prediction));
        let ranked =
            &predictions.find(|prediction| !prediction.genres.is_empty()).unwrap_or(self).genres;
        let shown =
            &ranked[..if is_independent { ranked.len().min(MAX_LABELS) } else { ranked.len() }];
        let names = Vec::from_iter(shown.iter().map(Genre::name));

        let columns = Vec::from_iter(self.timeline.iter().map(|entry| {
            let own = &entry.prediction.genres;
            let found = shown.iter().zip(&names).filter_map(|(genre, name)| {
                Some((&**name, own.iter().find(|own| own.label == genre.label)?.probability))
            });
            let total = if is_independent { found.clone().map(|(_, p)| p).sum() } else { 1.0f32 };
            let genres = found.map(|(name, probability)| (name, probability / total.max(1e-9)));
            Column { seconds: entry.start..entry.end, genres: genres.collect() }
        }));
        let genres = Vec::from_iter(names.iter().map(String::as_str));
        let note = if is_independent { ": its strongest labels, in proportion" } else { "" };
        let picture = TimelinePicture {
            title: &format!("{title}{note}"),
            genres: &genres,
            columns: &columns,
        };
        write_atomically(path, |file| Ok(write!(file, "{picture}")?))
    }
}
