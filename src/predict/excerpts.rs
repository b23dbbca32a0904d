//! Visits the windows of a file: of all its audio, or of excerpts if the model needs no more.

use std::hash::DefaultHasher;
use std::path::Path;

use genrekit_audio::{Decoder, scan};
use genrekit_core::{AudioModel, EXCERPT_SECONDS, Result, Signal};

use super::batch::FileProgress;
use super::windows::ModelWindows;

/// The seconds from one excerpt to the next, for files over each length. Shorter files are heard
/// whole. The few fixed periods give the copies of a song the same excerpts.
const PERIODS: [(f64, f64); 4] = [(600.0, 30.0), (200.0, 18.0), (140.0, 12.0), (100.0, 9.0)];

/// Adds each window to a new `T`, and also returns whether they were of excerpts, which they may be
/// only with `allows_excerpts`. Errors name the file.
pub(crate) fn fold_windows<T: Default>(
    model: &(impl AudioModel + ?Sized),
    path: &Path,
    progress: &FileProgress,
    allows_excerpts: bool,
    add: impl Fn(&mut T, &Signal) -> Result<()>,
) -> Result<(T, bool)> {
    let fold = |decoder: Decoder| {
        let (mut state, mut windows) = (T::default(), ModelWindows::new(model)?);
        let mut add = |window: &Signal, _end| add(&mut state, window);
        progress.drain(decoder, model.sample_rate(), &mut |chunk| windows.push(chunk, &mut add))?;
        windows.finish(&mut add).map(|()| state)
    };
    let decoder = Decoder::open(path)?;
    if allows_excerpts
        && path.is_file()
        && let Some(seconds) = decoder.stated_seconds().or_else(|| scan(path, &mut DefaultHasher::new()).ok())
        && let Some((_, period)) = PERIODS.iter().find(|(length, _)| seconds > *length)
        // Damage may weigh more in the excerpts, so only the whole file can be refused.
        && let Ok(state) = Decoder::open_excerpts(path, EXCERPT_SECONDS, *period).and_then(fold)
    {
        return Ok((state, true));
    }
    fold(decoder).map(|state| (state, false)).map_err(|error| error.in_file(path))
}
