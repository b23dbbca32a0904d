//! What is read of MP3, MP4 and AAC before symphonia sees it.
#![no_main]

#[path = "../../crates/genrekit-audio/src/he_aac.rs"]
mod he_aac;
#[path = "../../crates/genrekit-audio/src/mp4.rs"]
mod mp4;
#[path = "../../crates/genrekit-audio/src/trailers.rs"]
mod trailers;

use std::io::Cursor;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    assert!(
        trailers::audio_bytes(&mut Cursor::new(bytes)).is_ok_and(|end| end <= bytes.len() as u64)
    );
    let _ = mp4::music(&mut Cursor::new(bytes));
    let _ = he_aac::Watch::default().check(bytes);
});
