//! A Sun `.au` or WAV file gives finite samples or an error.
#![no_main]

use std::panic::{set_hook, take_hook};

use genrekit_audio::Decoder;

/// libFuzzer aborts at any panic. The decoder turns symphonia's into errors, so those may unwind.
fn allow_symphonia_panics() {
    let abort = take_hook();
    set_hook(Box::new(move |panic| {
        if !panic.location().is_some_and(|place| place.file().contains("symphonia")) {
            abort(panic);
        }
    }));
}

libfuzzer_sys::fuzz_target!(init: allow_symphonia_panics(), |bytes: &[u8]| {
    // symphonia, which is not under test, reads no RF64.
    for magic in [b".snd", b"RF64"] {
        let file = [magic, bytes.get(4..).unwrap_or_default()].concat();
        if let Ok(signal) = Decoder::from_bytes(file).and_then(Decoder::read_all) {
            assert!(signal.samples.iter().all(|sample| sample.is_finite()));
        }
    }
});
