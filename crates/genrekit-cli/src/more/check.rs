use std::num::NonZeroUsize;
use std::path::PathBuf;

use genrekit::{CheckOptions, GenreTagOptions, Result, check_tags};

use crate::console::{Console, Format, Line};
use crate::model_args::ModelArgs;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  genrekit check music/
  genrekit train music/ --labels tags --out my.model
  genrekit check music/ --model my.model --top 20")]
pub struct Args {
    /// Audio files, or folders to search
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The most songs to list [default: all that are doubted]
    #[arg(long, value_name = "K")]
    top: Option<NonZeroUsize>,
    /// Doubt a genre only if its probability is under this
    #[arg(long, value_name = "PROBABILITY", default_value_t = CheckOptions::default().max_probability)]
    max_probability: f32,
    /// A table with the columns alias and genre, which renames the genres in tags
    #[arg(long, value_name = "FILE")]
    aliases: Option<PathBuf>,
    /// How to print the results
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    format: Format,
    #[command(flatten)]
    model: ModelArgs,
}

impl Args {
    pub fn run(self, console: &Console) -> Result<()> {
        let tags = GenreTagOptions { aliases: self.aliases, ..Default::default() };
        let options =
            CheckOptions { max_probability: self.max_probability, tags, cache: console.cache() };
        let (files, progress) = (console.find_audio(&self.paths), console.progress("Checking"));
        let check = match self.model.load_onnx() {
            Some(model) => check_tags(&model?, &files, &options, progress),
            None => self.model.load_trained(console)?.check_tags(&files, &options, progress),
        }?;
        console.end_progress();
        check.skipped.iter().for_each(|error| console.fail(error));
        check.notes.iter().for_each(|note| console.note(format_args!("left out: {note}")));
        for doubt in check.doubts.iter().take(self.top.map_or(usize::MAX, NonZeroUsize::get)) {
            let line = Line::new(&doubt.path, Ok(doubt), console);
            let heard = doubt.genre.as_ref().map(|genre| format!("sounds like {genre}"));
            let heard = heard.or(doubt.reason.map(|reason| format!("has no genre: {reason}")));
            match self.format {
                Format::Json => console.json(&line),
                Format::Text => console.line(format_args!(
                    "{}: tagged {}, but {}",
                    line.path,
                    doubt.tag,
                    heard.unwrap_or_default()
                )),
            }?;
        }
        if self.format == Format::Text {
            console.line(format_args!(
                "Doubts {} of {} genre tags.",
                check.doubts.len(),
                check.judged
            ))?;
            if check.held_out > 0 {
                console.line(format_args!(
                    "The model was trained on the artists of {} songs, so each was judged without its own artist.",
                    check.held_out
                ))?;
            }
        }
        Ok(())
    }
}
