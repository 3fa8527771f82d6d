//! What people come to do. Each job takes at most five keys from the opening screen, at 80 by 24.

use ratatui::style::Modifier;
use tracetail::tui::TerminalRequest;

use crate::support::explorer::Explorer;
use crate::support::spans::{lines, turn};
use crate::support::{Folder, assert_has, assert_lacks, data, demo, load};

fn job(paths: &[String], steps: impl FnOnce(&mut Explorer)) -> Explorer {
    let mut explorer = Explorer::open([80, 24], paths);
    steps(&mut explorer);
    assert!(explorer.keys <= 5, "{} keys", explorer.keys);
    explorer
}

fn on_demo(steps: impl FnOnce(&mut Explorer)) -> Explorer {
    job(&[demo()], steps)
}

fn in_showcase(explorer: &mut Explorer) -> &mut Explorer {
    explorer.press("/").type_in("id:4812").press("Enter")
}

#[test]
fn read_turn_n() {
    let folder = Folder::new();
    let spans: Vec<_> = (0..50)
        .flat_map(|at| turn("c1", at + 1, at, &format!("Question **{at}**?")))
        .collect();
    let mut explorer = job(
        &[folder
            .write("spans.jsonl", lines(&spans))
            .display()
            .to_string()],
        |explorer| _ = explorer.press(":").type_in("19").press("Enter t"),
    );
    explorer
        .has(&["Turn 19", "Question 19?", "Certainly."])
        .lacks(&["Question 18", "**"]);
    explorer.press("}").is_on("Turn 20").lacks(&["Turn 19"]);
}

#[test]
fn a_transcript_with_no_content_says_how_to_capture_it() {
    job(&[data("scenarios/authoritative/spans.jsonl")], |explorer| {
        _ = explorer.press("t G").has(&["tracetail run --content"])
    });
}

#[test]
fn see_what_the_model_saw() {
    let mut explorer = on_demo(|explorer| {
        _ = explorer
            .press("m")
            .has(&["system", "tool definitions"])
            .press("o Enter")
    });
    let Some(TerminalRequest::Page(text)) = explorer.requests.pop() else {
        panic!("no page was handed over")
    };
    assert_has(
        &text,
        &["system", "tool definitions", "History", "Response"],
    );
    let mut explorer = on_demo(|explorer| _ = explorer.press("m y j Enter"));
    let Some(TerminalRequest::Copy(text)) = explorer.requests.pop() else {
        panic!("nothing was copied")
    };
    let body: serde_json::Value = serde_json::from_str(&text).unwrap();
    assert_eq!(
        (&body["model"], &body["messages"][0]["role"]),
        (&"gpt-4.1".into(), &"system".into())
    );
}

#[test]
fn find_a_conversation() {
    let explorer = on_demo(|explorer| {
        _ = explorer
            .press("/")
            .type_in("mr448120")
            .has(&["1 /mr448120"])
            .lacks(&["speaking in"])
            .press("Enter n")
            .is_on("trace_bag")
    });
    let [x, y] = explorer.find("MR448120   ");
    assert!(
        explorer.buffer()[(x, y)]
            .modifier
            .contains(Modifier::UNDERLINED)
    );
}

#[test]
fn a_half_typed_query_keeps_the_last_good_list() {
    on_demo(|explorer| {
        _ = explorer
            .press("/")
            .type_in("mode:auth \"")
            .has(&["3 /mode:auth", "not closed"])
            .press("Esc")
            .has(&["speaking in"])
    });
}

#[test]
fn go_to_the_latest_real_failure() {
    on_demo(|explorer| {
        _ = explorer.press("e").is_on("trace_bag").has(&[
            "answered 503",
            "\"tag\": \"MR448120\"",
            "landed in Oslo",
        ])
    });
}

#[test]
fn find_what_burns_money() {
    let mut explorer = on_demo(|explorer| _ = explorer.press("c").has(&["by cost"]));
    assert!(explorer.find("I've landed")[1] < explorer.find("明日")[1]);
    explorer
        .press("5")
        .has(&["the tallest is $", "↓cost", "cached", "gpt-4.1"]);
}

#[test]
fn see_why_a_dashboard_disagrees() {
    on_demo(|explorer| {
        _ = in_showcase(explorer).press("4").has(&[
            "counted    24,962",
            "+ repeated",
            "= naive sum",
            "sums the spans below",
        ])
    });
}

#[test]
fn see_where_the_time_went() {
    on_demo(|explorer| {
        let whole = in_showcase(explorer)
            .press("s 3")
            .has(&["critical path", "model ", "back-off ", "waiting ", "├ 0ms"])
            .lacks(&["back-off 0ms"])
            .screen();
        assert_ne!(explorer.press("+").lacks(&["├ 0ms"]).screen(), whole);
    });
}

#[test]
fn see_who_called_whom() {
    on_demo(|explorer| {
        _ = explorer
            .press("6 z")
            .has(&["agent travel_desk  ×", "search_flights  ×"])
            .press("G")
            .has(&["hands off to billing  ×1"])
    });
}

#[test]
fn compare_two_conversations() {
    on_demo(|explorer| {
        _ = explorer
            .press("x j d")
            .has(&["Comparison", "A  ", "B  ", "B's cost is", "cache rate"])
    });
}

#[test]
fn hand_over_the_evidence() {
    let folder = Folder::new();
    let save = |name: &str, keys| {
        on_demo(|explorer| {
            _ = in_showcase(explorer)
                .press("W")
                .clear_prompt()
                .type_in(&folder.path(name).display().to_string())
                .press(keys)
                .has(&["Saved"])
        });
        folder.read(name)
    };
    assert_has(
        &save("a.md", "Enter"),
        &["# `trip-4812`", "## Turn", "Lisbon", "**cross-family**"],
    );
    assert_has(&save("a.html", "Enter"), &["<html", "Lisbon"]);
    assert_lacks(&save("b.jsonl", "Tab Enter"), &["Lisbon"]);
    assert_eq!(load(&[folder.path("b.jsonl")]).tally.input_tokens, 24_962);
}
