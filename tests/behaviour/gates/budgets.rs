//! `--baseline` with `--max-increase`.

use serde_json::{Value as Json, json};

use super::{folder_with, turn, verdict_in};
use crate::support::spans::{Span, lines};
use crate::support::{Folder, assert_has};

/// The baseline `old` has one conversation of one request and one call.
fn folder_with_baseline(run: &[Span]) -> Folder {
    let folder = folder_with(run);
    folder.write("old", lines(&turn("old", 9, 0, &[&["look"]])));
    folder
}

#[track_caller]
fn verdict(folder: &Folder, baseline: &str, allowance: &str) -> Json {
    verdict_in(
        folder,
        &["--baseline", baseline, "--max-increase", allowance],
    )
}

/// Half as dear again as the baseline, on average.
fn dearer() -> Vec<Span> {
    [
        turn("same", 1, 0, &[&["look"]]),
        turn("twice", 2, 0, &[&["look"], &["look"]]),
    ]
    .concat()
}

#[test]
fn a_budget_is_for_the_average_conversation() {
    let folder = folder_with_baseline(&dearer());
    for (allowance, passes) in [
        ("cost=49%", false),
        ("cost=50%", true),
        ("tokens=+500", false),
        ("tokens=+1k", true),
        ("calls=20%", false),
        ("duration=0%", true),
        ("failures=0", true),
    ] {
        assert_eq!(
            verdict(&folder, "old", allowance)["passed"],
            passes,
            "{allowance}"
        );
    }
}

#[test]
fn a_broken_budget_names_the_conversations_above_it() {
    let verdict = verdict(&folder_with_baseline(&dearer()), "old", "cost=20%");
    assert_eq!(verdict["conversations"], json!(["twice"]));
    assert_has(&verdict["summary"].to_string(), &["+50.0%"]);
}

#[test]
fn a_saved_report_serves_as_its_traces_do() {
    let folder = folder_with_baseline(&dearer());
    let report = folder.run(&["report", "old", "--json"]).json();
    let utf16 = format!("\u{feff}{report:#}");
    folder.write("compact", report.to_string());
    folder.write(
        "utf16",
        Vec::from_iter(utf16.encode_utf16().flat_map(u16::to_le_bytes)),
    );
    let expected = verdict(&folder, "old", "cost=20%");
    for saved in ["compact", "utf16"] {
        assert_eq!(verdict(&folder, saved, "cost=20%"), expected);
    }
}

#[test]
fn a_report_of_the_first_release_serves_for_all_but_duration() {
    let folder = folder_with_baseline(&dearer());
    let totals = json!({"conversations": 1, "cost_usd": 1.0, "input_tokens": 9, "output_tokens": 9,
        "tool_calls": 1, "failures": 0, "is_lower_bound": false, "unpriced": 0});
    folder.write("saved", json!({"schema": 1, "totals": totals}).to_string());
    assert_eq!(verdict(&folder, "saved", "cost=0%")["passed"], true);
    assert_eq!(
        verdict(&folder, "saved", "duration=20%")["summary"],
        "the baseline has no durations"
    );
}

#[test]
fn a_budget_on_an_unpriced_model_fails_with_that_reason() {
    let mut run = dearer();
    run[1].0["gen_ai.request.model"] = "home-made".into();
    let folder = folder_with_baseline(&run);
    let of_cost = verdict(&folder, "old", "cost=900%");
    assert_has(&of_cost["summary"].to_string(), &["unpriced"]);
    assert_eq!(of_cost["conversations"], json!(["same"]));
    assert_eq!(verdict(&folder, "old", "tokens=900%")["passed"], true);
}

#[test]
fn a_budget_on_a_lower_bound_fails_with_that_reason() {
    let mut run = dearer();
    run.push(Span::new(1, 9, 1, "chat", [1500, 1600]));
    let verdict = verdict(&folder_with_baseline(&run), "old", "tokens=900%");
    assert_has(&verdict["summary"].to_string(), &["lower bound"]);
}

#[test]
fn a_run_whose_requests_are_no_longer_traced_is_not_cheaper() {
    let verdict = verdict(
        &folder_with_baseline(&turn("c", 1, 0, &[])),
        "old",
        "cost=20%",
    );
    assert_eq!(verdict["passed"], false);
}

#[test]
fn a_budget_that_is_not_whole_is_refused() {
    let folder = folder_with_baseline(&dearer());
    for (options, cause) in [
        ("--baseline old", "--max-increase"),
        ("--max-increase cost=20%", "--baseline"),
        ("--baseline old --max-increase cost=20", "`20%`"),
        ("--baseline old --max-increase price=20%", "none of cost"),
        ("--baseline lost --max-increase cost=20%", "baseline lost"),
    ] {
        let ran = folder.run(&Vec::from_iter(
            ["check", "run"].into_iter().chain(options.split(' ')),
        ));
        assert_eq!(ran.status, 2);
        assert_has(&ran.stderr, &[cause]);
    }
}
