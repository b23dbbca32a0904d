use std::io::Write;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use genrekit::files::{check_output, write_atomically};
use genrekit::library::{expand_playlists, is_playlist_header, write_playlist};
use genrekit::{EncoderOptions, Library, LibraryOptions, Result};

use crate::console::{Console, Line};
use crate::model_args::DeviceArgs;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  genrekit similar song.mp3 music/
  genrekit similar song.mp3 music/ --encoder msd-musicnn-1.onnx
  genrekit similar favourites.m3u music/ --other-artists --top 25 --out mix.m3u")]
pub struct Args {
    /// Audio files, M3U or PLS playlists, or names of tracks in the library
    #[arg(required = true, value_name = "SONG")]
    songs: Vec<PathBuf>,
    /// A folder to search, or a table from `genrekit features`
    library: PathBuf,
    /// The number of tracks to find
    #[arg(long, value_name = "K", default_value = "10")]
    top: NonZeroUsize,
    /// Each track's artist: GTZAN's index.txt, or a table with filename and artist columns
    #[arg(long, value_name = "FILE")]
    artists: Option<PathBuf>,
    /// Leave out the tracks by the songs' own artists
    #[arg(long)]
    other_artists: bool,
    /// The folder that a table was made from [default: the table's own]
    #[arg(long, value_name = "DIR")]
    root: Option<PathBuf>,
    /// How to print the results
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    format: Format,
    /// Also write them as an M3U playlist
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Use the 57 features of audio, in place of the built-in model's embedding
    #[arg(long, conflicts_with = "encoder")]
    features: bool,
    #[command(flatten)]
    device: DeviceArgs,
}

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
enum Format {
    #[default]
    Text,
    Json,
    M3u,
}

impl Args {
    pub fn run(self, console: &Console) -> Result<()> {
        self.out.iter().try_for_each(|path| check_output(path, "playlist", is_playlist_header))?;
        if self.library.is_file() && genrekit::audio::Decoder::open(&self.library).is_ok() {
            return Err(genrekit::Error::parameter(
                "library",
                "the last argument must be a folder or a table, not a song",
            ));
        }
        let songs = expand_playlists(&self.songs)?;
        if let [song] = &songs[..]
            && self.library.is_dir()
            && song.exists()
        {
            // Report a bad song before the slow scan of the folder.
            genrekit::audio::Decoder::open(song)?;
        }
        let built_in =
            EncoderOptions { whole_songs: self.device.whole_songs, ..EncoderOptions::built_in() };
        let encoder = self
            .device
            .named_encoder(console)?
            .or_else(|| (self.library.is_dir() && !self.features).then_some(built_in));
        let cache = if self.library.is_dir() { console.cache() } else { Default::default() };
        let options = LibraryOptions { artists: self.artists, root: self.root, cache };
        let (progress, skip) = (console.progress("Extracting"), |error| console.fail(&error));
        let library =
            Library::open_with_encoder(&self.library, &options, encoder.as_ref(), progress, skip)?;
        let mut usable = songs.len();
        let found =
            library.similar_to_any(&songs, self.top.get(), self.other_artists, |error| {
                usable -= 1;
                skip(error);
            })?;
        console.end_progress();
        if usable == 0 {
            return Ok(());
        }

        let paths = Vec::from_iter(found.iter().map(|neighbour| &neighbour.path));
        let playlist = |out: &mut dyn Write| {
            if let Some(missing) = paths.iter().find(|path| !path.exists()) {
                console.note(format_args!(
                    "note: {} does not exist; --root names the music's folder",
                    missing.display()
                ));
            }
            write_playlist(&paths, out, skip)
        };
        self.out.iter().try_for_each(|path| write_atomically(path, |file| playlist(file)))?;
        if self.format == Format::M3u {
            return playlist(&mut console.out());
        }
        found.iter().try_for_each(|neighbour| match self.format {
            Format::Json => console.json(&Line::new(&neighbour.path, Ok(neighbour), console)),
            _ => console.line(format_args!(
                "{:>6.2}  {}",
                neighbour.distance,
                neighbour.path.display()
            )),
        })
    }
}
