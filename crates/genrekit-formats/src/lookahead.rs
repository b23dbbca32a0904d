//! A reader that can look ahead, even in a pipe.

use std::io::{self, ErrorKind, Read};

/// The number of bytes requested from the source at a time.
const READ_BYTES: usize = 32 << 10;

/// A buffered reader whose next bytes can be examined before they are consumed.
#[derive(Debug)]
pub struct Lookahead<R> {
    source: R,
    /// The bytes at `start..end` have been read and not yet consumed.
    buffer: Vec<u8>,
    start: usize,
    end: usize,
    position: u64,
}

impl<R: Read> Lookahead<R> {
    /// Wraps `source`, whose current position counts as 0.
    pub fn new(source: R) -> Self {
        Self { source, buffer: Vec::new(), start: 0, end: 0, position: 0 }
    }

    /// Returns the next `count` bytes without consuming them, or fewer at the end of the source. It
    /// fails if the source cannot be read.
    pub fn peek(&mut self, count: usize) -> io::Result<&[u8]> {
        while self.end - self.start < count {
            if self.end == self.buffer.len() {
                self.make_room();
            }
            match self.source.read(&mut self.buffer[self.end..]) {
                Ok(0) => break,
                Ok(read) => self.end += read,
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        Ok(&self.buffer[self.start..self.end.min(self.start.saturating_add(count))])
    }

    fn make_room(&mut self) {
        if self.start > 0 {
            self.buffer.copy_within(self.start..self.end, 0);
            (self.start, self.end) = (0, self.end - self.start);
        }
        self.buffer.resize(self.buffer.len().max(self.end + READ_BYTES), 0);
    }

    /// Consumes `count` bytes, and returns whether the source had that many. It fails if the source
    /// cannot be read.
    pub fn skip(&mut self, mut count: u64) -> io::Result<bool> {
        while count > 0 {
            let step = self.peek(count.min(READ_BYTES as u64) as usize)?.len();
            if step == 0 {
                return Ok(false);
            }
            self.start += step;
            self.position += step as u64;
            count -= step as u64;
        }
        Ok(true)
    }

    /// The number of bytes that have been consumed.
    pub fn position(&self) -> u64 {
        self.position
    }

    /// Returns the source, which is positioned after all buffered bytes, consumed or not.
    pub fn into_inner(self) -> R {
        self.source
    }
}

impl<R: Read> Read for Lookahead<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let count = if self.start == self.end {
            self.source.read(out)?
        } else {
            let count = (&self.buffer[self.start..self.end]).read(out)?;
            self.start += count;
            count
        };
        self.position += count as u64;
        Ok(count)
    }
}
