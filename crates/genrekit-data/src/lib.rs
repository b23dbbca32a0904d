//! Labelled music: folders of genre folders, GTZAN, FMA and feature tables.
//!
//! A [`Collection`] lists audio files with their genres. A [`Table`] holds features that are
//! already computed. Neither decodes audio.
//!
//! ```
//! use genrekit_data::{Table, TableOptions};
//!
//! let text = "\
//! filename;tempo;label
//! blues.00000.0.wav;123,05;blues
//! blues.00000.1.wav;117,45;blues
//! rock.00000.0.wav;161,5;rock
//! ";
//! let table = Table::parse(text, &TableOptions::default())?;
//! assert_eq!(table.data.labels(), ["blues", "rock"]);
//! assert_eq!(table.data.tracks()[0].name, "blues.00000"); // Its two segments are one track.
//! assert_eq!(table.data.rows()[[2, 0]], 161.5);
//! # Ok::<(), genrekit_data::Error>(())
//! ```

mod artists;
mod collection;
mod files;
mod fma;
mod journal;
mod names;
mod numbers;
#[cfg(feature = "parquet")]
mod parquet;
mod sheet;
mod split_lists;
mod table;
mod writer;

pub use artists::Artists;
pub use collection::Collection;
pub use files::{AudioFile, find_audio};
pub use fma::FmaSubset;
pub use genrekit_core::{Dataset, Error, Result, Track, ndarray, split};
pub use journal::{Journal, Stamp};
pub use names::{find_tracks, segment_name};
pub use split_lists::SplitLists;
pub use table::{Table, TableOptions};
pub use writer::{CsvWriter, TableWriter};
