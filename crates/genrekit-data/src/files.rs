//! Finds the audio under files and folders.

use std::collections::{HashMap, VecDeque};
use std::ffi::OsString;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use genrekit_core::Track;
use genrekit_formats::frames::count_ahead;
use genrekit_formats::{Family, Format, Lookahead, tag_blocks};
use walkdir::WalkDir;

use crate::names::{name_as_text, split_extension};
use crate::system_files::{Entry, kind_of_entry};

/// The folders that GTZAN's downloads put above the genre folders.
pub const GTZAN_FOLDERS: [&str; 3] = ["genres", "genres_original", "Data/genres_original"];

/// A file to decode.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AudioFile {
    /// The file's path.
    pub path: PathBuf,
    /// The name of the file's genre folder: the first folder below the one that was searched, or
    /// else the parent folder in its path. It is empty if the path has no folder.
    pub label: String,
    /// The file's path below its genre folder, with `/` as separator, [as text](name_as_text).
    pub name: String,
}

impl AsRef<Path> for AudioFile {
    fn as_ref(&self) -> &Path {
        &self.path
    }
}

impl AudioFile {
    /// The file's track, which is named without the extension.
    pub fn track(&self) -> Track {
        Track::new(split_extension(&self.name).0, &self.label)
    }
}

/// Lists the audio in `paths`, in their order, and by name within a folder.
///
/// Folders are searched to any depth for files that have an audio extension or an audio signature.
/// Links are followed, and a file that several lead to is listed once. Recycle bins, the indexes of
/// operating systems and hidden folders such as `.backup` are left out. A path in `paths` that has
/// no audio is listed itself, as is any path that cannot be read, so that opening it reports the
/// cause.
pub fn find_audio(paths: &[impl AsRef<Path>]) -> Vec<AudioFile> {
    AudioSearch::run(paths).files
}

/// The files that [`find_audio`] lists, with the audio that it leaves out.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct AudioSearch {
    /// The files to decode.
    pub files: Vec<AudioFile>,
    /// Hidden folders that hold audio. They are searched only if given directly as a path.
    pub hidden_folders: Vec<PathBuf>,
    /// Each link to something that is already listed, with the path that it is listed under.
    pub(crate) repeats: Vec<(PathBuf, PathBuf)>,
    /// The real path of each folder and file so far, with the path that it was found under. Paths
    /// are much slower to hash than their text.
    seen: HashMap<OsString, PathBuf>,
}

impl AudioSearch {
    /// Searches `paths` as [`find_audio`] does.
    pub fn run(paths: &[impl AsRef<Path>]) -> Self {
        let mut search = Self::default();
        for root in paths.iter().map(AsRef::as_ref) {
            let repeats = search.repeats.len();
            let mut found = search.search_folder(root);
            found.sort();
            if found.is_empty() && search.repeats.len() == repeats {
                found.push(root.to_owned());
            }
            search.files.extend(found.iter().map(|path| describe(root, path)));
        }
        search
    }

    /// A note for the user about each of the [hidden folders](AudioSearch::hidden_folders) left
    /// out.
    pub fn notes(&self) -> Vec<String> {
        let note =
            |folder: &PathBuf| format!("the audio in the hidden folder {}", folder.display());
        self.hidden_folders.iter().map(note).collect()
    }

    /// Links are followed last, so that a file is listed under its own path where it has one.
    fn search_folder(&mut self, root: &Path) -> Vec<PathBuf> {
        let Some(real_root) = root.canonicalize().ok().filter(|real| real.is_dir()) else {
            return Vec::new();
        };
        let (mut found, mut starts) = (Vec::new(), VecDeque::from([root.to_owned()]));
        while let Some(start) = starts.pop_front() {
            match start.canonicalize() {
                // Skip a link to a folder that contains the root of the search.
                Ok(real) if start != root && real_root.starts_with(&real) => {}
                Ok(real) => self.walk(&start, &real, &mut found, &mut starts),
                Err(_) => found.extend(is_audio(&start).then_some(start)),
            }
        }
        found
    }

    fn walk(
        &mut self,
        start: &Path,
        real: &Path,
        found: &mut Vec<PathBuf>,
        links: &mut VecDeque<PathBuf>,
    ) {
        let mut entries = WalkDir::new(start).sort_by_file_name().into_iter();
        // The real path of each folder above the entry.
        let mut folders = Vec::<PathBuf>::new();
        while let Some(entry) = entries.next() {
            let entry = match entry {
                Ok(entry) => entry,
                Err(error) => {
                    found.extend(error.path().map(Path::to_owned));
                    continue;
                }
            };
            let (path, is_start) = (entry.path(), entry.depth() == 0);
            let is_link = entry.path_is_symlink();
            let is_folder = if is_link { path.is_dir() } else { entry.file_type().is_dir() };
            let is_file = if is_link { path.is_file() } else { entry.file_type().is_file() };
            let kind = if is_start {
                Entry::Ordinary
            } else {
                kind_of_entry(entry.file_name(), is_folder)
            };
            if kind == Entry::HiddenFolder && holds_audio(path) {
                self.hidden_folders.push(path.to_owned());
            }
            let mut is_wanted = kind == Entry::Ordinary;
            if is_wanted && is_link && !is_start {
                links.push_back(path.to_owned());
            } else if is_wanted && (is_folder || (is_file && is_audio(path))) {
                folders.truncate(entry.depth());
                let own = folders
                    .last()
                    .map_or_else(|| real.into(), |folder| folder.join(entry.file_name()));
                folders.extend(is_folder.then(|| own.clone()));
                is_wanted = self.is_new(own.into(), path);
                found.extend((is_wanted && is_file).then(|| path.to_owned()));
            }
            if is_folder && !is_wanted && (is_start || !is_link) {
                entries.skip_current_dir();
            }
        }
    }

    fn is_new(&mut self, real: OsString, path: &Path) -> bool {
        match self.seen.get(&real) {
            Some(first) => {
                self.repeats.push((path.to_owned(), first.clone()));
                false
            }
            None => self.seen.insert(real, path.to_owned()).is_none(),
        }
    }
}

fn holds_audio(folder: &Path) -> bool {
    let mut entries = WalkDir::new(folder).into_iter().flatten();
    entries.any(|entry| entry.file_type().is_file() && has_audio_extension(entry.path()))
}

fn has_audio_extension(path: &Path) -> bool {
    !split_extension(&path.to_string_lossy()).1.is_empty()
}

pub(crate) fn is_audio(path: &Path) -> bool {
    // Programs keep unfinished copies under hidden names.
    let is_hidden = path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
    has_audio_extension(path)
        || (!is_hidden && File::open(path).and_then(starts_like_audio).unwrap_or(false))
}

/// Whether a file starts like audio. Containers that mostly hold video or pictures do not count.
fn starts_like_audio(file: impl Read) -> std::io::Result<bool> {
    let mut source = Lookahead::new(file);
    let head = source.peek(Format::SIGNATURE_BYTES)?;
    Ok(match Format::from_signature(head) {
        Some(format) if format.family == Family::Mp4 => {
            matches!(head.get(8..11), Some(b"M4A" | b"M4B"))
        }
        Some(format) if format.family == Family::Ogg => head.get(29..35) != Some(b"theora"),
        Some(format) => format.is_only_audio(),
        None => tag_blocks::leading(head).is_some() || count_ahead(&mut source, 3)?.0 == 3,
    })
}

fn describe(root: &Path, path: &Path) -> AudioFile {
    let inside = path.strip_prefix(root).unwrap_or(path);
    let unwrapped = GTZAN_FOLDERS.iter().find_map(|folder| inside.strip_prefix(folder).ok());
    let parts = Vec::from_iter(unwrapped.unwrap_or(inside).iter().map(name_as_text));
    let last = |path: &Path| name_as_text(path.file_name().unwrap_or_default());
    let (label, name) = match &parts[..] {
        [folder, below @ ..] if !below.is_empty() => (folder.clone(), below.join("/")),
        _ => (path.parent().map(last).unwrap_or_default(), last(path)),
    };
    AudioFile { path: path.to_owned(), label, name }
}
