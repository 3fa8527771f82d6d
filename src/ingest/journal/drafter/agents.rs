//! The span of an agent's turn, and the order of the steps under it.

use super::{Drafter, OPERATION, Piece, not_before};
use crate::base::{Nanos, SECOND};
use crate::ingest::format::SpanId;
use crate::ingest::journal::REWOUND_NAME;
use crate::ingest::journal::draft::{DraftContent, PROJECT};
use crate::ingest::journal::entry::{CallEntry, RequestPurpose, ThreadRole, Utterance};
use crate::ingest::journal::thread::TurnId;

/// The tools that start a sub-agent, for the sources that do not say which call did.
const DELEGATING_TOOLS: [&str; 5] = ["Agent", "Task", "task", "spawn_agent", "invoke_agent"];

impl Drafter<'_> {
    /// Drafts what a turn owns, and returns the id of its agent's span.
    pub(super) fn agent_turn(&mut self, id: TurnId, above: SpanId) -> SpanId {
        let journal = self.journal;
        let turn = &journal[id];
        let agent = self.id(id, Piece::Agent, 0);
        let before = self.spans.len();
        let owns_prompt = journal.owns_prompt(id);
        let mut sets = vec![Vec::new(); turn.exchanges.len()];
        for (index, (asker, _)) in turn.calls.iter().enumerate() {
            match asker.and_then(|asker| sets.get_mut(asker as usize)) {
                Some(set) => set.push(index),
                None if owns_prompt || turn.opening.is_none() => {
                    self.calls(id, agent, &[index], turn.start);
                }
                None => {}
            }
        }
        // Times tie at the millisecond, and it is by them that calls are told to belong to a response.
        let mut earliest = turn.start;
        let mut heard = turn.heard.iter().peekable();
        let mut answered: &[usize] = &[];
        for (index, (exchange, set)) in turn.exchanges.iter().zip(&sets).enumerate() {
            if journal.owner_of_request(id, exchange) != id
                || journal.better_record(id, exchange).is_some()
            {
                continue;
            }
            let mut span = self.request(id, index, agent);
            if exchange.request.purpose == RequestPurpose::Step {
                span.start = span.start.max(earliest);
                span.end = not_before(span.end, span.start);
                earliest = span.start.saturating_add(1);
                span.content.extend(self.tool_responses(turn, answered));
                while let Some((_, words)) = heard.next_if(|(before, _)| *before as usize <= index)
                {
                    span.content.push(DraftContent::Prompt(*words));
                }
                if exchange.request.failure.is_none() {
                    answered = set;
                }
                span.text("tracetail.input", "new");
            }
            let searches = set.iter().map(|index| turn.calls[*index].1.searches);
            if let searches @ 1.. = searches.fold(exchange.request.searches, u32::saturating_add) {
                span.count("gen_ai.usage.web_search_requests", searches);
            }
            span.content.extend(self.tool_calls(turn, set));
            self.spans.push(span);
            earliest = self.calls(id, agent, set, earliest);
        }
        if owns_prompt || self.spans.len() > before {
            let parent = self.delegating_call(id).unwrap_or(above);
            self.agent(id, parent);
        } else if id != self.root {
            return above;
        }
        agent
    }

    pub(super) fn agent(&mut self, id: TurnId, parent: SpanId) {
        let journal = self.journal;
        let (turn, thread) = (&journal[id], journal.thread_of(id));
        let header = &thread.header;
        let name = match header.role {
            ThreadRole::SubAgent => {
                let delegated = journal
                    .delegations_to(header.id)
                    .find_map(|delegation| delegation.agent);
                delegated
                    .or(header.agent)
                    .map_or("sub-agent", |name| name.as_str())
            }
            ThreadRole::Main | ThreadRole::Annex => thread.program.service(),
        };
        let mut span = self.span(
            id,
            self.id(id, Piece::Agent, 0),
            parent,
            format!("invoke_agent {name}"),
        );
        // Old versions of Claude Code warm their sub-agents up before the first prompt.
        let guests = turn
            .guests
            .iter()
            .filter(|guest| !journal.is_inline(**guest));
        span.start = guests
            .map(|guest| journal[*guest].start)
            .fold(turn.start, Nanos::min);
        if turn.is_over() {
            span.end = turn.last_step;
        }
        span.text(OPERATION, "invoke_agent");
        span.text("gen_ai.agent.name", name);
        if id == self.root {
            span.name(
                "gen_ai.conversation.id",
                Some(header.parent.unwrap_or(header.id)),
            );
            span.name(PROJECT, header.project);
            // The numbers of a lesser source would clash with those of the best.
            let is_best = journal.threads_named(header.id).first() == Some(&turn.thread);
            if header.role == ThreadRole::Main && is_best {
                span.count("gen_ai.turn.index", turn.number);
            }
        }
        if turn.is_rewound {
            span.name = REWOUND_NAME.into();
            span.flag("tracetail.rewound");
        }
        span.content.extend(
            turn.heard
                .first()
                .map(|(_, words)| DraftContent::Prompt(*words)),
        );
        let last_step = turn
            .exchanges
            .iter()
            .rfind(|exchange| exchange.request.purpose == RequestPurpose::Step);
        if let Some(answer) = last_step.filter(|exchange| !exchange.has_calls) {
            let words = answer
                .said
                .iter()
                .filter(|said| matches!(said, Utterance::Words(_)));
            span.content.extend(words.copied().map(DraftContent::Said));
        }
        self.spans.push(span);
    }

    /// The call of its host that started a sub-agent's turn: the one that is named, or else the only one that can be.
    fn delegating_call(&self, id: TurnId) -> Option<SpanId> {
        let journal = self.journal;
        let (host, start) = (journal[id].host?, journal[id].start);
        let calls = journal[host].calls.iter().map(|(_, call)| call).enumerate();
        let delegations: Vec<_> = journal
            .delegations_to(journal.thread_of(id).header.id)
            .collect();
        let is_named = |call: &CallEntry| {
            call.id.is_some() && delegations.iter().any(|named| named.call == call.id)
        };
        let may_be_it = |call: &CallEntry| {
            call.tool
                .is_some_and(|tool| DELEGATING_TOOLS.contains(&tool.as_str()))
                && call.start <= start
                && (call.end == 0 || start <= call.end.saturating_add(2 * SECOND))
        };
        let named = calls
            .clone()
            .rfind(|(_, call)| is_named(call) && call.start <= start.saturating_add(SECOND));
        let possible: Vec<_> = calls.filter(|(_, call)| may_be_it(call)).collect();
        let ((Some((index, _)), _) | (None, &[(index, _)])) = (named, &possible[..]) else {
            return None;
        };
        let call = self.id(host, Piece::Call, index);
        self.spans
            .iter()
            .any(|span| span.id == call)
            .then_some(call)
    }
}
