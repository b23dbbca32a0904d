use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{Error, MAX_WINDOW_SECONDS, Result, Scores, Signal};

/// The shortest step of a timeline.
const MIN_STEP_SECONDS: f64 = 0.1;

/// How a model's labels relate to each other.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum LabelKind {
    /// Exactly one label is right, so the probabilities sum to 1.
    #[default]
    Exclusive,
    /// Any number of labels may be right, and each has a probability of its own.
    Independent,
}

impl LabelKind {
    /// Whether exactly one label is right.
    pub fn is_exclusive(&self) -> bool {
        *self == Self::Exclusive
    }
}

/// The overlapping segments of a song that a network scores one by one. All sizes are in samples.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Patches {
    /// The length of a patch.
    pub length: usize,
    /// The distance from one patch to the next, which is at most their length.
    pub hop: usize,
    /// The silence that is put before the song, and after it.
    pub padding: [usize; 2],
}

/// Splits a label such as `Electronic---House` into its genre and its style.
///
/// ```
/// assert_eq!(genrekit_core::split_style("Electronic---House"), Some(("Electronic", "House")));
/// assert_eq!(genrekit_core::split_style("hip-hop"), None);
/// ```
pub fn split_style(label: &str) -> Option<(&str, &str)> {
    label.split_once("---").filter(|(genre, style)| !genre.is_empty() && !style.is_empty())
}

/// Turns windows of audio into scores for its labels, and into an embedding if it has one.
///
/// This is all that classifying, timelines, tagging, similarity and scoring need of a model. A
/// trained `genrekit::Model` implements it, and so can any pretrained network.
pub trait AudioModel: Send + Sync {
    /// The rate that audio is resampled to before it reaches [`AudioModel::score`].
    fn sample_rate(&self) -> u32;

    /// The length of the windows that songs are cut into.
    fn window_seconds(&self) -> f64;

    /// The patches that the model scores, if it scores patches. Each window then holds the next
    /// whole patches, so that every patch of a song is scored exactly once.
    fn patches(&self) -> Option<Patches> {
        None
    }

    /// The seconds between the entries of a timeline, if those are not whole windows.
    fn step_seconds(&self) -> Option<f64> {
        None
    }

    /// The labels, in the order of the columns of [`Scores::probabilities`].
    fn labels(&self) -> &[String];

    /// Further labels that are independent of each other, such as styles, moods and decades.
    fn tags(&self) -> &[String] {
        &[]
    }

    /// Whether the labels exclude each other, as they do by default.
    fn label_kind(&self) -> LabelKind {
        LabelKind::Exclusive
    }

    /// The text to write in a genre tag for `label`, or `None` if the label is not a genre. By
    /// default every label is a genre, and a style is written without its parent genre.
    fn genre_tag<'a>(&self, label: &'a str) -> Option<&'a str> {
        Some(split_style(label).map_or(label, |(_, style)| style))
    }

    /// Scores one window that is not silent, and may be shorter than usual. It fails if the model
    /// cannot run, or if the window is not at the model's sample rate.
    fn score(&self, window: &Signal) -> Result<Scores>;

    /// Whether excerpts of a long file are enough to classify it. A window then holds several
    /// excerpts of [`EXCERPT_SECONDS`](crate::EXCERPT_SECONDS) each. Timelines use all the audio.
    fn takes_excerpts(&self) -> bool {
        false
    }

    /// A name for all that [`AudioModel::analyse`] depends on, under which its results may be
    /// cached. Models with the same key share them.
    fn cache_key(&self) -> Option<String> {
        None
    }

    /// Does the costly part of [`AudioModel::score`], and fails as that does. By default, that is
    /// all of it.
    fn analyse(&self, window: &Signal) -> Result<Vec<f32>> {
        self.score(window).map(|scores| scores.to_values())
    }

    /// Does the rest, on a result of [`AudioModel::analyse`]. It fails if that is another model's.
    fn score_analysis(&self, analysis: &[f32]) -> Result<Scores> {
        Scores::from_values(analysis, self.labels().len(), self.tags().len())
    }

    /// Fails if the model cannot score any audio, so that a batch can stop before its first file.
    fn check_takes_audio(&self) -> Result<()> {
        Ok(())
    }

    /// Wraps the model so that its timelines have an entry every `seconds`, and a stream gets its
    /// first prediction that soon. It fails unless `seconds` is from 0.1 to 3600.
    ///
    /// Each entry comes from the window that ends with it, or from all the audio so far. A model
    /// with [patches](AudioModel::patches) rounds the step to whole hops, and uses the patches that
    /// start in it.
    fn with_step(self, seconds: f64) -> Result<WithStep<Self>>
    where
        Self: Sized,
    {
        if !(MIN_STEP_SECONDS..=MAX_WINDOW_SECONDS).contains(&seconds) {
            return Err(Error::parameter("step", format!("{seconds} s is outside 0.1 to 3600")));
        }
        Ok(WithStep { model: self, seconds })
    }
}

/// A model with a step for its timelines, from [`AudioModel::with_step`].
#[derive(Clone, Debug)]
pub struct WithStep<M> {
    model: M,
    seconds: f64,
}

/// Implements each method but `step_seconds` and `cache_key` by calling it on another model.
macro_rules! forward {
    ($self:ident => $model:expr) => {
        fn sample_rate(&$self) -> u32 {
            $model.sample_rate()
        }
        fn window_seconds(&$self) -> f64 {
            $model.window_seconds()
        }
        fn patches(&$self) -> Option<Patches> {
            $model.patches()
        }
        fn labels(&$self) -> &[String] {
            $model.labels()
        }
        fn tags(&$self) -> &[String] {
            $model.tags()
        }
        fn label_kind(&$self) -> LabelKind {
            $model.label_kind()
        }
        fn genre_tag<'a>(&$self, label: &'a str) -> Option<&'a str> {
            $model.genre_tag(label)
        }
        fn score(&$self, window: &Signal) -> Result<Scores> {
            $model.score(window)
        }
        fn takes_excerpts(&$self) -> bool {
            $model.takes_excerpts()
        }
        fn analyse(&$self, window: &Signal) -> Result<Vec<f32>> {
            $model.analyse(window)
        }
        fn score_analysis(&$self, analysis: &[f32]) -> Result<Scores> {
            $model.score_analysis(analysis)
        }
        fn check_takes_audio(&$self) -> Result<()> {
            $model.check_takes_audio()
        }
    };
}

impl<M: AudioModel> AudioModel for WithStep<M> {
    forward!(self => self.model);

    fn step_seconds(&self) -> Option<f64> {
        Some(self.seconds)
    }
}

macro_rules! implement_for_pointers {
    ($($pointer:ty),*) => {$(
        impl<M: AudioModel + ?Sized> AudioModel for $pointer {
            forward!(self => (**self));

            fn step_seconds(&self) -> Option<f64> {
                (**self).step_seconds()
            }

            fn cache_key(&self) -> Option<String> {
                (**self).cache_key()
            }
        }
    )*};
}

implement_for_pointers!(&M, Box<M>, Arc<M>);
