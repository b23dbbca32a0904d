use std::fmt::Display;
use std::io;
use std::path::{Path, PathBuf};

/// The result of any genrekit call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed. The message is complete: it needs no chain of sources.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The operating system refused a read or a write.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// The input is empty.
    #[error("empty: {0}")]
    Empty(String),
    /// The input is shorter than its header states.
    #[error("cut off: {0}")]
    Truncated(String),
    /// The input breaks the rules of its format.
    #[error("malformed: {0}")]
    Malformed(String),
    /// The input is of a kind that genrekit does not read.
    #[error("unsupported: {0}")]
    Unsupported(String),
    /// The input is past a documented limit.
    #[error("over the limit: {0}")]
    Limit(String),
    /// The input is well formed, but not suitable for the requested operation.
    #[error("{0}")]
    Unsuitable(String),
    /// A model file is intact, but holds a type that the program does not know.
    #[error(
        "the model has a front end or a classifier that this program lacks (in Rust, call \
         `Model::load_custom` with the types that it was trained with): {0}"
    )]
    UnknownPart(String),
    /// A table does not say which of its rows are segments of one recording.
    #[error(
        "the table names no tracks, so segments of one recording could land on both sides of a \
         split; name the column that identifies the recording, or state that each row is a \
         different recording"
    )]
    UnnamedTracks,
    /// The folders that would be the labels are named for artists.
    #[error(
        "its folders are artists, not genres; take the labels from the files' tags, or state that \
         the folders are the labels"
    )]
    ArtistFolders,
    /// A learner of one genre per track was given multi-label data.
    #[error(
        "the tracks have several labels, and this learner takes one for each; logistic, mlp and the \
         networks take several"
    )]
    SeveralLabels,
    /// A setting is out of range.
    #[error("invalid {name}: {reason}")]
    Parameter {
        /// The setting's name.
        name: String,
        /// Its value, and what is wrong with it.
        reason: String,
    },
    /// A failure in a feature, a front end or a learner of your own.
    #[error(transparent)]
    Other(Box<dyn std::error::Error + Send + Sync>),
    /// Another error, with the file that it is about.
    #[error("{}: {cause}", path.display())]
    File {
        /// The file or folder.
        path: PathBuf,
        /// What went wrong with it.
        cause: Box<Error>,
    },
}

impl Error {
    /// Makes an [`Error::Parameter`] for the setting `name`.
    pub fn parameter(name: &str, reason: impl Display) -> Self {
        Self::Parameter { name: name.to_owned(), reason: reason.to_string() }
    }

    /// Makes an [`Error::Other`] from any error or from a message.
    pub fn other(cause: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Self {
        Self::Other(cause.into())
    }

    /// Names the file that this error is about, unless it names one already.
    pub fn in_file(self, path: impl AsRef<Path>) -> Self {
        match self {
            Self::File { .. } => self,
            cause => Self::File { path: path.as_ref().to_owned(), cause: Box::new(cause) },
        }
    }

    /// The error without its file name, for matching on its kind.
    pub fn kind(&self) -> &Self {
        match self {
            Self::File { cause, .. } => cause,
            other => other,
        }
    }
}
