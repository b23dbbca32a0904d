use std::path::PathBuf;

use genrekit::{Genre, Result, TagOptions, Tagging, Undoing, tag_files, undo_tags};

use crate::console::{Console, Format, Line};
use crate::model_args::ModelArgs;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  genrekit tag music/                 shows what it would do
  genrekit tag music/ --write
  genrekit tag music/ --write --overwrite --min-confidence 0.8
  genrekit tag music/ --write --refresh --model better.model
  genrekit tag music/ --undo --write")]
pub struct Args {
    /// MP3, FLAC, Ogg, M4A, WAV or AIFF files, or folders to search
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Change the files. Without it, only show what would change.
    #[arg(long)]
    write: bool,
    /// Also replace a genre that a song already has
    #[arg(long)]
    overwrite: bool,
    /// Also replace the genres that genrekit wrote earlier
    #[arg(long)]
    refresh: bool,
    /// Restore the tags that genrekit replaced, unless the genre has been changed since
    #[arg(long, conflicts_with_all = ["overwrite", "refresh", "second_genre", "moods", "model"])]
    undo: bool,
    /// Add a second genre, if it is likely enough
    #[arg(long)]
    second_genre: bool,
    /// Add moods, such as Mellow, to songs that have none
    #[arg(long)]
    moods: bool,
    /// Judge each track alone, and not together with its album
    #[arg(long)]
    by_track: bool,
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
        let Self { write, overwrite, refresh, min_confidence, second_genre, moods, .. } = self;
        if write {
            console.ignore_closed_pipe();
        }
        let model = (!self.undo).then(|| self.model.load(console)).transpose()?;
        let (files, by_album, cache) =
            (console.find_audio(&self.paths), !self.by_track, console.cache());
        let options = TagOptions {
            write,
            overwrite,
            refresh,
            min_confidence,
            by_album,
            second_genre,
            moods,
            cache,
            history: None,
        };
        let mut count = 0;
        match model {
            Some(model) => {
                tag_files(&model, &files, &options, console.progress("Tagging"), |file, outcome| {
                    count += usize::from(matches!(
                        outcome,
                        Ok(Tagging::Set { .. } | Tagging::SetMoods { .. })
                    ));
                    self.print(
                        Line::new(&file.path, outcome, console),
                        |found| Some(describe(found)),
                        console,
                    )
                })
            }
            None => undo_tags(&files, &options, console.progress("Undoing"), |file, outcome| {
                count += usize::from(matches!(outcome, Ok(Undoing::Restored { .. })));
                self.print(Line::new(&file.path, outcome, console), describe_undoing, console)
            }),
        }?;
        if self.format == Format::Text {
            let all = files.len();
            let (done, to_do) = if self.undo { ("Restored", "restore") } else { ("Tagged", "tag") };
            console.line(if write {
                format!("{done} {count} of {all} files.")
            } else {
                format!(
                    "Would {to_do} {count} of {all} files. Nothing was changed; --write does that."
                )
            })?;
        }
        Ok(())
    }

    fn print<T: serde::Serialize>(
        &self,
        line: Line<T>,
        describe: impl Fn(&T) -> Option<String>,
        console: &Console,
    ) -> Result<()> {
        match (self.format, line.found.as_ref().and_then(describe)) {
            (Format::Json, _) => console.json(&line),
            (_, Some(text)) => console.line(format_args!("{}: {text}", line.path)),
            (_, None) => Ok(()),
        }
    }
}

fn describe_undoing(undoing: &Undoing) -> Option<String> {
    match undoing {
        Undoing::Restored { restores, replaces, written } => Some(match (restores, written) {
            (Some(old), true) => format!("restored {old} in place of {replaces}"),
            (Some(old), false) => format!("would restore {old} in place of {replaces}"),
            (None, true) => format!("removed {replaces}"),
            (None, false) => format!("would remove {replaces}"),
        }),
        Undoing::Changed { .. } => Some("left alone, since its genre has been changed".into()),
        _ => None,
    }
}

fn describe(tagging: &Tagging) -> String {
    let with_percent =
        |genre: &Genre| format!("{} ({:.0}%)", genre.label, 100.0 * genre.probability);
    match tagging {
        Tagging::Set { genre, second_genre, moods, replaces, written } => {
            let mut text =
                format!("{} {}", if *written { "set" } else { "would set" }, with_percent(genre));
            text.extend(second_genre.iter().map(|second| format!(" and {}", with_percent(second))));
            text.extend(replaces.iter().map(|old| format!(" in place of {old}")));
            text.extend((!moods.is_empty()).then(|| format!("; moods: {}", moods.join(", "))));
            text
        }
        Tagging::SetMoods { existing, moods, written } => {
            let moods = if moods.is_empty() { "none".into() } else { moods.join(", ") };
            format!(
                "keeps {existing}; {} moods: {moods}",
                if *written { "set" } else { "would set" }
            )
        }
        Tagging::Kept { existing } => format!("keeps {existing}"),
        Tagging::Spoken { kind } => format!("left alone, marked as {kind}"),
        Tagging::Unsure { genre } => format!("left alone, unsure of {genre}"),
        Tagging::NoGenre { reason } => format!("left alone, no genre: {reason}"),
        _ => "left alone, not MP3, FLAC, Ogg Vorbis, Opus, M4A, WAV or AIFF".into(),
    }
}
