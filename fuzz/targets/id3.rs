//! Setting the genre in any ID3v2 tag keeps what follows it.
#![no_main]

#[path = "../../crates/genrekit-library/src/id3.rs"]
mod id3;

libfuzzer_sys::fuzz_target!(|tag: &[u8]| {
    let Some((&[version, flags], frames)) = tag.split_first_chunk() else { return };
    let size = [21, 14, 7, 0].map(|shift| (frames.len() >> shift & 0x7f) as u8);
    let file =
        [b"ID3", &[version, 0, flags][..], &size, frames, b"the footerand the audio"].concat();
    if let Ok(tagged) = id3::with_genre(&file, "Forró") {
        assert!(tagged.ends_with(b"and the audio"));
    }
});
