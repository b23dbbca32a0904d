//! The tags that the model shows.

use genrekit_core::{Error, Result};
use genrekit_tagger::Tag;

/// Each tag, with the teacher's tags that mean it. Those that repeat a genre are left out, and so are
/// "beautiful", "catchy" and "sexy", which say nothing about the music.
const SHOWN: [(&str, &[&str]); 29] = [
    ("alternative", &["alternative", "alternative rock"]),
    ("indie", &["indie", "indie rock", "indie pop"]),
    ("classic rock", &["classic rock"]),
    ("hard rock", &["hard rock"]),
    ("progressive rock", &["Progressive rock"]),
    ("punk", &["punk"]),
    ("dance", &["dance"]),
    ("house", &["House"]),
    ("electro", &["electro"]),
    ("chill-out", &["chillout", "chill"]),
    ("funk", &["funk"]),
    ("r&b", &["rnb"]),
    ("easy listening", &["easy listening"]),
    ("experimental", &["experimental"]),
    ("oldies", &["oldies"]),
    ("acoustic", &["acoustic"]),
    ("guitar", &["guitar"]),
    ("instrumental", &["instrumental"]),
    ("female vocals", &["female vocalists", "female vocalist"]),
    ("male vocals", &["male vocalists"]),
    ("mellow", &["Mellow"]),
    ("happy", &["happy"]),
    ("sad", &["sad"]),
    ("party", &["party"]),
    ("1960s", &["60s"]),
    ("1970s", &["70s"]),
    ("1980s", &["80s"]),
    ("1990s", &["90s"]),
    ("2000s", &["00s"]),
];

/// It fails if the teacher lacks one of the tags.
pub fn shown(teachers: &[String]) -> Result<Vec<Tag>> {
    let position = |name: &&str| {
        let found = (0..).zip(teachers).find(|(_, own)| own == name);
        found
            .map(|(index, _)| index)
            .ok_or_else(|| Error::Unsuitable(format!("the teacher has no tag {name:?}")))
    };
    let tag = |(name, sources): &(&str, &[&str])| {
        Ok(Tag {
            name: name.to_string(),
            sources: sources.iter().map(position).collect::<Result<_>>()?,
        })
    };
    SHOWN.iter().map(tag).collect()
}
