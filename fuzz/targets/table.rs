//! Any text gives finite rows or an error, as a feature table and as a list of artists.
#![no_main]

use genrekit_data::{Artists, Table, TableOptions};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let multi_label = text.len() % 2 == 0;
    let options = TableOptions { independent_rows: true, multi_label, ..TableOptions::default() };
    let artists = Artists::parse(text);
    if let Ok(mut table) = Table::parse(text, &options) {
        assert!(table.data.rows().iter().all(|value| value.is_finite()));
        let _ = artists.map(|artists| artists.apply(table.data.tracks_mut()));
    }
});
