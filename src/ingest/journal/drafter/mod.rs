//! Drafts the trace of a root and its guests: what they own, and a note of what was left out or is missing.

mod agents;
mod notes;
mod steps;

use std::borrow::Cow;
use std::collections::BTreeMap;

use foldhash::HashMap;

use super::draft::{Draft, Drafts};
use super::entry::{JournalTokens, ThreadRole};
use super::thread::TurnId;
use super::{Excerpt, Journal};
use crate::base::{Nanos, digest};
use crate::ingest::format::{SpanId, TraceId, Value};

const OPERATION: &str = "gen_ai.operation.name";
const COMPACTION: &str = "tracetail.compaction";

/// What a span is to its turn. With its place among its kind, this makes its id.
#[derive(Clone, Copy, Hash)]
enum Piece {
    Agent,
    Request,
    Call,
    Compaction,
    Note(&'static str),
}

struct Drafter<'j> {
    journal: &'j Journal,
    root: TurnId,
    trace: TraceId,
    keeps_content: bool,
    spans: Vec<Draft>,
    copies: BTreeMap<&'static str, JournalTokens>,
    /// The results that only the program's own spans have, by call id.
    lent_results: HashMap<&'j str, Excerpt>,
    /// Whether a request that was billed is missing, or its final count.
    lacks_usage: bool,
}

impl Journal {
    /// A turn that is no root, or that is only a copy, has no spans.
    pub fn draft(&self, root: TurnId, keeps_content: bool) -> Drafts {
        let thread = self.thread_of(root);
        let identity = (thread.header.id.as_str(), thread.source, self[root].key);
        let hex = format!(
            "{:016x}{:016x}",
            digest(identity),
            digest((identity, 1)) | 1
        );
        let mut drafter = Drafter {
            journal: self,
            root,
            trace: TraceId::read(Value::literal(&hex)),
            keeps_content,
            spans: Vec::new(),
            copies: BTreeMap::new(),
            lent_results: HashMap::default(),
            lacks_usage: false,
        };
        if self[root].host.is_none() {
            drafter.draft_all();
        }
        // Only telemetry names the user, and it may be the guest of a log.
        let tellers = self.with_guests(root);
        Drafts {
            trace: drafter.trace,
            program: thread.program,
            project: thread.header.project,
            user: tellers
                .into_iter()
                .find_map(|turn| self.thread_of(turn).header.user),
            spans: drafter.spans,
        }
    }

    /// A turn and all its guests, each after its host and the earliest first.
    fn with_guests(&self, root: TurnId) -> Vec<TurnId> {
        let mut turns = vec![root];
        let mut next = 0;
        while let Some(&host) = turns.get(next) {
            let first = turns.len();
            turns.extend(&self[host].guests);
            turns[first..].sort_unstable_by_key(|guest| (self[*guest].start, self[*guest].key));
            next += 1;
        }
        turns
    }

    /// Whether its work counts as that of its host's own agent.
    fn is_inline(&self, id: TurnId) -> bool {
        let thread = self.thread_of(id);
        let is_retelling = |host: TurnId| {
            let hosts = self.thread_of(host);
            hosts.source < thread.source
                && (thread.header.role == ThreadRole::Main || hosts.header.id == thread.header.id)
        };
        self[id]
            .host
            .is_some_and(|host| thread.header.role == ThreadRole::Annex || is_retelling(host))
    }
}

impl<'j> Drafter<'j> {
    fn draft_all(&mut self) {
        let journal = self.journal;
        let turns = journal.with_guests(self.root);
        for turn in turns.iter().map(|turn| &journal[*turn]) {
            if turn.own_trace.is_some() {
                let calls = turn.calls.iter().map(|(_, call)| call);
                self.lent_results
                    .extend(calls.filter_map(|call| call.id.as_deref().zip(call.result)));
            }
        }
        // The agent under which each turn's work goes.
        let mut agents: HashMap<TurnId, SpanId> = HashMap::default();
        for &turn in &turns {
            let above = journal[turn]
                .host
                .map(|host| agents[&host])
                .unwrap_or_default();
            let agent = if journal.is_inline(turn) {
                self.side_requests(turn, above);
                above
            } else {
                self.agent_turn(turn, above)
            };
            agents.insert(turn, agent);
        }
        if self.spans.is_empty() {
            return;
        }
        let top = agents[&self.root];
        if self.spans.iter().all(|span| span.id != top) {
            // All its own work is a copy, but not that of its guests.
            self.agent(self.root, SpanId::default());
        }
        self.compactions(&turns, &agents);
        self.notes(top);
    }

    fn id(&self, turn: TurnId, piece: Piece, index: usize) -> SpanId {
        let thread = self.journal.thread_of(turn);
        let id = digest((
            thread.header.id.as_str(),
            thread.source,
            self.journal[turn].key,
            piece,
            index,
        )) | 1;
        SpanId::read(Value::literal(
            const_hex::const_encode::<8, false>(&id.to_be_bytes()).as_str(),
        ))
    }

    fn span(
        &self,
        turn: TurnId,
        id: SpanId,
        parent: SpanId,
        name: impl Into<Cow<'static, str>>,
    ) -> Draft {
        Draft {
            trace: self.trace,
            id,
            parent,
            segment: self.journal[turn].segment,
            name: name.into(),
            start: 0,
            end: 0,
            has_failed: false,
            attributes: Vec::with_capacity(if self.keeps_content { 4 } else { 12 }),
            arguments_digest: 0,
            content: Vec::new(),
        }
    }
}

/// An end that is not before the start, or still none.
fn not_before(end: Nanos, start: Nanos) -> Nanos {
    if end == 0 { 0 } else { end.max(start) }
}
