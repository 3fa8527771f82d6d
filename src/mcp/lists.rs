//! Totals, problems and conversations as text for a model: no line is wrapped, and each id is whole.

use std::sync::Arc;

use crate::answer::brief::{self, Brief};
use crate::answer::report::Report;
use crate::answer::triage::Problems;
use crate::answer::{Disclosure, Filter, Order, Time};
use crate::base::text::{clip, safe_line};
use crate::base::units::{count, duration, plural, timestamp};
use crate::conversation::Conversation;
use crate::engine::Snapshot;
use crate::ingest::source::Store;
use crate::render::text::style::plain;
use crate::render::text::{Page, input, summary, words};
use crate::render::triage;
use crate::trace::NodeRef;

/// Wider than any line that should stay whole.
const WIDTH: usize = 1 << 20;
/// So many conversations, and so many faults of the input, are in an overview.
const IN_OVERVIEW: usize = 15;
/// So many of a conversation's matching spans are listed.
const HITS: usize = 5;
const QUESTION_CELLS: usize = 100;

pub fn overview(snapshot: &Snapshot, disclosure: Disclosure) -> String {
    let mut page = Page::new(WIDTH);
    let Report { totals, .. } = Report::of_totals(snapshot);
    page.heading(&plural(totals.conversations(), "conversation"));
    summary::totals(&mut page, &totals);
    input::faults(&mut page, &snapshot.input, IN_OVERVIEW);
    if totals.marks().next().is_some() {
        page.heading("Findings about the traces, which `search` finds as rule:CODE");
        summary::findings(&mut page, &totals);
    }
    page.heading("The newest conversations; `search` lists all");
    for conversation in snapshot.newest_first().take(IN_OVERVIEW) {
        page.line([plain(row(conversation, &snapshot.store, disclosure))]);
    }
    page.to_text()
}

pub fn problems(found: &Problems, snapshot: &Snapshot) -> String {
    let mut page = Page::new(WIDTH);
    page.line([plain(format!(
        "{} in {}, the costliest first. Costs are estimates.",
        plural(found.problems.len(), "problem"),
        plural(snapshot.authoritative + snapshot.advisory, "conversation")
    ))]);
    if found.unread > 0 {
        let turns = plural(found.unread, "turn");
        page.line([plain(format!(
            "There may be more: {turns} can no longer be read."
        ))]);
    }
    input::faults(&mut page, &snapshot.input, 1);
    for problem in &found.problems {
        page.gap();
        triage::problem(&mut page, problem);
        page.line([plain(format!(
            "example: span {}",
            problem.example.span_id()
        ))]);
    }
    page.to_text()
}

/// A heading, and then each conversation of `found` with its matching spans. Their records are read only on demand.
pub fn matches<'s>(
    found: &'s Snapshot,
    filter: &'s Filter,
    order: Order,
    disclosure: Disclosure,
) -> impl Iterator<Item = String> + use<'s> {
    let mut conversations: Vec<_> = found.newest_first().collect();
    order.sort(&mut conversations);
    let heading = format!("{}\n", plural(conversations.len(), "conversation"));
    let entries = conversations
        .into_iter()
        .map(move |conversation| entry(conversation, filter, &found.store, disclosure));
    std::iter::once(heading).chain(entries)
}

fn entry(
    conversation: &Arc<Conversation>,
    filter: &Filter,
    store: &Store,
    disclosure: Disclosure,
) -> String {
    let mut lines = vec![row(conversation, store, disclosure)];
    let hits = filter.hits(conversation, store).unwrap_or_default();
    for (turn, node) in hits.iter().take(HITS) {
        lines.push(format!(
            "  {}",
            hit(turn.analysis().node(*node), store, disclosure)
        ));
    }
    if hits.len() > HITS {
        let more = count((hits.len() - HITS) as u64);
        lines.push(format!("  and {more} more; `outline` has every step"));
    }
    lines
        .iter()
        .map(|line| format!("{}\n", safe_line(line)))
        .collect()
}

fn row(conversation: &Conversation, store: &Store, disclosure: Disclosure) -> String {
    let tally = &conversation.tally;
    let key = conversation.key;
    let id = disclosure.conversation_id(key);
    let mut parts = vec![id.map_or_else(|| key.to_string(), String::from)];
    if let Some(Time(start)) = Time::of(conversation.start()) {
        parts.push(format!("{:.0}", timestamp(start)));
    }
    parts.push(plural(tally.turns, "turn"));
    parts.push(plural(tally.tool_calls, "call"));
    if tally.failures > 0 {
        parts.push(plural(tally.failures, "failure"));
    }
    parts.push(format!("{} tokens", summary::tokens(tally, tally.tokens())));
    parts.push(words::cost(tally));
    if disclosure.has_content()
        && let Some(question) = brief::question(conversation, store)
    {
        parts.push(format!("“{}”", clip(&question, QUESTION_CELLS)));
    }
    words::joined(parts)
}

fn hit(span: NodeRef<'_>, store: &Store, disclosure: Disclosure) -> String {
    let mut parts = vec![
        format!("span {}", span.span().id),
        disclosure.name(span.class.label()).into(),
        duration(span.span().duration()),
    ];
    if span.has_failed() {
        parts.push("failed".into());
    }
    if disclosure.has_content()
        && span.tool_call().is_some()
        && let Ok(brief) = Brief::of(span, store)
    {
        parts.push(format!("{} → {}", brief.argument, brief.result));
    }
    words::joined(parts)
}
