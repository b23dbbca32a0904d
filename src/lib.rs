//! Tells the genre of a piece of music, and trains and evaluates such classifiers.
//!
//! ```
//! use genrekit::Model;
//!
//! let prediction = Model::built_in().classify_file("fixtures/demo.mp3")?;
//! // Silence, noise and tones have no genres, and a `reason`.
//! for genre in prediction.genres.iter().take(3) {
//!     println!("{genre}");
//! }
//! # Ok::<(), genrekit::Error>(())
//! ```
//!
//! Training on a folder of genre folders, GTZAN, FMA or a feature table:
//!
//! ```
//! use genrekit::classical::{Recipe, Svm};
//! use genrekit::eval::{Plan, Protocol};
//! use genrekit::{Corpus, Model};
//!
//! # let folder = tempfile::tempdir()?;
//! # let path = folder.path().join("my.model");
//! let corpus = Corpus::open("fixtures/table.csv", &Default::default(), |_| {})?;
//! let recipe = Recipe::new(Svm::default());
//!
//! let plan = Plan::new(&corpus.data, Protocol::default(), 0)?;
//! println!("{:.3}", plan.evaluate("svm", &recipe, |_| {})?.metrics.accuracy);
//!
//! Model::train(&corpus, &recipe, 0)?.save(&path)?;
//! Model::load(&path)?.classify_file("fixtures/demo.mp3")?;
//! # Ok::<(), genrekit::Error>(())
//! ```
//!
//! This crate only composes the others, which it re-exports. Each can be used alone.

mod any;
mod artists;
mod batch;
mod classify;
mod corpus;
mod features;
mod front_end;
mod head;
mod listen;
mod model;
mod pictures;
mod prediction;
mod similar;
mod sound;
mod tagging;
mod votes;

pub use any::{AnyMethod, AnyModel, Input};
pub use artists::artist_and_album;
pub use corpus::{Corpus, CorpusOptions};
pub use features::{FeatureRow, FeatureTable, Update};
pub use front_end::{AnyFrontEnd, EncoderOptions};
pub use genrekit_audio as audio;
pub use genrekit_classical as classical;
pub use genrekit_core::archive::is_model_header;
pub use genrekit_core::{
    Classifier, Dataset, DatasetBuilder, Epoch, Error, Examples, Feature, FrontEnd, Layout,
    Learner, Result, Settings, Signal, Track, WithFeature, files, ndarray, parallel, probability,
    split, tensor,
};
pub use genrekit_data as data;
pub use genrekit_dsp as dsp;
pub use genrekit_eval as eval;
pub use genrekit_library as library;
#[cfg(feature = "nn")]
pub use genrekit_nn as nn;
pub use genrekit_spectrogram as spectrogram;
pub use head::EncoderHead;
pub use listen::Reason;
pub use model::{Model, TrainingSummary};
pub use pictures::{Pictures, picture_paths};
pub use prediction::{Genre, Prediction, Stretch};
pub use similar::{Library, LibraryOptions, Neighbour};
pub use tagging::{TagOptions, Tagging};
