//! The explorer as a process: in a terminal, on pipes, and under signals.

use crate::support::pty::Pty;
use crate::support::spans::{lines, turn};
use crate::support::{Folder, assert_has, assert_lacks, data};

fn with_a_turn() -> Folder {
    let folder = Folder::new();
    folder.write("spans.jsonl", lines(&turn("c1", 1, 0, "First question?")));
    folder
}

#[test]
fn an_appended_turn_appears() {
    let folder = with_a_turn();
    let mut pty = Pty::start(&folder, r#"exec "$0" spans.jsonl"#);
    pty.see("First question?").see("following");
    folder.append("spans.jsonl", lines(&turn("c1", 2, 1, "Second question?")));
    pty.see("Second question?")
        .resize(150, 40)
        .until("a wider screen", |screen| {
            screen
                .cell(38, 149)
                .is_some_and(|cell| cell.contents() == "╯")
        });
    assert_eq!(pty.send("q").is_given_back().status(), 0);
}

#[test]
fn spans_come_through_a_pipe_and_keys_from_the_terminal() {
    let folder = Folder::new();
    let mut pty = Pty::start(
        &folder,
        &format!(
            r#"(echo starting; cat '{}') | "$0" -"#,
            data("formats/python-console.txt")
        ),
    );
    assert_eq!(
        pty.see("2 conversations")
            .see("ended")
            .send("?")
            .see("down, up")
            .send("\x03")
            .is_given_back()
            .status(),
        0
    );
}

#[test]
fn the_terminal_is_given_back_on_a_signal() {
    for signal in ["TERM", "INT", "HUP"] {
        let folder = Folder::new();
        Pty::start(&folder, r#"exec "$0" demo"#)
            .see("Conversations")
            .signal(signal)
            .is_given_back()
            .status();
        assert_eq!(
            folder.names(),
            [""; 0],
            "the demo's file is left after {signal}"
        );
    }
}

#[test]
fn it_suspends_and_resumes() {
    let folder = with_a_turn();
    let mut pty = Pty::start(
        &folder,
        r#"set -m; "$0" spans.jsonl; echo stopped; read line; fg"#,
    );
    pty.see("First question?")
        .send("\x1a")
        .is_given_back()
        .see("stopped")
        .send("\n")
        .see("First question?");
    assert_eq!(pty.send("q").is_given_back().status(), 0);
}

#[test]
fn a_value_goes_to_the_pager_and_to_the_clipboard() {
    let folder = with_a_turn();
    folder.write("pager", r#"cp "$1" seen; echo paging; read line"#);
    let mut pty = Pty::start(&folder, r#"PAGER="sh pager" exec "$0" spans.jsonl"#);
    pty.see("First question?")
        .send("t")
        .see("Turn 0")
        .send("o")
        .see("paging")
        .send("\n")
        .see("Turn 0")
        .send("y")
        .see("Asked the terminal to copy");
    assert!(folder.read("seen").contains("Certainly."));
    assert!(String::from_utf8_lossy(&pty.bytes).contains("\x1b]52;c;"));
    assert_eq!(folder.names(), ["pager", "seen", "spans.jsonl"]);
}

#[test]
fn a_file_that_is_no_trace_ends_the_explorer_with_the_reason() {
    let folder = Folder::new();
    for text in ["model,tokens\ngpt-4o,1200\n", "a,b\n"] {
        folder.write("table.csv", text);
        assert_eq!(
            Pty::start(&folder, r#"exec "$0" table.csv"#)
                .see("no span in any known format")
                .is_given_back()
                .status(),
            2
        );
    }
}

#[test]
fn listening_shows_where_to_send() {
    let folder = Folder::new();
    let mut pty = Pty::start(
        &folder,
        r#"exec "$0" listen --out in.jsonl --http 0 --grpc 0"#,
    );
    pty.see("export OTEL_EXPORTER_OTLP_ENDPOINT=http://127.0.0.1:")
        .send("q")
        .see("Open it with: tracetail in.jsonl");
}

#[test]
fn run_ends_with_the_programs_status_and_guesses_only_if_that_did_not_fail() {
    let folder = Folder::new();
    let failed = folder.run(&[
        "run",
        "--",
        "sh",
        "-c",
        "echo $OTEL_EXPORTER_OTLP_ENDPOINT; exit 7",
    ]);
    assert_eq!(failed.status, 7);
    assert!(failed.stdout.starts_with("http://127.0.0.1:"));
    assert_has(&failed.stderr, &["failed with status 7"]);
    assert_lacks(&failed.stderr, &["likely reasons"]);

    let silent = folder.run(&["run", "--check", "--", "true"]);
    assert_eq!(silent.status, 1);
    assert_has(
        &silent.stderr,
        &[tracetail::receiver::child::NOTHING_ARRIVED],
    );
}

#[test]
fn a_watched_program_that_fails_before_any_span_shows_its_output() {
    let folder = Folder::new();
    folder.write(
        "program",
        "echo first words; seq 100; echo Traceback boom; exit 3",
    );
    let mut pty = Pty::start(&folder, r#"exec "$0" run --watch -- sh program"#);
    pty.see("The program failed")
        .see("Traceback boom")
        .send("g")
        .see("first words");
    pty.send("0").until("one hint for the key", |screen| {
        let text = screen.contents();
        text.contains("0 back") && !text.contains("0 output")
    });
    pty.send("q").see("failed with status 3");
    assert_eq!(pty.status(), 3);
}

#[test]
fn a_watched_program_that_ends_in_silence_is_not_waited_for() {
    let folder = Folder::new();
    let mut pty = Pty::start(&folder, r#"exec "$0" run --watch -- true"#);
    pty.see("The program has ended")
        .send("q")
        .see("likely reasons");
}

#[test]
fn no_turn_is_running_once_the_watched_program_has_ended() {
    let folder = Folder::new();
    folder.write(
        "program",
        "while [ ! -e stop ]; do sleep 0.05; done; exit 1",
    );
    let mut pty = Pty::start(
        &folder,
        r#"exec "$0" run --watch --out run.jsonl -- sh program"#,
    );
    pty.see("No spans yet");
    folder.append("run.jsonl", lines(&turn("c1", 1, 0, "Unfinished?")[..2]));
    pty.see("● running");
    folder.write("stop", "");
    pty.see("exit 1").see("⚠ incomplete");
    pty.until("nothing running", |screen| {
        !screen.contents().contains("running")
    });
    assert_eq!(pty.send("q").status(), 1);
}

#[test]
fn the_start_screen_offers_the_recordings_and_the_logs_that_exist() {
    let folder = Folder::new();
    folder.write(
        "state/tracetail/monday.jsonl",
        lines(&turn("c1", 1, 0, "Recorded?")),
    );
    std::fs::create_dir_all(folder.path(".codex/sessions")).unwrap();
    let script = r#"unset CLAUDE_CONFIG_DIR CODEX_HOME GEMINI_CLI_HOME PI_CODING_AGENT_DIR PI_CODING_AGENT_SESSION_DIR; exec "$0""#;
    let mut pty = Pty::start(&folder, script);
    pty.see("The logs of Codex")
        .see("Recording monday")
        .see("tracetail run --watch");
    pty.send("j\r").see("Recorded?");
    assert_eq!(pty.send("q").is_given_back().status(), 0);
}
