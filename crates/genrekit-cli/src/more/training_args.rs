//! The arguments that several commands share.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use genrekit::data::{Collection, FmaSubset, TableOptions};
use genrekit::{
    Corpus, CorpusOptions, Experiment, GenreTagOptions, Input, Labels, Method, Result, Split,
};

use super::spectrogram::SliceArgs;
use crate::console::Console;
use crate::model_args::DeviceArgs;

#[derive(clap::Args)]
pub struct DataArgs {
    /// A folder of audio, a manifest of paths and labels, an FMA folder or a feature table
    #[arg(value_name = "DATA")]
    pub path: PathBuf,
    /// Where a folder's genres come from: folders or tags. By default, folders of artists are refused.
    #[arg(long, value_name = "SOURCE")]
    labels: Option<Labels>,
    /// Learn all of a track's genres: those in its tags, in FMA's genres_all or in its label cell
    #[arg(long)]
    multi_label: bool,
    /// Keep only the N most common labels, of tags or multi-label data
    #[arg(long, value_name = "N")]
    top_labels: Option<NonZeroUsize>,
    /// The folder that a manifest's paths start at [default: the manifest's own]
    #[arg(long, value_name = "DIR")]
    root: Option<PathBuf>,
    /// A table with the columns alias and genre, which renames the genres in tags or multi-label data
    #[arg(long, value_name = "FILE")]
    aliases: Option<PathBuf>,
    /// Leave out a genre from tags or multi-label data if it has fewer artists than this
    #[arg(long, value_name = "N", default_value_t = GenreTagOptions::default().min_artists)]
    min_artists: usize,
    /// Cut audio into windows of this length [default: 30]
    #[arg(long, value_name = "SECONDS")]
    segment: Option<f64>,
    /// Each track's artist: GTZAN's index.txt, or a table with filename and artist columns
    #[arg(long, value_name = "FILE")]
    artists: Option<PathBuf>,
    /// Do not take artists and albums from the files' own tags
    #[arg(long)]
    ignore_tags: bool,
    /// The part of FMA to use: small, medium or large [default: what its audio folder holds]
    #[arg(long, value_name = "NAME")]
    subset: Option<FmaSubset>,
    /// A table's column whose equal values mark rows that must stay on one side of a split
    #[arg(long, value_name = "COLUMN")]
    group: Option<String>,
    /// Treat each row as a different recording, in a table without track names
    #[arg(long)]
    independent_rows: bool,
    /// A table's columns to leave out
    #[arg(long, value_name = "COLUMN,...", value_delimiter = ',')]
    ignore: Vec<String>,
}

impl DataArgs {
    /// The options that read the data as the 57 features.
    pub fn options(&self, console: &Console) -> CorpusOptions {
        CorpusOptions {
            segment_seconds: self.segment,
            artists: self.artists.clone(),
            ignore_tags: self.ignore_tags,
            subset: self.subset,
            table: TableOptions {
                group: self.group.clone(),
                independent_rows: self.independent_rows,
                ignore: self.ignore.clone(),
                ..TableOptions::default()
            },
            multi_label: self.multi_label,
            top_labels: self.top_labels,
            root: self.root.clone(),
            labels: self.labels.unwrap_or_default(),
            tags: GenreTagOptions {
                aliases: self.aliases.clone(),
                min_artists: self.min_artists,
                history: None,
            },
            cache: if Collection::is_at(&self.path) { console.cache() } else { Default::default() },
            ..CorpusOptions::default()
        }
    }

    /// Reads the data, and lists what was left out of it.
    pub fn load(&self, options: &CorpusOptions, console: &Console) -> Result<Corpus> {
        let corpus = Corpus::open(&self.path, options, console.progress("Extracting"))?;
        list_left_out(&corpus, console);
        corpus.data.check_learnable().map_err(|error| error.in_file(&self.path))?;
        Ok(corpus)
    }
}

pub fn list_left_out(corpus: &Corpus, console: &Console) {
    corpus.skipped.iter().for_each(|error| console.fail(error));
    corpus.notes.iter().for_each(|note| console.note(format_args!("left out: {note}")));
    corpus.warnings.iter().for_each(|warning| console.note(format_args!("warning: {warning}")));
}

#[derive(clap::Args)]
pub struct FitArgs {
    /// Change a setting, such as c=10, select=20 or scaling=min-max. svm.c=10 is for one learner.
    #[arg(long = "set", value_name = "NAME=VALUE", value_parser = assignment)]
    settings: Vec<(String, String)>,
    /// Choose among a setting's values, such as c=0.1,1,10, by cross-validation on the training data
    #[arg(long, value_name = "NAME=VALUE,...", value_parser = assignment)]
    search: Vec<(String, String)>,
    /// The random seed
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub seed: u64,
    /// Use the 57 features of audio, in place of the built-in model's embedding
    #[arg(long)]
    features: bool,
    /// What a network learns from: stft, mel or mfcc [default: depends on the network]
    #[arg(long, value_name = "KIND")]
    input: Option<Input>,
    #[command(flatten)]
    slicing: SliceArgs,
    #[command(flatten)]
    pub device: DeviceArgs,
}

fn assignment(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("it must have the form NAME=VALUE")?;
    Ok((name.to_owned(), value.to_owned()))
}

impl FitArgs {
    /// The experiment that the arguments describe. Prints its encoder and device, if it has any.
    pub fn experiment(
        &self,
        data: &DataArgs,
        methods: Vec<Method>,
        split: Split,
        checkpoint: Option<PathBuf>,
        console: &Console,
    ) -> Result<Experiment> {
        let mut experiment = Experiment::new(&data.path, methods, split)?;
        (experiment.options, experiment.encoder) = (data.options(console), self.device.options());
        (experiment.image, experiment.slicing, experiment.seed) =
            (self.input, self.slicing.options(), self.seed);
        experiment.uses_57_features = self.features;
        self.settings.iter().try_for_each(|(name, value)| experiment.set(name, value))?;
        for (name, values) in &self.search {
            experiment.search(name, &Vec::from_iter(values.split(',')))?;
        }
        let mut device =
            experiment.prepare(checkpoint, |name| console.progress(&format!("Training {name}")))?;
        if experiment.uses_encoder() {
            device = Some(self.device.announce_encoder(console)?);
        }
        self.device.announce(device, console).map(|()| experiment)
    }
}
