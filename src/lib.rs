//! Classifies music by genre, and trains and evaluates genre classifiers.
//!
//! ```
//! use genrekit::Model;
//!
//! let prediction = Model::built_in().classify_file("fixtures/demo.mp3")?;
//! // Speech, silence and noise have no genres, and a `reason`.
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
//! This crate only composes the others, which it re-exports. Each can be used alone. With
//! `default-features = false` it only predicts, and these Cargo features add the rest:
//!
//! | Feature | Adds | By default |
//! |---|---|---|
//! | `data` | Folder searches, feature tables, spectrogram pictures and the cache | Yes |
//! | `library` | Tags, similar songs, playlists and timeline pictures | Yes |
//! | `train` | Training, evaluating and checking tags | Yes |
//! | `parquet` | Feature tables as Parquet | Yes |
//! | `smartcore` | Any smartcore classifier as a learner | Yes |
//! | `nn` | Training networks, CUDA, Whisper and AST, which need libtorch | No |
//! | `hub` | Downloading encoders by name | No |
//! | `opus` | A built-in decoder for Opus, which needs CMake | No |

#[cfg(feature = "data")]
mod extract;
mod model;
#[cfg(feature = "library")]
mod music;
mod predict;
#[cfg(feature = "data")]
mod stored;
#[cfg(feature = "train")]
mod train;

pub use genrekit_audio as audio;
pub use genrekit_classical as classical;
pub use genrekit_core::{
    AudioModel, Classifier, Dataset, DatasetBuilder, Device, EXCERPT_SECONDS, Epoch, Error,
    Examples, Feature, FrontEnd, LabelKind, Layout, Learner, Patches, Result, Scores, Settings,
    Signal, Sound, Track, WithFeature, WithStep, clock, ndarray, probability, split,
};
pub use genrekit_dsp as dsp;
#[cfg(feature = "nn")]
pub use genrekit_nn as nn;
pub use genrekit_spectrogram as spectrogram;
pub use genrekit_support::archive::is_model_header;
pub use genrekit_support::{files, parallel, tensor};
pub use model::classifiers::AnyModel;
pub use model::front_ends::AnyFrontEnd;
pub use model::registry::EncoderOptions;
pub use model::summary::TrainingSummary;
pub use model::trained::Model;
pub use predict::classify::Classify;
pub use predict::live::{LiveClassifier, LiveTimeline, SampleQueue};
pub use predict::prediction::{Genre, Prediction, Reason, TimelineEntry};
pub use predict::windows::DEFAULT_WINDOW_SECONDS;
#[cfg(feature = "data")]
pub use {
    extract::artists::artist_and_album,
    extract::feature_table::{FeatureRow, FeatureTable},
    extract::pictures::{Input, Pictures, SliceOptions, picture_paths},
    extract::update::Update,
    genrekit_data as data,
    stored::cache::Cache,
};
pub use {
    genrekit_essentia as essentia, genrekit_networks as networks, genrekit_onnx as onnx,
    genrekit_tagger as tagger, model::onnx::load_onnx,
};
#[cfg(feature = "train")]
pub use {
    genrekit_eval as eval,
    train::assessment::{Assessment, assess},
    train::check::{CheckOptions, Doubt, TagCheck, check_tags},
    train::corpus::Corpus,
    train::corpus_options::CorpusOptions,
    train::experiment::{Event, Experiment, Split},
    train::labels::{GenreTagOptions, Labels},
    train::method::{AnyMethod, Method, MethodInput},
    train::predictions::Predictions,
    train::results::Results,
};
#[cfg(feature = "library")]
pub use {
    genrekit_library as library,
    music::albums::classify_albums,
    music::similar::{Library, LibraryOptions, Neighbour},
    music::tag_options::{TagOptions, Tagging},
    music::tagging::tag_files,
    music::undo::{Undoing, undo_tags},
};
