//! Several methods on one data set, with shared settings, inputs and splits.

use std::collections::{BTreeMap, HashMap};
use std::num::NonZeroUsize;
use std::path::PathBuf;

use genrekit_classical::{AnyLearner, Logistic, Recipe};
use genrekit_core::{Dataset, Device, Error, Result, Settings};
use genrekit_data::{Collection, SplitLists};
use genrekit_eval::{Evaluation, Plan, Protocol};
use genrekit_spectrogram::SliceRecipe;
use serde_json::Value;

use super::corpus::Corpus;
use super::corpus_options::CorpusOptions;
use super::grid::{Axis, Grid};
use super::method::{AnyMethod, Method, MethodInput};
use crate::extract::pictures::{Input, SliceOptions};
use crate::model::registry::EncoderOptions;
use crate::predict::windows::DEFAULT_WINDOW_SECONDS;

/// The embedding's many columns need more regularization than the 57 features. This gave the lowest
/// log loss on unseen artists of two collections.
const C_FOR_THE_EMBEDDING: f64 = 0.03;

/// How an [`Experiment`] holds tracks out.
#[derive(Clone, Debug)]
pub enum Split {
    /// Folds, a hold-out or a paper's protocol.
    Protocol(Protocol),
    /// The lists that [`SplitLists::read_for`] finds in this folder.
    Lists(PathBuf),
    /// The split that was published with the data, as for FMA.
    Official,
}

impl Split {
    /// The split that `--split` names: `official`, or a folder of lists.
    pub fn named(name: PathBuf) -> Self {
        if name.as_os_str() == "official" { Self::Official } else { Self::Lists(name) }
    }
}

/// What happens during [`Experiment::evaluate`].
#[derive(Debug)]
#[non_exhaustive]
pub enum Event<'a> {
    /// The data has been read as one kind of input: features, embeddings or images.
    Loaded(&'a Corpus),
    /// The split's lists name these tracks, and the data lacks them.
    MissingTracks(&'a [&'a str]),
    /// A method is about to be evaluated on this plan.
    Starting(&'a Plan<'a>),
    /// A method has been evaluated, or has failed. The other methods still run.
    Finished(&'a Corpus, &'a Plan<'a>, Result<Box<Evaluation>>),
}

/// Methods to train or to compare on one folder or table.
///
/// ```
/// use genrekit::eval::Protocol;
/// use genrekit::{Event, Experiment, Split};
///
/// let methods = vec!["logistic".parse()?, "svm".parse()?];
/// let split = Split::Protocol(Protocol::default());
/// let mut experiment = Experiment::new("fixtures/table.csv", methods, split)?;
/// experiment.set("svm.c", "10")?;
/// experiment.evaluate(|_| |_| {}, |event| {
///     if let Event::Finished(_, _, evaluation) = event {
///         println!("{:.3}", evaluation?.metrics.accuracy);
///     }
///     Ok(())
/// })?;
/// # Ok::<(), genrekit::Error>(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Experiment {
    /// The folder or the table.
    pub data: PathBuf,
    /// The methods, in the order in which they are evaluated.
    pub methods: Vec<Method>,
    /// How to read the data. Its slices and its encoder are set for each method.
    pub options: CorpusOptions,
    /// The encoder for the method `encoder`. If it is named and there is no such method, every
    /// classical learner gets its embeddings. Networks train on its device too.
    pub encoder: EncoderOptions,
    /// Whether classical learners get the 57 features of audio, in place of the built-in model's
    /// embedding. They always do for a table, and under a paper's protocol.
    pub uses_57_features: bool,
    /// The image that networks learn from, in place of their own kind.
    pub image: Option<Input>,
    /// How to cut the networks' images into slices.
    pub slicing: SliceOptions,
    /// The seed of the folds and of the learners.
    pub seed: u64,
    split: Split,
    /// Whether the methods are the default ones, of which some do not suit multi-label data.
    has_default_methods: bool,
    /// The methods whose `c` the user has set.
    with_own_c: Vec<String>,
    /// Each searched setting, after the name of its method.
    searches: Vec<(String, Axis)>,
}

impl Experiment {
    /// Makes an experiment. With no methods, it has the paper's network, or else `logistic`, `knn`,
    /// `svm` and `forest`, of which only the first runs on multi-label data.
    ///
    /// Under a paper's protocol, the methods get that paper's preparation of
    /// the data, and networks are not calibrated. It fails if a method that learns from images has
    /// no `calibrate` setting.
    pub fn new(data: impl Into<PathBuf>, mut methods: Vec<Method>, split: Split) -> Result<Self> {
        let has_default_methods = methods.is_empty();
        if has_default_methods {
            let names: &[&str] = match split {
                Split::Protocol(Protocol::LauCnn) => &["cnn"],
                Split::Protocol(Protocol::ElAchkar | Protocol::ElAchkarSlices(_)) => {
                    &["reduction-dense"]
                }
                _ => &["logistic", "knn", "svm", "forest"],
            };
            methods = names.iter().map(|name| name.parse()).collect::<Result<_>>()?;
        }
        if let Split::Protocol(protocol) = &split {
            for method in &mut methods {
                match (protocol, method.input, &mut method.learner) {
                    (
                        Protocol::Lau | Protocol::LauCnn,
                        MethodInput::Features,
                        AnyMethod::Classical(recipe),
                    ) => *recipe = Recipe::lau(recipe.learner.clone()),
                    (_, MethodInput::Images { .. }, network) if protocol.is_from_a_paper() => {
                        network.set("calibrate", "false")?
                    }
                    _ => {}
                }
            }
        }
        let (options, encoder, slicing) = Default::default();
        Ok(Self {
            data: data.into(),
            methods,
            options,
            encoder,
            uses_57_features: false,
            image: None,
            slicing,
            seed: 0,
            split,
            has_default_methods,
            with_own_c: Vec::new(),
            searches: Vec::new(),
        })
    }

    /// Changes a setting, such as `c`, for every method that has it. A name such as `svm.c` is for
    /// one method. It fails if no method has the setting, or if the value does not suit one.
    pub fn set(&mut self, name: &str, value: &str) -> Result<()> {
        let (name, owners) = self.owners_of(name)?;
        for method in self.methods.iter_mut().filter(|method| owners.contains(&method.name)) {
            method.learner.set(&name, value)?;
            self.with_own_c.extend((name == "c").then(|| method.name.clone()));
        }
        Ok(())
    }

    /// Has each fit choose among these values of a setting, and among their combinations with those of
    /// other searched settings. The choice is made by a [`Search`](genrekit_eval::Search) within the
    /// training data. It fails as [`Experiment::set`] does, and for a setting of a network.
    pub fn search(&mut self, name: &str, values: &[&str]) -> Result<()> {
        let (name, owners) = self.owners_of(name)?;
        let values = Vec::from_iter(values.iter().map(|value| value.trim().to_owned()));
        for method in self.methods.iter().filter(|method| owners.contains(&method.name)) {
            if method.is_network() {
                return Err(Error::parameter(
                    "search",
                    format!("{} is a network, which is too slow to search", method.name),
                ));
            }
            self.searches.retain(|(owner, (other, _))| (owner, other) != (&method.name, &name));
            self.searches.push((method.name.clone(), (name.clone(), values.clone())));
            self.grid_for(method)?;
        }
        Ok(())
    }

    /// A setting's own name, and the names of the methods that it is meant for.
    fn owners_of(&self, name: &str) -> Result<(String, Vec<String>)> {
        let full_name = name.trim().to_lowercase();
        let (owner, name) = full_name.split_once('.').unwrap_or(("", &full_name));
        let (name, mut known, mut owners) = (name.replace('-', "_"), Vec::new(), Vec::new());
        for Method { name: own_name, learner, .. } in &self.methods {
            let names = Vec::from_iter(
                learner.list().into_iter().map(|(name, _)| name).filter(|name| name != "learner"),
            );
            if (owner.is_empty() || owner.replace('_', "-") == *own_name) && names.contains(&name) {
                owners.push(own_name.clone());
            }
            known.push(format!("{own_name} has {}", names.join(", ")));
        }
        let unknown = || {
            Error::parameter("setting", format!("no learner has {full_name}: {}", known.join("; ")))
        };
        (!owners.is_empty()).then_some((name, owners)).ok_or_else(unknown)
    }

    fn grid_for(&self, method: &Method) -> Result<Grid> {
        let own = self.searches.iter().filter(|(owner, _)| *owner == method.name);
        Grid::new(self.learner_for(method), own.map(|(_, axis)| axis))
    }

    /// The learner to train on all of `data`, and the settings that any [search](Experiment::search)
    /// chose for it, such as `c=10`. It fails if the search does.
    pub fn choose(&self, method: &Method, data: &Dataset) -> Result<(String, AnyMethod)> {
        self.grid_for(method)?.choose(data, self.seed).cloned()
    }

    /// Makes the networks ready to train, and returns their device if there are any. Each writes
    /// `checkpoint`, and reports to the callback that `progress` returns for its name.
    ///
    /// It fails if the device cannot be used, or if an option suits none of the methods.
    #[cfg_attr(not(feature = "nn"), expect(unused))]
    pub fn prepare<P: Fn(f64) + Send + Sync + 'static>(
        &mut self,
        checkpoint: Option<PathBuf>,
        progress: impl Fn(&str) -> P,
    ) -> Result<Option<Device>> {
        if !self.methods.iter().any(Method::is_network)
            && (self.image.is_some() || self.slicing != SliceOptions::default())
        {
            return Err(Error::parameter("input", "only networks learn from spectrogram slices"));
        }
        if self.encoder.name.is_some() && !self.uses_encoder() {
            return Err(Error::parameter(
                "encoder",
                "no learner takes it: each learns from spectrograms or from the 57 features",
            ));
        }
        let mut used = None;
        #[cfg(feature = "nn")]
        for method in &mut self.methods {
            if let AnyMethod::Network(network) = &mut method.learner {
                let device = if self.encoder.device == Device::Auto {
                    network.device
                } else {
                    self.encoder.device
                };
                network.device = *used.insert(genrekit_nn::resolve_device(device)?);
                network.checkpoint.clone_from(&checkpoint);
                network.progress =
                    Some(genrekit_nn::Progress(std::sync::Arc::new(progress(&method.name))));
            }
        }
        Ok(used)
    }

    /// Whether any of the methods learns from the encoder's embeddings.
    pub fn uses_encoder(&self) -> bool {
        self.methods
            .iter()
            .any(|method| self.options_for(method).encoder.as_ref() == Some(&self.encoder))
    }

    /// The options that read the data as `method` takes it.
    pub fn options_for(&self, method: &Method) -> CorpusOptions {
        let has_own_method =
            self.methods.iter().any(|other| other.input == MethodInput::Embeddings);
        let options = CorpusOptions { slices: None, encoder: None, ..self.options.clone() };
        let paper = match &self.split {
            Split::Protocol(protocol) => {
                Some(protocol).filter(|protocol| protocol.is_from_a_paper())
            }
            _ => None,
        };
        let kind = match (method.input, self.image) {
            (MethodInput::Features, _)
                if self.encoder.name.is_none() || has_own_method || self.uses_57_features =>
            {
                let uses_features =
                    self.uses_57_features || paper.is_some() || !Collection::is_at(&self.data);
                return CorpusOptions {
                    encoder: (!uses_features).then(|| EncoderOptions {
                        whole_songs: self.encoder.whole_songs,
                        ..EncoderOptions::built_in()
                    }),
                    ..options
                };
            }
            (MethodInput::Features | MethodInput::Embeddings, _) => {
                return CorpusOptions { encoder: Some(self.encoder.clone()), ..options };
            }
            (MethodInput::Images { default, .. }, None) => default,
            (MethodInput::Images { mel, .. }, Some(Input::Mel)) => mel,
            (_, Some(image)) => image.kind(),
        };
        let recipe =
            SliceRecipe::new(kind, options.segment_seconds.unwrap_or(DEFAULT_WINDOW_SECONDS));
        // The papers did not normalize loudness.
        let slices =
            Some(SliceRecipe { level_free: paper.is_none(), ..self.slicing.apply(recipe) });
        let limit = paper.and_then(Protocol::slices_per_track).and_then(NonZeroUsize::new);
        CorpusOptions { slices, examples_per_track: self.slicing.count.or(limit), ..options }
    }

    /// The learner of `method`, with the defaults that suit its input. On the built-in embedding,
    /// logistic regression has `c=0.03` unless that has been set.
    pub fn learner_for(&self, method: &Method) -> AnyMethod {
        let (mut learner, encoder) = (method.learner.clone(), self.options_for(method).encoder);
        if let AnyMethod::Classical(Recipe { learner: AnyLearner::Logistic(logistic), .. }) =
            &mut learner
            && encoder.is_some_and(|encoder| encoder.is_built_in())
            && logistic.c == Logistic::default().c
            && !self.with_own_c.contains(&method.name)
        {
            logistic.c = C_FOR_THE_EMBEDDING;
        }
        learner
    }

    /// Evaluates each method in turn, and tells `observe` what happens. Methods that take the same
    /// input share it. `progress` gets the name of each task, and returns the callback for it.
    ///
    /// Every method's input is checked first. It fails if one cannot be read, if the data cannot be
    /// split, or if `observe` fails.
    pub fn evaluate<P: Fn(f64) + Sync>(
        &self,
        progress: impl Fn(&str) -> P,
        mut observe: impl FnMut(Event) -> Result<()>,
    ) -> Result<()> {
        let mut options =
            Vec::from_iter(self.methods.iter().map(|method| self.options_for(method)));
        let mut lists = None;
        if let Split::Lists(folder) = &self.split {
            let (found, labels) = SplitLists::read_for(folder, &self.data)?;
            for options in options.iter_mut().filter(|options| options.only_labels.is_empty()) {
                options.only_labels.clone_from(&labels);
            }
            lists = Some(found);
        }
        // Each input is identified by the index of the first method that takes it.
        let inputs = Vec::from_iter(options.iter().map(|own| {
            let is_same = |other: &CorpusOptions| {
                (own.slices, &own.encoder) == (other.slices, &other.encoder)
            };
            options.iter().position(is_same).unwrap_or_default()
        }));
        for later in (1..inputs.len()).filter(|&index| inputs[index] == index) {
            options[later].check(&self.data)?;
        }
        let mut loaded = HashMap::new();
        for (index, method) in self.methods.iter().enumerate() {
            if inputs[index] == index {
                let corpus = Corpus::open(&self.data, &options[index], progress("Extracting"))?;
                observe(Event::Loaded(&corpus))?;
                corpus.data.check_learnable().map_err(|error| error.in_file(&self.data))?;
                loaded
                    .insert(index, (self.protocol(&corpus, lists.as_ref(), &mut observe)?, corpus));
            }
            let (protocol, corpus) = &loaded[&inputs[index]];
            if index > 0 && self.has_default_methods && !corpus.data.label_kind().is_exclusive() {
                break;
            }
            let plan = Plan::new(&corpus.data, protocol.clone(), self.seed)?;
            observe(Event::Starting(&plan))?;
            let report =
                (!method.is_network()).then(|| progress(&format!("Evaluating {}", method.name)));
            let grid = self.grid_for(method)?;
            let evaluation = plan.evaluate(&method.name, &grid, |done| {
                report.iter().for_each(|report| report(done))
            });
            let evaluation =
                evaluation.map_err(|error| Error::Unsuitable(format!("{}: {error}", method.name)));
            let with_choices = |mut evaluation: Evaluation| {
                evaluation.settings = self.settings_of(method, &options[index]);
                evaluation.chosen = grid.into_chosen();
                Box::new(evaluation)
            };
            observe(Event::Finished(corpus, &plan, evaluation.map(with_choices)))?;
            loaded.retain(|input, _| inputs[index + 1..].contains(input));
        }
        Ok(())
    }

    /// A method's input and settings, as they are given to `--set` and `--search`.
    fn settings_of(&self, method: &Method, options: &CorpusOptions) -> BTreeMap<String, String> {
        let text = |value: Value| match value {
            Value::Null => "none".into(),
            value => value.to_string().replace(['"', '[', ']'], ""),
        };
        let fixed =
            self.learner_for(method).list().into_iter().map(|(name, value)| (name, text(value)));
        let searched = self.searches.iter().filter(|(owner, _)| *owner == method.name);
        let searched = searched.map(|(_, (name, values))| (name.clone(), values.join(",")));
        let encoder = options.encoder.iter().filter_map(|encoder| encoder.name.clone());
        let all = fixed.chain(searched).chain(encoder.map(|name| ("encoder".into(), name)));
        all.filter(|(name, _)| name != "learner").collect()
    }

    fn protocol(
        &self,
        corpus: &Corpus,
        lists: Option<&SplitLists>,
        observe: &mut impl FnMut(Event) -> Result<()>,
    ) -> Result<Protocol> {
        let source = match (&self.split, self.slicing.count) {
            (Split::Protocol(Protocol::ElAchkar), Some(count)) => {
                return Ok(Protocol::ElAchkarSlices(count.get()));
            }
            (Split::Protocol(protocol), _) => return Ok(protocol.clone()),
            (Split::Lists(folder), _) => folder,
            (Split::Official, _) => &self.data,
        };
        let lists = lists
            .or(corpus.split.as_ref())
            .ok_or_else(|| Error::parameter("split", "only FMA has an official split"))?;
        let fold = lists.fold(corpus.data.tracks()).map_err(|error| error.in_file(source))?;
        match &lists.missing(corpus.data.tracks())[..] {
            [] => {}
            missing => observe(Event::MissingTracks(missing))?,
        }
        Ok(Protocol::Given(fold))
    }
}
