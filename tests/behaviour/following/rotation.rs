//! Files that grow, rotate and restart, and turns that are still running.

use fastrand::Rng;
use tracetail::answer::Detail;
use tracetail::engine::Phase;
use tracetail::{Engine, Mode, Options, Snapshot};

use crate::support::spans::{Span, lines, turn};
use crate::support::{Folder, data, wait_for};

fn follow(path: std::path::PathBuf) -> Engine {
    let engine = Engine::follow(Options::new([path]));
    wait_for(&engine, "the first load", |snapshot| {
        snapshot.phase == Phase::Following
    });
    engine
}

/// For each span, whether its record can still be read, after making sure that it is its own.
fn readable(snapshot: &Snapshot) -> Vec<bool> {
    let of_turn = |turn: &&std::sync::Arc<tracetail::Turn>| {
        let analysis = turn.analysis();
        let spans = analysis
            .members(turn.index)
            .filter(|site| site.loss.is_none());
        let check = |site: tracetail::trace::NodeRef<'_>| {
            let raw = Detail::of(site, &snapshot.store)
                .map(|detail| String::from_utf8(detail.raw).unwrap());
            raw.inspect(|raw| {
                assert!(
                    raw.contains(&turn.trace.id.to_string())
                        && raw.contains(&site.span().id.to_string())
                )
            })
            .is_ok()
        };
        spans.map(check).collect::<Vec<_>>()
    };
    snapshot.turns_by_trace().iter().flat_map(of_turn).collect()
}

#[test]
fn no_span_is_lost_or_counted_twice_through_writes_rotations_and_restarts() {
    for seed in 0..12 {
        let (mut rng, folder, name) = (Rng::with_seed(seed), Folder::new(), "spans.jsonl");
        let engine = follow(folder.path(name));
        let (mut written, mut torn) = (0, 0);
        let caught_up = |written: u32, torn: u64| {
            wait_for(
                &engine,
                &format!("span {written} of seed {seed}"),
                |snapshot| snapshot.tally.spans == written && snapshot.input.skipped == torn,
            )
        };
        for step in 1..=40 {
            let text = lines(&turn("c1", step, step, "Next?"));
            if rng.u8(..8) == 0 {
                // A writer died in the middle of a line.
                folder.append(name, format!("{}\n", &text[..rng.usize(60..120)]));
                torn += 1;
            }
            let (first, second) = text.as_bytes().split_at(rng.usize(..text.len()));
            [first, second]
                .into_iter()
                .for_each(|part| folder.append(name, part));
            written += 3;
            let backup = folder.path(&format!("{name}.{step}"));
            match rng.u8(..8) {
                0 => std::fs::rename(folder.path(name), backup).unwrap(),
                // What is destroyed before it is read cannot be had, so these wait.
                kind @ 1..=3 => {
                    folder.append(name, "");
                    caught_up(written, torn);
                    match kind {
                        1 => std::fs::remove_file(folder.path(name)).unwrap(),
                        2 if torn == 0 => drop((
                            std::fs::copy(folder.path(name), backup),
                            folder.write(name, ""),
                        )),
                        _ => drop(folder.write(name, "")),
                    }
                }
                _ => {}
            }
        }
        folder.append(name, "");
        let snapshot = caught_up(written, torn);
        assert_eq!(
            (snapshot.tally.turns, snapshot.tally.input_tokens),
            (40, 4000),
            "seed {seed}"
        );
        assert_eq!(readable(&snapshot), vec![true; 120], "seed {seed}");
    }
}

#[test]
fn a_record_that_was_overwritten_is_gone_and_never_another_spans() {
    let folder = Folder::new();
    let engine = follow(folder.write("spans.jsonl", lines(&turn("c1", 1, 0, "First?"))));
    folder.write("spans.jsonl", lines(&turn("c1", 2, 1, "Other?")));
    let snapshot = wait_for(&engine, "the second turn", |snapshot| {
        snapshot.tally.turns == 2 && snapshot.tally.spans == 6
    });
    assert_eq!(readable(&snapshot), [false, false, false, true, true, true]);
    assert_eq!(
        tracetail::answer::Filter::parse("first")
            .unwrap()
            .apply(&snapshot)
            .1,
        3
    );
}

#[test]
fn new_files_join_a_folder_and_others_are_passed_over() {
    let folder = Folder::new();
    folder.write("traces/notes.txt", "no trace at all\n");
    let engine = follow(folder.path("traces"));
    folder.write("traces/today/a.jsonl", lines(&turn("c1", 1, 0, "Hello?")));
    let snapshot = wait_for(&engine, "the new file", |snapshot| {
        snapshot.tally.spans == 3
    });
    assert_eq!(
        (snapshot.input.skipped, snapshot.input.passed_over.len()),
        (0, 1)
    );
    assert!(snapshot.input.passed_over[0].0.ends_with("notes.txt"));
}

#[test]
fn a_turn_runs_until_its_agent_arrives() {
    let (folder, spans) = (Folder::new(), turn("c1", 1, 0, "Hello?"));
    let engine = follow(folder.write("spans.jsonl", ""));
    folder.append("spans.jsonl", lines(&spans[..2]));
    let running = wait_for(&engine, "the children", |snapshot| {
        snapshot.tally.spans == 2
    });
    assert_eq!(
        (
            running.tally.running,
            running.tally.orphans,
            running.advisory
        ),
        (1, 0, 0)
    );
    folder.append("spans.jsonl", lines(&spans[2..]));
    let ended = wait_for(&engine, "the agent", |snapshot| snapshot.tally.spans == 3);
    let conversations: Vec<_> = ended
        .newest_first()
        .map(|conversation| (conversation.key.to_string(), conversation.mode()))
        .collect();
    assert_eq!(
        (ended.tally.running, conversations),
        (0, vec![("c1".to_owned(), Mode::Authoritative)])
    );
}

#[test]
fn an_old_crash_is_an_orphan_at_once_and_a_late_parent_heals_it() {
    let (folder, spans) = (Folder::new(), turn("c1", 1, 0, "Hello?"));
    let engine = follow(folder.write("spans.jsonl", lines(&spans[..2])));
    assert_eq!(
        (engine.snapshot().tally.orphans, engine.snapshot().advisory),
        (2, 1)
    );
    folder.append("spans.jsonl", lines(&spans[2..]));
    wait_for(&engine, "the healed turn", |snapshot| {
        snapshot.tally.orphans == 0 && snapshot.authoritative == 1 && snapshot.advisory == 0
    });
}

#[test]
fn the_grace_ends_by_itself_unless_a_tool_is_awaited() {
    let folder = Folder::new();
    let engine = Engine::follow(Options {
        grace: 20_000_000,
        ..Options::new([folder.write("spans.jsonl", "")])
    });
    wait_for(&engine, "the first load", |snapshot| {
        snapshot.phase == Phase::Following
    });
    let asking = Span::new(1, 2, 1, "chat", [0, 5])
        .with("gen_ai.response.finish_reasons", vec!["tool_calls"]);
    folder.append(
        "spans.jsonl",
        lines(&[asking, Span::new(2, 2, 1, "chat", [0, 5])]),
    );
    let snapshot = wait_for(&engine, "the orphan", |snapshot| snapshot.tally.orphans > 0);
    assert_eq!((snapshot.tally.orphans, snapshot.tally.running), (1, 1));
}

#[test]
fn a_log_that_is_written_anew_is_not_counted_twice() {
    let (folder, log) = (
        Folder::new(),
        std::fs::read_to_string(data("corpus/strands/events.jsonl")).unwrap(),
    );
    let options = Options {
        events: vec![folder.write("events", &log)],
        grace: 0,
        ..Options::new([data("corpus/strands/spans.jsonl")])
    };
    let engine = Engine::follow(options);
    wait_for(&engine, "the first load", |snapshot| {
        snapshot.phase == Phase::Following
    });
    std::fs::rename(
        folder.write(
            "new",
            log + r#"{"conversation_id": "extra", "event": "turn"}"#,
        ),
        folder.path("events"),
    )
    .unwrap();
    let snapshot = wait_for(&engine, "the new row", |snapshot| snapshot.advisory == 3);
    assert_eq!(
        snapshot
            .tally
            .count(|mark| mark.rule.code == "runtime-drift"),
        1
    );
}
