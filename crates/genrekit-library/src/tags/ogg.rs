//! Ogg Vorbis and Opus, whose second packet holds Vorbis comments.

use std::io::Read;
use std::ops::Range;

use genrekit_core::{Error, Result};
use genrekit_formats::Lookahead;
use genrekit_formats::ogg::Page;

use super::bytes::{MAX_TAG_BYTES, damaged, too_large};
use super::edits::Edits;
use super::field::Assignment;
use super::song_tags::SongTags;
use super::vorbis_comments::Comments;

/// How each codec's first and second packets start.
const CODECS: [(&[u8], &[u8]); 2] = [(b"\x01vorbis", b"\x03vorbis"), (b"OpusHead", b"OpusTags")];
/// The size of a full segment, and the most segments on a page.
const FULL: usize = 255;

/// The pages that hold the comment packet. Other packets may follow it on the last page.
struct CommentPages {
    pages: Vec<(Range<usize>, Page)>,
    /// The segment sizes and the content of those pages, concatenated.
    segments: Vec<u8>,
    content: Vec<u8>,
    /// The number of segments in the packet, and where in `content` the comments are.
    packet_segments: usize,
    comments: Range<usize>,
}

impl CommentPages {
    /// Returns `None` unless the first stream is Vorbis or Opus.
    fn read(source: &mut Lookahead<impl Read>) -> Result<Option<Self>> {
        let Some(Page { serial, content, .. }) = Page::read(source)? else { return Ok(None) };
        let Some(&(_, signature)) = CODECS.iter().find(|(head, _)| content.starts_with(head))
        else {
            return Ok(None);
        };
        let (mut pages, mut segments, mut content) =
            (Vec::<(_, Page)>::new(), Vec::new(), Vec::new());
        while let Some((place, page)) = next_page(source, serial)? {
            if pages.last().is_some_and(|(_, last)| last.sequence.wrapping_add(1) != page.sequence)
            {
                break;
            }
            let end = page.segments.iter().position(|&size| usize::from(size) < FULL);
            let packet_segments = end.map(|end| segments.len() + end + 1);
            segments.extend_from_slice(&page.segments);
            content.extend_from_slice(&page.content);
            pages.push((place, page));
            if !content.iter().zip(signature).all(|(a, b)| a == b) {
                break;
            } else if content.len() as u64 > MAX_TAG_BYTES {
                return Err(too_large());
            } else if let Some(packet_segments) = packet_segments {
                let comments = signature.len()..total(&segments[..packet_segments]);
                if comments.is_empty() {
                    break;
                }
                return Ok(Some(Self { pages, segments, content, packet_segments, comments }));
            }
        }
        Err(damaged("a page of its comments is missing or has a wrong checksum"))
    }

    fn comments(&self) -> Result<Comments<'_>> {
        Comments::parse(&self.content[self.comments.clone()])
    }

    /// Rebuilds the pages with new `comments`. The number of pages changes only if it must.
    fn repaginate(&self, comments: &[u8]) -> Vec<Page> {
        let size = self.comments.start + comments.len();
        let mut segments = vec![FULL as u8; size / FULL];
        segments.push((size % FULL) as u8);
        let mut full_segments = segments.len() - 1;
        segments.extend_from_slice(&self.segments[self.packet_segments..]);
        let (before, after) =
            (&self.content[..self.comments.start], &self.content[self.comments.end..]);
        let content = [before, comments, after].concat();

        // The packet ends on the last page, as it did before.
        let ((_, last), earlier) = self.pages.split_last().expect("there is a page");
        let (ending, mut counts) = (segments.len() - full_segments, Vec::new());
        let mut old_counts = earlier.iter().map(|(_, page)| page.segments.len());
        while full_segments > 0
            && let Some(count) =
                old_counts.next().or((full_segments + ending > FULL).then_some(FULL))
        {
            counts.push(count.min(full_segments));
            full_segments -= count.min(full_segments);
        }
        counts.push(full_segments + ending);

        let (mut segments, mut content) = (&segments[..], &content[..]);
        let page = |(index, &count): (usize, &usize)| {
            let own = segments.split_off(..count).unwrap_or_default();
            let is_last = index + 1 == counts.len();
            let old_granule = earlier.get(index).map_or(u64::MAX, |(_, page)| page.granule);
            let ending_flag = if is_last { last.flags & Page::LAST } else { 0 };
            Page {
                flags: ending_flag | if index > 0 { Page::CONTINUED } else { 0 },
                granule: if is_last { last.granule } else { old_granule },
                serial: last.serial,
                sequence: self.pages[0].1.sequence.wrapping_add(index as u32),
                segments: own.to_vec(),
                content: content.split_off(..total(own)).unwrap_or_default().to_vec(),
            }
        };
        counts.iter().enumerate().map(page).collect()
    }
}

/// The next page of the stream `serial`, with its byte range.
fn next_page(
    source: &mut Lookahead<impl Read>,
    serial: u32,
) -> Result<Option<(Range<usize>, Page)>, Error> {
    while let Some(page) = Page::read(source)? {
        if page.serial == serial {
            let end = source.position() as usize;
            return Ok(Some((end - page.size()..end, page)));
        }
    }
    Ok(None)
}

fn total(segments: &[u8]) -> usize {
    segments.iter().map(|&size| usize::from(size)).sum()
}

/// Reads the comments into `tags`, and returns whether the file is Vorbis or Opus.
pub(super) fn read(file: impl Read, tags: &mut SongTags) -> Result<bool> {
    let Some(pages) = CommentPages::read(&mut Lookahead::new(file))? else { return Ok(false) };
    pages.comments()?.read(tags);
    Ok(true)
}

/// Sets a field of the first stream. Any bytes between its pages are kept.
pub(super) fn set(
    file: &[u8],
    start: usize,
    assignment: Assignment,
    edits: &mut Edits,
) -> Result<()> {
    let (mut source, mut own) = (Lookahead::new(&file[start..]), Edits::default());
    let old = CommentPages::read(&mut source)?.ok_or_else(|| damaged("it has no comments"))?;
    let new = old.repaginate(&old.comments()?.with(assignment));
    let mut bytes = new.iter().map(Page::to_bytes);
    for (index, (place, _)) in old.pages.iter().enumerate() {
        let count = if index + 1 == old.pages.len() { usize::MAX } else { 1 };
        own.replace(place.clone(), Vec::from_iter(bytes.by_ref().take(count).flatten()));
    }
    // Renumber the stream's later pages, up to the start of another stream with its serial number.
    let added = (new.len() as u32).wrapping_sub(old.pages.len() as u32);
    while added != 0
        && let Some((place, page)) = next_page(&mut source, new[0].serial)?
        && page.flags & Page::FIRST == 0
    {
        own.replace(place, Page { sequence: page.sequence.wrapping_add(added), ..page }.to_bytes());
    }
    edits.include(start, own);
    Ok(())
}
