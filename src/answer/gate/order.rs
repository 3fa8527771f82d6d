//! Whether one call came before another. Turns go by their numbers, and parallel calls have no order.

use std::sync::Arc;

use super::Breach;
use crate::answer::call::CallSpans;
use crate::answer::content::request_before;
use crate::answer::{CallAnswer, Filter, WholeTurn};
use crate::conversation::Conversation;
use crate::ingest::source::{Gone, Store};
use crate::trace::{Call, NodeRef};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Relation {
    Before,
    /// They answer one model response, or overlap in time.
    Parallel,
    After,
    /// Only the runtime's log has one of them.
    Unknown,
}

/// The first call that matches `then`, and that no call which matches `first` came before.
pub fn breach(
    first: &Filter,
    then: &Filter,
    conversation: &Arc<Conversation>,
    store: &Store,
) -> Result<Option<Breach>, Gone> {
    let guarded = then.matching_calls(conversation, store)?;
    if guarded.iter().all(Vec::is_empty) {
        return Ok(None);
    }
    let guards = first.matching_calls(conversation, store)?;
    let turns = WholeTurn::all_of(conversation);
    for ((turn, guards), guarded) in turns.iter().zip(guards).zip(guarded) {
        for call in &guarded {
            let is_any = |wanted| guards.iter().any(|guard| relation(guard, call) == wanted);
            if is_any(Relation::Before) {
                continue;
            }
            let reason = if is_any(Relation::Parallel) {
                "the call that must come before it is parallel to it"
            } else if is_any(Relation::Unknown) {
                "the order is unknown, as only the runtime's log has one of the calls"
            } else {
                "the call that must come before it did not"
            };
            return Ok(Some(Breach::at_call(turn, call).because(reason)));
        }
        // Each of them comes before all later turns.
        if !guards.is_empty() {
            break;
        }
    }
    Ok(None)
}

/// How `a` stands to `b`, which is of the same turn.
fn relation(a: &CallAnswer, b: &CallAnswer) -> Relation {
    let is_either_only_asked = a.is_only_asked() || b.is_only_asked();
    let (Some(a), Some(b)) = (&a.spans, &b.spans) else {
        return Relation::Unknown;
    };
    let ((a_part, a_node), (b_part, b_node)) = (&a.first, &b.first);
    if a_part.key() != b_part.key() {
        return by_time(a, b);
    }
    let analysis = a_part.analysis();
    if is_either_only_asked {
        let asker = |node| {
            let span = analysis.node(node);
            if span.is_request {
                Some(node)
            } else {
                Some(request_before(span)?.id)
            }
        };
        let is_one_response = asker(*a_node) == asker(*b_node);
        return if is_one_response {
            Relation::Parallel
        } else {
            by_time(a, b)
        };
    }
    let a_path = enclosing_calls(analysis.node(*a_node));
    let b_path = enclosing_calls(analysis.node(*b_node));
    // Sub-agents that run in parallel have no order either, so it is the calls where the paths part that count.
    let parting = a_path.iter().zip(&b_path).find(|(a, b)| a.node != b.node);
    match parting {
        Some((a, b)) if a.set == b.set => Relation::Parallel,
        Some((a, b)) if a.scope == b.scope && a.start < b.start => Relation::Before,
        Some(_) => by_time(a, b),
        None if a_path.len() < b_path.len() => Relation::Before,
        None => Relation::After,
    }
}

/// The calls that a span runs within, the outermost first and its own last.
fn enclosing_calls(span: NodeRef<'_>) -> Vec<&Call> {
    let upwards = std::iter::successors(Some(span), |span| span.above());
    let mut calls: Vec<_> = upwards.filter_map(NodeRef::tool_call).collect();
    calls.dedup_by_key(|call| call.node);
    calls.reverse();
    calls
}

fn by_time(a: &CallSpans, b: &CallSpans) -> Relation {
    let ends_before = |a: &CallSpans, b: &CallSpans| match (a.start, a.duration_ms, b.start) {
        (Some(start), Some(duration), Some(next)) => {
            start < next && duration <= (next.0 - start.0) as f64 / 1e6
        }
        _ => false,
    };
    if ends_before(a, b) {
        Relation::Before
    } else if ends_before(b, a) {
        Relation::After
    } else {
        Relation::Parallel
    }
}
