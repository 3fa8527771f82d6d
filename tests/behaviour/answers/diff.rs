//! `diff`.

use serde_json::{Value as Json, json};

use super::scored;
use crate::support::agent::{Agent, fleet};
use crate::support::spans::{Span, lines, turn};
use crate::support::{Folder, Ran, assert_has, assert_lacks, data, demo};

fn diff(a: &[Span], b: &[Span], flags: &[&str]) -> Ran {
    let folder = Folder::new();
    folder.write("a", lines(a));
    folder.write("b", lines(b));
    folder.run(&[&["diff", "a", "b"], flags].concat())
}

/// Some members of each element of a list.
fn members(list: &Json, names: &[&str]) -> Json {
    let pick = |element: &Json| {
        names
            .iter()
            .map(|name| element[name].clone())
            .collect::<Json>()
    };
    list.as_array().unwrap().iter().map(pick).collect()
}

/// One conversation for each question, called `a1`, `a2` and so on.
fn cases(prefix: &str, questions: &[&str]) -> Vec<Span> {
    let case = |(at, question)| turn(&format!("{prefix}{at}"), at, 0, question);
    (1..)
        .zip(questions.iter().copied())
        .flat_map(case)
        .collect()
}

/// Four conversations of three steps each. `prepare` runs before every step.
fn support(prepare: impl Fn(&mut Agent)) -> Vec<Span> {
    fleet(4, |agent, number| {
        agent.hear(&format!("Where is order {number}?"));
        for tool in ["lookup", "track"] {
            prepare(agent);
            agent.call(tool, json!({"order": number}), "shipped");
        }
        prepare(agent);
        agent.say("On its way.").end_turn();
    })
}

fn with_clock(agent: &mut Agent) {
    agent.system = format!("Current time: {}\n{}", agent.now, Agent::new(0).system);
}

#[test]
fn a_missing_case_shifts_no_pair() {
    let a = cases("a", &["One?", "Two?", "Three?"]);
    let b = cases("b", &["One?", "Three?", "Four?"]);
    let json = diff(&a, &b, &["--json"]).json();
    assert_eq!(
        members(&json["conversations"], &["a", "b", "paired_by"]),
        json!([
            ["a1", "b1", "questions"],
            ["a3", "b2", "questions"],
            ["a2", null, null],
            [null, "b3", null]
        ])
    );
    assert_eq!(json["unpaired"], json!({"a": ["a2"], "b": ["b3"]}));
    assert_has(
        &diff(&a, &b, &[]).stdout,
        &["2 pairs by questions", "1 unpaired, only in A: a2"],
    );
}

#[test]
fn ids_that_only_count_the_cases_shift_no_pair() {
    let a = cases("c", &["One?", "Two?", "Three?"]);
    let b = cases("c", &["One?", "Three?"]);
    assert_eq!(
        members(
            &diff(&a, &b, &["--json"]).json()["conversations"],
            &["a", "b", "paired_by"]
        ),
        json!([
            ["c1", "c1", "id"],
            ["c3", "c2", "questions"],
            ["c2", null, null]
        ])
    );
}

#[test]
fn an_id_pairs_a_case_that_was_reworded() {
    let a = cases("c", &["One?", "Two?"]);
    let b = cases("c", &["One?", "And two?"]);
    assert_eq!(
        members(
            &diff(&a, &b, &["--json"]).json()["conversations"],
            &["a", "b", "paired_by"]
        ),
        json!([["c1", "c1", "id"], ["c2", "c2", "id"]])
    );
}

#[test]
fn a_failure_with_another_error_is_another_problem() {
    let failing = |message: &str| {
        fleet(4, |agent, _| {
            agent.hear("Refund it.").call("refund", json!({}), message);
            agent
                .with("error.type", "ToolError")
                .say("Sorry.")
                .end_turn();
        })
    };
    let changes = |a, b| {
        let json = diff(&failing(a), &failing(b), &["--json"]).json();
        ["new", "gone"].map(|list| json["problems"][list].as_array().unwrap().len())
    };
    assert_eq!(changes("order 1 not found", "connection refused"), [1, 1]);
    assert_eq!(changes("order 1 not found", "order 22 not found"), [0, 0]);
}

#[test]
fn a_slower_tool_is_a_cause() {
    let taking = |millis| {
        fleet(4, |agent, _| {
            agent
                .hear("Find it.")
                .call_for(millis, "search", json!({}), "found");
            agent.say("Here.").end_turn();
        })
    };
    let (a, b) = (taking(200), taking(4200));
    assert_eq!(
        members(
            &diff(&a, &b, &["--json"]).json()["causes"],
            &["factor", "subject"]
        ),
        json!([["time", ["search"]]])
    );
    assert_has(
        &diff(&a, &b, &[]).stdout,
        &["2.0s → 6.0s in a turn, mostly in search"],
    );
    assert_eq!(
        diff(&a, &taking(300), &["--json"]).json()["causes"],
        json!([])
    );
}

#[test]
fn without_questions_order_pairs_only_sides_of_one_size() {
    let ways = |size: usize| {
        let json = diff(
            &cases("a", &["", ""]),
            &cases("b", &vec![""; size]),
            &["--json"],
        )
        .json();
        members(&json["conversations"], &["paired_by"])
    };
    assert_eq!(ways(2), json!([["order"], ["order"]]));
    assert_eq!(ways(1), json!([[null], [null], [null]]));
}

#[test]
fn a_clock_in_the_system_prompt_is_the_cause_the_change_and_a_new_problem() {
    let (a, b) = (support(|_| {}), support(with_clock));
    let json = diff(&a, &b, &["--json"]).json();
    assert_eq!(
        members(&json["causes"], &["factor", "b"])[0],
        json!(["cache-rate", 0.0])
    );
    assert_eq!(
        members(&json["problems"]["new"], &["kind", "cause"]),
        json!([["cache-miss", "system-prompt"]])
    );
    let text = diff(&a, &b, &[]).stdout;
    assert_has(
        &text,
        &[
            "cache rate",
            "+ line 1  Current time",
            "differs from request to request",
        ],
    );
    assert_eq!(
        members(
            &diff(&b, &a, &["--json"]).json()["problems"]["gone"],
            &["kind"]
        ),
        json!([["cache-miss"]])
    );
}

#[test]
fn a_clock_on_both_sides_is_no_change() {
    let later = |agent: &mut Agent| {
        agent.now += 7;
        with_clock(agent);
    };
    let json = diff(&support(with_clock), &support(later), &["--json"]).json();
    assert_eq!(json["setup"], json!([]));
}

#[test]
fn the_shares_of_the_causes_add_up_to_the_change_in_cost() {
    let dearer = support(|agent| {
        agent.model = "gpt-4o";
        agent.system = Agent::new(0).system.repeat(2);
    });
    let json = diff(&support(|_| {}), &dearer, &["--json"]).json();
    let cost = |side| json["totals"][side]["cost_usd"].as_f64().unwrap();
    let causes = json["causes"].as_array().unwrap();
    let shares: f64 = causes
        .iter()
        .filter_map(|cause| cause["cost_usd"].as_f64())
        .sum();
    assert!(
        (shares / (cost("b") - cost("a")) - 1.0).abs() < 0.02,
        "{json}"
    );
    assert_eq!(causes[0]["factor"], "prompt-size");
    let model = causes
        .iter()
        .find(|cause| cause["factor"] == "model")
        .unwrap();
    assert_eq!(model["subject"], json!(["gpt-4.1", "gpt-4o"]));
}

#[test]
fn without_prices_the_causes_share_the_tokens() {
    let run = |steps| {
        let request = |id| Span::new(1, id, 1, "chat", [id * 10, id * 10 + 5]).tokens(100, 10);
        let mut spans: Vec<_> = (2..).take(steps).map(request).collect();
        spans.push(Span::new(1, 1, 0, "invoke_agent", [0, 100]));
        spans
    };
    let json = diff(&run(1), &run(3), &["--json"]).json();
    assert_eq!(
        members(&json["causes"], &["factor", "tokens", "cost_usd"]),
        json!([["steps", 220.0, null]])
    );
}

#[test]
fn failures_and_scores_are_causes_and_the_worst_pair_comes_first() {
    let run = |has_failed: bool| {
        let [request, mut call, agent] = turn("c2", 2, 0, "Two?");
        if has_failed {
            call = call.with("error.type", "Timeout");
        }
        let agent = scored(agent, if has_failed { 0.25 } else { 1.0 }, "any");
        [turn("c1", 1, 0, "One?"), [request, call, agent]].concat()
    };
    let json = diff(&run(false), &run(true), &["--json"]).json();
    assert_eq!(
        members(&json["causes"], &["factor", "subject", "a", "b"]),
        json!([
            ["score", ["correctness"], 1.0, 0.25],
            ["failures", ["lookup"], 0.0, 1.0]
        ])
    );
    assert_eq!(json["conversations"][0]["b"], "c2");
}

#[test]
fn changed_tools_are_named() {
    let changed = support(|agent| agent.tools = vec!["lookup", "refund"]);
    assert_has(
        &diff(&support(|_| {}), &changed, &[]).stdout,
        &["refund added and track removed"],
    );
}

#[test]
fn no_content_keeps_the_line_numbers_and_quotes_nothing() {
    for flags in [&["--no-content"][..], &["--no-content", "--json"]] {
        let text = diff(&support(|_| {}), &support(with_clock), flags).stdout;
        assert_has(&text, &["cache-miss", "line 1"]);
        assert_lacks(&text, &["Current time", "Where is order"]);
    }
}

fn conversation(questions: &[&str], last_tools: &[&str]) -> Vec<Span> {
    let turns = (1..).zip(questions);
    let mut spans: Vec<_> = turns
        .flat_map(|(at, question)| turn("c1", at, at, question))
        .collect();
    let last = questions.len() as u64;
    for (id, tool) in (4..).zip(last_tools) {
        let times = [last * 1000 + 410 + id, last * 1000 + 700];
        spans.push(Span::new(last, id, 1, "execute_tool", times).call(tool, tool));
    }
    spans
}

#[test]
fn the_order_within_a_set_is_no_difference() {
    let a = conversation(&["One?"], &["hotels", "weather"]);
    let b = conversation(&["One?"], &["weather", "hotels"]);
    assert_has(
        &diff(&a, &b, &[]).stdout,
        &["the same as A's", "No turn differs"],
    );
}

#[test]
fn turns_are_aligned_by_their_questions() {
    let a = conversation(&["One?", "Two?"], &["hotels", "weather"]);
    let b = conversation(&["One?", "New?", "Two?"], &["weather", "trains"]);
    assert_has(
        &diff(&a, &b, &[]).stdout,
        &["turn 2      only in B", "turn 2 → 3  − hotels  + trains"],
    );
    assert_eq!(
        diff(&a, &b, &["--json"]).json()["conversations"][0]["turns"][2]["added"],
        json!(["trains"])
    );
}

#[test]
fn a_resumed_call_counts_once() {
    let input = data("scenarios/retry-next-turn/spans.jsonl");
    let json = Folder::new()
        .run(&["diff", "--json", &input, &input])
        .json();
    let turns = &json["conversations"][0]["turns"];
    assert_eq!(
        [0, 1].map(|at| &turns[at]["a"]["totals"]["tool_calls"]),
        [1, 0]
    );
}

#[test]
fn two_conversations_of_one_input_are_a_pair_whatever_they_ask() {
    let ran = Folder::new().run(&["diff", "support-76", "support-77", &demo()]);
    assert_has(&ran.stdout, &["support-76 → support-77"]);
}
