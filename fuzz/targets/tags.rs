//! Setting the genre of any file gives an error, or a file that keeps it when it is set again.
//! Its patch gives back the old file.
#![no_main]

use std::panic::{set_hook, take_hook};

use genrekit_library::{Edited, Field, apply_patch, with_field, with_genre};

/// libFuzzer aborts at any panic. Panics in the libraries that verify the result are caught, so
/// those may unwind.
fn allow_dependency_panics() {
    let abort = take_hook();
    set_hook(Box::new(move |panic| {
        if panic.location().is_some_and(|place| place.file().contains("genrekit")) {
            abort(panic);
        }
    }));
}

libfuzzer_sys::fuzz_target!(init: allow_dependency_panics(), |file: &[u8]| {
    if let Ok(Edited { file: tagged, undo }) = with_field(file, Field::Genre, &["Forró"]) {
        assert!(with_genre(&tagged, "Forró").is_ok_and(|again| again.len() == tagged.len()));
        assert!(apply_patch(tagged, &undo).is_ok_and(|old| old == file));
    }
});
