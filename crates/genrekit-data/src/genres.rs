//! The many spellings of a genre, and a user's list of aliases.

use std::collections::BTreeMap;
use std::path::Path;

use genrekit_core::{Error, Result, fold_name};

use crate::cells::Cells;
use crate::columns::LABEL;
use crate::sheet::{self, Sheet};

const ALIAS: [&str; 4] = ["alias", "from", "tag", "spelling"];
/// Abbreviations and the names in online shops, each with the key of the name that it stands for.
const ABBREVIATIONS: [(&str, &str); 7] = [
    ("hiphoprap", "hiphop"),
    ("raphiphop", "hiphop"),
    ("rnb", "rhythmnblues"),
    ("dnb", "drumnbass"),
    ("altrock", "alternativerock"),
    ("alternrock", "alternativerock"),
    ("progrock", "progressiverock"),
];

/// A key that is equal for the spellings of one genre.
///
/// ```
/// use genrekit_data::genre_key;
///
/// assert_eq!(genre_key("Hip-Hop"), genre_key("hip hop"));
/// assert_eq!(genre_key("Rock & Roll"), genre_key("Rock'n'Roll"));
/// assert_eq!(genre_key("R&B"), genre_key("Rhythm and Blues"));
/// assert_ne!(genre_key("Rock"), genre_key("Hard Rock"));
/// ```
pub fn genre_key(name: &str) -> String {
    let name = fold_name(name).replace(['&', '+'], " n ");
    let words = name.split(|letter: char| !letter.is_alphanumeric());
    let key = String::from_iter(words.map(|word| if word == "and" { "n" } else { word }));
    let full = ABBREVIATIONS.iter().find(|(short, _)| *short == key);
    full.map_or(key, |(_, full)| (*full).into())
}

/// Other names for genres, such as `Rap` for `Hip-Hop`.
#[derive(Clone, Debug, Default)]
pub struct Aliases(
    /// The genre for the [key](genre_key) of each alias.
    pub BTreeMap<String, String>,
);

impl Aliases {
    /// Reads a table with the columns `alias` and `genre`. An empty genre leaves the alias's tracks
    /// out. It fails if the file is not such a table, or gives one alias two genres.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        sheet::read_with(path.as_ref(), |text| {
            let sheet = Sheet::parse(text, &ALIAS)?;
            let columns = sheet.column(&ALIAS).zip(sheet.column(&LABEL).or(sheet.column(&["to"])));
            let (alias, genre) =
                columns.ok_or_else(|| Error::Malformed("it has no column named genre".into()))?;
            let mut genres = BTreeMap::new();
            for row in 0..sheet.row_count() {
                let name = sheet.text(row, genre);
                let earlier = genres.insert(genre_key(&sheet.text(row, alias)), name.to_string());
                if let Some(earlier) =
                    earlier.filter(|earlier| genre_key(earlier) != genre_key(&name))
                {
                    return Err(sheet.error(
                        row,
                        genre,
                        &format!("the alias already stands for {earlier:?}"),
                    ));
                }
            }
            // Any spelling of a genre in the list becomes the list's own.
            for genre in Vec::from_iter((0..sheet.row_count()).map(|row| sheet.text(row, genre))) {
                genres.entry(genre_key(&genre)).or_insert(genre.into());
            }
            Ok(Self(genres))
        })
    }

    /// The genre that `name` stands for, or `None` if it is to be left out. An alias of an alias is
    /// followed.
    pub fn resolve<'a>(&'a self, name: &'a str) -> Option<&'a str> {
        let mut name = name;
        // The limit ends a circle of aliases.
        for _ in 0..self.0.len().min(8) {
            name = self.0.get(&genre_key(name)).map_or(name, String::as_str);
        }
        Some(name).filter(|name| !name.is_empty())
    }
}
