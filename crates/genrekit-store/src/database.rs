//! An SQLite file with a connection for each thread that uses it.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use rusqlite::{Connection, ErrorCode};

/// How long to wait for another program's write.
const PATIENCE: Duration = Duration::from_secs(30);

#[derive(Debug)]
pub(crate) struct Database {
    pub path: PathBuf,
    /// The statements that each new connection runs.
    set_up: &'static str,
    idle: Mutex<Vec<Connection>>,
}

impl Database {
    /// The file is created or opened when it is first used.
    pub fn new(path: PathBuf, set_up: &'static str) -> Self {
        Self { path, set_up, idle: Mutex::default() }
    }

    pub fn run<T>(
        &self,
        work: impl FnOnce(&Connection) -> rusqlite::Result<T>,
    ) -> rusqlite::Result<T> {
        let idle = || self.idle.lock().unwrap_or_else(PoisonError::into_inner);
        let connection = idle().pop();
        let connection = connection.map_or_else(|| self.connect(), Ok)?;
        let outcome = work(&connection);
        idle().push(connection);
        outcome
    }

    fn connect(&self) -> rusqlite::Result<Connection> {
        let (connection, start) = (Connection::open(&self.path)?, Instant::now());
        connection.busy_timeout(PATIENCE)?;
        // SQLite does not wait while another program turns on the write-ahead log.
        loop {
            match connection.execute_batch(self.set_up) {
                Err(error)
                    if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy)
                        && start.elapsed() < PATIENCE =>
                {
                    std::thread::sleep(Duration::from_millis(5));
                }
                outcome => return outcome.map(|()| connection),
            }
        }
    }
}

/// The folder that an environment variable names, or else `name` under `standard`.
pub(crate) fn folder(variable: &str, standard: Option<PathBuf>, name: &str) -> Option<PathBuf> {
    let named = std::env::var_os(variable).filter(|folder| !folder.is_empty());
    named.map(PathBuf::from).or_else(|| Some(standard?.join(name)))
}

/// Creates a folder that only its owner can read, since the databases describe their music.
pub(crate) fn create_private(folder: &Path) -> std::io::Result<()> {
    let mut builder = std::fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder)
}
