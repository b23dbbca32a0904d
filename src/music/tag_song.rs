//! Decides what to write into one song's tags, and writes it.

use std::path::Path;

use genrekit_audio::Decoder;
use genrekit_core::{AudioModel, Result};
use genrekit_library::{Field, SongTags, Spoken, id3v1_genre};
use genrekit_store::{Fields, TagWrite};

use super::albums::{Album, Song};
use super::rewrite::{Original, changed_meanwhile, check_can_replace, fields_in};
use super::tag_options::{TagOptions, Tagging};
use crate::predict::prediction::{Genre, Prediction, Reason};
use crate::stored::history::{Numbered, OwnTags, checksum, identity, real_path};
use crate::stored::reader::Reader;

/// The least probability of a second genre.
const MIN_SECOND_GENRE: f32 = 0.2;
/// The built-in network's moods, each with its text in a tag and its least probability. Its teacher
/// gives moods low probabilities, so each limit is set where about one song in eight passes it.
const MOODS: [(&str, &str, f32); 4] = [
    ("happy", "Happy", 0.004),
    ("mellow", "Mellow", 0.035),
    ("party", "Party", 0.008),
    ("sad", "Sad", 0.013),
];
/// A larger patch is not kept in the history. Undoing then restores the values, if not their bytes.
const MAX_PATCH_BYTES: usize = 64 << 10;

/// What a song's tags say about it, before it is heard.
pub(super) enum State {
    Decided(Tagging),
    Open(Box<OpenSong>),
}

/// A song that may get a genre or moods.
pub(super) struct OpenSong {
    tags: SongTags,
    /// The writes to its file so far, and the one that gave it its genres.
    writes: Vec<Numbered>,
    earlier: Option<TagWrite>,
    takes_genre: bool,
    takes_moods: bool,
}

/// What the songs of one run share.
pub(super) struct Run<'a, M: ?Sized> {
    pub reader: Reader<'a, M>,
    pub options: &'a TagOptions,
    pub own: OwnTags,
}

impl<M: AudioModel + ?Sized> Run<'_, M> {
    pub fn inspect<'p>(&self, path: &'p Path) -> (Song<'p>, Result<State>) {
        let (TagOptions { overwrite, refresh, by_album, moods, cache, .. }, mut album) =
            (self.options, None);
        let mut inspect = || {
            let mut file = cache.file(path);
            // For a file that is not audio, the decoder's error is the most useful one.
            let tags = file.tags().or_else(|error| Decoder::open(path).and(Err(error)))?;
            if !tags.is_writable() {
                return Decoder::open(path).map(|_| State::Decided(Tagging::Unsupported));
            }
            album = Album::of(path, &tags).filter(|_| *by_album);
            let (mut writes, mut earlier, old_moods) = (Vec::new(), None, tags.values(Field::Mood));
            if tags.genre().is_none() || *overwrite || *refresh || (*moods && old_moods.is_empty())
            {
                writes = self.own.writes_to(&mut file)?;
                earlier = self.own.current(&mut file, &tags, &writes)?;
            }
            let renewable = earlier.as_ref().filter(|_| *refresh);
            let takes_genre =
                tags.genre().is_none() || *overwrite || renewable.is_some_and(TagWrite::sets_genre);
            let has_own_moods = renewable.is_some_and(|write| {
                write.after.moods == old_moods && write.before.moods != old_moods
            });
            let takes_moods = *moods && (old_moods.is_empty() || has_own_moods);
            if let Some(existing) = tags.genre().filter(|_| !takes_genre && !takes_moods) {
                return Ok(State::Decided(Tagging::Kept { existing: existing.into() }));
            }
            let is_book =
                path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("m4b"));
            Ok(match tags.spoken().or(is_book.then_some(Spoken::Audiobook)) {
                Some(kind) => State::Decided(Tagging::Spoken { kind: kind.to_string() }),
                None => {
                    State::Open(OpenSong { tags, writes, earlier, takes_genre, takes_moods }.into())
                }
            })
        };
        let state = inspect();
        (Song { path, album, is_wanted: matches!(state, Ok(State::Open(_))) }, state)
    }

    pub fn finish(
        &self,
        path: &Path,
        state: Result<State>,
        prediction: Option<Result<Prediction>>,
    ) -> Result<Tagging> {
        match state? {
            State::Decided(tagging) => Ok(tagging),
            State::Open(song) => self.tag(path, &song, &prediction.expect("the song is wanted")?),
        }
    }

    fn tag(&self, path: &Path, song: &OpenSong, found: &Prediction) -> Result<Tagging> {
        let (old, existing) = (fields_in(&song.tags), song.tags.genre().map(String::from));
        let (mut new, mut genres) = (old.clone(), None);
        if song.takes_genre {
            let (first, second) = match self.choose_genres(found) {
                Ok(chosen) => chosen,
                Err(left_alone) => return Ok(left_alone),
            };
            let names = Vec::from_iter(
                [&first].into_iter().chain(&second).map(|genre| genre.label.clone()),
            );
            let shown = if old.genres.is_empty() { existing.as_slice() } else { &old.genres };
            if !shown.join("/").eq_ignore_ascii_case(&names.join("/")) {
                (new.genres, genres) = (names, Some((first, second)));
            }
        }
        if song.takes_moods && found.reason.is_none() {
            new.moods = moods_in(found);
        }
        let (existing_or_none, written) =
            (existing.clone().unwrap_or_default(), self.options.write);
        if new == old {
            return Ok(Tagging::Kept { existing: existing_or_none });
        }
        let moods = if song.takes_moods { new.moods.clone() } else { Vec::new() };
        check_can_replace(path)?;
        if !written {
            self.options
                .cache
                .file(path)
                .check_once(&new, || Original::read(path)?.with_fields(&new).map(drop))?;
        } else if let Some(existing) = self.write(path, song, new)? {
            return Ok(Tagging::Kept { existing });
        }
        Ok(match genres {
            Some((genre, second_genre)) => {
                Tagging::Set { genre, second_genre, moods, replaces: existing, written }
            }
            None => Tagging::SetMoods { existing: existing_or_none, moods, written },
        })
    }

    /// The first genre and any second one, as a tag spells them, or why the song gets none.
    fn choose_genres(&self, found: &Prediction) -> Result<(Genre, Option<Genre>), Tagging> {
        let mut genres = found.genres.iter().filter_map(|genre| genre.as_tag(self.reader.model));
        let genre = genres
            .next()
            .ok_or(Tagging::NoGenre { reason: found.reason.unwrap_or(Reason::TooShort) })?;
        if genre.probability < self.options.min_confidence {
            return Err(Tagging::Unsure { genre });
        }
        let second = genres.find(|second| second.label != genre.label);
        Ok((
            genre,
            second.filter(|second| {
                self.options.second_genre && second.probability >= MIN_SECOND_GENRE
            }),
        ))
    }

    /// Records a write, and makes it. If the file has been given another genre since its tags were
    /// read, this returns that genre and changes nothing.
    fn write(&self, path: &Path, song: &OpenSong, after: Fields) -> Result<Option<String>> {
        let (original, history) = (Original::read(path)?, &self.own.history);
        let (mut before, genre) = (fields_in(&original.tags), original.tags.genre());
        match genre {
            _ if (genre, &before) == (song.tags.genre(), &fields_in(&song.tags)) => {}
            Some(genre) => return Ok(Some(genre.into())),
            None => {
                return Err(changed_meanwhile());
            }
        }
        let (edited, audio) = original.with_fields(&after)?;
        let (mut patch, mut id3v1_genre) = (Some(edited.undo), id3v1_genre(&original.bytes));
        // Undoing goes back to before genrekit's first write.
        if let Some(earlier) = &song.earlier {
            let older =
                earlier.patch.as_ref().filter(|_| checksum(&original.bytes) == earlier.checksum);
            patch = patch.zip(older).map(|(latest, older)| [&latest[..], older].concat());
            (before.genres, id3v1_genre) = (earlier.before.genres.clone(), earlier.id3v1_genre);
            if before.moods == earlier.after.moods {
                before.moods.clone_from(&earlier.before.moods);
            }
        }
        let id = history.add(&TagWrite {
            path: real_path(path)?,
            audio,
            checksum: checksum(&edited.file),
            before,
            after,
            patch: patch.filter(|patch| patch.len() <= MAX_PATCH_BYTES),
            id3v1_genre,
            file: None,
            is_retired: false,
        })?;
        original.replace(&edited.file).or_else(|error| history.retire(id).and(Err(error)))?;
        identity(path).into_iter().try_for_each(|file| history.set_file(id, file))?;
        song.writes.iter().try_for_each(|(older, _)| history.retire(*older)).map(|()| None)
    }
}

fn moods_in(prediction: &Prediction) -> Vec<String> {
    let is_likely = |name, least| {
        prediction.tags.iter().any(|tag| tag.label == name && tag.probability >= least)
    };
    MOODS
        .into_iter()
        .filter(|&(name, _, least)| is_likely(name, least))
        .map(|(_, text, _)| text.into())
        .collect()
}
