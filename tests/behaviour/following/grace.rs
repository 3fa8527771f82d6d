//! Turns that are still running.

use tracetail::engine::Phase;
use tracetail::{Engine, Mode, Options};

use super::follow;
use crate::support::spans::{Span, lines, turn};
use crate::support::{Folder, wait_for};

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
