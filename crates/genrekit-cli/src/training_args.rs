//! The arguments that several commands share.

use std::path::{Path, PathBuf};

use genrekit::data::{FmaSubset, TableOptions};
use genrekit::{AnyMethod, Corpus, CorpusOptions, Error, Input, Result, Settings};

use crate::console::Console;
use crate::model_args::DeviceArgs;
use crate::spectrogram::SliceArgs;

#[derive(clap::Args)]
pub struct DataArgs {
    /// A folder of genre folders, an FMA folder or a feature table
    #[arg(value_name = "DATA")]
    pub path: PathBuf,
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
    /// Say that each row is a different recording, in a table that names no tracks
    #[arg(long)]
    independent_rows: bool,
    /// A table's columns to leave out
    #[arg(long, value_name = "COLUMN,...", value_delimiter = ',')]
    ignore: Vec<String>,
}

impl DataArgs {
    /// The options that read the data as the 57 features.
    pub fn options(&self) -> CorpusOptions {
        CorpusOptions {
            segment_seconds: self.segment,
            artists: self.artists.clone(),
            ignore_tags: self.ignore_tags,
            subset: self.subset,
            table: TableOptions {
                group: self.group.clone(),
                independent_rows: self.independent_rows,
                ignore: self.ignore.clone(),
            },
            ..CorpusOptions::default()
        }
    }

    /// Reads the data, and lists what was left out of it.
    pub fn load(&self, options: &CorpusOptions, console: &Console) -> Result<Corpus> {
        let corpus = Corpus::open(&self.path, options, console.progress("Extracting"))?;
        corpus.skipped.iter().for_each(|error| console.fail(error));
        corpus.notes.iter().for_each(|note| console.note(format_args!("left out: {note}")));
        corpus.warnings.iter().for_each(|warning| console.note(format_args!("warning: {warning}")));
        corpus.data.check_learnable().map_err(|error| error.in_file(&self.path))?;
        Ok(corpus)
    }
}

#[derive(clap::Args)]
pub struct FitArgs {
    /// Change a setting, such as c=10, select=20 or scaling=min-max. svm.c=10 is for one learner.
    #[arg(long = "set", value_name = "NAME=VALUE", value_parser = assignment)]
    settings: Vec<(String, String)>,
    /// The seed of all that is random
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub seed: u64,
    /// What a network learns from: stft, mel or mfcc [default: its own kind]
    #[arg(long, value_name = "KIND")]
    input: Option<Input>,
    #[command(flatten)]
    slicing: SliceArgs,
    #[command(flatten)]
    pub device: DeviceArgs,
}

fn assignment(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("it must have the form NAME=VALUE")?;
    Ok((name.trim().to_lowercase().replace('-', "_"), value.to_owned()))
}

impl FitArgs {
    /// The options that read the data as `method`, which is one of `all`, takes it.
    pub fn options(&self, data: &DataArgs, method: &AnyMethod, all: &[AnyMethod]) -> CorpusOptions {
        let slices =
            method.slices(self.input, data.segment).map(|recipe| self.slicing.apply(recipe));
        CorpusOptions {
            slices,
            encoder: self.embeds(method, all).then(|| self.device.options()),
            examples_per_track: slices.and(self.slicing.slice_count),
            ..data.options()
        }
    }

    /// `--encoder` is for the learner `encoder` or, without that, for every classical one.
    fn embeds(&self, method: &AnyMethod, all: &[AnyMethod]) -> bool {
        let is_head = |method: &AnyMethod| matches!(method, AnyMethod::Encoder(_));
        let is_for_all = self.device.encoder.is_some() && !all.iter().any(is_head);
        is_head(method) || (is_for_all && !method.is_network())
    }

    /// Gives each setting to the learners that have it, of which there must be one, and readies
    /// the networks among them.
    pub fn apply(
        &self,
        methods: &mut [AnyMethod],
        checkpoint: Option<&Path>,
        console: &Console,
    ) -> Result<()> {
        self.set(methods)?;
        let mut used = None;
        for method in methods.iter_mut() {
            let progress = console.progress(&format!("Training {}", method.name()));
            used = method
                .prepare(&self.device.device, checkpoint.map(Path::to_owned), progress)?
                .or(used);
        }
        if used.is_none() && (self.input.is_some() || self.slicing.is_given()) {
            return Err(Error::parameter("input", "only networks learn from spectrogram slices"));
        }
        if methods.iter().any(|method| self.embeds(method, methods)) {
            used = Some(self.device.announce_encoder(console)?);
        } else if self.device.encoder.is_some() {
            return Err(Error::parameter("encoder", "a network learns from spectrograms"));
        }
        self.device.announce(used, console)
    }

    fn set(&self, recipes: &mut [AnyMethod]) -> Result<()> {
        for (full_name, value) in &self.settings {
            let (learner, name) = full_name.split_once('.').unwrap_or(("", full_name));
            let (mut known, mut is_used) = (Vec::new(), false);
            for recipe in recipes.iter_mut() {
                let names = recipe.list().into_iter().map(|(name, _)| name);
                let names = Vec::from_iter(names.filter(|name| name != "learner"));
                let is_meant = learner.is_empty() || learner == recipe.name();
                if is_meant && names.iter().any(|known| known == name) {
                    recipe.set(name, value)?;
                    is_used = true;
                }
                known.push(format!("{} has {}", recipe.name(), names.join(", ")));
            }
            if !is_used {
                let reason = format!("no learner has {full_name}: {}", known.join("; "));
                return Err(Error::parameter("setting", reason));
            }
        }
        Ok(())
    }
}
