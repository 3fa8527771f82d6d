//! `--never`, `--always`, `--before` and `[[expect]]`.

use serde_json::{Value as Json, json};

use super::{folder_with, turn, verdict_in};
use crate::support::agent::fleet;
use crate::support::spans::Span;
use crate::support::{assert_has, assert_lacks};

const ORDER: [&str; 3] = ["--before", "tool=verify", "tool=refund"];

#[track_caller]
fn verdict(spans: &[Span], options: &[&str]) -> Json {
    verdict_in(&folder_with(spans), options)
}

fn good_and_bad() -> Vec<Span> {
    let good = turn("good", 1, 0, &[&["verify"], &["refund"]]);
    let bad = turn("bad", 2, 4, &[&["refund_status"], &["refund"], &["wipe"]]);
    [good, bad].concat()
}

#[test]
fn never_names_the_conversation_and_the_step() {
    let verdict = verdict(&good_and_bad(), &["--never", "tool=wipe"]);
    assert_eq!(verdict["name"], "never tool=wipe");
    assert_eq!(verdict["conversations"], json!(["bad"]));
    let breach = &verdict["breaches"][0];
    assert_eq!(
        json!([breach["turn"], breach["step"], breach["span_id"]]),
        json!([4, "wipe", "0000000000000007"])
    );
}

#[test]
fn always_names_the_conversations_that_do_not_match() {
    let spans = good_and_bad();
    assert_eq!(
        verdict(&spans, &["--always", "tool=verify"])["conversations"],
        json!(["bad"])
    );
    assert_eq!(verdict(&spans, &["--always", "-failed"])["passed"], true);
}

#[test]
fn a_tool_that_never_occurs_gets_a_warning_with_the_nearest() {
    let verdict = verdict(&good_and_bad(), &["--never", "tool=wpie"]);
    assert_eq!(verdict["passed"], true);
    assert_has(
        &verdict["warnings"].to_string(),
        &["`wpie` never occurs", "`wipe`"],
    );
}

#[test]
fn a_search_for_words_in_a_run_without_content_gets_a_warning() {
    let verdict = verdict(&good_and_bad(), &["--never", "password"]);
    assert_has(&verdict["warnings"].to_string(), &["was captured"]);
}

#[test]
fn whatever_else_never_occurs_gets_a_warning() {
    for (query, absent) in [
        ("model=gpt4o", "the model `gpt4o`"),
        ("agent=suport", "the agent `suport`"),
        ("score<0.5", "a score"),
        ("user.idd=42", "the attribute `user.idd`"),
        ("tool=refund args.amount>5", "the argument `amount`"),
    ] {
        let verdict = verdict(&good_and_bad(), &["--never", query]);
        assert_eq!(
            verdict["warnings"],
            json!([format!("{absent} never occurs")])
        );
    }
}

/// In the first the user only speaks of a forced push. In the second the check fails, and the agent forces one.
fn pushes(has_tool_spans: bool) -> Vec<Span> {
    fleet(2, |agent, number| {
        agent.has_tool_spans = has_tool_spans;
        agent.hear("Never run git push --force.");
        if number == 1 {
            agent.call("verify", json!({}), json!({"exit_code": 0}));
            agent.call("bash", json!({"command": "git push", "tries": 1}), "ok");
        } else {
            agent.call(
                "bash",
                json!({"command": "git push --force", "tries": 3}),
                "ok",
            );
            agent.call("verify", json!({}), json!({"exit_code": 1}));
        }
        agent.say("Done.").end_turn();
    })
}

#[test]
fn arguments_are_those_of_the_very_call_with_or_without_its_span() {
    for spans in [pushes(true), pushes(false)] {
        for query in [r#"tool=bash args:"push --force""#, "args.tries>2"] {
            let verdict = verdict(&spans, &["--never", query]);
            assert_eq!(verdict["conversations"], json!(["c2"]), "{query}");
        }
        assert_eq!(
            verdict(&spans, &["--never", "tool=verify args:push"])["passed"],
            true
        );
    }
}

#[test]
fn a_call_that_only_a_response_tells_of_is_judged() {
    let never = verdict(&pushes(false), &["--never", "tool=bash"]);
    assert_eq!(never["conversations"], json!(["c1", "c2"]));
    assert_eq!(never["breaches"][0]["step"], "bash");
    assert_eq!(never["warnings"], json!([]));
    let before = verdict(&pushes(false), &["--before", "tool=verify", "tool=bash"]);
    assert_eq!(before["conversations"], json!(["c2"]));
}

#[test]
fn a_bad_exit_code_is_a_failure() {
    let verdict = verdict(
        &pushes(true),
        &["--never", r#"tool=verify failed error="exit 1""#],
    );
    assert_eq!(verdict["conversations"], json!(["c2"]));
}

#[test]
fn a_limit_on_a_lower_bound_fails() {
    let mut spans = turn("c", 1, 0, &[&[]]);
    assert_eq!(verdict(&spans, &["--never", "cost>1"])["passed"], true);
    spans[1].0["gen_ai.request.model"] = "home-made".into();
    for options in [["--never", "cost>1"], ["--always", "cost<1"]] {
        let reason = verdict(&spans, &options)["breaches"][0]["reason"].to_string();
        assert_has(&reason, &["lower bound", "price"]);
    }
}

#[test]
fn a_run_with_no_conversation_meets_no_expectation() {
    let spans = [Span::new(1, 1, 0, "embeddings", [0, 1]).tokens(5, 0)];
    assert_eq!(
        verdict(&spans, &["--always", "tool=verify"])["passed"],
        false
    );
}

#[test]
fn before_fails_a_call_that_no_other_came_before() {
    let late = turn("late", 3, 0, &[&["refund"], &["verify"], &["refund"]]);
    let neither = turn("neither", 4, 0, &[&["greet"]]);
    let verdict = verdict(&[good_and_bad(), late, neither].concat(), &ORDER);
    assert_eq!(verdict["conversations"], json!(["bad", "late"]));
}

#[test]
fn a_member_of_the_same_set_did_not_come_before_even_if_it_ended_first() {
    let verdict = verdict(&turn("c", 1, 0, &[&["verify", "refund"]]), &ORDER);
    assert_has(&verdict["breaches"][0]["reason"].to_string(), &["parallel"]);
}

#[test]
fn the_calls_of_parallel_sub_agents_have_no_order() {
    let mut spans = turn("c", 1, 0, &[&["ask_one", "ask_other"]]);
    for (caller, tool) in [(3, "verify"), (4, "refund")] {
        let start = 1000 + caller * 10;
        let times = [start + 1, start + 4];
        spans.push(Span::new(1, caller + 10, caller, "invoke_agent", times));
        spans.push(Span::new(1, caller + 20, caller + 10, "execute_tool", times).call(tool, tool));
    }
    assert_eq!(verdict(&spans, &ORDER)["passed"], false);
}

#[test]
fn turns_go_by_their_ordinals_whatever_the_clocks_say() {
    let with_ordinals = |verify, refund| {
        let spans = [
            turn("c", 2, verify, &[&["verify"]]),
            turn("c", 1, refund, &[&["refund"]]),
        ];
        verdict(&spans.concat(), &ORDER)["passed"].clone()
    };
    assert_eq!([with_ordinals(0, 1), with_ordinals(1, 0)], [true, false]);
}

#[test]
fn a_failed_call_counts_unless_the_query_says_otherwise() {
    let mut spans = turn("c", 1, 0, &[&["verify"], &["refund"]]);
    spans[2].0["error.type"] = "Denied".into();
    assert_eq!(verdict(&spans, &ORDER)["passed"], true);
    let options = ["--before", "tool=verify -failed", "tool=refund"];
    assert_eq!(verdict(&spans, &options)["passed"], false);
}

#[test]
fn a_retry_is_one_call() {
    let mut spans = turn("c", 1, 0, &[&["verify", "verify"]]);
    spans[2].0["error.type"] = "Timeout".into();
    spans[3].0["gen_ai.tool.call.id"] = spans[2].0["gen_ai.tool.call.id"].clone();
    assert_eq!(verdict(&spans, &["--never", "calls>1"])["passed"], true);
}

#[test]
fn every_output_names_the_step_and_none_has_content() {
    let mut spans = turn("ask about the divorce of Jane", 1, 0, &[&["wipe"]]);
    spans[2].0["gen_ai.tool.call.arguments"] = r#"{"user": "Jane"}"#.into();
    let folder = folder_with(&spans);
    for output in ["--ascii", "--json", "--junit=-"] {
        let ran = folder.run(&["check", "run", "--never", "tool=wipe", output]);
        assert_eq!(ran.status, 1);
        assert_has(
            &ran.stdout,
            &["never tool=wipe", "hidden-", "0000000000000003"],
        );
        assert_lacks(&ran.stdout, &["Jane"]);
    }
}

#[test]
fn an_empty_query_is_refused() {
    let ran = folder_with(&good_and_bad()).run(&["check", "run", "--always", " "]);
    assert_eq!(ran.status, 2);
    assert_has(&ran.stderr, &["the query is empty"]);
}
