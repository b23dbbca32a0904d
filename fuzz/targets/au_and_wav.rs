//! A Sun `.au` or WAV file gives finite samples or an error.
#![no_main]

use genrekit_audio::Decoder;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    // RF64 is WAV that symphonia, which is not under test, does not take over.
    for magic in [b".snd", b"RF64"] {
        let file = [magic, bytes.get(4..).unwrap_or_default()].concat();
        if let Ok(signal) = Decoder::from_bytes(file).and_then(Decoder::read_all) {
            assert!(signal.samples.iter().all(|sample| sample.is_finite()));
        }
    }
});
