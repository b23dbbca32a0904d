//! Where an encoder's files are.

use std::fmt;
use std::path::{Path, PathBuf};

use genrekit_core::{Error, Result};
use serde::{Deserialize, Serialize};

use super::names::{is_repository, is_word};

pub(super) const CONFIG: &str = "config.json";
pub(super) const WEIGHTS: &str = "model.safetensors";

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Source {
    Folder(PathBuf),
    /// A repository pinned to one commit, so that later changes to it do not affect a model.
    Hub {
        name: String,
        commit: String,
    },
}

impl Source {
    /// A folder if there is one, and else a repository if the text has the form `owner/name`.
    pub fn find(text: &str) -> Result<Self> {
        let path = Path::new(text);
        if path.exists() || !is_repository(text) {
            let folder = path.read_dir().and_then(|_| path.canonicalize());
            return folder.map(Self::Folder).map_err(|error| Error::from(error).in_file(path));
        }
        let config = download(text, "main", CONFIG, &|_| {})?;
        // The cache keeps a commit's files in a folder of its name.
        let commit = config.parent().and_then(Path::file_name).unwrap_or_default();
        Ok(Self::Hub { name: text.to_owned(), commit: commit.to_string_lossy().into_owned() })
    }

    /// Where a file is on this machine. One from the hub is downloaded first.
    pub fn path(&self, file: &str) -> Result<PathBuf> {
        self.path_with_progress(file, &|_| {})
    }

    /// Where a file is on this machine. `progress` is told the fraction of a download that is done.
    pub fn path_with_progress(&self, file: &str, progress: &dyn Fn(f64)) -> Result<PathBuf> {
        match self {
            Self::Folder(folder) => Ok(folder.join(file)),
            Self::Hub { name, commit } if is_repository(name) && is_word(commit) => {
                download(name, commit, file, progress)
            }
            Self::Hub { .. } => {
                Err(Error::Malformed("the encoder's repository name or commit is not valid".into()))
            }
        }
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Folder(folder) => folder.display().fmt(f),
            Self::Hub { name, .. } => name.fmt(f),
        }
    }
}

/// A file that is in the cache needs no network.
#[cfg(feature = "hub")]
fn download(name: &str, revision: &str, file: &str, progress: &dyn Fn(f64)) -> Result<PathBuf> {
    super::hub::Hub::new(|name| std::env::var_os(name)).fetch(name, revision, file, progress)
}

#[cfg(not(feature = "hub"))]
fn download(name: &str, _revision: &str, _file: &str, _: &dyn Fn(f64)) -> Result<PathBuf> {
    Err(Error::Unsupported(format!(
        "{name} is not a folder, and this build cannot download (the `hub` feature)"
    )))
}
