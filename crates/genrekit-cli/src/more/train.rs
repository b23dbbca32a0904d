use std::path::PathBuf;

use genrekit::files::check_output;
use genrekit::{Classifier, Error, FrontEnd, Method, Model, Result, Split, is_model_header};

use super::training_args::{DataArgs, FitArgs};
use crate::console::Console;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  genrekit train music/ --out my.model
  genrekit train features.csv --learner svm --set c=10 --out my.model
  genrekit train music/ --learner encoder --out my.model")]
pub struct Args {
    #[command(flatten)]
    data: DataArgs,
    /// The model file to write
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    #[arg(long, value_name = "NAME", default_value = "logistic")]
    #[arg(help = format!("One of {}", Method::names().join(", ")))]
    learner: Method,
    /// Resume from FILE.checkpoint, which a network writes after each epoch
    #[arg(long)]
    resume: bool,
    #[command(flatten)]
    fit: FitArgs,
}

impl Args {
    pub fn run(self, console: &Console) -> Result<()> {
        let mut checkpoint = self.out.clone();
        checkpoint.as_mut_os_string().push(".checkpoint");
        let split = Split::Protocol(Default::default());
        let experiment = self.fit.experiment(
            &self.data,
            vec![self.learner],
            split,
            Some(checkpoint.clone()),
            console,
        )?;
        let method = &experiment.methods[0];
        check_output(&self.out, "model", is_model_header)?;
        if method.is_network() && checkpoint.exists() && !self.resume {
            let reason = format!(
                "{} holds an unfinished run; add --resume or remove it",
                checkpoint.display()
            );
            return Err(Error::parameter("output", reason));
        }
        if self.resume && !(method.is_network() && checkpoint.exists()) {
            console.note(format_args!(
                "note: there is no checkpoint {} to resume, so training starts from the beginning",
                checkpoint.display()
            ));
        }

        let corpus = self.data.load(&experiment.options_for(method), console)?;
        let (chosen, learner) =
            console.while_busy("Searching", || experiment.choose(method, &corpus.data))?;
        if !chosen.is_empty() {
            console.line(format_args!("The search chose {chosen}."))?;
        }
        let train = || Model::train(&corpus, &learner, self.fit.seed);
        // A network shows its own progress.
        let model =
            if method.is_network() { train() } else { console.while_busy("Fitting", train) }?;
        console.end_progress();
        model.save(&self.out)?;
        if let Err(error) = model.check_takes_audio() {
            console.note(format_args!("note: {error}; --ignore leaves a column out, and --encoder names the encoder that made a table"));
        }
        if let (Some(last), epochs) = (model.history().last(), model.history().len()) {
            std::fs::remove_file(&checkpoint)
                .map_err(|error| Error::from(error).in_file(&checkpoint))?;
            let first = model.history()[0].loss;
            console.line(format_args!(
                "The loss went from {first:.3} in epoch 1 to {:.3} in epoch {epochs}.",
                last.loss
            ))?;
        }
        console.line(format_args!(
            "Saved {}: {} on {}-second windows, fitted on {}.",
            self.out.display(),
            method.name,
            model.front_end().window_seconds(),
            corpus.data,
        ))
    }
}
