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
mod cells;
mod collection;
mod columns;
mod csv_writer;
mod files;
mod fma;
mod genres;
mod journal;
mod label_columns;
mod manifest;
mod multi_label;
mod names;
mod numbers;
#[cfg(feature = "parquet")]
mod parquet;
mod rows;
mod segments;
mod sheet;
mod split_lists;
mod system_files;
mod table;
mod table_format;
mod table_writer;

pub use artists::{ArtistAndAlbum, Artists};
pub use collection::{Collection, CollectionOptions};
pub use columns::TableOptions;
pub use csv_writer::CsvWriter;
pub use files::{AudioFile, AudioSearch, GTZAN_FOLDERS, find_audio};
pub use fma::FmaSubset;
pub use genrekit_core::{Dataset, Error, LabelKind, Result, Track, ndarray, split};
pub use genres::{Aliases, genre_key};
pub use journal::{Checksum, Journal, Stamp};
pub use multi_label::split_labels;
pub use names::{find_tracks, name_as_text, name_from_text};
pub use segments::segment_name;
pub use split_lists::SplitLists;
pub use table::Table;
pub use table_format::TableFormat;
pub use table_writer::TableWriter;
