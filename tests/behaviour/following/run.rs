//! What `run` gives its program, and what it leaves behind.

use super::run_after;
use crate::support::{Folder, assert_has, assert_lacks};

#[test]
fn an_opt_out_that_is_overridden_is_named_in_one_line() {
    let setup = "export OTEL_SDK_DISABLED=true OTEL_TRACES_EXPORTER=none";
    let ran = run_after(&Folder::new(), setup, &["run", "--", "true"]);
    let first = ran.stderr.lines().next().unwrap();
    assert_has(
        first,
        &["OTEL_SDK_DISABLED=true", "OTEL_TRACES_EXPORTER=none"],
    );

    let ran = run_after(
        &Folder::new(),
        "export OTEL_SDK_DISABLED=false",
        &["run", "--", "true"],
    );
    assert_lacks(&ran.stderr, &["overriding"]);
}

#[test]
fn a_run_with_no_spans_leaves_no_file() {
    let folder = Folder::new();
    folder.run(&["run", "--", "true"]);
    folder.run(&["run", "--", "./no-such-program"]);
    assert_eq!(
        folder.path("state/tracetail").read_dir().unwrap().count(),
        0
    );

    folder.write("was-there", "");
    folder.run(&["run", "--out", "was-there", "--", "true"]);
    folder.run(&["run", "--out", "new", "--", "true"]);
    assert_eq!(folder.names(), ["state", "was-there"]);
}

/// What a stand-in for a coding agent prints: its arguments and its environment.
fn seen_by(program: &str, flags: &[&str]) -> String {
    let folder = Folder::new();
    folder.write(program, "#!/bin/sh\necho \"$@\"; env");
    let path = format!("./{program}");
    let args = [&["run"], flags, &["--", &path, "own-argument"]].concat();
    run_after(&folder, &format!("chmod +x {path}"), &args).stdout
}

#[test]
fn claude_code_has_its_telemetry_switched_on() {
    assert_has(
        &seen_by("claude", &[]),
        &[
            "CLAUDE_CODE_ENABLE_TELEMETRY=1",
            "OTEL_EXPORTER_OTLP_PROTOCOL=",
        ],
    );
}

#[test]
fn gemini_cli_logs_prompts_only_when_asked() {
    assert_has(
        &seen_by("gemini", &[]),
        &["GEMINI_TELEMETRY_ENABLED=true", "LOG_PROMPTS=false"],
    );
    assert_has(&seen_by("gemini", &["--content"]), &["LOG_PROMPTS=true"]);
}

#[test]
fn codex_gets_its_exporters_before_its_own_arguments() {
    let seen = seen_by("codex", &[]);
    let arguments = seen.lines().next().unwrap();
    assert!(
        arguments.starts_with("--config=otel.exporter=") && arguments.ends_with("} own-argument")
    );
}
