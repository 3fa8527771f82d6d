//! Messages, transcripts and what `show` writes.

mod handing_over;
mod programs;
mod telling;

use serde_json::json;

use crate::support::Folder;
use crate::support::agent::{Agent, fleet};
use crate::support::spans::lines;

/// A folder whose `spans.jsonl` has one conversation, `c1`.
fn recorded(talk: impl Fn(&mut Agent)) -> Folder {
    let folder = Folder::new();
    folder.write("spans.jsonl", lines(&fleet(1, |agent, _| talk(agent))));
    folder
}

/// Two turns: one with a call that fails by its exit code, and one with a score.
fn two_turns(agent: &mut Agent) {
    agent.system = "You are Ada.".into();
    let failure = json!({"exit_code": 1, "stdout": "ran\nTypeError: no"});
    agent
        .hear("Run the tests.")
        .call("bash", json!({"command": "pytest -q"}), failure);
    agent.say("They fail.").end_turn();
    agent.hear("Thanks.").say("Welcome.").end_turn();
    agent
        .with("gen_ai.evaluation.name", "helpful")
        .with("gen_ai.evaluation.score.value", 0.25);
}

/// The span ids of [`two_turns`].
const CALL: &str = "0000000000010003";
const SECOND_REQUEST: &str = "0000000000010004";

fn show(folder: &Folder, id: &str, flags: &[&str]) -> String {
    let ran = folder.run(&[&["show", id, "spans.jsonl"], flags].concat());
    assert_eq!(ran.status, 0, "{}", ran.stderr);
    ran.stdout
}
