//! Recognizes the files that operating systems, file servers and other programs put in a music
//! folder.
//!
//! A leading dot is not enough: `...And Justice for All` and `.38 Special` are music.

use std::ffi::OsStr;

/// Recycle bins, snapshots and indexes, in lower case.
const FOLDERS: &str = "\
    $recycle.bin|#recycle|@recycle|.recycle|.recycler|.recyclebin|.deleted|network trash folder|\
    @eadir|@tmp|.@__thumb|@recently-snapshot|#snapshot|.snapshot|.snapshots|~snapshot|.zfs|\
    system volume information|lost+found|__macosx|.appledouble|.appledb|.appledesktop|\
    .fseventsd|.temporaryitems|.git|.hg|.svn|.sync|.stversions|.stfolder|.dropbox.cache|.wdmc|\
    .thumbnails|.cache|.venv";
/// Windows XP writes these in capitals. In any other letter case, they are album titles.
const EXACT_FOLDERS: [&str; 2] = ["RECYCLER", "RECYCLED"];
/// The prefixes of system files and folders, in lower case. `._` marks a macOS resource fork.
const PREFIXES: [&str; 8] = [
    "._",
    ".trash",
    ".pending-",
    ".genrekit-",
    ".spotlight-",
    ".documentrevisions-",
    ".@",
    ".syncthing.",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Entry {
    Ordinary,
    System,
    /// A folder whose name starts with a dot and a lower-case letter, and has no space, like
    /// `.backup`.
    HiddenFolder,
}

pub(crate) fn kind_of_entry(name: &OsStr, is_folder: bool) -> Entry {
    let name = name.to_string_lossy();
    let lower = name.to_lowercase();
    let is_system_folder =
        || FOLDERS.split('|').any(|known| known == lower) || EXACT_FOLDERS.contains(&&*name);
    let is_word = |word: &str| {
        word.starts_with(|first: char| first.is_ascii_lowercase()) && !word.contains(' ')
    };
    if PREFIXES.iter().any(|prefix| lower.starts_with(prefix)) || (is_folder && is_system_folder())
    {
        Entry::System
    } else if is_folder && name.strip_prefix('.').is_some_and(is_word) {
        Entry::HiddenFolder
    } else {
        Entry::Ordinary
    }
}
