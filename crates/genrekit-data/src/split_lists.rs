//! Published train and test splits, given as lists of file names.

use std::collections::BTreeSet;
use std::path::Path;

use genrekit_core::split::Fold;
use genrekit_core::{Error, Result, Track};

use crate::collection::Collection;
use crate::names::NameIndex;
use crate::sheet;

/// The names of the tracks in each part of a given split.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SplitLists {
    /// The training tracks.
    pub train: Vec<String>,
    /// The validation tracks, if any.
    pub validation: Vec<String>,
    /// The test tracks.
    pub test: Vec<String>,
}

impl SplitLists {
    /// Reads `train*.txt`, `test*.txt` and, if it exists, `val*.txt` from a folder. Each has one
    /// file name per line. If several match, the one that ends in `_filtered.txt` is used, as for
    /// GTZAN.
    ///
    /// It fails if the training or test list is missing, if the choice of a list is ambiguous, or
    /// if a list cannot be read as text.
    pub fn read(folder: impl AsRef<Path>) -> Result<Self> {
        let folder = folder.as_ref();
        let read = || {
            let entries = folder.read_dir()?.map(|entry| Ok(entry?.file_name()));
            let files: Vec<_> = entries.collect::<Result<_>>()?;
            let list = |part: &str| {
                let matching = |ending: &str| {
                    Vec::from_iter(files.iter().filter(|file| {
                        let name = file.to_string_lossy().to_lowercase();
                        name.starts_with(part) && name.ends_with(ending)
                    }))
                };
                match (&matching("_filtered.txt")[..], &matching(".txt")[..]) {
                    ([file], _) | (_, [file]) => {
                        sheet::read_with(&folder.join(file), |text| Ok(names(text)))
                    }
                    (_, []) if part == "val" => Ok(Vec::new()),
                    (_, found) => Err(Error::Unsuitable(format!(
                        "a split needs one list named {part}*.txt, and this folder has {}",
                        found.len()
                    ))),
                }
            };
            Ok(Self { train: list("train")?, validation: list("val")?, test: list("test")? })
        };
        read().map_err(|error: Error| error.in_file(folder))
    }

    /// Reads the split of the data at `data` from a folder. For `NAME.tsv`, that is the manifests
    /// `NAME-train.tsv`, `NAME-validation.tsv` and `NAME-test.tsv` if the folder has them, as
    /// MTG-Jamendo's do. It then also returns their labels, which may be fewer than the data's.
    ///
    /// Otherwise it reads and fails as [`SplitLists::read`] does.
    pub fn read_for(folder: &Path, data: &Path) -> Result<(Self, Vec<String>)> {
        let [stem, extension] =
            [data.file_stem(), data.extension()].map(|part| part.unwrap_or_default().display());
        let path = |part| folder.join(format!("{stem}-{part}.{extension}"));
        if !path("train").is_file() {
            return Ok((Self::read(folder)?, Vec::new()));
        }
        let mut labels = BTreeSet::new();
        let mut names = |part| -> Result<Vec<String>> {
            let tracks =
                Collection::manifest(path(part))?.files.into_iter().map(|(_, track)| track);
            let tracks = tracks.inspect(|track| labels.extend(track.labels().map(String::from)));
            Ok(tracks.map(|track| track.name).collect())
        };
        let validation =
            if path("validation").exists() { names("validation")? } else { Vec::new() };
        let lists = Self { train: names("train")?, validation, test: names("test")? };
        Ok((lists, labels.into_iter().collect()))
    }

    /// The listed names that are not among `tracks`.
    pub fn missing(&self, tracks: &[Track]) -> Vec<&str> {
        let index = NameIndex::new(tracks);
        let names = self.train.iter().chain(&self.validation).chain(&self.test);
        names.map(String::as_str).filter(|name| index.find(name).is_empty()).collect()
    }

    /// The fold that trains on the training and validation lists, and tests on the test list. Names
    /// that are not among `tracks` are skipped.
    ///
    /// It fails if either side matches no track, or if a track is on both sides.
    pub fn fold(&self, tracks: &[Track]) -> Result<Fold> {
        let index = NameIndex::new(tracks);
        let find = |part: &str, lists: &[&Vec<String>]| {
            let names = lists.iter().copied().flatten();
            let mut found: Vec<usize> = names.flat_map(|name| index.find(name)).collect();
            found.sort_unstable();
            found.dedup();
            if found.is_empty() {
                return Err(Error::Unsuitable(format!("the {part} list has none of the tracks")));
            }
            Ok(found)
        };
        let train = find("training", &[&self.train, &self.validation])?;
        let test = find("test", &[&self.test])?;
        match test.iter().find(|track| train.binary_search(track).is_ok()) {
            Some(&track) => {
                let name = &tracks[track].name;
                Err(Error::Unsuitable(format!("{name} is listed for both training and testing")))
            }
            None => Ok(Fold { train, test }),
        }
    }
}

fn names(list: &str) -> Vec<String> {
    let lines = list.split(['\r', '\n']).map(|line| line.trim().trim_matches('"'));
    lines.filter(|line| !line.is_empty() && !line.starts_with('#')).map(String::from).collect()
}
