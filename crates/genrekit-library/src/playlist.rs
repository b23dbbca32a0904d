//! M3U playlists.

use std::io::Write;
use std::path::Path;

use genrekit_core::{Error, Result};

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
