//! Chooses the labels to learn, where people gave them freely: in tags, or in multi-label data.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use genrekit_core::{Error, Result, Track, fold_name};
use genrekit_data::{Aliases, genre_key};

use super::corpus_options::CorpusOptions;

/// How one label is used.
#[derive(Default)]
struct Usage {
    /// The number of tracks with each spelling.
    spellings: BTreeMap<String, usize>,
    /// A track by an unknown artist counts as its album, or else as an artist of its own.
    artists: BTreeSet<String>,
}

/// Applies the aliases, gives each label its most common spelling, and removes the labels that are too
/// rare or not wanted. A track may be left with an empty label. `notes` gets what was left out.
///
/// It fails if under two labels are left.
pub(super) fn tidy_labels(
    tracks: &mut [Track],
    aliases: &Aliases,
    options: &CorpusOptions,
    notes: &mut Vec<String>,
) -> Result<()> {
    let (mut usages, mut keys) = (BTreeMap::<String, Usage>::new(), BTreeMap::new());
    for track in tracks.iter() {
        let artist =
            fold_name(track.artist.as_ref().or(track.group.as_ref()).unwrap_or(&track.name));
        for label in track.labels() {
            let resolve = || aliases.resolve(label).map(|name| (genre_key(name), name.to_owned()));
            let Some((key, name)) = keys.entry(label.to_owned()).or_insert_with(resolve) else {
                continue;
            };
            let usage = usages.entry(key.clone()).or_default();
            *usage.spellings.entry(name.clone()).or_default() += 1;
            usage.artists.insert(artist.clone());
        }
    }
    let kept = choose(usages, aliases, options, notes);
    if kept.len() < 2 {
        let notes = String::from_iter(notes.iter().map(|note| format!("; {note}")));
        return Err(Error::Unsuitable(format!(
            "it has fewer than two genres to learn from{notes}"
        )));
    }
    for track in tracks.iter_mut() {
        let labels = track.labels().filter_map(|label| kept.get(&keys[label].as_ref()?.0));
        track.set_labels(Vec::from_iter(labels));
    }
    let emptied = tracks.iter().filter(|track| track.label.is_empty()).count();
    notes.extend((emptied > 0).then(|| format!("tracks with no other genre: {emptied}")));
    Ok(())
}

/// The spelling of each label that is kept, by its key.
fn choose(
    usages: BTreeMap<String, Usage>,
    aliases: &Aliases,
    options: &CorpusOptions,
    notes: &mut Vec<String>,
) -> BTreeMap<String, String> {
    let wanted = options.only_labels.iter().filter_map(|label| aliases.resolve(label));
    let (wanted, min_artists) =
        (BTreeSet::from_iter(wanted.map(genre_key)), options.tags.min_artists);
    let (mut kept, mut rare, all) = (Vec::new(), Vec::new(), usages.len());
    for (key, Usage { spellings, artists }) in usages {
        let tracks: usize = spellings.values().sum();
        let common = spellings.into_iter().min_by_key(|(_, count)| Reverse(*count));
        let name = common.unwrap_or_default().0;
        if artists.len() < min_artists {
            rare.push(format!("{name} ({})", artists.len()));
        } else if wanted.is_empty() || wanted.contains(&key) {
            kept.push((Reverse(tracks), key, name));
        }
    }
    kept.sort();
    kept.truncate(options.top_labels.map_or(usize::MAX, usize::from));
    if !rare.is_empty() {
        notes.push(format!("genres with fewer than {min_artists} artists: {}", rare.join(", ")));
    }
    let unwanted = all - rare.len() - kept.len();
    notes.extend((unwanted > 0).then(|| format!("labels that were not asked for: {unwanted}")));
    kept.into_iter().map(|(_, key, name)| (key, name)).collect()
}
