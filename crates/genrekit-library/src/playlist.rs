//! Reads M3U and PLS playlists, and writes M3U.

use std::io::Write;
use std::path::{Path, PathBuf};

use genrekit_core::{Error, Result};
use percent_encoding::percent_decode;

const SIGNATURE: &[u8] = b"#EXTM3U\n# Made by genrekit\n";

/// Whether a file that starts with `head` is from [`write_playlist`].
pub fn is_playlist_header(head: &[u8]) -> bool {
    head.starts_with(SIGNATURE)
}

/// Writes an M3U playlist. Its paths are absolute, so it works from any folder.
///
/// A path with a line break would be read as two entries, so it is left out and reported to `skip`.
/// It fails if a path cannot be made absolute, or if writing fails.
///
/// ```
/// let (mut list, mut skipped) = (Vec::new(), 0);
/// genrekit_library::write_playlist(&["#1.mp3", "two\nlines.mp3"], &mut list, |_| skipped += 1)?;
/// let entry = String::from_utf8_lossy(&list).lines().last().map(std::path::PathBuf::from);
/// assert_eq!((entry, skipped), (Some(std::path::absolute("#1.mp3")?), 1));
/// # Ok::<(), genrekit_library::Error>(())
/// ```
pub fn write_playlist(
    files: &[impl AsRef<Path>],
    mut out: impl Write,
    mut skip: impl FnMut(Error),
) -> Result<()> {
    out.write_all(SIGNATURE)?;
    for file in files {
        let line = std::path::absolute(file)?.into_os_string().into_encoded_bytes();
        if line.iter().any(|byte| b"\r\n".contains(byte)) {
            skip(
                Error::Unsuitable("a playlist cannot hold a name with a line break".into())
                    .in_file(file),
            );
        } else {
            out.write_all(&[&line[..], b"\n"].concat())?;
        }
    }
    Ok(())
}

/// The paths, with each M3U or PLS playlist replaced by its files. It fails as [`read_playlist`] does.
pub fn expand_playlists(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let expand = |path: &PathBuf| {
        if is_playlist(path) { read_playlist(path) } else { Ok(vec![path.clone()]) }
    };
    paths.iter().map(expand).collect::<Result<Vec<_>>>().map(|lists| lists.concat())
}

fn is_playlist(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default();
    ["m3u", "m3u8", "pls"].iter().any(|own| extension.eq_ignore_ascii_case(own))
}

/// The files in an M3U or PLS playlist, whose entries are paths or `file:` URLs. Relative ones start
/// at its folder. It fails, and names the playlist, if that cannot be read or has no entry.
pub fn read_playlist(path: &Path) -> Result<Vec<PathBuf>> {
    let bytes = std::fs::read(path).map_err(|error| Error::from(error).in_file(path))?;
    let text = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
    let is_pls = text.trim_ascii_start().to_ascii_lowercase().starts_with(b"[playlist]");
    let lines = text.split(|byte| b"\r\n".contains(byte)).map(<[u8]>::trim_ascii);
    let entries = lines.filter_map(|line| match is_pls {
        true if line.get(..4)?.eq_ignore_ascii_case(b"file") => {
            line.splitn(2, |&byte| byte == b'=').nth(1)
        }
        false if !line.starts_with(b"#") && !line.is_empty() => Some(line),
        _ => None,
    });
    let files = Vec::from_iter(entries.map(|entry| locate(path.parent().unwrap_or(path), entry)));
    let empty = || Error::Empty("the playlist has no entry".into()).in_file(path);
    Some(files).filter(|files| !files.is_empty()).ok_or_else(empty)
}

fn locate(folder: &Path, entry: &[u8]) -> PathBuf {
    let bytes = match entry.strip_prefix(b"file://") {
        Some(url) => {
            let path = url.strip_prefix(b"localhost").unwrap_or(url);
            // A Windows path starts with its drive.
            percent_decode(path.strip_prefix(b"/").filter(|_| cfg!(windows)).unwrap_or(path))
                .collect()
        }
        None => entry.to_vec(),
    };
    let from_windows = folder.join(String::from_utf8_lossy(&bytes).replace('\\', "/"));
    #[cfg(unix)]
    if !from_windows.exists() {
        return folder
            .join(<std::ffi::OsString as std::os::unix::ffi::OsStringExt>::from_vec(bytes));
    }
    from_windows
}
