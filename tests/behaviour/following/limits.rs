//! What is let go, and what is said of it: `--since`, the memory limit and the spool.

use tracetail::base::{SECOND, now};
use tracetail::{Engine, Options, load};

use super::{conversation, follow_with, gzip};
use crate::support::explorer::Explorer;
use crate::support::spans::{Span, lines};
use crate::support::{Folder, assert_has, wait_for};

const HOUR: u64 = 3600 * SECOND;

fn between(span: Span, start: u64, end: u64) -> Span {
    span.with("start_time", start).with("end_time", end)
}

fn request(trace: u64, id: u64, end: u64) -> Span {
    between(
        Span::new(trace, id, 1, "chat", [0, 0]).tokens(100, 10),
        end - 1000,
        end,
    )
}

fn agent(trace: u64, start: u64, end: u64) -> Span {
    between(Span::new(trace, 1, 0, "invoke_agent", [0, 0]), start, end)
}

#[test]
fn since_keeps_a_long_trace_whole_and_leaves_out_one_that_had_ended() {
    let folder = Folder::new();
    let start = now() - 9 * HOUR;
    let early = [
        request(1, 2, start + HOUR),
        request(2, 2, start + HOUR),
        agent(2, start, start + HOUR),
    ];
    folder.write("traces/early", lines(&early));
    folder.write(
        "traces/late",
        lines(&[request(1, 3, now()), agent(1, start, now())]),
    );
    let options = Options {
        since: now() - HOUR,
        ..Options::new([folder.path("traces")])
    };
    let tally = load(&options, |_| {}).unwrap().tally;
    assert_eq!((tally.turns, tally.input_tokens), (1, 200));
    assert!(!tally.is_lower_bound());
}

#[test]
fn a_trace_leaves_a_moving_window_and_is_whole_when_it_goes_on() {
    let folder = Folder::new();
    let engine = follow_with(Options {
        window: Some(HOUR),
        ..Options::new([folder.write("spans", "")])
    });
    let long_ago = now() - HOUR;
    let old = [
        request(1, 2, long_ago),
        agent(1, long_ago - SECOND, long_ago),
    ];
    folder.append(
        "spans",
        lines(&old) + &lines(&[request(2, 2, now()), agent(2, long_ago, now())]),
    );
    wait_for(&engine, "the old trace to leave", |snapshot| {
        snapshot.input.records == 4 && snapshot.tally.spans == 2
    });
    folder.append("spans", lines(&[request(1, 3, now())]));
    wait_for(&engine, "all of it to come back", |snapshot| {
        snapshot.tally.input_tokens == 300
    });
}

#[test]
fn at_the_memory_limit_conversations_go_and_the_totals_stay_exact() {
    let folder = Folder::new();
    let text: String = (1..=600).map(conversation).collect();
    // Any process is past such a limit, so the next look at it makes room.
    let engine = Engine::follow(Options {
        max_memory: Some(1 << 20),
        ..Options::new([folder.write("spans", &text)])
    });
    let mut written = 600;
    let mut snapshot = wait_for(&engine, "the first load", |snapshot| {
        snapshot.tally.spans == 3 * 600
    });
    while snapshot.evicted.conversations == 0 {
        written += 1;
        folder.append("spans", conversation(written));
        snapshot = wait_for(&engine, "the new turn", |snapshot| {
            u64::from(snapshot.tally.spans) == 3 * written
        });
    }
    assert_eq!(snapshot.tally.input_tokens, 100 * written);
    assert_eq!(u64::from(snapshot.authoritative), written);
    Explorer::new([120, 30], Default::default())
        .show(snapshot)
        .has(&["oldest let go", "Problems of the newest"]);
}

#[cfg(unix)]
#[test]
fn a_command_whose_content_is_gone_fails_and_writes_no_file() {
    let folder = Folder::new();
    folder.write("a.gz", gzip(conversation(1)));
    let run = |args: &[&str]| super::run_after(&folder, "export TMPDIR=missing", args);
    for args in [
        &["report", "a.gz", "--where", "hello"][..],
        &["check", "a.gz", "--where", "hello"],
        &["export", "a.gz", "--content", "--out", "rows.jsonl"],
    ] {
        let ran = run(args);
        assert_eq!(ran.status, 2, "{args:?}");
        assert_has(&ran.stderr, &["gone"]);
    }
    assert_eq!(folder.names(), ["a.gz"]);
    assert_eq!(run(&["report", "a.gz"]).status, 0);
}

#[test]
fn a_panic_in_a_worker_is_an_error() {
    let folder = Folder::new();
    folder.write("traces/a.jsonl", conversation(1));
    let options = Options {
        wanted: Some(|_| panic!("on purpose")),
        ..Options::new([folder.path("traces")])
    };
    let error = load(&options, |_| {}).err().unwrap();
    assert_has(&error.to_string(), &["a fault in tracetail itself"]);
}
