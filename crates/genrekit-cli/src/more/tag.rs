use std::path::PathBuf;

use genrekit::{Genre, Result, TagOptions, Tagging, tag_files};

use crate::console::{Console, Format, Line};
use crate::model_args::ModelArgs;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  genrekit tag music/                 shows what it would do
  genrekit tag music/ --write
  genrekit tag music/ --write --overwrite --min-confidence 0.8")]
pub struct Args {
    /// MP3, FLAC, Ogg or M4A files, or folders to search
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Change the files. Without it, only show what would change.
    #[arg(long)]
    write: bool,
    /// Also replace a genre that a song already has
    #[arg(long)]
    overwrite: bool,
    /// The minimum probability for a genre to be written
    #[arg(long, value_name = "PROBABILITY", default_value_t = TagOptions::default().min_confidence)]
    min_confidence: f32,
    /// How to print the results
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    format: Format,
    #[command(flatten)]
    model: ModelArgs,
}

impl Args {
    pub fn run(self, console: &Console) -> Result<()> {
        let Self { write, overwrite, min_confidence, .. } = self;
        if write {
            console.ignore_closed_pipe();
        }
        let model = self.model.load(console)?;
        let paths =
            Vec::from_iter(console.find_audio(&self.paths).into_iter().map(|file| file.path));
        let (options, mut count) = (TagOptions { write, overwrite, min_confidence }, 0);
        tag_files(&model, &paths, &options, console.progress("Tagging"), |path, outcome| {
            let line = Line::new(path, outcome, console);
            count += usize::from(matches!(line.found, Some(Tagging::Set { .. })));
            match (&line.found, self.format) {
                (_, Format::Json) => console.json(&line),
                (Some(tagging), _) => {
                    console.line(format_args!("{}: {}", line.path, describe(tagging)))
                }
                (None, _) => Ok(()),
            }
        })?;
        if self.format == Format::Text {
            let all = paths.len();
            console.line(if write {
                format!("Tagged {count} of {all} files.")
            } else {
                format!("Would tag {count} of {all} files. Nothing was changed; --write does that.")
            })?;
        }
        Ok(())
    }
}

fn describe(tagging: &Tagging) -> String {
    let with_percent =
        |genre: &Genre| format!("{} ({:.0}%)", genre.label, 100.0 * genre.probability);
    match tagging {
        Tagging::Set { genre, replaces, written } => {
            let old =
                replaces.as_ref().map(|old| format!(" in place of {old}")).unwrap_or_default();
            format!("{} {}{old}", if *written { "set" } else { "would set" }, with_percent(genre))
        }
        Tagging::Kept { existing } => format!("keeps {existing}"),
        Tagging::Spoken { kind } => format!("left alone, marked as {kind}"),
        Tagging::Unsure { genre } => format!("left alone, unsure of {genre}"),
        Tagging::NoGenre { reason } => format!("left alone, no genre: {reason}"),
        _ => "left alone, not MP3, FLAC, Ogg Vorbis, Opus or M4A".into(),
    }
}
