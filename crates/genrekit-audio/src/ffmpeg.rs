//! Decodes with the `ffmpeg` program, for the formats that symphonia lacks.
//!
//! ffmpeg is given the format and may open only local files, so a playlist disguised as audio
//! cannot make it read another file or the network. It sends WAV through a pipe, so memory use is
//! constant.

use std::ffi::OsString;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;
use std::process::{Child, ChildStderr, Command, Stdio};
use std::thread::JoinHandle;

use genrekit_core::{Error, Result};
use genrekit_formats::{Format, Lookahead};
use symphonia::core::codecs::audio::AudioCodecParameters;
use symphonia::core::packet::Packet;

use crate::cut_off::{Completeness, TOLERATED_LOSS, check_length};
use crate::packets::{Packets, Step};
use crate::pcm::PcmReader;
use crate::riff;

/// Longer lines of ffmpeg's log are split at this length.
const MAX_LINE_BYTES: u64 = 4096;
/// DSD decodes to an eighth of its bit rate, which for DSD256 is over genrekit's sample rate limit.
const DSD_RATES: &str = "aformat=sample_rates=352800|384000|705600|768000";

/// Starts ffmpeg on one file, with the given `output` options. It writes to a pipe.
fn start(path: &Path, format: Format, output: &[&str]) -> io::Result<Child> {
    let mut input = OsString::from("file:");
    input.push(std::path::absolute(path)?);
    Command::new("ffmpeg")
        .args(["-nostdin", "-hide_banner", "-nostats", "-loglevel", "level+info"])
        .args(["-max_error_rate", &TOLERATED_LOSS.to_string(), "-threads", "1"])
        .args(["-protocol_whitelist", "file", "-f", format.demuxer, "-i"])
        .arg(input)
        .args(output)
        .arg("pipe:1")
        .env("AV_LOG_FORCE_NOCOLOR", "1")
        .env_remove("FFREPORT")
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
}

/// The names and values of a file's tags. There are none if ffmpeg is missing or fails.
pub(crate) fn tags(path: &Path, format: Format) -> Vec<(String, String)> {
    let output = start(path, format, &["-f", "ffmetadata"]).and_then(Child::wait_with_output);
    let text = output.map(|output| output.stdout).unwrap_or_default();
    let text = String::from_utf8_lossy(&text);
    // Chapters follow in sections of their own.
    let lines = text.lines().take_while(|line| !line.starts_with('['));
    let pairs = lines.filter_map(|line| line.split_once('='));
    pairs.map(|(name, value)| (name.to_lowercase(), value.replace('\\', ""))).collect()
}

/// A running ffmpeg process, as a source of PCM packets.
pub(crate) struct Ffmpeg {
    process: Process,
    reader: PcmReader<std::process::ChildStdout>,
    completeness: Completeness,
    stated_seconds: Option<f64>,
}

impl Ffmpeg {
    /// Starts decoding the file's first audio track. Returns `None` if ffmpeg is not installed.
    pub fn open(path: &Path, format: Format, completeness: Completeness) -> Result<Option<Self>> {
        let mut output = vec!["-map", "0:a:0", "-map_metadata", "-1", "-c:a", "pcm_f32le"];
        if format.name.starts_with("DSD") {
            output.extend(["-af", DSD_RATES]);
        }
        output.extend(["-f", "wav"]);
        let mut child = match start(path, format, &output) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            child => {
                child.map_err(|error| Error::other(format!("ffmpeg cannot start: {error}")))?
            }
        };
        let (samples, log) = child.stdout.take().zip(child.stderr.take()).expect("both are piped");
        let log = Some(std::thread::spawn(move || Log::read(log)));
        let (mut process, mut samples) = (Process { child, log, format }, Lookahead::new(samples));
        let Some(mut layout) = riff::layout(&mut samples)? else {
            drop(samples);
            return process.finish().and(Err(Error::Empty("the file has no samples".into())));
        };
        layout.size = None;
        let reader = PcmReader::new(samples, layout)?;
        Ok(Some(Self { process, reader, completeness, stated_seconds: None }))
    }
}

impl Packets for Ffmpeg {
    fn codec(&self) -> Result<AudioCodecParameters> {
        self.reader.codec()
    }

    fn stated_seconds(&self) -> Option<f64> {
        self.stated_seconds
    }

    fn seconds_in(&self, packet: &Packet) -> Option<f64> {
        self.reader.seconds_in(packet)
    }

    fn next(&mut self) -> Result<Step> {
        let step = self.reader.next()?;
        if matches!(step, Step::End) {
            let log = self
                .process
                .finish()
                .map_err(|error| self.completeness.check().err().unwrap_or(error))?;
            self.stated_seconds = log.seconds.filter(|_| !log.is_inexact);
        }
        Ok(step)
    }

    fn check_complete(&self, seconds: f64) -> Result<()> {
        if self.completeness == Completeness::Whole {
            return Ok(());
        }
        check_length(seconds, self.stated_seconds).and_then(|()| self.completeness.check())
    }
}

struct Process {
    child: Child,
    log: Option<JoinHandle<Log>>,
    format: Format,
}

impl Process {
    /// Waits for ffmpeg, and returns its log if it succeeded.
    fn finish(&mut self) -> Result<Log> {
        let status = self.child.wait()?;
        let log = self.log.take().and_then(|thread| thread.join().ok()).unwrap_or_default();
        let name = self.format.name;
        match log.first_error.as_deref() {
            _ if status.success() => Ok(log),
            _ if log.has_no_audio => Err(Error::Unsupported(format!("{name} without audio"))),
            cause => {
                let cause = cause.map_or_else(|| status.to_string(), str::to_owned);
                Err(Error::Malformed(format!("ffmpeg cannot decode it as {name}: {cause}")))
            }
        }
    }
}

/// Kills ffmpeg, since a caller may stop reading at any point.
impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

/// The facts that are parsed from ffmpeg's log.
#[derive(Default)]
struct Log {
    seconds: Option<f64>,
    /// Whether `seconds` is only an estimate, or may be the length of a video.
    is_inexact: bool,
    has_no_audio: bool,
    first_error: Option<String>,
}

impl Log {
    fn read(messages: ChildStderr) -> Self {
        let (mut log, mut messages, mut line) =
            (Self::default(), BufReader::new(messages), Vec::new());
        while matches!((&mut messages).take(MAX_LINE_BYTES).read_until(b'\n', &mut line), Ok(1..)) {
            log.parse_line(String::from_utf8_lossy(&line).trim_end());
            line.clear();
        }
        log
    }

    fn parse_line(&mut self, line: &str) {
        // A tag's text is indented further, so it cannot be mistaken for these lines.
        if let Some(clock) = line.strip_prefix("[info]   Duration: ") {
            let mut parts = clock.split(',').next().unwrap_or_default().split(':');
            let seconds =
                parts.try_fold(0.0, |sum, part| Some(60.0 * sum + part.parse::<f64>().ok()?));
            // ffmpeg rounds the duration to hundredths of a second.
            self.seconds = seconds.map(|seconds| seconds - 0.01);
        } else if line.starts_with("[info]   Stream #") {
            self.is_inexact |= line.contains(": Video: ") && !line.contains("(attached pic)");
        } else if line.contains("[warning] Estimating duration from bitrate") {
            self.is_inexact = true;
        } else if let Some((_, message)) =
            line.split_once("[error] ").or(line.split_once("[fatal] "))
        {
            self.has_no_audio |= message.contains("matches no streams");
            // Some messages start with the file's name, which the caller adds itself.
            let message = message
                .strip_prefix("file:")
                .and_then(|rest| rest.rsplit(": ").next())
                .unwrap_or(message);
            self.first_error.get_or_insert_with(|| message.to_owned());
        }
    }
}
