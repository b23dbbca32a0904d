//! Downloads from a server on this machine that sends scripted responses.

use std::cell::Cell;
use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::sync::mpsc::{Receiver, channel};

use super::*;

const WEIGHTS: &str = "\x02\0\0\0\0\0\0\0{}and the numbers";
const COMMIT: &str = "x-repo-commit: abc123\r\n";

fn answer(status: &str, headers: &str, body: &str) -> String {
    let size = body.len();
    format!(
        "HTTP/1.1 {status}\r\nconnection: close\r\ncontent-length: {size}\r\n{headers}\r\n{body}"
    )
}

/// Gives one answer to each request and keeps the connection open. Returns its address and the
/// requests that it gets.
fn serve(answers: Vec<String>) -> (String, Receiver<String>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (address, (sender, requests)) = (listener.local_addr().unwrap(), channel());
    std::thread::spawn(move || {
        for answer in answers {
            let mut connection = listener.accept().unwrap().0;
            let lines = BufReader::new(&connection).lines().map_while(Result::ok);
            let _ =
                sender.send(Vec::from_iter(lines.take_while(|line| !line.is_empty())).join("\n"));
            connection.write_all(answer.as_bytes()).unwrap();
            std::thread::spawn(move || connection.read(&mut [0]));
        }
    });
    (format!("http://{address}"), requests)
}

fn hub(home: &Path, endpoint: &str, more: &[(&str, &str)]) -> Hub {
    let base = [("HF_HOME", home.to_str().unwrap()), ("HF_ENDPOINT", endpoint)];
    Hub::new(|name| base.iter().chain(more).find(|pair| pair.0 == name).map(|pair| pair.1.into()))
}

fn fetch(hub: &Hub) -> Result<String> {
    Ok(fs::read_to_string(hub.fetch("a/b", "main", "model.safetensors", &|_| {})?)?)
}

#[test]
fn nothing_but_the_whole_file_is_cached() {
    let other_hash = format!("{COMMIT}x-linked-etag: \"{}\"\r\n", "0".repeat(64));
    let whole = answer("200 OK", COMMIT, WEIGHTS);
    for (answers, cause) in [
        (vec![answer("503 Service Unavailable", COMMIT, WEIGHTS); 3], "503"),
        (vec![answer("404 Not Found", COMMIT, "")], "404"),
        (vec![answer("200 OK", "", "<html>Sign in</html>"); 2], "not as Hugging Face does"),
        (vec![answer("200 OK", COMMIT, "<html>Sorry</html>")], "something else"),
        (vec![answer("200 OK", &other_hash, WEIGHTS)], "something else"),
        (vec![String::new()], "timed out"),
        (vec![whole[..whole.len() - 5].to_owned()], "timed out"),
    ] {
        let home = tempfile::tempdir().unwrap();
        let failing = hub(home.path(), &serve(answers).0, &[("HF_HUB_DOWNLOAD_TIMEOUT", "1")]);
        let error = fetch(&failing).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
        assert!(!home.path().join("hub/models--a--b/snapshots/abc123/model.safetensors").exists());
        assert_eq!(fetch(&hub(home.path(), &serve(vec![whole.clone()]).0, &[])).unwrap(), WEIGHTS);
    }
}

#[test]
fn a_download_retries_follows_redirects_reports_progress_and_does_not_leak_the_token() {
    let (storage, stored) = serve(vec![answer("200 OK", "", WEIGHTS)]);
    let hash = hexadecimal(&Sha256::digest(WEIGHTS));
    let headers = format!("{COMMIT}x-linked-etag: \"{hash}\"\r\nlocation: {storage}/blob\r\n");
    let (endpoint, requests) =
        serve(vec![answer("503 Busy", "", ""), answer("302 Found", &headers, "")]);
    let (home, done) = (tempfile::tempdir().unwrap(), Cell::new(0.0));
    let hub = hub(home.path(), &endpoint, &[("HF_TOKEN", "secret")]);
    let path =
        hub.fetch("a/b", "main", "model.safetensors", &|fraction| done.set(fraction)).unwrap();
    assert_eq!((path.ends_with("abc123/model.safetensors"), done.get()), (true, 1.0));
    assert!(requests.recv().unwrap().contains("Bearer secret"));
    assert!(!stored.recv().unwrap().contains("secret"));
}

#[test]
fn a_mirror_may_state_the_commit_only_for_head() {
    let (endpoint, requests) =
        serve(vec![answer("200 OK", "", WEIGHTS), answer("200 OK", COMMIT, "")]);
    let home = tempfile::tempdir().unwrap();
    assert_eq!(fetch(&hub(home.path(), &endpoint, &[])).unwrap(), WEIGHTS);
    assert!(requests.iter().nth(1).unwrap().starts_with("HEAD"));
}

#[test]
fn offline_mode_uses_only_the_cache_and_a_cached_error_page_is_replaced() {
    let home = tempfile::tempdir().unwrap();
    let (endpoint, requests) = serve(vec![answer("200 OK", COMMIT, WEIGHTS); 3]);
    let online = hub(home.path(), &endpoint, &[]);
    let offline = hub(home.path(), &endpoint, &[("HF_HUB_OFFLINE", "True")]);
    assert!(fetch(&offline).unwrap_err().to_string().contains("HF_HUB_OFFLINE"));
    let path = online.fetch("a/b", "main", "model.safetensors", &|_| {}).unwrap();
    assert_eq!(fetch(&offline).unwrap(), WEIGHTS);
    fs::write(path, "<html>503 Service Unavailable</html>").unwrap();
    assert_eq!(fetch(&online).unwrap(), WEIGHTS);
    assert_eq!(requests.try_iter().count(), 2);
}
