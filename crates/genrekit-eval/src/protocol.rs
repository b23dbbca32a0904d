//! The ways to hold tracks out.

use std::str::FromStr;

use genrekit_core::split::Fold;
use genrekit_core::{Error, Result};

/// A way to hold tracks out.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Protocol {
    /// Stratified k-fold cross-validation, in which each track, its copies and its artist stay on
    /// one side.
    Folds {
        /// The number of folds.
        folds: usize,
        /// How many times the cross-validation is run, each time with new folds.
        repeats: usize,
    },
    /// One stratified split with this fraction held out. Each track, its copies and its artist stay
    /// on one side.
    HoldOut(f64),
    /// A predefined split. Training tracks are left out if they are copies of a test track, or in
    /// the same group as one.
    Given(Fold),
    /// Lau and Ajoodha's protocol: shuffled rows, an 80/20 split, and 3 × 10 folds on the 80%.
    ///
    /// It puts segments of one track, and tracks by one artist, on both sides.
    Lau,
    /// Lau and Ajoodha's protocol for the CNN: shuffled rows, and one 80/20 split. It puts segments
    /// of one track, and tracks by one artist, on both sides.
    LauCnn,
    /// El Achkar et al.'s protocol: equally many tracks of each genre, the first three slices of
    /// each, and ten folds of those slices, shuffled. A network holds out a ninth of its training
    /// data for validation, so each fold is split 8/1/1. It puts slices of one track on both sides.
    /// With features in place of slices, all rows of a track are used.
    ElAchkar,
    /// El Achkar et al.'s protocol with this many slices of each track in place of three.
    ElAchkarSlices(usize),
}

impl Protocol {
    /// Whether the protocol is from a paper, and so puts segments of one track or one artist on
    /// both sides.
    pub fn is_from_a_paper(&self) -> bool {
        matches!(self, Self::Lau | Self::LauCnn | Self::ElAchkar | Self::ElAchkarSlices(_))
    }

    /// The most slices of each track that the protocol uses, if it has a limit.
    pub fn slices_per_track(&self) -> Option<usize> {
        match self {
            Self::ElAchkar => Some(3),
            Self::ElAchkarSlices(count) => Some(*count),
            _ => None,
        }
    }
}

/// Parses the name of a paper's protocol: `lau`, `lau-cnn` or `el-achkar`.
impl FromStr for Protocol {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match &*name.trim().to_lowercase() {
            "lau" => Ok(Self::Lau),
            "lau-cnn" => Ok(Self::LauCnn),
            "el-achkar" => Ok(Self::ElAchkar),
            _ => Err(Error::parameter(
                "protocol",
                format!("{name:?} is not lau, lau-cnn or el-achkar"),
            )),
        }
    }
}

impl Default for Protocol {
    /// Ten folds, once.
    fn default() -> Self {
        Self::Folds { folds: 10, repeats: 1 }
    }
}
