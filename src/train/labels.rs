//! Where the labels of a folder of audio come from: its folders, or the files' tags.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::str::FromStr;

use genrekit_core::{Error, LabelKind, Result, Track};
use genrekit_data::{Aliases, AudioSearch, Collection, genre_key, name_as_text, split_labels};
use genrekit_library::{ID3_GENRES, SongTags};
use genrekit_support::parallel;

use crate::extract::artists::{are_artist_folders, artist_and_album_in};
use crate::stored::cache::Cache;
use crate::stored::history::OwnTags;

/// The source of a folder's labels.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Labels {
    /// The top folders, which are refused if they are plainly artists.
    #[default]
    GenreFolders,
    /// The top folders, whatever they are.
    Folders,
    /// The files' genre tags, without those that genrekit wrote.
    Tags,
}

impl FromStr for Labels {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match &*name.trim().to_lowercase() {
            "folders" => Ok(Self::Folders),
            "tags" => Ok(Self::Tags),
            _ => Err(Error::parameter("labels", format!("{name:?} is not folders or tags"))),
        }
    }
}

/// How to read genres from tags.
#[derive(Clone, Debug)]
pub struct GenreTagOptions {
    /// A table of other names for genres: see [`Aliases`].
    pub aliases: Option<PathBuf>,
    /// In training, a genre with fewer artists is left out. The default is 3.
    pub min_artists: usize,
    /// The folder of the history of genrekit's own writes, if that is not the default one.
    pub history: Option<PathBuf>,
}

impl Default for GenreTagOptions {
    fn default() -> Self {
        Self { aliases: None, min_artists: 3, history: None }
    }
}

impl GenreTagOptions {
    pub(super) fn read_aliases(&self) -> Result<Aliases> {
        self.aliases.as_ref().map_or_else(|| Ok(Aliases::default()), Aliases::read)
    }
}

/// Fails if the labels of a collection are plainly artists.
pub(super) fn check_are_genres(collection: &Collection, cache: &Cache) -> Result<()> {
    let tags =
        parallel::map(&collection.files, |(path, _)| cache.file(path).tags().unwrap_or_default());
    let labels = collection.files.iter().map(|(_, track)| track.label.as_str());
    if are_artist_folders(labels.zip(&tags)) || look_like_artists(collection, &tags) {
        Err(Error::ArtistFolders)
    } else {
        Ok(())
    }
}

/// Whether many folders are the initials of artists, or hold untagged albums and have no genre's name.
fn look_like_artists(collection: &Collection, tags: &[SongTags]) -> bool {
    let tracks = || collection.files.iter().map(|(_, track)| track);
    let folders = BTreeSet::from_iter(tracks().map(|track| genre_key(&track.label)));
    let most = |count: usize, all: usize| 10 * count >= 8 * all;
    let initials =
        folders.iter().filter(|name| name.len() == 1 && name.starts_with(char::is_alphabetic));
    let genres = BTreeSet::from_iter(ID3_GENRES.iter().map(|genre| genre_key(genre)));
    let hold_untagged_albums =
        most(tags.iter().filter(|tags| tags.artist().is_none()).count(), tags.len())
            && most(tracks().filter(|track| track.name.contains('/')).count(), tags.len())
            && most(folders.difference(&genres).count(), folders.len());
    folders.len() >= 10 && (most(initials.count(), folders.len()) || hold_untagged_albums)
}

/// The files that a person has given a genre, with notes on the others. Files whose tags cannot be
/// read go to `skip`. Each track is named by its path. If labels are exclusive, its first genre counts.
pub(super) fn tagged_files(
    paths: &[impl AsRef<Path> + Sync],
    label_kind: LabelKind,
    aliases: &Aliases,
    options: &GenreTagOptions,
    cache: &Cache,
    mut skip: impl FnMut(Error),
) -> Result<Collection> {
    let own = OwnTags::open(options.history.as_deref())?;
    let read = |path: &Path| {
        let mut file = cache.file(path);
        let tags = path.metadata().map_err(Error::from).and_then(|_| file.tags())?;
        Ok::<(bool, SongTags), Error>((own.may_be_own(&mut file, &tags)?, tags))
    };
    let (mut files, mut left_out) = (Vec::new(), BTreeMap::<_, usize>::new());
    for (path, found) in paths.iter().zip(parallel::map(paths, |path| read(path.as_ref()))) {
        let Ok((is_own, tags)) = found.map_err(|error| skip(error.in_file(path))) else { continue };
        let genres: Vec<&str> = match label_kind {
            LabelKind::Independent => tags.genres().flat_map(split_labels).collect(),
            LabelKind::Exclusive => {
                let first = tags.genre().into_iter().flat_map(|genres| genres.split(';'));
                first.map(str::trim).filter(|genre| !genre.is_empty()).take(1).collect()
            }
        };
        let genre =
            Vec::from_iter(genres.iter().filter_map(|genre| aliases.resolve(genre))).join("; ");
        let why = match genre.is_empty() {
            _ if genres.is_empty() => "files without a genre",
            _ if is_own => "files whose genre genrekit wrote",
            _ if tags.spoken().is_some() => "audiobooks and podcasts",
            true => "files whose alias has no genre",
            false => {
                let name = std::path::absolute(path)?.with_extension("");
                let mut track =
                    Track::new(name_as_text(name).replace(std::path::MAIN_SEPARATOR, "/"), genre);
                artist_and_album_in(&tags).apply(&mut track);
                files.push((path.as_ref().to_owned(), track));
                continue;
            }
        };
        *left_out.entry(why).or_default() += 1;
    }
    let notes = left_out.into_iter().map(|(why, count)| format!("{why}: {count}")).collect();
    Ok(Collection { files, split: None, label_kind, notes })
}

/// The audio in a folder, labelled by its tags.
pub(super) fn from_tags(
    folder: &Path,
    label_kind: LabelKind,
    aliases: &Aliases,
    options: &GenreTagOptions,
    cache: &Cache,
    skip: impl FnMut(Error),
) -> Result<Collection> {
    folder.read_dir()?;
    let search = AudioSearch::run(&[folder]);
    let mut collection = tagged_files(&search.files, label_kind, aliases, options, cache, skip)?;
    collection.notes.extend(search.notes());
    Ok(collection)
}
