//! Replacements of byte ranges, which leave all other bytes as they are.

use std::ops::Range;

use genrekit_core::Result;

use super::bytes::too_large;
use super::patch::{Edited, splice};

/// Ranges of the original bytes, which must not overlap, each with its replacement.
#[derive(Default)]
pub(super) struct Edits(Vec<(Range<usize>, Vec<u8>)>);

impl Edits {
    pub fn replace(&mut self, range: Range<usize>, bytes: impl Into<Vec<u8>>) {
        self.0.push((range, bytes.into()));
    }

    pub fn remove(&mut self, range: Range<usize>) {
        self.replace(range, []);
    }

    /// Replaces the `width` bytes at `at` with a big-endian number. It fails if that does not fit.
    pub fn set_number(&mut self, at: usize, width: usize, number: u64) -> Result<()> {
        self.replace(at..at + width, encode_number(number, width, 8)?);
        Ok(())
    }

    /// Adds the edits of a part that starts at `offset`.
    pub fn include(&mut self, offset: usize, part: Self) {
        for (range, bytes) in part.0 {
            self.replace(offset + range.start..offset + range.end, bytes);
        }
    }

    /// The number of bytes by which the result is longer than the original.
    pub fn growth(&self) -> i64 {
        self.0.iter().map(|(range, bytes)| bytes.len() as i64 - range.len() as i64).sum()
    }

    pub fn apply(self, original: &[u8]) -> Vec<u8> {
        self.apply_with(original, |_, _, _| {})
    }

    /// Applies the edits, and also returns the patch that takes them back.
    pub fn apply_with_undo(self, original: &[u8]) -> Edited {
        let mut splices = Vec::new();
        let file = self.apply_with(original, |at, old, new| splices.push(splice(at, new, old)));
        Edited { file, undo: splices.into_iter().rev().flatten().collect() }
    }

    /// `visit` gets each edit's position in the result, the old bytes and the new.
    fn apply_with(
        mut self,
        original: &[u8],
        mut visit: impl FnMut(usize, &[u8], &[u8]),
    ) -> Vec<u8> {
        self.0.sort_by_key(|(range, _)| (range.start, range.end));
        let size = original.len().saturating_add_signed(self.growth() as isize);
        let (mut edited, mut copied) = (Vec::with_capacity(size), 0);
        for (range, bytes) in self.0 {
            edited.extend_from_slice(&original[copied.min(range.start)..range.start]);
            visit(edited.len(), &original[copied.clamp(range.start, range.end)..range.end], &bytes);
            edited.extend(bytes);
            copied = copied.max(range.end);
        }
        edited.extend_from_slice(&original[copied..]);
        edited
    }
}

/// Encodes `number` as `count` big-endian bytes of `bits` bits each. It fails if it does not fit.
pub(super) fn encode_number(number: u64, count: usize, bits: usize) -> Result<Vec<u8>> {
    let digit = |place: usize| (number >> (bits * place) & ((1 << bits) - 1)) as u8;
    let fits = u128::from(number) >> (bits * count) == 0;
    fits.then(|| (0..count).rev().map(digit).collect()).ok_or_else(too_large)
}
