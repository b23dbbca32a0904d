//! Matches the genre in a tag to a model's labels.

use genrekit_core::{AudioModel, fold_name, split_style};
use genrekit_data::genre_key;

/// Genres, each with the keys of common styles whose names do not contain it.
const STYLES: [(&str, &str); 13] = [
    ("ambient", "newage drone meditative"),
    ("classical", "baroque opera symphony sonata chambermusic renaissance medieval orchestral"),
    ("country", "bluegrass americana honkytonk"),
    ("disco", "eurodance funk"),
    (
        "electronic",
        "electronica electro techno house trance dance edm idm dubstep jungle drumnbass breakbeat \
         downtempo triphop synthpop eurodance chillout",
    ),
    ("folk", "singersongwriter celtic americana acoustic"),
    ("hiphop", "rap trap gangsta grime"),
    ("jazz", "bebop swing bigband fusion"),
    ("metal", "metalcore grindcore hardrock"),
    ("pop", "synthpop britpop indie newwave"),
    ("reggae", "dub ska dancehall rocksteady"),
    ("rock", "alternative indie punk grunge emo britpop newwave rockabilly"),
    ("soul", "rhythmnblues motown funk"),
];

/// The keys by which each of a model's labels is known: its own, its style's and its genre's.
pub(super) struct LabelKeys(Vec<Vec<String>>);

impl LabelKeys {
    pub fn of(model: &(impl AudioModel + ?Sized)) -> Self {
        let keys = |label: &String| {
            let names = model
                .genre_tag(label)
                .map(|tag| [tag, split_style(label).map_or(label.as_str(), |(genre, _)| genre)]);
            names.into_iter().flatten().map(genre_key).collect()
        };
        Self(model.labels().iter().map(keys).collect())
    }

    /// The labels that agree with a genre. Unless one is the genre itself, those are the ones in its
    /// name, such as `rock` for `Hard Rock`, and the ones that it is a style of.
    pub fn agreeing_with(&self, genre: &str) -> Vec<usize> {
        let with_any = |keys: &[String]| {
            Vec::from_iter(
                (0..self.0.len())
                    .filter(|&label| self.0[label].iter().any(|own| keys.contains(own))),
            )
        };
        let (key, name) = (genre_key(genre), fold_name(genre));
        let exact = with_any(std::slice::from_ref(&key));
        if !exact.is_empty() {
            return exact;
        }
        let words = Vec::from_iter(name.split([' ', '-', '/', ',']));
        let pairs = words.windows(2).map(|pair| genre_key(&pair.concat()));
        let mut keys =
            Vec::from_iter(words.iter().map(|word| genre_key(word)).chain(pairs).chain([key]));
        let parents = STYLES.iter().filter(|(_, styles)| {
            styles.split(' ').any(|style| keys.iter().any(|key| key == style))
        });
        keys.extend(Vec::from_iter(parents.map(|(genre, _)| genre.to_string())));
        with_any(&keys)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn styles_agree_with_their_genres() {
        let model = crate::Model::built_in();
        let keys = super::LabelKeys::of(&model);
        for (genre, labels) in [
            ("HIP HOP", "hiphop"),
            ("Hip-Hop/Rap", "hiphop"),
            ("Folk Rock", "folk rock"),
            ("Drum & Bass", "electronic"),
            ("R&B", "soul"),
            ("Polka", ""),
        ] {
            let found = keys.agreeing_with(genre).into_iter().map(|label| &*model.labels()[label]);
            assert_eq!(Vec::from_iter(found).join(" "), labels);
        }
    }
}
