use std::io::{self, ErrorKind, Write};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use genrekit::audio::Decoder;
use genrekit::{AudioModel, Classify, Error, Prediction, Result, TimelineEntry, clock};
use genrekit_data::CsvWriter;

use crate::console::{Console, Line};
use crate::model_args::ModelArgs;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  genrekit classify song.mp3 albums/
  genrekit classify --model my.model --format json albums/
  genrekit classify --timeline --picture pictures/ dj-set.mp3
  genrekit classify --model discogs-effnet-bsdynamic-1.onnx song.mp3
  arecord -f cd | genrekit classify --step 3 -")]
pub struct Args {
    /// Audio files, or folders to search. `-` reads standard input, window by window.
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The number of genres and tags to show
    #[arg(long, value_name = "K", default_value = "3")]
    top: NonZeroUsize,
    /// Also show the genres of each window
    #[arg(long)]
    timeline: bool,
    /// The seconds between timeline entries [default: one for each window]
    #[arg(long, value_name = "SECONDS")]
    step: Option<f64>,
    /// Draw each timeline as STEM.svg in this folder
    #[cfg_attr(feature = "all-commands", arg(long, value_name = "DIR"))]
    #[cfg_attr(not(feature = "all-commands"), arg(skip))]
    picture: Option<PathBuf>,
    /// Let the tracks of an album inform each other, as `tag` does
    #[cfg(feature = "all-commands")]
    #[arg(long, conflicts_with_all = ["timeline", "step", "picture"])]
    by_album: bool,
    /// How to print the results
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    format: Format,
    #[command(flatten)]
    model: ModelArgs,
}

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
enum Format {
    #[default]
    Text,
    Json,
    Csv,
}

impl Args {
    pub fn run(self, console: &Console) -> Result<()> {
        let is_live = self.paths.iter().any(|path| path == Path::new("-"));
        if is_live && (self.paths.len() > 1 || self.picture.is_some()) {
            return Err(Error::parameter(
                "path",
                "- cannot be given with another path or with --picture",
            ));
        }
        let model = match (self.model.load(console)?, self.step) {
            (model, Some(seconds)) => Box::new(model.with_step(seconds)?),
            (model, None) => model,
        };
        let has_times = is_live || self.timeline || self.step.is_some() || self.picture.is_some();
        if self.picture.is_some() {
            console.ignore_closed_pipe();
        }
        let header = ["path", "rank", "label", "probability", "reason", "error", "start", "end"];
        let header = &header[..if has_times { 8 } else { 6 }];
        let csv = (self.format == Format::Csv).then(|| CsvWriter::new(console.out(), header));
        let mut printer = Printer {
            console,
            format: self.format,
            top: self.top.get(),
            has_times,
            csv: csv.transpose()?,
        };
        if is_live {
            return classify_stdin(&model, &mut printer);
        }

        let files = console.find_audio(&self.paths);
        #[cfg(feature = "all-commands")]
        let mut pictures = match &self.picture {
            Some(folder) => genrekit::picture_paths(&files, folder, ".svg")?.into_iter(),
            None => Default::default(),
        };
        let emit = |path: &PathBuf, outcome| {
            let line = Line::<Prediction>::new(path, outcome, console);
            #[cfg(feature = "all-commands")]
            if let (Some(picture), Some(prediction)) = (pictures.next(), &line.found) {
                let drawn =
                    picture.and_then(|picture| prediction.write_picture(&line.path, &picture));
                drawn.unwrap_or_else(|error| console.fail(&error));
            }
            printer.song(line)
        };
        let paths = Vec::from_iter(files.into_iter().map(|file| file.path));
        let progress = console.progress("Classifying");
        if has_times {
            return model.timelines(&paths, progress, emit);
        }
        #[cfg(feature = "all-commands")]
        if self.by_album {
            genrekit::classify_albums(&model, &paths, &console.cache(), progress, emit)
        } else {
            console.cache().classify_files(&model, &paths, progress, emit)
        }
        #[cfg(not(feature = "all-commands"))]
        model.classify_files(&paths, progress, emit)
    }
}

/// Prints each window of standard input as it ends, and then the prediction for all of it.
fn classify_stdin(model: &impl AudioModel, printer: &mut Printer<impl Write>) -> Result<()> {
    let outcome = Decoder::from_reader(io::stdin()).and_then(|decoder| {
        model.follow(decoder, |mut entry| {
            entry.prediction.truncate(printer.top);
            printer.entry("-", &entry)
        })
    });
    match outcome {
        // A closed pipe is an error of the output, so it is not reported as a bad input.
        Err(Error::Io(error)) if error.kind() == ErrorKind::BrokenPipe => Err(error.into()),
        outcome => {
            let outcome = outcome.map_err(|error| error.in_file("-"));
            printer.song(Line::new(Path::new("-"), outcome, printer.console))
        }
    }
}

struct Printer<'a, W: Write> {
    console: &'a Console,
    format: Format,
    top: usize,
    has_times: bool,
    csv: Option<CsvWriter<W>>,
}

impl<W: Write> Printer<'_, W> {
    fn song(&mut self, mut line: Line<Prediction>) -> Result<()> {
        line.found.iter_mut().for_each(|prediction| prediction.truncate(self.top));
        match (self.format, &line.found) {
            (Format::Json, _) => return self.console.json(&line),
            (Format::Csv, found) => {
                self.rows(&line.path, found.as_ref(), line.error.as_deref(), None)?
            }
            (Format::Text, None) => {}
            (Format::Text, Some(prediction)) => {
                self.console.line(&line.path)?;
                cells(prediction)
                    .iter()
                    .try_for_each(|cell| self.console.line(format_args!("  {cell}")))?;
                if !prediction.tags.is_empty() {
                    let tags = Vec::from_iter(prediction.tags.iter().map(ToString::to_string));
                    self.console.line(format_args!("  tags: {}", tags.join(", ")))?;
                }
            }
        }
        let mut timeline = line.found.iter().flat_map(|prediction| &prediction.timeline);
        timeline.try_for_each(|entry| self.entry(&line.path, entry))
    }

    fn entry(&mut self, path: &str, entry: &TimelineEntry) -> Result<()> {
        let TimelineEntry { start, end, prediction, .. } = entry;
        match self.format {
            Format::Json => self.console.json(&Line::new(Path::new(path), Ok(entry), self.console)),
            Format::Csv => self.rows(path, Some(prediction), None, Some([*start, *end])),
            Format::Text => {
                let cells =
                    String::from_iter(cells(prediction).iter().map(|cell| format!("  {cell:<18}")));
                self.console.line(format_args!(
                    "  {:>7} to {:<7}{}",
                    clock(*start),
                    clock(*end),
                    cells.trim_end()
                ))
            }
        }
    }

    /// A row for each genre, or one row that says why there is none.
    fn rows(
        &mut self,
        path: &str,
        found: Option<&Prediction>,
        error: Option<&str>,
        times: Option<[f64; 2]>,
    ) -> Result<()> {
        let Some(csv) = &mut self.csv else { return Ok(()) };
        let genres = found.map_or(&[][..], |found| &found.genres);
        let reason = found.and_then(|found| found.reason).map(|reason| reason.to_string());
        for index in 0..genres.len().max(1) {
            match genres.get(index) {
                Some(genre) => csv
                    .text(path)?
                    .number(index as u32 + 1)?
                    .text(&genre.label)?
                    .number(genre.probability)?,
                None => csv.text(path)?.text("")?.text("")?.text("")?,
            };
            csv.text(reason.as_deref().unwrap_or_default())?.text(error.unwrap_or_default())?;
            match times {
                Some([start, end]) => csv.number(start)?.number(end)?.end_row()?,
                None if self.has_times => csv.text("")?.text("")?.end_row()?,
                None => csv.end_row()?,
            }
        }
        Ok(())
    }
}

/// Each genre with its probability, or why there is none.
fn cells(prediction: &Prediction) -> Vec<String> {
    let genres = prediction
        .genres
        .iter()
        .map(|genre| format!("{:>5.1}%  {}", 100.0 * genre.probability, genre.name()));
    genres.chain(prediction.reason.map(|reason| format!("no genre: {reason}"))).collect()
}
