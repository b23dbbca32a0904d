use genrekit_core::{Error, Result};

/// The result of a call into libtorch. Only tch's `f_` methods give one; the others panic.
pub(crate) type Torch<T> = std::result::Result<T, tch::TchError>;

/// Runs calls into libtorch, and keeps the first line of a failure: the rest is a C++ backtrace.
pub(crate) fn torch<T>(work: impl FnOnce() -> Torch<T>) -> Result<T> {
    work().map_err(|error| {
        let message = match error {
            tch::TchError::Torch(message) => message,
            other => other.to_string(),
        };
        let cause = message.lines().next().unwrap_or_default();
        if cause.contains("out of memory") || cause.contains("allocate memory") {
            Error::Limit(format!(
                "the network does not fit in memory; lower its batch size: {cause}"
            ))
        } else {
            Error::Unsuitable(format!("the network cannot run: {cause}"))
        }
    })
}
