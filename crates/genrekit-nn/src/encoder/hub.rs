//! Downloads from Hugging Face into its usual cache, which other programs share.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use genrekit_core::{Error, Result};
use genrekit_support::files::write_atomically;
use reqwest::blocking::{Client, Response};
use reqwest::header::HeaderMap;
use reqwest::{Method, StatusCode, Url, redirect};
use sha2::{Digest, Sha256};

use super::names::{hexadecimal, is_word};

/// How long to wait for the server, unless `HF_HUB_DOWNLOAD_TIMEOUT` is set.
const TIMEOUT: Duration = Duration::from_secs(30);
/// The delays before each retry when the server is busy.
const RETRY_PAUSES: [Duration; 2] = [Duration::from_millis(250), Duration::from_secs(1)];
const MAX_REDIRECTS: usize = 10;
/// The bytes at the start of a file that tell it from an error page.
const HEAD_BYTES: usize = 64;

/// The settings that Hugging Face's own client takes from the environment.
pub(super) struct Hub {
    endpoint: String,
    cache: PathBuf,
    token: Option<String>,
    is_offline: bool,
    timeout: Duration,
}

impl Hub {
    pub fn new(variable: impl Fn(&str) -> Option<OsString>) -> Self {
        let path = |name| variable(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let text = |name| path(name).map(|value| value.to_string_lossy().trim().to_owned());
        let caches = path("XDG_CACHE_HOME");
        let caches =
            caches.unwrap_or_else(|| std::env::home_dir().unwrap_or_default().join(".cache"));
        let home = path("HF_HOME").unwrap_or(caches.join("huggingface"));
        let token_file = path("HF_TOKEN_PATH").unwrap_or(home.join("token"));
        let is_on = |value: String| ["1", "on", "yes", "true"].contains(&&*value.to_lowercase());
        let seconds = text("HF_HUB_DOWNLOAD_TIMEOUT").and_then(|text| text.parse::<f64>().ok());
        Self {
            endpoint: text("HF_ENDPOINT").unwrap_or("https://huggingface.co".into()),
            cache: path("HF_HUB_CACHE")
                .or(path("HUGGINGFACE_HUB_CACHE"))
                .unwrap_or(home.join("hub")),
            token: text("HF_TOKEN").or_else(|| fs::read_to_string(token_file).ok()),
            is_offline: text("HF_HUB_OFFLINE").or(text("TRANSFORMERS_OFFLINE")).is_some_and(is_on),
            timeout: seconds
                .filter(|seconds| (0.001..1e6).contains(seconds))
                .map_or(TIMEOUT, Duration::from_secs_f64),
        }
    }

    /// The path of a repository's file in the cache, in a folder that is named for its commit. A
    /// file that is missing there is downloaded, and `progress` is told the fraction that is done.
    pub fn fetch(
        &self,
        name: &str,
        revision: &str,
        file: &str,
        progress: &dyn Fn(f64),
    ) -> Result<PathBuf> {
        let folder = self.cache.join(format!("models--{}", name.replace('/', "--")));
        let reference = folder.join("refs").join(revision);
        let path_at = |commit: &str| folder.join("snapshots").join(commit.trim()).join(file);
        let cached = path_at(&fs::read_to_string(&reference).unwrap_or(revision.into()));
        if is_valid_cached_file(&cached) {
            return Ok(cached);
        }
        let failure = |cause: String| {
            let message =
                format!("{name} is not a folder, its {file} is not in the cache, and {cause}");
            Error::Io(io::Error::other(message))
        };
        if self.is_offline {
            return Err(failure("HF_HUB_OFFLINE forbids a download".into()));
        }
        let url =
            format!("{}/{name}/resolve/{revision}/{file}", self.endpoint.trim_end_matches('/'));
        let (response, mut headers) = self.request(Method::GET, &url).map_err(failure)?;
        // Hugging Face's own client asks for the commit by HEAD, so some mirrors state it only there.
        if !headers.contains_key("x-repo-commit") {
            headers = self.request(Method::HEAD, &url).map_err(failure)?.1;
        }
        let commit = header(&headers, "x-repo-commit").filter(|commit| is_word(commit));
        let commit = commit
            .ok_or_else(|| failure(format!("{url} answers, but not as Hugging Face does")))?;
        let path = path_at(commit);
        write_new(&path, |out| {
            copy_checked(response, &headers, file, out, progress)
                .map_err(|error| failure(format!("the download failed: {}", with_causes(&error))))
        })?;
        if commit != revision {
            write_new(&reference, |out| Ok(out.write_all(commit.as_bytes())?))?;
        }
        Ok(path)
    }

    /// A successful response, and the headers of the redirects before it, which describe the file.
    fn request(&self, method: Method, url: &str) -> Result<(Response, HeaderMap), String> {
        let unreachable = |error: reqwest::Error| {
            format!("Hugging Face cannot be reached: {}", with_causes(&error))
        };
        let client = Client::builder().redirect(redirect::Policy::none()).timeout(self.timeout);
        let client = client
            .user_agent(concat!("genrekit/", env!("CARGO_PKG_VERSION")))
            .build()
            .map_err(unreachable)?;
        let first =
            Url::parse(url).map_err(|error| format!("{url} is not a valid URL: {error}"))?;
        let (mut url, mut headers, mut pauses) =
            (first.clone(), HeaderMap::new(), RETRY_PAUSES.iter());
        for _ in 0..MAX_REDIRECTS {
            let request = client.request(method.clone(), url.clone());
            let response = match self.token.as_ref().filter(|_| url.origin() == first.origin()) {
                Some(token) => request.bearer_auth(token.trim()).send(),
                None => request.send(),
            };
            let response = response.map_err(unreachable)?;
            let status = response.status();
            let is_busy = status.is_server_error() || status == StatusCode::TOO_MANY_REQUESTS;
            if is_busy && let Some(&pause) = pauses.next() {
                std::thread::sleep(pause);
                continue;
            }
            headers.extend(response.headers().clone());
            match header(response.headers(), "location").and_then(|next| url.join(next).ok()) {
                _ if status == StatusCode::OK => return Ok((response, headers)),
                Some(next) if status.is_redirection() => url = next,
                _ => return Err(format!("Hugging Face refused the request: {status}")),
            }
        }
        Err("Hugging Face redirects too many times".into())
    }
}

fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    Some(headers.get(name)?.to_str().ok()?.trim_start_matches("W/").trim_matches('"'))
}

/// Copies the response, and fails if it is not the file that `headers` announce.
fn copy_checked(
    mut response: Response,
    headers: &HeaderMap,
    file: &str,
    out: &mut dyn Write,
    progress: &dyn Fn(f64),
) -> io::Result<()> {
    let size = header(headers, "x-linked-size")
        .and_then(|size| size.parse().ok())
        .or(response.content_length());
    let (mut hash, mut head, mut copied) = (Sha256::new(), Vec::new(), 0);
    let mut buffer = vec![0; 1 << 18];
    while let count @ 1.. = response.read(&mut buffer)? {
        let bytes = &buffer[..count];
        out.write_all(bytes)?;
        hash.update(bytes);
        head.extend(bytes.iter().take(HEAD_BYTES - head.len()));
        copied += count as u64;
        size.into_iter().for_each(|size| progress((copied as f64 / size as f64).min(1.0)));
    }
    // The ETag of a large file is its SHA-256.
    let stated_hash = header(headers, "x-linked-etag").filter(|tag| tag.len() == 64);
    let is_right = has_expected_header(file, &head)
        && size.is_none_or(|size| size == copied)
        && stated_hash.is_none_or(|stated| stated == hexadecimal(&hash.finalize()));
    is_right
        .then_some(())
        .ok_or_else(|| io::Error::other("the server sent something else instead of the file"))
}

/// Whether a cached file starts as its format should. Some programs leave an error page in the
/// cache in place of the file.
fn is_valid_cached_file(path: &Path) -> bool {
    let mut head = Vec::new();
    File::open(path).and_then(|file| file.take(HEAD_BYTES as u64).read_to_end(&mut head)).is_ok()
        && has_expected_header(&path.to_string_lossy(), &head)
}

/// JSON starts with a brace, and safetensors with the eight bytes of a size and then JSON.
fn has_expected_header(file: &str, head: &[u8]) -> bool {
    match head.trim_ascii_start() {
        _ if !file.ends_with(".json") => matches!(head, [_, _, _, _, 0, 0, 0, 0, b'{', ..]),
        [b'{', rest @ ..] => !rest.trim_ascii_start().starts_with(b"\"error\""),
        _ => false,
    }
}

fn write_new(path: &Path, write: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    path.parent()
        .map_or(Ok(()), fs::create_dir_all)
        .map_err(|error| Error::from(error).in_file(path))?;
    write_atomically(path, |out| write(out))
}

fn with_causes(error: &(dyn std::error::Error + 'static)) -> String {
    let causes = std::iter::successors(Some(error), |error| (*error).source());
    Vec::from_iter(causes.map(ToString::to_string)).join(": ")
}

#[cfg(test)]
mod tests;
