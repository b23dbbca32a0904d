//! An on-disk cache of each file's feature rows, so that an interrupted run can resume.
//!
//! A journal is a signature followed by append-only records. Each record starts with its length and
//! its CRC-32 as little-endian 32-bit words, so a partly written one is detected. The first record
//! holds the recipe, which describes the extraction settings. The others hold a [`Stamp`], a path's
//! length, the path and the content. A record with an empty path holds the CRC-32 of the table that
//! was written, and is kept when the recipe changes.

use std::collections::HashMap;
use std::fs::{self, File, TryLockError};
use std::io::{self, BufReader, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use genrekit_core::{Error, Result};
use genrekit_support::files::{check_output, write_atomically};

const SIGNATURE: &[u8] = b"genrekit journal 1\n";
/// The key of the table's checksum. No file has an empty path.
const TABLE_KEY: &[u8] = b"";

/// A file's size and modification time, which show whether it has changed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Stamp([[u8; 8]; 2]);

impl Stamp {
    /// Reads the size and modification time of `path`. Returns `None` unless it is a regular file.
    pub fn of(path: &Path) -> Option<Self> {
        let metadata = fs::metadata(path).ok().filter(fs::Metadata::is_file)?;
        let since = metadata.modified().ok()?.duration_since(UNIX_EPOCH);
        let nanoseconds = since.unwrap_or_else(|before| before.duration()).as_nanos() as u64;
        Some(Self([metadata.len(), nanoseconds].map(u64::to_le_bytes)))
    }
}

/// An append-only cache of what was computed for each file. The content stays on disk, and only its
/// offsets are held in memory.
#[derive(Debug)]
pub struct Journal {
    path: PathBuf,
    file: File,
    records: HashMap<Vec<u8>, (Stamp, u64)>,
}

impl Journal {
    /// Opens or creates a journal, and locks it against other processes. `recipe` describes the
    /// settings that the content depends on: if it has changed, the cached content is dropped.
    ///
    /// It fails if `path` holds something else, is locked, or cannot be read or written.
    pub fn open(path: &Path, recipe: &str) -> Result<Self> {
        check_output(path, "journal", |head| {
            head.starts_with(SIGNATURE) || SIGNATURE.starts_with(head)
        })?;
        Self::read(path, &[SIGNATURE, &framed(recipe.as_bytes())?].concat())
            .map_err(|error| error.in_file(path))
    }

    fn read(path: &Path, header: &[u8]) -> Result<Self> {
        let file =
            File::options().read(true).write(true).create(true).truncate(false).open(path)?;
        if let Err(TryLockError::WouldBlock) = file.try_lock() {
            return Err(Error::Unsuitable("another run is writing the same table".into()));
        }
        let (mut reader, mut found) = (BufReader::new(&file), Vec::new());
        (&mut reader).take(SIGNATURE.len() as u64).read_to_end(&mut found)?;
        found.extend(
            next_record(&mut reader)?
                .map(|recipe| framed(&recipe))
                .transpose()?
                .unwrap_or_default(),
        );
        let (mut records, mut end, mut count) = (HashMap::new(), found.len() as u64, 0);
        let mut table_record = Vec::new();
        while found.len() > SIGNATURE.len()
            && let Some(record) = next_record(&mut reader)?
            && let Some((stamp, key, _)) = parts(&record)
        {
            if key == TABLE_KEY {
                table_record = framed(&record)?;
            }
            records.insert(key.to_vec(), (stamp, end));
            (end, count) = (end + 8 + record.len() as u64, count + 1);
        }
        if found != header {
            file.set_len(0)?;
            (&file).rewind().and_then(|()| (&file).write_all(&[header, &table_record].concat()))?;
            records.retain(|key, _| key == TABLE_KEY);
            records.values_mut().for_each(|(_, at)| *at = header.len() as u64);
            (end, count) = ((header.len() + table_record.len()) as u64, 0);
        }
        file.set_len(end)?;
        let journal = Self { path: path.to_owned(), file, records };
        if count <= 2 * journal.records.len() {
            return Ok(journal);
        }
        // Compact the journal, since most of its records have been superseded.
        write_atomically(path, |out| {
            out.write_all(header)?;
            journal
                .records
                .values()
                .try_for_each(|&(_, at)| Ok(out.write_all(&framed(&journal.record_at(at)?)?)?))
        })?;
        Self::read(path, header)
    }

    /// Whether the journal has content for `file` that was stored with this `stamp`.
    pub fn is_current(&self, file: &Path, stamp: Option<Stamp>) -> bool {
        self.records.get(&key(file)).is_some_and(|&(known, _)| Some(known) == stamp)
    }

    /// The latest content stored for `file`. It fails if the journal cannot be read, or was changed
    /// by another program.
    pub fn get(&self, file: &Path) -> Result<Option<Vec<u8>>> {
        self.content(&key(file))
    }

    fn content(&self, key: &[u8]) -> Result<Option<Vec<u8>>> {
        let record = self.records.get(key).map(|&(_, at)| self.record_at(at)).transpose()?;
        Ok(record.as_deref().and_then(parts).map(|(.., content)| content.to_vec()))
    }

    /// Stores the content for `file`. Take `stamp` before reading the file.
    ///
    /// It fails if the record exceeds 4 GiB, or if the journal cannot be written.
    pub fn put(&mut self, file: &Path, stamp: Option<Stamp>, content: &[u8]) -> Result<()> {
        self.append(key(file), stamp.unwrap_or_default(), content)
    }

    /// Whether `table` matches a checksum from [`Journal::note_table`], or `None` if there is none.
    /// It fails if the table or the journal cannot be read.
    pub fn knows_table(&self, table: &Path) -> Result<Option<bool>> {
        let Some(noted) = self.content(TABLE_KEY)? else { return Ok(None) };
        Ok(Some(noted.as_chunks().0.contains(&checksum(table)?)))
    }

    /// Records that a table with the [`Checksum`] `new` is about to replace `table`. Both versions
    /// then count as written by this program, since it may be killed before the replacement.
    ///
    /// It fails if the old table cannot be read, or if the journal cannot be written.
    pub fn note_table(&mut self, table: &Path, new: u32) -> Result<()> {
        let old = table.is_file().then(|| checksum(table)).transpose()?;
        let noted = Vec::from_iter(old.into_iter().chain([new.to_le_bytes()]).flatten());
        self.append(TABLE_KEY.into(), Stamp::default(), &noted)
    }

    fn append(&mut self, key: Vec<u8>, stamp: Stamp, content: &[u8]) -> Result<()> {
        let record =
            [stamp.0.as_flattened(), &(key.len() as u32).to_le_bytes(), &key, content].concat();
        let mut append = || {
            let at = self.file.seek(SeekFrom::End(0))?;
            self.file.write_all(&framed(&record)?)?;
            Ok(at)
        };
        let at = append().map_err(|error: Error| error.in_file(&self.path))?;
        self.records.insert(key, (stamp, at));
        Ok(())
    }

    /// Closes the journal, and removes its file if it has no records. It fails if the removal does.
    pub fn close(self) -> Result<()> {
        let removed = if self.records.is_empty() { fs::remove_file(&self.path) } else { Ok(()) };
        removed.map_err(|error| Error::from(error).in_file(&self.path))
    }

    fn record_at(&self, at: u64) -> Result<Vec<u8>> {
        let record =
            (&self.file).seek(SeekFrom::Start(at)).and_then(|_| next_record(&mut &self.file));
        let changed = || Error::Malformed("it changed while it was read".into());
        record
            .map_err(Error::from)
            .and_then(|found| found.ok_or_else(changed))
            .map_err(|error| error.in_file(&self.path))
    }
}

/// A writer that passes its bytes on, and computes their CRC-32.
#[derive(Debug)]
pub struct Checksum<W> {
    out: W,
    hasher: crc32fast::Hasher,
}

impl<W: Write> Checksum<W> {
    /// Wraps `out`.
    pub fn around(out: W) -> Self {
        Self { out, hasher: crc32fast::Hasher::new() }
    }

    /// The CRC-32 of all bytes written so far.
    pub fn value(self) -> u32 {
        self.hasher.finalize()
    }
}

impl<W: Write> Write for Checksum<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.out.write(bytes).inspect(|&count| self.hasher.update(&bytes[..count]))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}

fn checksum(path: &Path) -> Result<[u8; 4]> {
    let mut sum = Checksum::around(io::sink());
    let copied = File::open(path).and_then(|mut file| io::copy(&mut file, &mut sum));
    copied.map(|_| sum.value().to_le_bytes()).map_err(|error| Error::from(error).in_file(path))
}

fn key(file: &Path) -> Vec<u8> {
    std::path::absolute(file).unwrap_or_else(|_| file.into()).into_os_string().into_encoded_bytes()
}

fn framed(record: &[u8]) -> Result<Vec<u8>> {
    let length = u32::try_from(record.len());
    let length =
        length.map_err(|_| Error::Limit("one file's rows may have at most 4 GiB".into()))?;
    Ok([&length.to_le_bytes(), &crc32fast::hash(record).to_le_bytes(), record].concat())
}

/// Reads the next record. Returns `None` at the end, and at a partly written or corrupt record.
fn next_record(reader: &mut impl Read) -> io::Result<Option<Vec<u8>>> {
    let (mut frame, mut record) = (Vec::new(), Vec::new());
    reader.take(8).read_to_end(&mut frame)?;
    let &[length, checksum] = frame.as_chunks().0 else { return Ok(None) };
    reader.take(u32::from_le_bytes(length).into()).read_to_end(&mut record)?;
    Ok((crc32fast::hash(&record).to_le_bytes() == checksum).then_some(record))
}

fn parts(record: &[u8]) -> Option<(Stamp, &[u8], &[u8])> {
    let (&stamp, _) = record.as_chunks().0.split_first_chunk()?;
    let (&length, rest) = record[16..].split_first_chunk()?;
    let (key, content) = rest.split_at_checked(u32::from_le_bytes(length) as usize)?;
    Some((Stamp(stamp), key, content))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_journal_survives_truncation_at_any_byte_and_is_compacted() {
        let folder = tempfile::tempdir().unwrap();
        let (path, song) = (folder.path().join("journal"), Path::new("song.mp3"));
        let open = |recipe| Journal::open(&path, recipe).unwrap();
        let mut journal = open("recipe");
        assert!(Journal::open(&path, "recipe").unwrap_err().to_string().contains("another run"));
        journal.put(song, None, b"rows").unwrap();
        drop(journal);
        let whole = fs::read(&path).unwrap();
        for length in 0..=whole.len() {
            fs::write(&path, &whole[..length]).unwrap();
            assert_eq!(open("recipe").get(song).unwrap().is_some(), length == whole.len());
            open("recipe").put(song, None, b"rows").unwrap();
            assert_eq!(open("recipe").get(song).unwrap().unwrap(), b"rows");
        }
        (0..20).for_each(|_| open("recipe").put(song, None, b"rows").unwrap());
        assert!(fs::read(&path).unwrap().len() < 3 * whole.len());
        assert_eq!(open("another").get(song).unwrap(), None);
    }
}
