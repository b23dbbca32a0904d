//! GTZAN's genres without its audio, from the teacher's logits for its clips.

use std::collections::BTreeMap;
use std::path::Path;

use genrekit_core::{Error, Result, Track};
use genrekit_data::{Artists, SplitLists};
use genrekit_tagger::TAGS;
use ndarray::Array1;

/// The clips outside the fault-filtered test split, each with the square roots of its mean tags.
///
/// `logits` is a CSV file with a row for each three seconds: a name such as `blues.00029.0.au`, and
/// the teacher's logits. `splits` is the folder with `index.txt` and the fault-filtered lists.
pub fn training_clips(logits: &Path, splits: &Path) -> Result<Vec<(Track, Vec<f32>)>> {
    let mut clips = BTreeMap::<_, Vec<Array1<f32>>>::new();
    let malformed =
        |cause: &dyn std::fmt::Display| Error::Malformed(cause.to_string()).in_file(logits);
    for row in csv::Reader::from_path(logits).map_err(|error| malformed(&error))?.records() {
        let row = row.map_err(|error| malformed(&error))?;
        let logits = Vec::from_iter(row.iter().skip(1).map_while(|cell| cell.parse::<f32>().ok()));
        let ([genre, number, ..], TAGS) = (&Vec::from_iter(row[0].split('.'))[..], logits.len())
        else {
            return Err(malformed(&format!("{} is not a GTZAN clip with {TAGS} logits", &row[0])));
        };
        let tags = logits.iter().map(|logit| 1.0 / (1.0 + (-logit).exp())).collect();
        clips.entry((format!("{genre}.{number}"), genre.to_string())).or_default().push(tags);
    }
    let mut tracks = Vec::from_iter(clips.keys().map(|(name, genre)| Track::new(name, genre)));
    Artists::read(splits.join("index.txt"))?.apply(&mut tracks)?;
    let test = SplitLists::read(splits)?.fold(&tracks)?.test;
    let row = |patches: Vec<Array1<f32>>| {
        let sum = patches.iter().fold(Array1::zeros(TAGS), |sum, tags| sum + tags);
        (sum / patches.len() as f32).sqrt().to_vec()
    };
    let all = tracks.into_iter().zip(clips.into_values().map(row)).enumerate();
    Ok(all.filter(|(index, _)| !test.contains(index)).map(|(_, clip)| clip).collect())
}
