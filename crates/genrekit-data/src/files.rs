//! Finds the audio under files and folders.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use genrekit_core::Track;
use walkdir::{DirEntry, WalkDir};

use crate::names::split_extension;

/// The folders that GTZAN's downloads put above the genre folders.
pub(crate) const GTZAN_FOLDERS: [&str; 3] = ["genres", "genres_original", "Data/genres_original"];

/// A file to decode.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AudioFile {
    /// Where it is.
    pub path: PathBuf,
    /// The name of its genre folder: the first one under the folder that was searched, or else
    /// the folder that its path names it in. Empty if its path names none.
    pub label: String,
    /// Its path under that folder, with `/` between the parts.
    pub name: String,
}

impl AsRef<Path> for AudioFile {
    fn as_ref(&self) -> &Path {
        &self.path
    }
}

impl AudioFile {
    /// Its track, which is named without the extension.
    pub fn track(&self) -> Track {
        Track::new(split_extension(&self.name).0, &self.label)
    }
}

/// Lists the audio in `paths`, in their order, and by name within a folder.
///
/// Folders are searched to any depth, through links. In them, hidden entries are passed over, and
/// so are files that neither have an audio extension nor start like audio. A path that is named
/// outright and yields nothing else, or that cannot be read, is listed itself, so that opening it
/// reports the cause.
pub fn find_audio(paths: &[impl AsRef<Path>]) -> Vec<AudioFile> {
    let mut files = Vec::new();
    for root in paths.iter().map(AsRef::as_ref) {
        let before = files.len();
        let walk = WalkDir::new(root).follow_links(true).sort_by_file_name().into_iter();
        let is_visible = |entry: &DirEntry| !entry.file_name().as_encoded_bytes().starts_with(b".");
        for entry in walk.filter_entry(|entry| entry.depth() == 0 || is_visible(entry)) {
            let path = match &entry {
                Ok(entry) if entry.depth() == 0 => None,
                Ok(entry) => {
                    Some(entry.path()).filter(|path| entry.file_type().is_file() && is_audio(path))
                }
                Err(error) if error.depth() == 0 || error.loop_ancestor().is_some() => None,
                Err(error) => error.path().filter(|path| path.is_dir() || is_audio(path)),
            };
            files.extend(path.map(|path| describe(root, path)));
        }
        if files.len() == before {
            files.push(describe(root, root));
        }
    }
    files
}

pub(crate) fn is_audio(path: &Path) -> bool {
    let starts_like_audio = || {
        let mut head = [0; 12];
        File::open(path).and_then(|mut file| file.read_exact(&mut head)).is_ok()
            && (matches!(&head[..4], b"fLaC" | b"OggS" | b".snd" | [b'I', b'D', b'3', 2..=4])
                || matches!(&head[8..], b"WAVE" | b"AIFF" | b"AIFC" | b"M4A ")
                // The sync word of MP3 or ADTS; FF FE is UTF-16 text.
                || matches!(head, [0xff, 0xfb | 0xfa | 0xf3 | 0xf2 | 0xe3 | 0xe2 | 0xf1 | 0xf9, ..]))
    };
    !split_extension(&path.to_string_lossy()).1.is_empty() || starts_like_audio()
}

fn describe(root: &Path, path: &Path) -> AudioFile {
    let inside = path.strip_prefix(root).unwrap_or(path);
    let unwrapped = GTZAN_FOLDERS.iter().find_map(|folder| inside.strip_prefix(folder).ok());
    let parts: Vec<_> =
        unwrapped.unwrap_or(inside).iter().map(|part| part.to_string_lossy()).collect();
    let last = |path: &Path| path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let (label, name) = match &parts[..] {
        [folder, below @ ..] if !below.is_empty() => (folder.to_string(), below.join("/")),
        _ => (path.parent().map(last).unwrap_or_default(), last(path)),
    };
    AudioFile { path: path.to_owned(), label, name }
}
