//! The options that most calls take.

use std::num::NonZeroUsize;

use genrekit::{Cache, parallel};

/// Runs `work` on `jobs` threads, or on all cores.
pub fn with_jobs<T>(jobs: Option<NonZeroUsize>, work: impl FnOnce() -> T) -> T {
    match jobs {
        Some(jobs) => parallel::with_jobs(jobs, work),
        None => work(),
    }
}

/// The user's cache, if it is wanted and can be opened.
pub fn cache(is_wanted: bool) -> Cache {
    is_wanted.then(Cache::of_user).and_then(Result::ok).unwrap_or_default()
}
