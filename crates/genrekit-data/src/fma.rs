//! The Free Music Archive data set: `tracks.csv` and folders of `000/000002.mp3`.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use genrekit_core::{Error, LabelKind, Result, Track};

use crate::cells::Cells;
use crate::collection::{Collection, CollectionOptions};
use crate::multi_label::split_labels;
use crate::sheet::{self, Sheet};
use crate::split_lists::SplitLists;

/// A subset of the Free Music Archive (FMA) data set. Each includes the smaller ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum FmaSubset {
    /// 8,000 tracks in 8 genres.
    Small,
    /// 25,000 tracks in 16 genres.
    Medium,
    /// All tracks.
    Large,
}

impl FromStr for FmaSubset {
    type Err = Error;

    /// Parses `small`, `medium`, `large` or `full`, in any letter case. It fails for any other
    /// name.
    fn from_str(name: &str) -> Result<Self> {
        match name.to_lowercase().as_str() {
            "small" => Ok(Self::Small),
            "medium" => Ok(Self::Medium),
            "large" | "full" => Ok(Self::Large),
            _ => Err(Error::parameter(
                "subset",
                format!("must be small, medium or large, not {name:?}"),
            )),
        }
    }
}

const AUDIO_FOLDERS: [(&str, FmaSubset); 4] = [
    ("fma_small", FmaSubset::Small),
    ("fma_medium", FmaSubset::Medium),
    ("fma_large", FmaSubset::Large),
    ("fma_full", FmaSubset::Large),
];

/// The audio folders that `folder` is or holds, from the smallest up.
fn audio_folders(folder: &Path) -> impl Iterator<Item = (PathBuf, FmaSubset)> {
    let own_name = folder.canonicalize().ok();
    AUDIO_FOLDERS.into_iter().filter_map(move |(name, subset)| {
        let is_itself =
            [Some(folder), own_name.as_deref()].iter().flatten().any(|p| p.ends_with(name));
        let path = if is_itself { folder.to_owned() } else { folder.join(name) };
        path.is_dir().then_some((path, subset))
    })
}

pub(crate) fn is_fma(folder: &Path) -> bool {
    audio_folders(folder).next().is_some() || folder.join("fma_metadata").is_dir()
}

pub(crate) fn open(folder: &Path, options: &CollectionOptions) -> Result<Collection> {
    let subset = options.subset;
    let lacks = |what: &str| Error::Unsuitable(format!("this FMA folder has no {what}"));
    let (audio, held) = audio_folders(folder)
        .find(|(_, held)| subset.is_none_or(|subset| subset <= *held))
        .ok_or_else(|| lacks("audio folder for the subset, such as fma_small"))?;
    let lists = ["fma_metadata/tracks.csv", "tracks.csv"];
    let beside = [folder, &audio.join("..")];
    let list = (beside.iter().flat_map(|folder| lists.map(|list| folder.join(list))))
        .find(|path| path.is_file())
        .ok_or_else(|| lacks("fma_metadata/tracks.csv in it or beside it"))?;
    let titles = options.multi_label.then(|| read_titles(&list.with_file_name("genres.csv")));
    read_tracks(&list, &audio, subset.unwrap_or(held), titles.transpose()?)
        .map_err(|error| error.in_file(&list))
}

/// The title of each genre, by its ID.
type Titles = HashMap<String, String>;

fn read_titles(path: &Path) -> Result<Titles> {
    sheet::read_with(path, |text| {
        let sheet = Sheet::parse(text, &["genre_id"])?;
        let (id, title) = (sheet.column(&["genre_id"]).zip(sheet.column(&["title"])))
            .ok_or_else(|| Error::Malformed("it has no column named title".into()))?;
        let entry = |row| (sheet.text(row, id).into(), sheet.text(row, title).into());
        Ok((0..sheet.row_count()).map(entry).collect())
    })
}

/// With `titles`, a track's labels are all its genres and their parents, and else its top genre.
fn read_tracks(
    list: &Path,
    audio: &Path,
    subset: FmaSubset,
    titles: Option<Titles>,
) -> Result<Collection> {
    let file = std::fs::File::open(list)?;
    let mut records = (csv::ReaderBuilder::new().has_headers(false).from_reader(file))
        .into_records()
        .map(|record| record.map_err(|error| Error::Malformed(error.to_string())));
    // Two rows name each column, and a third names only the first, `track_id`.
    let header: Vec<_> = records.by_ref().take(3).collect::<Result<_>>()?;
    let column = |table: &str, field: &str| {
        let [tables, fields, _] = &header[..] else { return None };
        tables.iter().zip(fields).position(|names| names == (table, field))
    };
    let (label_kind, field, what) = match titles {
        Some(_) => (LabelKind::Independent, "genres_all", "genre"),
        None => (LabelKind::Exclusive, "genre_top", "top genre"),
    };
    let wanted = [("set", "subset"), ("set", "split"), ("artist", "id"), ("track", field)];
    let [Some(subsets), Some(splits), Some(artists), Some(genres)] =
        wanted.map(|(table, field)| column(table, field))
    else {
        return Err(Error::Malformed("it lacks the three header rows of FMA's track list".into()));
    };

    let (mut files, mut lists, mut unlabelled) = (Vec::new(), SplitLists::default(), 0);
    for record in records {
        let record = record?;
        let bad =
            |what: &str| Error::Malformed(format!("track {:?} has an invalid {what}", &record[0]));
        if record[subsets].parse::<FmaSubset>().map_err(|_| bad("subset"))? > subset {
            continue;
        }
        let label = match &titles {
            Some(titles) => {
                let ids = split_labels(&record[genres]).into_iter();
                let all: Option<Vec<_>> = ids.map(|id| titles.get(id).cloned()).collect();
                all.ok_or_else(|| bad("genre"))?.join("; ")
            }
            None => record[genres].to_owned(),
        };
        if label.is_empty() {
            unlabelled += 1;
            continue;
        }
        let id: u32 = record[0].parse().map_err(|_| bad("ID"))?;
        let name = format!("{id:06}");
        match &record[splits] {
            "training" => lists.train.push(name.clone()),
            "validation" => lists.validation.push(name.clone()),
            "test" => lists.test.push(name.clone()),
            _ => return Err(bad("split")),
        }
        let path = audio.join(&name[..3]).join(format!("{name}.mp3"));
        let artist = Some(record[artists].to_owned()).filter(|artist| !artist.is_empty());
        files.push((path, Track { artist, ..Track::new(name, label) }));
    }
    let notes =
        Vec::from_iter((unlabelled > 0).then(|| format!("tracks with no {what}: {unlabelled}")));
    Ok(Collection { files, split: Some(lists), label_kind, notes })
}
