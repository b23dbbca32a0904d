//! Patches, which take an edit back byte for byte.
//!
//! A patch is a list of splices, which are applied in order. Each has three little-endian numbers of
//! eight bytes, and then the bytes to insert. The numbers are the position, the count of bytes to
//! remove, and the count to insert.

use genrekit_core::{Error, Result};
use genrekit_formats::little_endian;

/// A file whose tags have been changed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edited {
    /// The new file.
    pub file: Vec<u8>,
    /// The patch with which [`apply_patch`] turns it into the old file. To take back several edits,
    /// join their patches, the latest first.
    pub undo: Vec<u8>,
}

/// The splice that turns `from` into `to` at the position `at`, without what both start or end with.
pub(super) fn splice(at: usize, from: &[u8], to: &[u8]) -> Vec<u8> {
    let head = from.iter().zip(to).take_while(|(a, b)| a == b).count();
    let (from, to) = (&from[head..], &to[head..]);
    let tail = from.iter().rev().zip(to.iter().rev()).take_while(|(a, b)| a == b).count();
    let numbers = [at + head, from.len() - tail, to.len() - tail];
    [numbers.map(|number| (number as u64).to_le_bytes()).as_flattened(), &to[..to.len() - tail]]
        .concat()
}

/// Applies the patch of an [`Edited`] file to exactly that file. It fails if the patch is damaged,
/// or reaches past the end of the file.
pub fn apply_patch(mut file: Vec<u8>, mut patch: &[u8]) -> Result<Vec<u8>> {
    while !patch.is_empty() {
        let mut apply_next = || {
            let mut number = || usize::try_from(little_endian(patch.split_off(..8)?, 0, 8)?).ok();
            let (at, removed, inserted) = (number()?, number()?, number()?);
            let end = at.checked_add(removed).filter(|&end| end <= file.len())?;
            file.splice(at..end, patch.split_off(..inserted)?.iter().copied());
            Some(())
        };
        apply_next().ok_or_else(|| Error::Malformed("the patch does not fit the file".into()))?;
    }
    Ok(file)
}
