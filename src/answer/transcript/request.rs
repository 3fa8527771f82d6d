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

pub(super) fn said_in(site: NodeRef<'_>, store: &Store) -> Result<Vec<Said>, Gone> {
    let content = Content::recent(site, store)?;
    let mut said: Vec<_> = news(site, &content, store)?
        .into_iter()
        .map(Said::Message)
        .collect();
    if is_whole_loop(site, &content) {
        said.push(Said::Heading);
        return Ok(said);
    }
    let (next, mut output) = (request_after(site), content.output);
    if output.is_empty()
        && !content.input.is_empty()
        && !site.is_failure()
        && let Some(next) = next
    {
        output = Content::recent(next, store)?
            .last_answer()
            .unwrap_or_default()
            .to_vec();
    }
    let mut traced = Traced::between(site, site.start, next.map_or(Nanos::MAX, |next| next.start));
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
    if site.is_failure() {
        said.extend(content.error.map(Said::Error));
    }
    Ok(said)
}

/// Whether a model span stands for a whole loop: tools ran inside it, and only then came its answer.
pub(super) fn is_whole_loop(site: NodeRef<'_>, content: &Content) -> bool {
    let inside = site
        .analysis
        .nodes
        .subtree(site.id)
        .skip(1)
        .take(MOST_CALLS);
    let mut inside = inside.map(|id| site.analysis.site(id));
    let has_plain_answer = !content.output.is_empty() && content.calls().next().is_none();
    has_plain_answer
        && !site.is_failure()
        && inside.any(|call| call.call.is_some() && call.end <= site.end)
}

/// The input that no earlier step has shown.
fn news(site: NodeRef<'_>, content: &Content, store: &Store) -> Result<Vec<Message>, Gone> {
    let before = request_before(site);
    // An agent's first request has only the results of the turn before.
    let shows_results = before.is_some() || site.outline().anchor != Anchor::Agent;
    let mut traced = Traced::between(site, before.map_or(0, |before| before.start), site.start);
    let mut news = content.new_input().to_vec();
    news.retain(|message| message.role != Role::System);
    for message in &mut news {
        message.parts.retain(|part| match part {
            Part::Result { id, .. } => match content.call_answered_by(id) {
                Some((_, tool, _)) => shows_results && !traced.take(id, tool),
                // With its call not in sight, any traced call may be the one.
                None => shows_results && traced.calls.is_empty(),
            },
            _ => true,
        });
    }
    news.retain(|message| !message.parts.is_empty());
    if news.is_empty() {
        return Ok(news);
    }
    // A retry, and an agent that is handed the conversation, are sent the same again.
    let heard = match before {
        Some(before) => Content::recent(before, store)?.new_input().to_vec(),
        None => opening(site.analysis, site.turn, store),
    };
    let is_heard = |message: &Message| {
        let text = message.text();
        heard
            .iter()
            .any(|old| old.parts == message.parts || !text.is_empty() && old.text() == text)
    };
    news.retain(|message| !is_heard(message));
    Ok(news)
}

/// The id and tool of the calls with spans in a stretch of time.
struct Traced<'a> {
    calls: Vec<(Option<&'a str>, &'static str)>,
}

impl<'a> Traced<'a> {
    fn between(site: NodeRef<'a>, from: Nanos, until: Nanos) -> Self {
        let (analysis, sets) = (site.analysis, site.analysis.sets(site.turn));
        let sets = &sets[sets.partition_point(|set| set.start < from)..];
        let sets = sets.iter().take_while(|set| set.start <= until);
        let calls = sets.flat_map(|set| analysis.calls_in(set)).take(MOST_CALLS);
        Self {
            calls: calls
                .map(|call| (analysis.call_id(call), call.tool.as_str()))
                .collect(),
        }
    }

    /// Whether one of them is this call. It then stands for no other.
    fn take(&mut self, id: &str, tool: &str) -> bool {
        let by_id = self.calls.iter().position(|(own, _)| *own == Some(id));
        // A span's name for a tool may have a prefix or a suffix.
        let by_name = || self.calls.iter().position(|(_, own)| own.contains(tool));
        by_id
            .or_else(by_name)
            .map(|at| self.calls.swap_remove(at))
            .is_some()
    }
}
