use std::path::PathBuf;

use genrekit::classical::{AnyLearner, Recipe};
use genrekit::{FrontEnd, Model, Result, is_model_header};

use crate::console::{Console, check_output};
use crate::training_args::{DataArgs, FitArgs};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    data: DataArgs,
    /// The model file to write
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    #[arg(long, value_name = "NAME", default_value = "logistic")]
    #[arg(help = format!("One of {}", AnyLearner::NAMES.join(", ")))]
    learner: AnyLearner,
    #[command(flatten)]
    fit: FitArgs,
}

impl Args {
    pub fn run(self, console: &Console) -> Result<()> {
        let mut recipes = [Recipe::new(self.learner)];
        self.fit.apply(&mut recipes)?;
        check_output(&self.out, "model", is_model_header)?;
        let corpus = self.data.load(console)?;
        let model =
            console.while_busy("Fitting", || Model::train(&corpus, &recipes[0], self.fit.seed))?;
        model.save(&self.out)?;
        if let Err(error) = model.check_takes_audio() {
            console.note(format_args!("note: {error}; --ignore leaves a column out"));
        }
        console.line(format_args!(
            "Saved {}: {} on {}-second windows, fitted on {}.",
            self.out.display(),
            recipes[0].learner.name(),
            model.front_end().window_seconds(),
            corpus.data,
        ))
    }
}
