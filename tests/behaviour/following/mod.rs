//! Following files, folders and pipes.

#[cfg(unix)]
mod client;
mod folders;
mod grace;
mod limits;
#[cfg(unix)]
mod model;
mod rotation;
#[cfg(unix)]
mod run;
#[cfg(unix)]
mod signals;
mod twins;

#[cfg(unix)]
use std::process::{Child, Command, Stdio};

use tracetail::answer::Detail;
use tracetail::engine::Phase;
use tracetail::{Engine, Options, Snapshot};

use crate::support::wait_for;
#[cfg(unix)]
use crate::support::{Folder, Ran};

fn follow(path: std::path::PathBuf) -> Engine {
    follow_with(Options::new([path]))
}

fn follow_with(options: Options) -> Engine {
    let engine = Engine::follow(options);
    wait_for(&engine, "the first load", |snapshot| {
        snapshot.phase == Phase::Following
    });
    engine
}

/// For each span, whether its record can still be read, after making sure that it is its own.
fn readable(snapshot: &Snapshot) -> Vec<bool> {
    let mut readable = Vec::new();
    for turn in snapshot.turns_by_trace() {
        let analysis = turn.analysis();
        for node in analysis
            .members(turn.index)
            .filter(|node| node.loss.is_none())
        {
            let detail = Detail::of(node, &snapshot.store);
            if let Ok(detail) = &detail {
                let raw = String::from_utf8_lossy(&detail.raw);
                assert!(raw.contains(&turn.trace.id.to_string()));
                assert!(raw.contains(&node.span().id.to_string()));
            }
            readable.push(detail.is_ok());
        }
    }
    readable
}

fn gzip(text: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    std::io::Write::write_all(&mut encoder, text.as_ref()).unwrap();
    encoder.finish().unwrap()
}

/// The three spans of a turn that is a conversation of its own.
fn conversation(number: u64) -> String {
    use crate::support::spans::{lines, turn};
    lines(&turn(&format!("c{number}"), number, 0, "Hello?"))
}

/// The binary, started by a shell after the commands in `setup`.
#[cfg(unix)]
fn command_after(folder: &Folder, setup: &str, args: &[&str]) -> Command {
    let mut command = Command::new("sh");
    command
        .args(["-c", &format!("{setup}\nexec \"$@\""), "-"])
        .arg(env!("CARGO_BIN_EXE_tracetail"))
        .args(args)
        .current_dir(folder.path(""))
        .env_remove("VIRTUAL_ENV")
        .env_remove("XDG_CACHE_HOME")
        .envs(folder.environment())
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    command
}

#[cfg(unix)]
fn run_after(folder: &Folder, setup: &str, args: &[&str]) -> Ran {
    finish(command_after(folder, setup, args).spawn().unwrap())
}

/// Closes its standard input, and waits for its end.
#[cfg(unix)]
fn finish(child: Child) -> Ran {
    let output = child.wait_with_output().unwrap();
    Ran {
        status: output.status.code().unwrap(),
        stdout: String::from_utf8(output.stdout).unwrap(),
        stderr: String::from_utf8(output.stderr).unwrap(),
    }
}
