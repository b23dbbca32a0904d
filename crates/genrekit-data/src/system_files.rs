//! Tells what operating systems, file servers and other programs put in a music folder from music.
//!
//! A dot at the start of a name is not enough: `...And Justice for All` and `.38 Special` are music.

use std::ffi::OsStr;

/// Recycle bins, snapshots and indexes, in lower case.
const FOLDERS: &str = "\
    $recycle.bin|#recycle|@recycle|.recycle|.recycler|.recyclebin|.deleted|network trash folder|\
    @eadir|@tmp|.@__thumb|@recently-snapshot|#snapshot|.snapshot|.snapshots|~snapshot|.zfs|\
    system volume information|lost+found|__macosx|.appledouble|.appledb|.appledesktop|\
    .fseventsd|.temporaryitems|.git|.hg|.svn|.sync|.stversions|.stfolder|.dropbox.cache|.wdmc|\
    .thumbnails|.cache|.venv";
/// These are in capitals on Windows XP. In other letters they are the titles of albums.
const EXACT_FOLDERS: [&str; 2] = ["RECYCLER", "RECYCLED"];
/// How such names start, in lower case. The first is that of macOS's resource forks.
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
    /// A folder that is named as programs name theirs: a dot, and one word in lower case.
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
