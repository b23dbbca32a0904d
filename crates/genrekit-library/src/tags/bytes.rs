//! Reads a tag's bytes, and defines the errors that all tag formats use.

use std::io::{Read, Seek, SeekFrom};
use std::ops::Range;

use genrekit_core::{Error, Result};

/// The largest tag that is read, which is the largest size that ID3v2 can state.
pub(super) const MAX_TAG_BYTES: u64 = (256 << 20) + 20;

pub(super) fn read_range(file: &mut (impl Read + Seek), range: Range<u64>) -> Result<Vec<u8>> {
    let (size, mut bytes) = (range.end - range.start, Vec::new());
    if size > MAX_TAG_BYTES {
        return Err(too_large());
    }
    file.seek(SeekFrom::Start(range.start))?;
    if file.take(size).read_to_end(&mut bytes)? as u64 != size {
        return Err(Error::Truncated("the file ends inside its tags".into()));
    }
    Ok(bytes)
}

pub(super) fn damaged(what: &str) -> Error {
    Error::Malformed(format!("its tags are damaged: {what}"))
}

pub(super) fn too_large() -> Error {
    Error::Limit("its tags are too large for their format".into())
}

pub(super) fn latin1(bytes: &[u8]) -> String {
    encoding_rs::mem::decode_latin1(bytes).into()
}
