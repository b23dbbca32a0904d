//! The built-in model as a WebAssembly module, for the page in `page/`.
//!
//! The module needs no glue code. JavaScript calls [`resize`], writes a file's bytes into the buffer,
//! calls [`classify`], and reads the answer from the same buffer.

#![expect(unsafe_code, reason = "an exported name could clash with another")]

use std::cell::{LazyCell, RefCell};

use genrekit::audio::Decoder;
use genrekit::{Error, Model, Result};

thread_local! {
    static MODEL: LazyCell<Model> = const { LazyCell::new(Model::built_in) };
    static BUFFER: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) };
}

/// Gives the buffer this length, and returns its address.
#[unsafe(no_mangle)]
pub extern "C" fn resize(length: usize) -> *mut u8 {
    BUFFER.with_borrow_mut(|buffer| {
        buffer.resize(length, 0);
        buffer.as_mut_ptr()
    })
}

/// Replaces the audio file in the buffer with its prediction or its error, and returns the length of
/// that. It is the JSON that `genrekit classify` prints.
#[unsafe(no_mangle)]
pub extern "C" fn classify() -> usize {
    let json = prediction(BUFFER.take())
        .unwrap_or_else(|error| serde_json::json!({"error": error.to_string()}).to_string());
    let length = json.len();
    BUFFER.set(json.into_bytes());
    length
}

fn prediction(file: Vec<u8>) -> Result<String> {
    let prediction = MODEL.with(|model| model.classify_stream(Decoder::from_bytes(file)?))?;
    serde_json::to_string(&prediction).map_err(Error::other)
}
