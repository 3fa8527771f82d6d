//! What `triage` finds, and what it leaves alone.

mod cache;
mod calls;
mod coding;
mod command;
mod fleets;
mod loops;
mod requests;
mod scores;

use serde_json::Value as Json;
use tracetail::answer::triage::{Problem, Thresholds, Triage};
use tracetail::conversation::Prices;

use crate::support::agent::{Agent, fleet};
use crate::support::spans::{Span, lines};
use crate::support::{Folder, load};

/// One turn in each conversation.
fn turns(size: u64, work: impl Fn(&mut Agent, u64)) -> Vec<Span> {
    fleet(size, |agent, number| {
        work(agent.hear("Help."), number);
        agent.say("Done.").end_turn();
    })
}

fn problems(spans: &[Span]) -> Vec<Problem> {
    let folder = Folder::new();
    let snapshot = load(&[folder.write("spans.jsonl", lines(spans))]);
    Triage::new(Thresholds::default(), Prices::default())
        .of(&snapshot)
        .problems
}

/// The one problem, as JSON and with all its words as text.
#[track_caller]
fn only(spans: &[Span], kind: &str) -> (Json, String) {
    let found = problems(spans);
    let summaries: Vec<_> = found.iter().map(|problem| &problem.summary).collect();
    assert_eq!(found.len(), 1, "{summaries:?}");
    assert_eq!(found[0].kind.to_string(), kind, "{summaries:?}");
    let words = format!("{}\n{}", found[0].summary, found[0].evidence.join("\n"));
    (serde_json::to_value(&found[0]).unwrap(), words)
}

#[track_caller]
fn assert_quiet(spans: &[Span]) {
    let summaries: Vec<_> = problems(spans)
        .into_iter()
        .map(|problem| problem.summary)
        .collect();
    assert!(summaries.is_empty(), "{summaries:?}");
}
