//! Finds the encoder's delay and padding in an MP4 file, which symphonia ignores.

use std::io::{self, Read, Seek};
use std::ops::Range;

use genrekit_formats::big_endian;
use genrekit_formats::mp4::{Atom, read_movie};

/// An upper bound on any encoder's padding, in samples.
const MAX_PADDING: f64 = 16_384.0;

/// The range of the decoded audio without delay and padding, in seconds, if the file states it.
pub(crate) fn trimmed_range(source: &mut (impl Read + Seek)) -> io::Result<Option<Range<f64>>> {
    Ok(Atom::all(&read_movie(source)?).next().and_then(trimmed_range_in))
}

fn trimmed_range_in(movie: Atom) -> Option<Range<f64>> {
    let is_sound = |track: &Atom| {
        track.find(&[b"mdia", b"hdlr"]).and_then(|kind| kind.content.get(8..12)) == Some(b"soun")
    };
    let track = movie.named(b"trak").find(is_sound)?;
    let (ticks, duration) = timescale_and_duration(track.find(&[b"mdia", b"mdhd"])?)?;
    // A program that converts a file may copy this tag, which then describes other audio.
    let is_current =
        |&(delay, length): &(f64, f64)| (duration - delay - length).abs() < MAX_PADDING;
    let (start, length) = match itunes_gapless_tag(movie).filter(is_current) {
        Some((delay, length)) => (delay, length / ticks),
        None => {
            let edits = track.find(&[b"edts", b"elst"])?.content;
            let width = if *edits.first()? == 1 { 8 } else { 4 };
            // Only a list with one edit is used. An edit with a negative start is a pause.
            let start =
                big_endian(edits, 8 + width, width).filter(|start| start >> (8 * width - 1) == 0);
            let start = start.filter(|_| big_endian(edits, 4, 4) == Some(1))? as f64;
            let tick = timescale_and_duration(movie.find(&[b"mvhd"])?)?.0.recip();
            // The edit is measured in the movie's ticks, which are coarser than the track's.
            let (coarse, fine) =
                (big_endian(edits, 8, width)? as f64 * tick, (duration - start) / ticks);
            (start, if (coarse - fine).abs() <= tick { fine } else { coarse })
        }
    };
    // The index of a fragmented file does not cover the fragments that follow it.
    let is_known = length > 0.0 && movie.find(&[b"mvex"]).is_none();
    Some(start / ticks..if is_known { start / ticks + length } else { f64::INFINITY })
}

/// The delay and the length in the tag `iTunSMPB`, which is a list of hexadecimal numbers.
fn itunes_gapless_tag(movie: Atom) -> Option<(f64, f64)> {
    let is_gapless_tag =
        |tag: &Atom| tag.find(&[b"name"]).is_some_and(|name| name.content.ends_with(b"iTunSMPB"));
    let tag = movie.find(&[b"udta", b"meta", b"ilst"])?.named(b"----").find(is_gapless_tag)?;
    let text = str::from_utf8(tag.find(&[b"data"])?.content.get(8..)?).ok()?;
    let field = |position| u64::from_str_radix(text.split_whitespace().nth(position)?, 16).ok();
    Some((field(1)? as f64, field(3)? as f64))
}

/// The ticks per second and the duration in ticks, from a movie's or a track's header.
fn timescale_and_duration(Atom { content, .. }: Atom) -> Option<(f64, f64)> {
    let width = if *content.first()? == 1 { 8 } else { 4 };
    let ticks = big_endian(content, 4 + 2 * width, 4).filter(|&ticks| ticks > 0)?;
    Some((ticks as f64, big_endian(content, 8 + 2 * width, width)? as f64))
}
