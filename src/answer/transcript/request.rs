//! What is new in a request, and its answer. Calls that have spans are steps of their own, so they
//! and their results are left out here; those that have none are told by the messages alone.

use super::Said;
use super::opening::opening;
use crate::answer::content::{Content, Message, Part, Role, request_after, request_before};
use crate::base::Nanos;
use crate::ingest::source::{Gone, Store};
use crate::trace::{Anchor, NodeRef};

/// No response asks for more calls.
const MOST_CALLS: usize = 512;

pub(super) fn said_in(node: NodeRef<'_>, store: &Store) -> Result<Vec<Said>, Gone> {
    let content = Content::recent(node, store)?;
    let mut said: Vec<_> = news(node, &content, store)?
        .into_iter()
        .map(Said::Message)
        .collect();
    if is_whole_loop(node, &content) {
        said.push(Said::Heading);
        return Ok(said);
    }
    let (next, mut output) = (request_after(node), content.output.clone());
    if output.is_empty()
        && !content.input.is_empty()
        && !node.is_failure()
        && let Some(next) = next
    {
        let later = Content::recent(next, store)?;
        let later = later.reaching(&content, next, store)?;
        let added = later.input_since(&content).or(later.last_answer());
        output = added.unwrap_or_default().to_vec();
        output.retain(|message| message.role == Role::Assistant);
    }
    let mut traced = Traced::between(node, node.start, next.map_or(Nanos::MAX, |next| next.start));
    for message in &mut output {
        message
            .parts
            .retain(|part| !matches!(part, Part::Call { id, name, .. } if traced.take(id, name)));
    }
    output.retain(|message| !message.parts.is_empty());
    if output.is_empty() {
        said.push(Said::Heading);
    }
    said.extend(output.into_iter().map(Said::Message));
    if node.is_failure() {
        said.extend(content.error.map(Said::Error));
    }
    Ok(said)
}

/// Whether a model span stands for a whole loop: tools ran inside it, and only then came its answer.
pub(super) fn is_whole_loop(node: NodeRef<'_>, content: &Content) -> bool {
    let inside = node
        .analysis
        .nodes
        .subtree(node.id)
        .skip(1)
        .take(MOST_CALLS);
    let mut inside = inside.map(|id| node.analysis.node(id));
    let has_plain_answer = !content.output.is_empty() && content.calls().next().is_none();
    has_plain_answer
        && !node.is_failure()
        && inside.any(|call| call.call.is_some() && call.end <= node.end)
}

/// The input that no earlier step has shown.
fn news(node: NodeRef<'_>, content: &Content, store: &Store) -> Result<Vec<Message>, Gone> {
    let before = request_before(node);
    let mut news = untold(node, before, content, content.new_input());
    if news.is_empty() {
        return Ok(news);
    }
    // A retry, and an agent that is handed the conversation, are sent the same again.
    let mut heard = Vec::new();
    match before {
        Some(request) => {
            let earlier = Content::recent(request, store)?;
            let content = content.reaching(&earlier, node, store)?;
            if let Some(added) = content.input_since(&earlier) {
                news = untold(node, before, &content, added);
            }
            heard.extend_from_slice(earlier.new_input());
        }
        None => heard = opening(node.analysis, node.turn, store),
    }
    let is_heard = |message: &Message| {
        let text = message.text();
        heard
            .iter()
            .any(|old| old.parts == message.parts || !text.is_empty() && old.text() == text)
    };
    news.retain(|message| !is_heard(message));
    Ok(news)
}

/// Some of a request's input, without the model's own words and the results that calls' steps show.
fn untold(
    node: NodeRef<'_>,
    before: Option<NodeRef<'_>>,
    content: &Content,
    input: &[Message],
) -> Vec<Message> {
    // An agent's first request has only the results of the turn before.
    let shows_results = before.is_some() || node.outline().anchor != Anchor::Agent;
    let mut traced = Traced::between(node, before.map_or(0, |before| before.start), node.start);
    let spans_have_content = traced.calls.iter().any(|call| call.has_content);
    let mut untold = input.to_vec();
    untold.retain(|message| !matches!(message.role, Role::System | Role::Assistant));
    for message in &mut untold {
        message.parts.retain(|part| match part {
            Part::Result { id, .. } => match content.call_answered_by(id) {
                Some((_, tool, _)) => shows_results && !traced.take(id, tool),
                // With its call not in sight, any traced call may be the one.
                None => shows_results && !spans_have_content && !traced.take(id, ""),
            },
            _ => true,
        });
    }
    untold.retain(|message| !message.parts.is_empty());
    untold
}

/// The calls with spans in a stretch of time.
struct Traced<'a> {
    calls: Vec<CallWithSpan<'a>>,
}

struct CallWithSpan<'a> {
    id: Option<&'a str>,
    tool: &'static str,
    has_content: bool,
}

impl<'a> Traced<'a> {
    fn between(node: NodeRef<'a>, from: Nanos, until: Nanos) -> Self {
        let (analysis, sets) = (node.analysis, node.analysis.sets(node.turn));
        let sets = &sets[sets.partition_point(|set| set.start < from)..];
        let sets = sets.iter().take_while(|set| set.start <= until);
        let calls = sets.flat_map(|set| analysis.calls_in(set)).take(MOST_CALLS);
        let traced = |call| CallWithSpan {
            id: analysis.call_id(call),
            tool: call.tool.as_str(),
            has_content: analysis.node(call.node).fingerprint != 0,
        };
        Self {
            calls: calls.map(traced).collect(),
        }
    }

    /// Whether the step of one of them tells this call. That one then stands for no other.
    fn take(&mut self, id: &str, tool: &str) -> bool {
        // A span's name for a tool may have a prefix or a suffix.
        let is_named = |call: &CallWithSpan<'_>| !tool.is_empty() && call.tool.contains(tool);
        // Of several spans of one tool with neither ids nor arguments, nothing says which is which.
        let is_alone = self.calls.iter().filter(|call| is_named(call)).count() == 1;
        let by_name = || {
            self.calls
                .iter()
                .position(|call| is_named(call) && (is_alone || call.has_content))
        };
        let by_id = self.calls.iter().position(|call| call.id == Some(id));
        by_id
            .or_else(by_name)
            .map(|at| self.calls.swap_remove(at))
            .is_some()
    }
}
