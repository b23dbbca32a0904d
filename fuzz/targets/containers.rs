//! Fuzzes the parsers that read a file before symphonia does.
#![no_main]

#[path = "../../crates/genrekit-audio/src/he_aac.rs"]
mod he_aac;
#[path = "../../crates/genrekit-audio/src/mp4.rs"]
mod mp4;

use std::io::Cursor;

use genrekit_formats::{Lookahead, find_start, tag_blocks};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let tags = tag_blocks::trailing(&mut Cursor::new(bytes)).expect("memory can be read");
    assert!(tags.iter().all(|tag| tag.bytes.end <= bytes.len() as u64));
    let _ = find_start(&mut Lookahead::new(bytes));
    let _ = mp4::trimmed_range(&mut Cursor::new(bytes));
    let _ = he_aac::Detector::default().check(bytes);
});
