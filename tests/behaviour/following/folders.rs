//! Every file under a path is read in full, or listed with its reason.

use std::fs;

use super::{conversation, follow, gzip, readable};
use crate::support::spans::{lines, turn};
use crate::support::{Folder, load, wait_for};

/// The bare names of the files in a list.
fn names(list: &[(String, String)]) -> Vec<&str> {
    let paths = list.iter().map(|(path, _)| std::path::Path::new(path));
    paths
        .map(|path| path.file_name().unwrap().to_str().unwrap())
        .collect()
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
fn spans_are_found_after_any_amount_of_other_text() {
    let folder = Folder::new();
    let prints = format!("INFO {}\n", "x".repeat(1000)).repeat(1200);
    let engine = follow(folder.write("traces/app.log", prints).with_file_name(""));
    assert_eq!(names(&engine.snapshot().input.passed_over), ["app.log"]);
    folder.append("traces/app.log", conversation(1));
    let snapshot = wait_for(&engine, "the spans", |snapshot| snapshot.tally.spans == 3);
    assert!(snapshot.input.passed_over.is_empty());
    assert_eq!(load(&[folder.path("traces")]).tally.spans, 3);
}

#[test]
fn a_broken_trace_file_is_unreadable_and_other_files_are_only_passed_over() {
    let folder = Folder::new();
    folder.write("traces/good.jsonl", conversation(1));
    folder.write("traces/torn.jsonl", &conversation(2)[..120]);
    folder.write("traces/torn.gz", &gzip(conversation(3))[..20]);
    folder.write("traces/notes.md", "# Notes\n{\"span_id\": ...}\n");
    folder.write("traces/.hidden/a.jsonl", conversation(4));
    let input = load(&[folder.path("traces")]).input;
    assert_eq!(names(&input.unreadable), ["torn.gz", "torn.jsonl"]);
    assert_eq!(
        names(&input.passed_over),
        [".hidden", "notes.md", "torn.gz", "torn.jsonl"]
    );
}

#[test]
fn a_file_that_is_named_as_json_lines_and_is_none_is_unreadable() {
    let folder = Folder::new();
    folder.write("traces/good.jsonl", conversation(1));
    folder.write("traces/stump.jsonl", r#"{"resourceSp"#);
    folder.write("traces/pointer.ndjson.1", "version 1\noid sha256:4d7a\n");
    folder.write("traces/dataset.jsonl", r#"{"question": "Why?"}"#);
    let input = load(&[folder.path("traces")]).input;
    assert_eq!(
        names(&input.unreadable),
        ["pointer.ndjson.1", "stump.jsonl"]
    );
}

#[test]
fn what_could_not_be_read_makes_the_total_a_lower_bound() {
    let folder = Folder::new();
    let is_bound = || load(&[folder.path("traces")]).tally.is_lower_bound();
    folder.write(
        "traces/a.jsonl",
        conversation(1) + "a line of the program's own\n",
    );
    assert!(!is_bound());
    folder.write("traces/b.gz", &gzip(conversation(2))[..20]);
    assert!(is_bound());
    folder.write("traces/b.gz", conversation(2) + &conversation(3)[..120]);
    assert!(is_bound());
}

#[test]
fn zstd_may_begin_with_a_frame_that_is_skipped() {
    let folder = Folder::new();
    let skipped = [0x50, 0x2a, 0x4d, 0x18, 4, 0, 0, 0, 9, 9, 9, 9];
    let frame = zstd::encode_all(conversation(1).as_bytes(), 1).unwrap();
    let path = folder.write("a.zst", [&skipped[..], &frame].concat());
    assert_eq!(load(&[path]).tally.turns, 1);
}

#[cfg(unix)]
#[test]
fn links_are_followed_once_and_one_to_nothing_is_unreadable() {
    use std::os::unix::fs::symlink;
    let folder = Folder::new();
    folder.write("traces/own.jsonl", conversation(1));
    folder.write("elsewhere/folder/a.jsonl", conversation(2));
    folder.write("elsewhere/b.jsonl", conversation(3));
    for (target, link) in [
        ("../elsewhere/folder", "folder"),
        ("../elsewhere/b.jsonl", "file"),
        ("own.jsonl", "twice"),
        (".", "circle"),
        ("nowhere", "dangling"),
    ] {
        symlink(target, folder.path("traces").join(link)).unwrap();
    }
    let engine = follow(folder.path("traces"));
    let input = engine.snapshot().input.clone();
    assert_eq!(
        (input.records, names(&input.unreadable)),
        (9, vec!["dangling"])
    );

    folder.append("elsewhere/b.jsonl", conversation(4));
    folder.write("elsewhere/folder/new.jsonl", conversation(5));
    folder.write("traces/nowhere", conversation(6));
    wait_for(&engine, "what is behind the links", |snapshot| {
        snapshot.input.records == 18 && snapshot.input.unreadable.is_empty()
    });
}

#[test]
fn quiet_files_are_read_on_and_read_back_after_their_folder_is_renamed() {
    let folder = Folder::new();
    for number in 1..=100 {
        folder.write(
            &format!("traces/old/{number:03}.jsonl"),
            conversation(number),
        );
    }
    let half = conversation(101);
    let (first, second) = half.split_at(50);
    folder.append("traces/old/001.jsonl", first);
    let engine = follow(folder.path("traces"));
    fs::rename(folder.path("traces/old"), folder.path("traces/new")).unwrap();
    folder.append("traces/new/001.jsonl", second);
    wait_for(&engine, "the rest of the line", |snapshot| {
        snapshot.tally.turns == 101 && readable(snapshot) == [true; 303]
    });
    assert_eq!(engine.snapshot().input.skipped, 0);
}

#[test]
fn a_folder_that_is_made_again_is_followed_again() {
    let folder = Folder::new();
    folder.write("traces/a.jsonl", conversation(1));
    let engine = follow(folder.path("traces"));
    for number in 2..=4 {
        fs::remove_dir_all(folder.path("traces")).unwrap();
        folder.write("traces/a.jsonl", conversation(number));
        wait_for(&engine, "the new folder", |snapshot| {
            u64::from(snapshot.tally.turns) == number
        });
    }
}

#[cfg(unix)]
#[test]
fn more_files_than_descriptors_are_read_and_searched() {
    let folder = Folder::new();
    for number in 1..=200 {
        folder.write(&format!("traces/{number}.jsonl"), conversation(number));
    }
    let args = ["report", "traces", "--json", "--totals", "--where", "hello"];
    let ran = super::run_after(&folder, "ulimit -n 100", &args);
    assert_eq!(ran.json()["totals"]["conversations"], 200);
}
