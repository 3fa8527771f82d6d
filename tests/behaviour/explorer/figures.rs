//! Counts, costs and captions say what they are of, in words that a new user knows.

use serde_json::json;

use super::debugging::{LARGE, SMALL, long_turn, open, shop};
use crate::support::agent::Agent;
use crate::support::explorer::Explorer;
use crate::support::{data, demo};

fn claude_code(size: [u16; 2]) -> Explorer {
    Explorer::open(size, &[data("coding-agents/claude-code/own-logs/projects")])
}

/// The tokens that the context view gives to a part of the selected prompt.
fn tokens_of(explorer: &Explorer, part: &str) -> u64 {
    let screen = explorer.screen();
    let (_, rest) = screen
        .split_once(part)
        .unwrap_or_else(|| panic!("no `{part}` in:\n{screen}"));
    let figure = rest.split_whitespace().next().unwrap();
    figure.replace(',', "").parse().unwrap()
}

#[test]
fn a_coding_agents_context_is_what_it_logged_since_the_last_compaction() {
    let mut explorer = claude_code(SMALL);
    explorer
        .press("8")
        .has(&["system prompt and tools (not logged)"])
        .lacks(&["not captured"]);
    assert!(
        tokens_of(&explorer, "results of Bash") > 0,
        "the turn before is in it"
    );
    assert_eq!(tokens_of(&explorer, "results of Read"), 0);
    explorer.press("{ {");
    assert!(tokens_of(&explorer, "results of Read") > 0);
}

#[test]
fn failures_that_lasted_and_that_were_made_good_are_told_apart() {
    let mut agent = Agent::new(1);
    agent
        .hear("Hello?")
        .is_refused("429")
        .is_refused("429")
        .say("Hello.")
        .end_turn();
    agent.hear("Again?").is_refused("500").end_turn();
    let (mut explorer, _folder) = open(SMALL, &agent.spans);
    explorer.has(&["✗ 1 failed · ↻ 2 recovered", "✗1 ↻2"]);
    explorer.press("5").is_on("✗1 ↻2");
}

#[test]
fn notes_are_named_in_their_pane_and_stay_out_of_the_status() {
    let (mut explorer, _folder) = open(SMALL, &shop());
    explorer
        .has(&["· 4 notes on turn order"])
        .press("Enter")
        .lacks(&["notes", "turn order"]);
    Explorer::open(SMALL, &[demo()])
        .press("Enter")
        .has(&["✗ 2 trace errors"]);
}

#[test]
fn a_coding_agents_log_opens_with_no_naive_sum() {
    claude_code(LARGE)
        .lacks(&["naive", "dashboard"])
        .press("4")
        .has(&["= naive sum"]);
}

#[test]
fn a_narrow_pane_has_the_key_of_every_view_and_of_the_verdict() {
    let (mut explorer, _folder) = open(SMALL, &shop());
    explorer.has(&["1 Turns  2 Read  3  4  5  6  7  8", "advisory  v explains"]);
    explorer.press("8 Tab Tab Tab").has(&["7  8 Context"]);
}

#[test]
fn the_cost_view_names_what_has_no_value_and_skips_keys_that_have_none() {
    let (mut explorer, _folder) = open(SMALL, &shop());
    explorer
        .press("5")
        .has(&["(tool calls)", "by model  user  tool  agent  day"]);
    explorer.lacks(&["(none)", "project", "score"]);
    explorer
        .press("l l")
        .is_on("lookup")
        .has(&["(model requests)"]);
}

#[test]
fn the_ends_of_the_cost_chart_differ_and_no_chart_takes_no_room() {
    let mut agent = Agent::new(1);
    agent.hear("One?").say("One.").end_turn();
    agent.hear("Two?").say("Two.").end_turn();
    let (mut explorer, _folder) = open(SMALL, &agent.spans);
    let screen = explorer.press("5").screen();
    let axis = screen
        .lines()
        .find(|line| line.contains("each bar is"))
        .unwrap();
    let times: Vec<_> = axis.split(' ').filter(|word| word.contains(':')).collect();
    assert_ne!(times[0], times[1]);

    let (mut explorer, _folder) = open(SMALL, &long_turn());
    assert_eq!(explorer.press("5").find("by model")[1], 3);
}

#[test]
fn a_model_with_no_price_is_called_unpriced_in_the_list() {
    let mut agent = Agent::new(1);
    agent.model = "home-made";
    agent
        .hear("Hello?")
        .call("lookup", json!({}), "ok")
        .end_turn();
    let (mut explorer, _folder) = open(SMALL, &agent.spans);
    explorer.has(&["d unpriced"]).lacks(&["$?"]);
}

#[test]
fn a_search_that_finds_nothing_gives_no_all_clear() {
    let (mut explorer, _folder) = open(SMALL, &shop());
    explorer.press("/").type_in("zzzz").press("Enter");
    explorer
        .has(&["nothing to check", "Esc clear"])
        .lacks(&["✓"]);
    Explorer::new(SMALL, Default::default())
        .show(tracetail::Snapshot::default())
        .lacks(&["Esc clear"]);
}
