//! Files that rotate, restart and are replaced, and pipes.

use std::fs;

use tracetail::engine::Phase;
use tracetail::{Engine, Options};

use super::{conversation, follow, gzip, readable};
use crate::support::spans::{lines, turn};
use crate::support::{Folder, data, wait_for};

#[test]
fn a_record_that_was_overwritten_is_gone_and_never_another_spans() {
    let folder = Folder::new();
    let engine = follow(folder.write("spans.jsonl", lines(&turn("c1", 1, 0, "First?"))));
    folder.write("spans.jsonl", lines(&turn("c1", 2, 1, "Other?")));
    let snapshot = wait_for(&engine, "the second turn", |snapshot| {
        snapshot.tally.turns == 2 && snapshot.tally.spans == 6
    });
    assert_eq!(readable(&snapshot), [false, false, false, true, true, true]);
    let error = snapshot.store.ensure_no_loss_since(0).unwrap_err();
    assert!(
        error.to_string().contains("spans.jsonl are gone"),
        "{error}"
    );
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

#[test]
fn a_copy_and_truncate_between_two_looks_at_an_empty_file_loses_nothing() {
    let folder = Folder::new();
    let engine = follow(folder.write("spans.jsonl", ""));
    // This is all that is left of it at the second look.
    folder.write("spans.jsonl.1", conversation(1));
    wait_for(&engine, "the backup", |snapshot| snapshot.tally.spans == 3);
}

#[test]
fn a_longer_copy_that_replaces_the_file_is_read_from_where_that_ended() {
    let folder = Folder::new();
    let mut text = conversation(1);
    let engine = follow(folder.write("spans.jsonl", &text));
    for number in 2..=10 {
        text += &conversation(number);
        fs::rename(folder.write(".copy", &text), folder.path("spans.jsonl")).unwrap();
        wait_for(&engine, "the copy", |snapshot| {
            u64::from(snapshot.tally.turns) == number
        });
    }
    let snapshot = engine.snapshot();
    assert_eq!(snapshot.input.records, 30);
    assert_eq!(readable(&snapshot), [true; 30]);
}

#[cfg(target_os = "linux")]
#[test]
fn deleted_files_are_closed() {
    let folder = Folder::new();
    let engine = follow(folder.write("spans.jsonl", ""));
    for number in 1..=30 {
        fs::rename(folder.path("spans.jsonl"), folder.path("spans.jsonl.1")).unwrap();
        folder.write("spans.jsonl", conversation(number));
        wait_for(&engine, "the new file", |snapshot| {
            u64::from(snapshot.tally.turns) == number
        });
    }
    let open = fs::read_dir("/proc/self/fd").unwrap().flatten();
    let targets = open.filter_map(|handle| fs::read_link(handle.path()).ok());
    let ours = targets.filter(|target| target.starts_with(folder.path("")));
    assert!(ours.count() <= 8);
    assert_eq!(readable(&engine.snapshot()), [true; 90]);
}

#[test]
fn a_packed_file_that_grows_after_a_long_rest_is_read_on() {
    let folder = Folder::new();
    for number in 1..=50 {
        folder.write(
            &format!("traces/{number:02}.gz"),
            gzip(conversation(number)),
        );
    }
    let engine = follow(folder.path("traces"));
    folder.append("traces/01.gz", gzip(conversation(51)));
    let snapshot = wait_for(&engine, "the new member", |snapshot| {
        snapshot.tally.turns == 51
    });
    assert_eq!(readable(&snapshot), [true; 153]);
}

#[cfg(unix)]
fn make_fifo(folder: &Folder, name: &str) -> std::path::PathBuf {
    let made = std::process::Command::new("mkfifo")
        .arg(folder.path(name))
        .status();
    assert!(made.unwrap().success());
    folder.path(name)
}

#[cfg(unix)]
#[test]
fn a_fifo_takes_one_writer_after_another() {
    let folder = Folder::new();
    let engine = follow(make_fifo(&folder, "pipe"));
    for number in 1..=3 {
        folder.append("pipe", conversation(number));
        wait_for(&engine, "the next writer", |snapshot| {
            u64::from(snapshot.tally.turns) == number
        });
    }
    assert_eq!(readable(&engine.snapshot()), [true; 9]);
}

#[cfg(unix)]
#[test]
fn a_fifo_that_its_writer_makes_anew_is_read_on() {
    let folder = Folder::new();
    let engine = follow(make_fifo(&folder, "pipe"));
    for number in 1..=2 {
        fs::remove_file(folder.path("pipe")).unwrap();
        make_fifo(&folder, "pipe");
        folder.append("pipe", conversation(number));
        wait_for(&engine, "the new FIFO", |snapshot| {
            u64::from(snapshot.tally.turns) == number
        });
    }
}

#[cfg(unix)]
#[test]
fn a_writer_that_dies_within_a_line_costs_the_next_one_nothing() {
    let folder = Folder::new();
    let engine = follow(make_fifo(&folder, "pipe"));
    folder.append("pipe", &conversation(1)[..100]);
    folder.append("pipe", conversation(2));
    wait_for(&engine, "the next writer", |snapshot| {
        snapshot.tally.spans == 3
    });
}

#[test]
fn a_writer_that_keeps_its_offset_through_a_truncation_is_read_after_the_hole() {
    use std::io::Write;
    let folder = Folder::new();
    let mut file = fs::File::create(folder.path("spans.jsonl")).unwrap();
    file.write_all(conversation(1).as_bytes()).unwrap();
    let engine = follow(folder.path("spans.jsonl"));
    file.set_len(0).unwrap();
    file.write_all(conversation(2).as_bytes()).unwrap();
    wait_for(&engine, "what follows the hole", |snapshot| {
        snapshot.tally.spans == 6
    });
}
