//! What `run` gives its program, and what it leaves behind.

use std::io::{BufRead, BufReader};

use super::client::{export, post};
use super::{command_after, finish, run_after};
use crate::support::pty::Pty;
use crate::support::{Folder, Ran, assert_has, assert_lacks};

/// Runs a program that only waits, while `act` sends to its endpoint for it.
fn record(folder: &Folder, flags: &[&str], act: impl FnOnce(&str)) -> Ran {
    let program = ["--", "sh", "-c", "echo $OTEL_EXPORTER_OTLP_ENDPOINT; cat"];
    let args = [&["run"], flags, &program].concat();
    let mut child = command_after(folder, "", &args).spawn().unwrap();
    let mut printed = BufReader::new(child.stdout.as_mut().unwrap()).lines();
    act(printed
        .next()
        .unwrap()
        .unwrap()
        .trim_start_matches("http://"));
    finish(child)
}

#[test]
fn a_run_is_summed_up_without_the_runs_before_it() {
    let folder = Folder::new();
    folder.write("spans", export(1) + "\n" + &export(2));
    let ran = record(&folder, &["--out", "spans", "--check"], |address| {
        post(address, &export(3));
    });
    assert_eq!(ran.status, 0, "{}", ran.stderr);
    assert_has(&ran.stderr, &["1 conversation", "tracetail spans"]);
}

#[test]
fn a_refused_export_fails_the_check() {
    let act = |address: &str| {
        assert_eq!(post(address, &export(1)), 200);
        assert_eq!(post(address, &export(2)[..40]), 400);
    };
    let ran = record(&Folder::new(), &["--check"], act);
    assert_eq!(ran.status, 1);
    assert_has(&ran.stderr, &["1 request refused"]);
    assert_eq!(
        record(&Folder::new(), &["--check", "--allow-skipped"], act).status,
        0
    );
}

#[test]
fn an_expectation_is_checked_without_being_asked_twice() {
    let ran = record(&Folder::new(), &["--always", "tool=search"], |address| {
        post(address, &export(1));
    });
    assert_eq!(ran.status, 1);
    assert_has(&ran.stderr, &["always tool=search"]);
}

#[test]
fn a_missing_baseline_shows_before_the_program_runs() {
    let folder = Folder::new();
    let ran = folder.run(&[
        "run",
        "--baseline",
        "missing",
        "--max-increase",
        "cost=20%",
        "--",
        "touch",
        "ran",
    ]);
    assert_eq!(ran.status, 2);
    assert!(folder.names().is_empty());
}

#[test]
fn a_check_does_not_pass_on_what_a_rotation_has_left() {
    let folder = Folder::new();
    let ran = record(&folder, &["--out", "spans", "--check"], |address| {
        post(address, &export(1));
        std::fs::rename(folder.path("spans"), folder.path("spans.1")).unwrap();
        post(address, &export(2));
    });
    assert_eq!(ran.status, 1);
    assert_has(&ran.stderr, &["2 spans received, but not all"]);
}

#[test]
fn log_records_alone_are_something_that_arrived() {
    let logs = r#"{"resourceLogs": [{"scopeLogs": [{"logRecords": [{"eventName": "started"}]}]}]}"#;
    let ran = record(&Folder::new(), &[], |address| {
        post(address, logs);
    });
    assert_has(&ran.stderr, &["1 log record received"]);
    assert_lacks(&ran.stderr, &["No spans arrived"]);
}

/// The variables of a Python in whose environment a package is installed.
fn seen_with(package: &str) -> String {
    let folder = Folder::new();
    folder.write("venv/bin/python", "#!/bin/sh\nenv");
    let record = format!("venv/lib/python3.15/site-packages/{package}-1.0.dist-info/RECORD");
    folder.write(&record, "");
    let setup = "chmod +x venv/bin/python; PATH=$PWD/venv/bin:$PATH";
    run_after(&folder, setup, &["run", "--content", "--", "python"]).stdout
}

#[test]
fn content_is_switched_on_as_the_installed_library_spells_it() {
    assert_has(&seen_with("openlit"), &["CAPTURE_MESSAGE_CONTENT=true"]);
    assert_has(&seen_with("openai"), &["CAPTURE_MESSAGE_CONTENT=SPAN_ONLY"]);
}

#[test]
fn mlflows_tracing_package_gets_no_endpoint_for_metrics() {
    let expected = ["OTLP_ENDPOINT=\n", "OTLP_TRACES_ENDPOINT=http"];
    assert_has(&seen_with("mlflow_tracing"), &expected);
}

#[test]
fn the_program_keeps_its_own_limit_of_open_files() {
    let args = ["run", "--", "sh", "-c", "ulimit -n"];
    assert_eq!(
        run_after(&Folder::new(), "ulimit -Sn 123", &args).stdout,
        "123\n"
    );
}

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

/// `run --watch` on a terminal, with a program that tells its endpoint and then runs `rest`.
fn watching(folder: &Folder, rest: &str) -> Pty {
    folder.write(
        "program",
        format!("echo $OTEL_EXPORTER_OTLP_ENDPOINT >endpoint; echo it speaks; {rest}"),
    );
    let mut terminal = Pty::start(folder, "exec $0 run --watch -- sh program");
    terminal
        .see("sh program")
        .send("0")
        .see("it speaks")
        .send("0");
    terminal
}

#[test]
fn watch_shows_spans_and_output_and_keeps_the_exit_status() {
    let folder = Folder::new();
    let mut terminal = watching(&folder, "exit 7");
    post(
        folder.read("endpoint").trim().trim_start_matches("http://"),
        &export(1),
    );
    terminal.see("1 conversation").send("q");
    terminal.see("Open it with").see("it speaks");
    assert_eq!(terminal.status(), 7);
}

#[test]
fn leaving_the_explorer_interrupts_the_program() {
    let folder = Folder::new();
    let program = "trap 'exit 3' INT; echo and waits; while :; do sleep 1; done";
    let mut terminal = watching(&folder, program);
    terminal
        .send("0")
        .see("and waits")
        .send("q")
        .see("Stopping the program");
    assert_eq!(terminal.status(), 3);
}
