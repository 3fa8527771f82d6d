//! Logs that are followed while they are written.

use tracetail::engine::Phase;
use tracetail::{Engine, Options, Snapshot};

use super::transcript::Transcript;
use super::{lines, recording};
use crate::support::{Folder, load, report, wait_for};

fn running_turns(snapshot: &Snapshot) -> usize {
    let turns = snapshot.turns_by_trace().into_iter();
    turns.filter(|turn| turn.is_running).count()
}

#[test]
fn a_prompt_a_call_in_flight_and_its_result_show_as_they_are_written() {
    let folder = Folder::new();
    let engine = Engine::follow(Options::new([folder.write("a.jsonl", "")]));
    wait_for(&engine, "the start", |now| now.phase == Phase::Following);
    let mut session = Transcript::new("a");
    let append =
        |row: &serde_json::Value| folder.append("a.jsonl", lines(std::slice::from_ref(row)));

    append(session.prompt("Test it"));
    wait_for(&engine, "the prompt", |now| running_turns(now) == 1);
    append(session.call("m1", [100, 10], "pytest", "Bash"));
    let snapshot = wait_for(&engine, "the call", |now| now.tally.tool_calls == 1);
    assert_eq!((running_turns(&snapshot), snapshot.tally.failures), (1, 0));
    append(session.result("pytest", "Exit code 1"));
    wait_for(&engine, "the result", |now| now.tally.failures == 1);
    append(session.answer("m2", [200, 10], "It fails."));
    let snapshot = wait_for(&engine, "the answer", |now| now.tally.tokens() == 320);
    assert_eq!(running_turns(&snapshot), 0);
}

/// Writes a recording's files in random pieces, all at once, while they are followed.
fn follows_to_the_same_report(name: &str) {
    let (source, folder) = (recording(name), Folder::new());
    let mut files = Vec::new();
    for file in walkdir::WalkDir::new(&source).into_iter().flatten() {
        if file.file_type().is_file() {
            let name = file.path().strip_prefix(&source).unwrap().display();
            files.push((format!("logs/{name}"), std::fs::read(file.path()).unwrap()));
            folder.write(&format!("logs/{name}"), "");
        }
    }
    files.sort();
    let engine = Engine::follow(Options {
        grace: 0,
        ..Options::new([folder.path("logs")])
    });
    let mut random = fastrand::Rng::with_seed(14);
    while !files.is_empty() {
        let chosen = random.usize(..files.len());
        let (name, rest) = &mut files[chosen];
        let length = random.usize(1..8000).min(rest.len());
        folder.append(name, rest.drain(..length));
        if rest.is_empty() {
            files.remove(chosen);
        }
        engine
            .changes
            .recv_timeout(std::time::Duration::from_millis(5))
            .ok();
    }
    let wanted = report(&load(&[folder.path("logs")]))["conversations"].take();
    wait_for(&engine, "the same report", |now| {
        report(now)["conversations"] == wanted
    });
}

#[test]
fn claude_code_followed_equals_loaded() {
    follows_to_the_same_report("claude-code/own-logs/projects");
}

#[test]
fn codex_followed_equals_loaded() {
    follows_to_the_same_report("codex/own-logs/sessions");
}

#[test]
fn gemini_cli_followed_equals_loaded() {
    follows_to_the_same_report("gemini-cli/own-logs/tmp");
}

#[test]
fn pi_followed_equals_loaded() {
    follows_to_the_same_report("pi/own-logs/sessions");
}
