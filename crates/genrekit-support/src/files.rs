//! Reads files up to a size limit, and writes them atomically.

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, BufWriter, ErrorKind, Read, Write};
use std::path::Path;

use same_file::Handle;
use tempfile::{NamedTempFile, TempPath};

use genrekit_core::{Error, Result};

use crate::memory::with_huge_pages;

/// The content of a file, or `None` if it has more than `limit` bytes. Fails if the file cannot be
/// read.
pub fn read_at_most(path: &Path, limit: u64) -> io::Result<Option<Vec<u8>>> {
    let (file, mut bytes) = (File::open(path)?, Vec::new());
    let length = file.metadata()?.len();
    if length > limit {
        return Ok(None);
    }
    bytes.try_reserve_exact(length as usize)?;
    let mut bytes = with_huge_pages(bytes);
    // A pipe states no length, so the read is bounded too.
    let is_too_long = file.take(limit + 1).read_to_end(&mut bytes)? as u64 > limit;
    Ok((!is_too_long).then_some(bytes))
}

/// Whether `path` is a non-empty file that genrekit did not write, and so must not replace.
/// `is_own` decides that from the first 1024 bytes. Fails, naming the file, if it cannot be read.
pub fn is_foreign(path: &Path, is_own: impl FnOnce(&[u8]) -> bool) -> Result<bool> {
    let mut head = Vec::new();
    if path.is_file() {
        let read = File::open(path).and_then(|file| file.take(1024).read_to_end(&mut head));
        read.map_err(|error| Error::from(error).in_file(path))?;
    }
    Ok(!head.is_empty() && !is_own(&head))
}

/// Checks an output path before any work is done. Fails if `path` is a folder, is in a folder that
/// does not exist, or is a file that is unreadable or not an earlier output. `is_own` recognizes
/// such an output by its first bytes, and `kind` names it in the message.
pub fn check_output(path: &Path, kind: &str, is_own: impl Fn(&[u8]) -> bool) -> Result<()> {
    let problem = if path.is_dir() {
        "is a folder".to_owned()
    } else if !std::path::absolute(path)?.parent().is_some_and(Path::is_dir) {
        "is in a folder that does not exist".to_owned()
    } else if is_foreign(path, is_own)? {
        format!("exists and is not a genrekit {kind}; remove it or choose another name")
    } else {
        return Ok(());
    };
    Err(Error::parameter("output", format!("{} {problem}", path.display())))
}

/// Calls `write` with a temporary file beside `path`, then moves that file into place.
///
/// A link is followed, and an existing file's permissions are kept, as are its owner and extended
/// attributes where the user may set them. A device or a pipe, such as `/dev/stdout`, is written
/// directly.
///
/// Fails if `write` fails, or if the file cannot be written or replaced. Errors name `path`.
pub fn write_atomically<T>(
    path: &Path,
    write: impl FnOnce(&mut BufWriter<&File>) -> Result<T>,
) -> Result<T> {
    let fill = |file: &File| {
        let mut writer = BufWriter::new(file);
        let value = write(&mut writer)?;
        writer.flush()?;
        Ok(value)
    };
    let replace = || {
        let existing = fs::metadata(path).ok();
        if existing.as_ref().is_some_and(|metadata| !metadata.is_file()) {
            return fill(&File::options().write(true).open(path)?);
        }
        let target = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
        let mut temporary = create_locked_temporary(&target)?;
        if let Some(metadata) = existing {
            #[cfg(unix)]
            copy_owner_and_attributes(&target, &metadata, temporary.as_file());
            temporary.as_file().set_permissions(metadata.permissions())?;
        }
        let value = fill(temporary.as_file())?;
        temporary.as_file().sync_all()?;
        // On Windows, tempfile's own rename fails if the old file is still open anywhere.
        fs::rename(temporary.path(), &target)?;
        temporary.disable_cleanup(true);
        Ok(value)
    };
    replace().map_err(|error: Error| error.in_file(path))
}

/// Fails if the file is missing or read-only, or if its folder would not let [`write_atomically`]
/// replace it.
pub fn check_replaceable(path: &Path) -> Result<()> {
    let denied = |cause: String| Error::Io(io::Error::new(ErrorKind::PermissionDenied, cause));
    // Replacing it needs only the folder's permission, but a read-only file is meant to stay.
    if path.metadata()?.permissions().readonly() {
        return Err(denied("it is read-only".into()));
    }
    File::options().write(true).open(path)?;
    let folder = path.canonicalize()?.with_file_name("");
    let trial = tempfile::tempfile_in(&folder);
    trial.map(drop).map_err(|error| denied(format!("its folder cannot be written to: {error}")))
}

/// The number of a file's hard links. Fails if the file cannot be read.
pub fn hard_links(path: &Path) -> io::Result<u64> {
    #[cfg(windows)]
    return Ok(winapi_util::file::information(File::open(path)?)?.number_of_links());
    #[cfg(unix)]
    return Ok(std::os::unix::fs::MetadataExt::nlink(&path.metadata()?));
    #[cfg(not(any(windows, unix)))]
    path.metadata().map(|_| 1)
}

/// Removes the temporary file that a killed [`write_atomically`] may have left for `path`. Fails if
/// the folder cannot be written to.
pub fn remove_leftover(path: &Path) -> Result<()> {
    Ok(create_locked_temporary(&path.canonicalize()?)?.close()?)
}

/// Creates and locks a hidden temporary file. Its name is derived from `target`'s, so the next
/// write removes one that a killed process left behind. If the file is locked, another write is in
/// progress, and this waits for it.
fn create_locked_temporary(target: &Path) -> io::Result<NamedTempFile> {
    let mut name = DefaultHasher::new();
    target.file_name().hash(&mut name);
    let path = target.with_file_name(format!(".genrekit-{:016x}", name.finish()));
    let locked_in_place = |file: &File| -> io::Result<bool> {
        // Some network file systems have no locks.
        let _ = file.lock();
        Ok(Handle::from_path(&path).ok() == Some(Handle::from_file(file.try_clone()?)?))
    };
    loop {
        match File::create_new(&path) {
            Ok(file) if locked_in_place(&file)? => {
                return Ok(NamedTempFile::from_parts(file, TempPath::try_from_path(path)?));
            }
            Ok(_) => {}
            Err(error) if error.kind() != ErrorKind::AlreadyExists => return Err(error),
            Err(_) => match File::open(&path) {
                Ok(old) if !locked_in_place(&old)? => {}
                Err(error) if error.kind() == ErrorKind::NotFound && !path.is_symlink() => {}
                _old => fs::remove_file(&path)?,
            },
        }
    }
}

/// Ignores failures: only root may change the owner, and not every file system has attributes.
#[cfg(unix)]
fn copy_owner_and_attributes(from: &Path, metadata: &fs::Metadata, to: &File) {
    use std::os::unix::fs::{MetadataExt, fchown};

    use xattr::FileExt;

    let _ = fchown(to, None, Some(metadata.gid()));
    let _ = fchown(to, Some(metadata.uid()), None);
    for name in xattr::list(from).into_iter().flatten() {
        if let Ok(Some(value)) = xattr::get(from, &name) {
            let _ = to.set_xattr(name, &value);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failed_write_leaves_the_old_file_and_nothing_else() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("table.csv");
        fs::write(&path, "old").unwrap();
        let failed: Result<()> = write_atomically(&path, |file| {
            file.write_all(b"half")?;
            Err(Error::Empty("test".into()))
        });
        assert!(failed.unwrap_err().to_string().contains("table.csv"));
        assert_eq!(fs::read_to_string(&path).unwrap(), "old");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }

    #[test]
    fn writers_take_turns_and_remove_a_stale_temporary_file() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("song.mp3");
        create_locked_temporary(&path).unwrap().keep().unwrap();
        std::thread::scope(|scope| {
            for byte in 0..8 {
                let write = move |file: &mut BufWriter<&File>| Ok(file.write_all(&[byte; 99_999])?);
                let path = &path;
                scope.spawn(move || write_atomically(path, write).unwrap());
            }
        });
        let bytes = fs::read(&path).unwrap();
        assert!(bytes == [bytes[0]; 99_999]);
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }

    #[test]
    fn a_file_that_is_open_is_replaced_and_its_links_are_counted() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("song.mp3");
        fs::write(&path, "old").unwrap();
        let _reader = File::open(&path).unwrap();
        write_atomically(&path, |file| Ok(file.write_all(b"new")?)).unwrap();
        fs::hard_link(&path, folder.path().join("link")).unwrap();
        assert_eq!((fs::read(&path).unwrap(), hard_links(&path).unwrap()), (b"new".into(), 2));
    }

    #[cfg(unix)]
    #[test]
    fn links_and_permissions_survive() {
        use std::os::unix::fs::{PermissionsExt, symlink};
        let folder = tempfile::tempdir().unwrap();
        let (path, link) = (folder.path().join("real"), folder.path().join("link"));
        fs::write(&path, "old").unwrap();
        fs::set_permissions(&path, fs::Permissions::from_mode(0o640)).unwrap();
        symlink(&path, &link).unwrap();
        write_atomically(&link, |file| Ok(file.write_all(b"new")?)).unwrap();
        assert!(link.is_symlink());
        assert_eq!(fs::read_to_string(&path).unwrap(), "new");
        assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o777, 0o640);
    }
}
