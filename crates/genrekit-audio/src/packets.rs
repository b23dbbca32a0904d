//! The trait and the errors that all container readers have in common.

use std::io::{self, ErrorKind};
use std::ops::Range;

use genrekit_core::{Error, Result};
use symphonia::core::codecs::audio::AudioCodecParameters;
use symphonia::core::errors::Error as SymphoniaError;
use symphonia::core::io::MediaSource;
use symphonia::core::packet::Packet;

use crate::cut_off::check_length;

/// The most channels that a file may have.
pub const MAX_CHANNELS: usize = 256;

/// The packets of a file's audio track.
pub(crate) trait Packets: Send + Sync {
    /// How the next packets are encoded.
    fn codec(&self) -> Result<AudioCodecParameters>;

    /// The length that the file states.
    fn stated_seconds(&self) -> Option<f64>;

    /// The range without encoder delay and padding, in seconds, unless the packets trim themselves.
    fn trimmed_range(&self) -> Option<Range<f64>> {
        None
    }

    fn next(&mut self) -> Result<Step>;

    /// The length of the latest packet, if that is known without decoding it.
    fn seconds_in(&self, packet: &Packet) -> Option<f64>;

    /// Fails if the file is truncated, given the `seconds` that were decoded. Call it after the
    /// end.
    fn check_complete(&self, seconds: f64) -> Result<()> {
        check_length(seconds, self.stated_seconds())
    }
}

pub(crate) enum Step {
    Packet(Packet),
    /// The stream continues with another codec, rate or number of channels.
    NewCodec,
    End,
}

pub(crate) type Source<'a> = Box<dyn MediaSource + 'a>;

pub(crate) fn check_channels(channels: usize) -> Result<()> {
    if channels > MAX_CHANNELS {
        return Err(Error::Limit(format!("{channels} channels is more than {MAX_CHANNELS}")));
    }
    Ok(())
}

pub(crate) fn ends_in_header() -> Error {
    Error::Truncated("the file ends inside its header".into())
}

pub(crate) fn eof_as_truncated(error: Error) -> Error {
    match error {
        Error::Io(error) if error.kind() == ErrorKind::UnexpectedEof => ends_in_header(),
        other => other,
    }
}

/// Converts a symphonia error to ours. symphonia reports some malformed files as I/O errors.
pub(crate) fn convert(error: SymphoniaError) -> Error {
    let is_the_files_fault = |error: &io::Error| {
        error.raw_os_error().is_none()
            && matches!(error.kind(), ErrorKind::Other | ErrorKind::InvalidData)
    };
    match error {
        SymphoniaError::IoError(error) if !is_the_files_fault(&error) => {
            eof_as_truncated(error.into())
        }
        SymphoniaError::Unsupported(what) => {
            Error::Unsupported(format!("an uncommon feature ({what})"))
        }
        SymphoniaError::DecodeError(what) | SymphoniaError::LimitError(what) => {
            Error::Malformed(what.into())
        }
        other => Error::Malformed(other.to_string()),
    }
}
