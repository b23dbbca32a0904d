//! Distinguishes a truncated file from a complete one that states a wrong length, or none.

use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;

use genrekit_core::{Error, Result};
use genrekit_formats::ogg::{MAX_PAGE_BYTES, Page};
use genrekit_formats::{Family, Format, Lookahead, big_endian, find, little_endian, mp4};

/// The fraction of a file that may be missing or undecodable before it counts as broken.
pub(crate) const TOLERATED_LOSS: f64 = 0.05;
/// The bytes at the start of a file that are searched for its stated size.
const HEAD_BYTES: u64 = 4096;
/// The first pages of an Ogg file that are checked for a gap in their sequence numbers.
const FIRST_PAGES: usize = 8;

/// Fails if the decoded audio is much shorter than the file states.
pub(crate) fn check_length(seconds: f64, stated: Option<f64>) -> Result<()> {
    match stated {
        Some(stated) if seconds < (1.0 - TOLERATED_LOSS) * stated => {
            Err(Error::Truncated(format!("it holds {seconds:.2} s of {stated:.2} s")))
        }
        _ => Ok(()),
    }
}

/// Whether a file is complete, judged by its structure alone.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Completeness {
    Whole,
    /// FLAC with a fixed block size, in which only the last frame is shorter than the others.
    WholeIfLastFrameIsShort,
    /// Truncated. The text describes the evidence, for the error message.
    CutOff(String),
    Unknown,
}

impl Completeness {
    /// Examines the range `bytes` of `file`. The file's position is unspecified afterwards.
    pub fn of(
        format: Format,
        file: &mut (impl Read + Seek),
        bytes: Range<u64>,
    ) -> io::Result<Self> {
        let (length, mut head) = (bytes.end - bytes.start, Vec::new());
        file.seek(SeekFrom::Start(bytes.start))?;
        let stated = match format.family {
            Family::Ogg => return Self::of_ogg(file, bytes),
            Family::Mp4 => {
                let boxes = mp4::outer_boxes(file)?;
                let is_needed = |name: &[u8; 4]| matches!(name, b"moov" | b"mdat" | b"moof");
                let last = boxes.iter().rfind(|(name, _)| is_needed(name));
                last.map(|(_, last)| last.end - bytes.start)
            }
            Family::Flac | Family::Matroska | Family::Caf | Family::Other => {
                file.take(HEAD_BYTES).read_to_end(&mut head)?;
                stated_bytes(&head)
            }
            _ => None,
        };
        Ok(match stated {
            Some(stated) if (length as f64) < (1.0 - TOLERATED_LOSS) * stated as f64 => {
                Self::CutOff(format!("it has {length} of its {stated} bytes"))
            }
            Some(stated) if length >= stated => Self::Whole,
            None if format.family == Family::Flac && head.get(8..10) == head.get(10..12) => {
                Self::WholeIfLastFrameIsShort
            }
            _ => Self::Unknown,
        })
    }

    /// Ogg states no length. A file that ends inside a page is truncated, unless it was recorded
    /// from a live stream. Such a recording skips page numbers near its start, or has several
    /// songs.
    fn of_ogg(file: &mut (impl Read + Seek), bytes: Range<u64>) -> io::Result<Self> {
        let tail_start = bytes.end.saturating_sub(2 * MAX_PAGE_BYTES as u64).max(bytes.start);
        file.seek(SeekFrom::Start(tail_start))?;
        let (mut tail, mut last) = (Lookahead::new(file.take(bytes.end - tail_start)), None);
        while let Some(page) = Page::read(&mut tail)? {
            last = Some((page, tail_start + tail.position()));
        }
        let Some((last, end)) = last else {
            return Ok(Self::CutOff("it has no complete Ogg page near its end".into()));
        };
        if last.flags & Page::LAST != 0 || end == bytes.end {
            return Ok(Self::Whole);
        }
        file.seek(SeekFrom::Start(bytes.start))?;
        let (mut head, mut sequence) = (Lookahead::new(file), Vec::new());
        for _ in 0..FIRST_PAGES {
            let page = Page::read(&mut head)?.filter(|page| page.serial == last.serial);
            sequence.extend(page.map(|page| page.sequence));
        }
        let is_unbroken = !sequence.is_empty() && sequence.iter().zip(0..).all(|(&a, b)| a == b);
        Ok(if is_unbroken {
            Self::CutOff("it ends inside an Ogg page".into())
        } else {
            Self::Whole
        })
    }

    /// Fails if the file is truncated.
    pub fn check(&self) -> Result<()> {
        match self {
            Self::CutOff(evidence) => Err(Error::Truncated(evidence.clone())),
            _ => Ok(()),
        }
    }
}

/// The size of the whole file, in the formats whose header states it.
fn stated_bytes(head: &[u8]) -> Option<u64> {
    const ASF_FILE_PROPERTIES: &[u8] = b"\xa1\xdc\xab\x8c\x47\xa9\xcf\x11";
    const MATROSKA_SEGMENT: &[u8] = b"\x18\x53\x80\x67";
    let size = match head.first_chunk()? {
        b"DSD " => little_endian(head, 12, 8)?,
        b"FRM8" => big_endian(head, 4, 8)?,
        b"RIFX" | b"FORM" => big_endian(head, 4, 4).filter(|&size| size < 0x7eff_0000)?,
        b"riff" => little_endian(head, 16, 8)?,
        b"caff" => {
            let mut at = 8usize;
            while head.get(at..)?.get(..4)? != b"data" {
                at = at.checked_add(usize::try_from(big_endian(head, at + 4, 8)?).ok()?)?;
                at = at.checked_add(12)?;
            }
            big_endian(head, at + 4, 8)?.checked_add(at as u64 + 12)?
        }
        b"\x30\x26\xb2\x75" => {
            let at = find(head, ASF_FILE_PROPERTIES)?;
            let is_broadcast = little_endian(head, at + 88, 4)? & 1 != 0;
            little_endian(head, at + 40, 8).filter(|_| !is_broadcast)?
        }
        b"\x1a\x45\xdf\xa3" => {
            // The size's leading zeros give its width. A value of all ones means that it is
            // unknown.
            let at = find(head, MATROSKA_SEGMENT)? + 4;
            let width = (head.get(at)?.leading_zeros() as usize + 1).min(8);
            let ones = (1 << (7 * width)) - 1;
            Some(big_endian(head, at, width)? & ones).filter(|&size| size < ones)?
                + (at + width) as u64
        }
        _ => return None,
    };
    // Programs that write to a pipe state a size of 0 or the largest possible number.
    (1..1 << 48).contains(&size).then_some(size)
}
