//! What a signal does to a command.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use super::client::{export, post};
use super::{command_after, conversation};
use crate::support::{Folder, PATIENCE};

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

#[test]
fn a_signal_leaves_no_temporary_file() {
    for signal in ["TERM", "HUP", "INT"] {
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
        let deadline = Instant::now() + PATIENCE;
        while folder.names().len() < 3 {
            assert!(Instant::now() < deadline);
            std::thread::sleep(Duration::from_millis(5));
        }
        send(signal, &child);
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
    assert!(child.wait().unwrap().success());
}
