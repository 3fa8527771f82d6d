//! Finds the next span worth a look: a finding, a sibling set, a failure or a search hit.

use std::sync::Arc;

use crate::conversation::{Conversation, Tally, Turn};
use crate::rules::{Finding, FindingKey};
use crate::trace::{NodeId, NodeRef};

/// A span, in its turn and conversation.
#[derive(Clone, Debug)]
pub struct Spot {
    pub conversation: Arc<Conversation>,
    pub turn: Arc<Turn>,
    pub node: NodeId,
}

impl Spot {
    pub fn with_site<T>(&self, read: impl FnOnce(NodeRef<'_>) -> T) -> T {
        read(self.turn.analysis().site(self.node))
    }
}

/// The spans of a turn that pass a test.
pub fn nodes_where(turn: &Turn, is_wanted: impl Fn(NodeRef<'_>) -> bool) -> Vec<NodeId> {
    turn.analysis()
        .members(turn.index)
        .filter(|site| is_wanted(*site))
        .map(|site| site.id)
        .collect()
}

/// For one conversation, a way to list the spans of each turn that have a wanted finding.
pub fn flagged<'w>(
    conversation: &Conversation,
    is_wanted: &'w dyn Fn(FindingKey) -> bool,
) -> impl Fn(&Arc<Turn>) -> Vec<NodeId> + use<'w> {
    let between = conversation.findings_between(is_wanted);
    move |turn| {
        let has_own = turn.tally().count(is_wanted) > 0;
        let findings = if has_own {
            Finding::all_of(turn, &between)
        } else {
            Finding::of_turn(&between, turn).into()
        };
        findings
            .iter()
            .filter(|finding| is_wanted(finding.mark))
            .filter_map(Finding::node)
            .collect()
    }
}

/// The failure that ended last, of those that nothing made good; failing those, of any.
pub fn latest_failure(conversations: &mut [&Arc<Conversation>]) -> Option<Spot> {
    conversations.sort_by_cached_key(|conversation| std::cmp::Reverse(conversation.end()));
    let is_real = conversations
        .iter()
        .any(|conversation| conversation.tally.unrecovered > 0);
    let count = |tally: &Tally| {
        if is_real {
            tally.unrecovered
        } else {
            tally.failures
        }
    };
    let mut best: Option<(_, Spot)> = None;
    for conversation in conversations
        .iter()
        .copied()
        .filter(|conversation| count(&conversation.tally) > 0)
    {
        if best
            .as_ref()
            .is_some_and(|(end, _)| conversation.end() <= *end)
        {
            break;
        }
        let resumed = conversation.continuations().next;
        let found = conversation
            .turns
            .iter()
            .rev()
            .filter(|turn| count(&turn.tally()) > 0)
            .find_map(|turn| {
                let goes_on = |site: NodeRef<'_>| {
                    site.tool_call()
                        .is_some_and(|call| resumed.contains_key(&(turn.key(), call.node)))
                };
                let analysis = turn.analysis();
                let failures = analysis.members(turn.index).filter(|site| {
                    site.is_failure() && !(is_real && (site.is_recovered() || goes_on(*site)))
                });
                // An agent fails because something below it did, and that is the one to see.
                let cause = failures.max_by_key(|site| {
                    (site.call.is_some() || site.is_request, site.end, site.id)
                })?;
                Some((
                    cause.end,
                    Spot {
                        conversation: conversation.clone(),
                        turn: turn.clone(),
                        node: cause.id,
                    },
                ))
            });
        best = best.into_iter().chain(found).max_by_key(|(end, _)| *end);
    }
    best.map(|(_, spot)| spot)
}
