//! What a signal does to a command.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use super::client::{export, post};
use super::{command_after, conversation, run_after};
use crate::support::{Folder, PATIENCE, demo};

fn send(signal: &str, child: &Child) {
    let script = format!("kill -{signal} {}", child.id());
    assert!(
        Command::new("sh")
            .args(["-c", &script])
            .status()
            .unwrap()
            .success()
    );
}

/// Kills the child if it never comes to that.
fn wait_until(child: &mut Child, mut is_done: impl FnMut(&mut Child) -> bool) {
    let deadline = Instant::now() + PATIENCE;
    while !is_done(child) {
        if Instant::now() > deadline {
            child.kill().ok();
            panic!("waited in vain");
        }
        std::thread::sleep(Duration::from_millis(5));
    }
}

fn has_ended(child: &mut Child) -> bool {
    child.try_wait().unwrap().is_some()
}

#[test]
fn a_signal_leaves_no_temporary_file() {
    // A hangup would be ignored where the tests run under `nohup`.
    for signal in ["TERM", "INT"] {
        let folder = Folder::new();
        folder.write("spans", conversation(1));
        // With nobody reading the FIFO, the command waits with one of its outputs begun.
        let args = [
            "split",
            "spans",
            "--accepted",
            "out",
            "--dead-letter",
            "pipe",
        ];
        let mut child = command_after(&folder, "mkfifo pipe", &args)
            .spawn()
            .unwrap();
        wait_until(&mut child, |_| folder.names().len() == 3);
        send(signal, &child);
        wait_until(&mut child, has_ended);
        assert!(!child.wait().unwrap().success());
        assert_eq!(folder.names(), ["pipe", "spans"]);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn listen_outlives_a_hangup_under_nohup() {
    let folder = Folder::new();
    let args = ["listen", "--http", "0", "--grpc", "0", "--out", "spans"];
    let mut child = command_after(&folder, "trap '' HUP", &args)
        .spawn()
        .unwrap();
    let mut said = BufReader::new(child.stderr.take().unwrap()).lines();
    let greeting = said.next().unwrap().unwrap();
    let address = greeting
        .split(' ')
        .find(|word| word.starts_with("127."))
        .unwrap();
    send("HUP", &child);
    // Longer than it takes to end.
    std::thread::sleep(Duration::from_millis(300));
    assert_eq!(post(address, &export(1)), 200);
    send("TERM", &child);
    wait_until(&mut child, has_ended);
    assert!(child.wait().unwrap().success());
}

#[test]
fn a_limit_on_the_size_of_files_is_an_error_and_leaves_no_temporary_file() {
    let folder = Folder::new();
    let args = ["export", &demo(), "--content", "--out", "big.csv"];
    assert_eq!(run_after(&folder, "ulimit -f 1", &args).status, 2);
    assert_eq!(folder.names(), [""; 0]);
}
