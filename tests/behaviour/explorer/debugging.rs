//! Finding out what is wrong with an agent.

use ratatui::style::Color;
use serde_json::json;

use crate::support::agent::{Agent, fleet};
use crate::support::explorer::Explorer;
use crate::support::spans::{Span, lines};
use crate::support::{Folder, data, wait_for};

pub const SMALL: [u16; 2] = [80, 24];
pub const LARGE: [u16; 2] = [160, 45];

/// The folder must outlive the explorer, which reads content back from it.
pub fn open(size: [u16; 2], spans: &[Span]) -> (Explorer, Folder) {
    let folder = Folder::new();
    let explorer = Explorer::open(size, &[folder.write("spans.jsonl", lines(spans))]);
    (explorer, folder)
}

/// Its system prompt has the time in it. Bo has the last conversation, which is the dearest.
pub fn shop() -> Vec<Span> {
    fleet(4, |agent, number| {
        let standing = agent.system.clone();
        agent.hear(&format!("Where is order {number}?"));
        for step in 0..if number == 4 { 12 } else { 2 } {
            agent.system = format!("Time: 08:{number}{step}\n{standing}");
            agent.call("lookup", json!({"order": format!("A-{step}")}), "shipped");
        }
        agent.say("It has shipped.").end_turn();
        agent.with("user.id", if number == 4 { "bo" } else { "al" });
        agent.with("team", format!("team {}", number % 2));
    })
}

/// One turn of 40 calls. The tests fail at the 12th and the 30th, by their exit code alone.
pub fn long_turn() -> Vec<Span> {
    let mut agent = Agent::new(1);
    fix_the_rounding(&mut agent);
    agent.spans
}

fn fix_the_rounding(agent: &mut Agent) {
    agent.system = "You write code.".into();
    agent.hear("Fix the rounding.");
    for step in 1..=40 {
        match step {
            11 => agent.call(
                "edit",
                json!({"path": "tax.py", "old": "a = 1\nb = 2", "new": "a = 1\nb = 3"}),
                "ok",
            ),
            12 | 30 => {
                let stdout = format!(
                    "{}\x1b[31mTypeError: bad operand\x1b[0m",
                    "test passed\n".repeat(20)
                );
                agent.call(
                    "bash",
                    json!({"command": "pytest -q"}),
                    json!({"exit_code": 1, "stdout": stdout}),
                )
            }
            _ => agent.call(
                "read",
                json!({"path": format!("file_{step}.py")}),
                "one\ntwo\nthree",
            ),
        };
    }
    agent.say("Fixed.").end_turn();
}

/// Thirty conversations. The long turn is in the middle of the tenth, and the one with this number fails too.
fn buried_long_turn(also_failing: u64) -> Vec<Span> {
    fleet(30, |agent, number| {
        agent.system = "You help.".into();
        agent
            .hear("Where is my order?")
            .call("lookup", json!({"order": number}), "shipped");
        if number == also_failing {
            agent.with("error.type", "timeout");
        }
        agent.say("It has shipped.").end_turn();
        if number == 10 {
            fix_the_rounding(agent);
            // The history would make this turn a match too.
            agent.history.clear();
            agent.hear("Thanks.").say("Welcome.").end_turn();
        }
    })
}

fn in_three_keys(spans: &[Span], keys: &str) -> (Explorer, Folder) {
    let (mut explorer, folder) = open(SMALL, spans);
    explorer.press(keys);
    assert!(explorer.keys <= 3, "{} keys", explorer.keys);
    (explorer, folder)
}

#[test]
fn the_costliest_problems_example_is_within_three_keys() {
    let (mut explorer, _folder) = in_three_keys(&shop(), "! Enter");
    explorer
        .is_on("gpt-4.1")
        .has(&["1 of ", "cache missed: system prompt"]);
    explorer.press("n").has(&["2 of "]);
}

#[test]
fn why_a_request_missed_the_cache_is_within_three_keys() {
    let (mut explorer, _folder) = in_three_keys(&shop(), "Enter k C");
    explorer.has(&[
        "line 1 of the system prompt",
        "missed the cache",
        "- Time: 08:410",
        "+ Time: 08:411",
    ]);
}

#[test]
fn the_first_failing_step_of_a_long_turn_is_within_three_keys() {
    let (mut explorer, _folder) = open(SMALL, &buried_long_turn(25));
    explorer
        .lacks(&["rounding"])
        .press("/")
        .type_in("rounding")
        .press("Enter E");
    assert_eq!(explorer.keys, 3);
    explorer
        .is_on("12 bash")
        .is_on("pytest -q")
        .is_on("✗ exit 1")
        .has(&["TypeError: bad operand"]);
    explorer.press("]").is_on("30 bash");

    // Where it has the latest failure, it needs no search.
    let (mut explorer, _folder) = in_three_keys(&buried_long_turn(5), "e E");
    explorer.is_on("12 bash");
}

#[test]
fn who_costs_most_is_within_three_keys() {
    let (mut explorer, _folder) = in_three_keys(&shop(), "5 l");
    explorer.is_on("›bo").has(&["↓cost", "cached"]);
}

#[test]
fn a_group_narrows_the_list_and_the_totals() {
    let (mut explorer, _folder) = open(LARGE, &shop());
    explorer
        .press("5 l j Enter")
        .has(&["3 with user al", "3 of 4 conversations", "180 out"])
        .lacks(&["order 4"]);
    explorer.press("Esc").has(&["order 4", "440 out"]);
}

#[test]
fn cost_is_grouped_by_any_attribute_and_sorted() {
    let (mut explorer, _folder) = open(LARGE, &shop());
    explorer
        .press("b")
        .type_in("team")
        .press("Enter")
        .is_on("team 0")
        .has(&["team 1"]);
    explorer.press("c").has(&["↓tokens"]);
}

#[test]
fn a_problem_is_a_search_term() {
    let mut spans = shop();
    let mut healthy = Agent::new(9);
    healthy.hear("Hello?").say("Hello.").end_turn();
    spans.extend(healthy.spans);
    let (mut explorer, _folder) = open(LARGE, &spans);
    explorer
        .press("/")
        .type_in("problem:cache-miss")
        .press("Enter")
        .has(&["4 of 5 conversations"]);
}

#[test]
fn a_long_turn_has_one_row_for_each_call() {
    let (mut explorer, _folder) = open(SMALL, &long_turn());
    explorer
        .press("E")
        .has(&["file_10.py", "→ 3 lines", "+1 −1"]);
    let rows = ["10 read", "11 edit", "12 bash"].map(|text| explorer.find(text)[1]);
    assert_eq!([rows[0] + 1, rows[1] + 1], [rows[1], rows[2]]);
    explorer.press("p").has(&["chat gpt-4.1"]);
}

#[test]
fn the_transcript_and_the_steps_keep_one_place() {
    let (mut explorer, _folder) = open(SMALL, &long_turn());
    explorer.press("E t").is_on("bash ✗ exit 1  step 12");
    explorer.press(". . t").is_on("14 read");
}

#[test]
fn a_long_result_is_folded_and_keeps_its_complaint_in_sight() {
    let (mut explorer, _folder) = open(LARGE, &long_turn());
    explorer
        .press("E t")
        .has(&["more lines", "✗ exit 1  TypeError: bad operand"]);
    explorer
        .press("Enter")
        .lacks(&["more lines", "[31m", "\\n"]);
}

#[test]
fn an_edit_is_a_coloured_diff() {
    let (mut explorer, _folder) = open(LARGE, &long_turn());
    explorer.press("E , t");
    for (line, colour) in [("- b = 2", Color::Red), ("+ b = 3", Color::Green)] {
        let [x, y] = explorer.find(line);
        assert_eq!(explorer.buffer()[(x, y)].fg, colour);
    }
}

#[test]
fn retrieved_documents_show_their_scores() {
    let mut agent = Agent::new(1);
    let found = json!([{"id": "kb-7", "score": 0.91, "text": "Returns take a week."}]);
    agent
        .hear("Returns?")
        .call("search", json!({"query": "returns"}), found)
        .say("A week.")
        .end_turn();
    let (mut explorer, _folder) = open(SMALL, &agent.spans);
    explorer.press("t").has(&["0.91 kb-7 Returns take a week."]);
}

#[test]
fn the_context_is_told_apart_by_what_fills_it() {
    let (mut explorer, _folder) = open(SMALL, &long_turn());
    explorer.press("8").has(&[
        "over 41 requests",
        "system prompt",
        "results of read",
        "results of bash",
    ]);
}

#[test]
fn a_tool_in_flight_is_named_by_the_request_that_asked_for_it() {
    let mut agent = Agent::new(1);
    agent
        .hear("Build it.")
        .call("bash", json!({"command": "make all"}), "done");
    let folder = Folder::new();
    let engine = tracetail::Engine::follow(tracetail::Options::new([folder.path("spans.jsonl")]));
    wait_for(&engine, "the wait", |snapshot| {
        !snapshot.input.awaited.is_empty()
    });
    let request = agent.spans[0]
        .clone()
        .with("gen_ai.response.finish_reasons", json!(["tool_call"]));
    folder.append("spans.jsonl", lines(&[request]));
    Explorer::new(LARGE, Default::default())
        .show(wait_for(&engine, "the request", |snapshot| {
            snapshot.tally.spans == 1
        }))
        .has(&["● bash make all  running"]);
}

#[test]
fn the_search_prompt_recalls_earlier_searches() {
    let (mut explorer, _folder) = open(SMALL, &shop());
    explorer
        .press("/")
        .type_in("id:c2")
        .press("Enter Esc / Up")
        .has(&["1 /id:c2"]);
}

#[test]
fn a_cost_that_is_a_lower_bound_is_not_rounded_up() {
    let mut agent = Agent::new(1);
    agent
        .hear("Hello?")
        .say("Hello.")
        .with("gen_ai.usage.input_tokens", 4_500);
    agent
        .say("Still there?")
        .with("gen_ai.request.model", "home-made")
        .end_turn();
    let (mut explorer, _folder) = open(SMALL, &agent.spans);
    explorer.has(&["≥$0.0092", "≥0.9¢ "]);
}

#[test]
fn a_long_path_keeps_the_name_of_its_file() {
    let mut agent = Agent::new(1);
    let path = format!("{}/billing/tax.py", "/home/dev".repeat(9));
    agent
        .hear("Read it.")
        .call("read", json!({"path": path}), "ok")
        .end_turn();
    let (mut explorer, _folder) = open(SMALL, &agent.spans);
    explorer.press(".").is_on("…/").is_on("/billing/tax.py");
}

#[test]
fn calls_stay_between_their_requests_under_a_step_that_is_no_agent() {
    let spans = [
        Span::new(1, 4, 1, "retrieval", [200, 900]),
        Span::new(1, 5, 4, "chat", [210, 300]).tokens(111, 1),
        Span::new(1, 6, 4, "execute_tool", [310, 400]).call("lookup", "c1"),
        Span::new(1, 7, 4, "chat", [410, 500]).tokens(222, 1),
        Span::new(1, 1, 0, "invoke_agent", [0, 999]),
    ];
    let (explorer, _folder) = open(LARGE, &spans);
    let rows = ["111→1", "lookup", "222→1"].map(|text| explorer.find(text)[1]);
    assert!(rows.is_sorted(), "{}", explorer.screen());
}

#[test]
fn a_coding_agents_log_has_its_project_its_compaction_and_its_copies() {
    let log = data("coding-agents/claude-code/own-logs/projects");
    Explorer::open(LARGE, &[log])
        .has(&[
            "Which items are out of stock? · shop",
            "compaction",
            "what the API would charge",
        ])
        .lacks(&["copies"])
        .press("4")
        .has(&["copies: several rows for one response"]);
}
