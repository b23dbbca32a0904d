//! Tools for a personal music library: genre tags, similar songs, playlists and timelines.
//!
//! ```
//! use std::io::Cursor;
//!
//! use genrekit_library::{Tags, read_tags, with_genre};
//!
//! let song = std::fs::read("../../fixtures/demo.mp3")?;
//! assert_eq!(read_tags(Cursor::new(&song))?, Tags::NoGenre);
//! let tagged = with_genre(&song, "disco")?;
//! assert_eq!(read_tags(Cursor::new(&tagged))?, Tags::Genre("disco".into()));
//! # Ok::<(), genrekit_library::Error>(())
//! ```

mod nearest;
mod playlist;
mod tags;
mod timeline;

pub use genrekit_core::{Error, Result, ndarray};
pub use nearest::nearest;
pub use playlist::{expand_playlists, is_playlist_header, read_playlist, write_playlist};
pub use tags::{
    Edited, Field, ID3_GENRES, SongTags, Spoken, Tags, apply_patch, id3v1_genre, read_tags,
    restore_id3v1_genre, with_field, with_genre,
};
pub use timeline::{Column, TimelinePicture};
