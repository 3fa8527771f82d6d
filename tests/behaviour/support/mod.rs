//! Inputs, and ways to run the product on them.

pub mod agent;
pub mod explorer;
#[cfg(unix)]
pub mod pty;
pub mod spans;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::Value as Json;
use tracetail::answer::Order;
use tracetail::answer::report::Report;
use tracetail::{Engine, Options, Snapshot};

/// Only a test that has failed waits this long.
pub const PATIENCE: Duration = Duration::from_secs(60);

/// These would lead `--agents` out of a test's home.
const AGENT_FOLDERS: [&str; 5] = [
    "CLAUDE_CONFIG_DIR",
    "CODEX_HOME",
    "GEMINI_CLI_HOME",
    "PI_CODING_AGENT_DIR",
    "PI_CODING_AGENT_SESSION_DIR",
];

pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

pub fn data(path: &str) -> String {
    repository("tests/data").join(path).display().to_string()
}

pub fn demo() -> String {
    data("travel-desk.jsonl")
}

pub fn load(paths: &[impl AsRef<Path>]) -> Snapshot {
    tracetail::load(&Options::new(paths.iter().map(AsRef::as_ref)), |_| {}).unwrap()
}

pub fn report(snapshot: &Snapshot) -> Json {
    let mut bytes = Vec::new();
    tracetail::render::json::write_report(&mut bytes, &Report::of(snapshot, Order::Time)).unwrap();
    serde_json::from_slice(&bytes).unwrap()
}

pub fn wait_for(
    engine: &Engine,
    what: &str,
    is_there: impl Fn(&Snapshot) -> bool,
) -> Arc<Snapshot> {
    let deadline = Instant::now() + PATIENCE;
    loop {
        let snapshot = engine.snapshot();
        if is_there(&snapshot) {
            return snapshot;
        }
        assert!(
            engine.changes.recv_deadline(deadline).is_ok(),
            "{what} never came: {:?} {:?}",
            snapshot.tally,
            snapshot.input
        );
    }
}

pub struct Ran {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    pub fn json(&self) -> Json {
        serde_json::from_str(&self.stdout)
            .unwrap_or_else(|error| panic!("{error}: {}{}", self.stdout, self.stderr))
    }
}

/// A folder to work in, which is the binary's home too.
pub struct Folder(tempfile::TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), bytes).unwrap();
        self.path(name)
    }

    pub fn append(&self, name: &str, bytes: impl AsRef<[u8]>) {
        std::fs::File::options()
            .create(true)
            .append(true)
            .open(self.path(name))
            .unwrap()
            .write_all(bytes.as_ref())
            .unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn names(&self) -> Vec<String> {
        let mut names: Vec<_> = std::fs::read_dir(self.0.path())
            .unwrap()
            .map(|entry| entry.unwrap().file_name().into_string().unwrap())
            .collect();
        names.sort();
        names
    }

    pub fn environment(&self) -> [(&str, PathBuf); 4] {
        [
            ("HOME", self.path("")),
            ("XDG_CONFIG_HOME", self.path("config")),
            ("XDG_STATE_HOME", self.path("state")),
            ("TMPDIR", self.path("")),
        ]
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_tracetail"));
        for variable in AGENT_FOLDERS {
            command.env_remove(variable);
        }
        command
            .args(args)
            .current_dir(self.0.path())
            .envs(self.environment())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        command
    }

    pub fn run(&self, args: &[&str]) -> Ran {
        self.pipe(args, b"")
    }

    pub fn pipe(&self, args: &[&str], input: &[u8]) -> Ran {
        let mut child = self.command(args).spawn().unwrap();
        child.stdin.take().unwrap().write_all(input).unwrap();
        let output = child.wait_with_output().unwrap();
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Ran {
            status: output.status.code().unwrap(),
            stdout,
            stderr,
        }
    }
}

#[track_caller]
pub fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no `{part}` in:\n{text}");
    }
}

#[track_caller]
pub fn assert_lacks(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(!text.contains(part), "`{part}` is in:\n{text}");
    }
}
