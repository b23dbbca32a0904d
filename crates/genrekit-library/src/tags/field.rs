//! The fields that genrekit writes.

/// A field that [`with_field`](crate::with_field) can set. It may have several values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Field {
    /// ID3's `TCON`, the Vorbis comment `GENRE`, MP4's `©gen` and WAV's `IGNR`.
    Genre,
    /// ID3's `TMOO`, and `MOOD` in Vorbis comments and MP4.
    Mood,
}

impl Field {
    /// The field's name in Vorbis comments.
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Genre => "GENRE",
            Self::Mood => "MOOD",
        }
    }
}

/// A field with the values that it is to have. With none, it is removed.
#[derive(Clone, Copy)]
pub(super) struct Assignment<'a> {
    pub field: Field,
    pub values: &'a [&'a str],
}
