//! Measures a finished model on labelled audio.

use genrekit_core::{AudioModel, Dataset, Error, Result};
use genrekit_data::Collection;
use genrekit_eval::Metrics;

use crate::predict::classify::Classify;

/// Measures how often `model` predicts the genres of a collection's files, without training it.
///
/// A file that gets no genre counts with equal probabilities. A bad file goes to `skip`, and
/// `progress` is told the fraction that is done. It fails if the collection has a genre that the
/// model lacks. The figures are unbiased only if the model was trained on none of these artists.
pub fn score(
    model: &(impl AudioModel + ?Sized),
    collection: &Collection,
    progress: impl Fn(f64) + Sync,
    mut skip: impl FnMut(Error),
) -> Result<Metrics> {
    let (paths, labels) =
        (Vec::from_iter(collection.files.iter().map(|(path, _)| path)), model.labels());
    let (mut probabilities, mut tracks) =
        (Dataset::builder(labels.to_vec()), collection.files.iter());
    model.classify_files(&paths, progress, |_, prediction| {
        let (Some((_, track)), Ok(prediction)) = (tracks.next(), prediction.map_err(&mut skip))
        else {
            return Ok(());
        };
        let probability = |label: &String| {
            let found = prediction.genres.iter().find(|genre| genre.label == *label);
            found.map_or(1.0 / labels.len() as f32, |genre| genre.probability)
        };
        probabilities.push(track.clone(), &Vec::from_iter(labels.iter().map(probability)))
    })?;
    Metrics::of_answers(&probabilities.build()?.with_labels(labels)?)
}
