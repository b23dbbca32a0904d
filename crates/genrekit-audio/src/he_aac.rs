//! Recognizes HE-AAC, of which symphonia would decode only the lower half of the spectrum.
//!
//! No header has to declare HE-AAC. The upper half of the spectrum is stored in a fill element
//! after each frame's audio. Fill elements state their length, so they can be found from the
//! frame's end.

use genrekit_core::{Error, Result};

/// The number of frames that are examined. About one AAC-LC frame in a hundred looks like HE-AAC.
const FRAMES: u32 = 16;
const FILL: usize = 6;
const END: usize = 7;
/// The two extension types of a fill element that hold spectral band replication.
const REPLICATION: [usize; 2] = [13, 14];

#[derive(Default)]
pub(crate) struct Detector {
    frames: u32,
    replicated: u32,
}

impl Detector {
    pub fn is_undecided(&self) -> bool {
        self.frames < FRAMES
    }

    pub fn check(&mut self, frame: &[u8]) -> Result<()> {
        // Shorter frames are digital silence, and all alike.
        if self.is_undecided() && frame.len() > 16 {
            self.frames += 1;
            self.replicated += u32::from(has_replication(frame).unwrap_or(false));
        }
        if 2 * self.replicated > FRAMES { Err(unsupported()) } else { Ok(()) }
    }
}

pub(crate) fn unsupported() -> Error {
    Error::Unsupported("the HE-AAC codec".into())
}

fn has_replication(frame: &[u8]) -> Option<bool> {
    let bits = |at: usize, count: usize| {
        (at..at + count).try_fold(0, |number, bit| {
            Some(number << 1 | usize::from(frame.get(bit / 8)? >> (7 - bit % 8) & 1))
        })
    };
    let last = frame.iter().rposition(|&byte| byte != 0)?;
    let end = (8 * last + 5).checked_sub(frame[last].trailing_zeros() as usize)?;
    // For each bit position, whether only fill elements lie between it and the end.
    let mut is_tail = vec![false; end + 1];
    is_tail[end] = bits(end, 3)? == END;
    for at in (0..end).rev().filter(|&at| bits(at, 3) == Some(FILL)) {
        let (payload, bytes) = match bits(at + 3, 4) {
            Some(15) => (at + 15, 14 + bits(at + 7, 8).unwrap_or(end)),
            count => (at + 7, count.unwrap_or(end)),
        };
        is_tail[at] = is_tail.get(payload + 8 * bytes) == Some(&true);
        if is_tail[at] && bytes > 0 && REPLICATION.contains(&bits(payload, 4)?) {
            return Some(true);
        }
    }
    Some(false)
}
