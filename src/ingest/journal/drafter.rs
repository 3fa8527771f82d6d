//! Drafts the trace of a root and its guests: what they own, and a note of what was left out or is missing.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;

use super::draft::{Content, Datum, Draft, Drafts, PROJECT};
use super::entry::{Call, Failure, Finish, Purpose, Role, Said, Tokens};
use super::thread::{Exchange, Source, Turn, TurnId};
use super::{COMPACTION_NAME, Excerpt, Journal, REWOUND_NAME};
use crate::base::{Nanos, SECOND, digest};
use crate::ingest::format::{SpanId, TraceId, Value};

const OPERATION: &str = "gen_ai.operation.name";
const COMPACTION: &str = "tracetail.compaction";
/// The tools that start a sub-agent, for the sources that do not say which call did.
const DELEGATING_TOOLS: [&str; 5] = ["Agent", "Task", "task", "spawn_agent", "invoke_agent"];

/// Why usage was left out. Each names a span.
const RESTATED: &str = "copies: several rows for one response";
const FORKED: &str = "copies: history in a fork";
const HANDED_DOWN: &str = "copies: history given to a sub-agent";
const IN_TELEMETRY: &str = "copies: also in the telemetry";

/// What a span is to its turn. With its place among its kind, this makes its id.
#[derive(Clone, Copy, Hash)]
enum Part {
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
    copies: BTreeMap<&'static str, Tokens>,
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
        Drafts {
            trace: drafter.trace,
            program: thread.program,
            project: thread.header.project,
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
                && (thread.header.role == Role::Main || hosts.header.id == thread.header.id)
        };
        self[id]
            .host
            .is_some_and(|host| thread.header.role == Role::Annex || is_retelling(host))
    }

    /// By how much the program's running total, if it was last stated after this turn, exceeds all that is logged.
    /// A fork inherits a total and only some of the rows, so all of its origins' requests are allowed for.
    fn unlogged_after(&self, holder: TurnId) -> Option<[u64; 2]> {
        let thread = self.thread_of(holder);
        let (_, total) = thread.total.filter(|(turn, _)| *turn == holder)?;
        let mut turns = thread.turns.get(..self[holder].number as usize)?.to_vec();
        let mut seen = BTreeSet::from([self[holder].thread]);
        let mut logged = [0u64; 2];
        while let Some(root) = turns.pop() {
            for turn in self.with_guests(root) {
                for exchange in &self[turn].exchanges {
                    let owner = self.owner_of_request(turn, exchange);
                    if owner == turn && self.better_record(turn, exchange).is_none() {
                        logged[0] += u64::from(exchange.request.tokens.input);
                        logged[1] += u64::from(exchange.request.tokens.output);
                    } else if self[owner].host.is_none() && seen.insert(self[owner].thread) {
                        turns.extend(&self.thread_of(owner).turns);
                    }
                }
            }
        }
        Some([0, 1].map(|side| total[side].saturating_sub(logged[side])))
            .filter(|surplus| *surplus != [0; 2])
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

    fn id(&self, turn: TurnId, part: Part, index: usize) -> SpanId {
        let thread = self.journal.thread_of(turn);
        let id = digest((
            thread.header.id.as_str(),
            thread.source,
            self.journal[turn].key,
            part,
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

    /// Drafts what a turn owns, and returns the id of its agent's span.
    fn agent_turn(&mut self, id: TurnId, above: SpanId) -> SpanId {
        let journal = self.journal;
        let turn = &journal[id];
        let agent = self.id(id, Part::Agent, 0);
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
            if exchange.request.purpose == Purpose::Step {
                span.start = span.start.max(earliest);
                span.end = not_before(span.end, span.start);
                earliest = span.start.saturating_add(1);
                span.content.extend(self.tool_responses(turn, answered));
                while let Some((_, words)) = heard.next_if(|(before, _)| *before as usize <= index)
                {
                    span.content.push(Content::Prompt(*words));
                }
                if exchange.request.failure.is_none() {
                    answered = set;
                }
                span.text("tracetail.input", "new");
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

    fn agent(&mut self, id: TurnId, parent: SpanId) {
        let journal = self.journal;
        let (turn, thread) = (&journal[id], journal.thread_of(id));
        let header = &thread.header;
        let name = match header.role {
            Role::SubAgent => {
                let delegated = journal
                    .delegations_to(header.id)
                    .find_map(|delegation| delegation.agent);
                delegated
                    .or(header.agent)
                    .map_or("sub-agent", |name| name.as_str())
            }
            Role::Main | Role::Annex => thread.program.service(),
        };
        let mut span = self.span(
            id,
            self.id(id, Part::Agent, 0),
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
            if header.role == Role::Main && is_best {
                span.count("gen_ai.turn.index", turn.number);
            }
        }
        if turn.is_rewound {
            span.name = REWOUND_NAME.into();
            span.flag("tracetail.rewound");
        }
        span.content
            .extend(turn.heard.first().map(|(_, words)| Content::Prompt(*words)));
        let last_step = turn
            .exchanges
            .iter()
            .rfind(|exchange| exchange.request.purpose == Purpose::Step);
        if let Some(answer) = last_step.filter(|exchange| !exchange.has_calls) {
            let words = answer
                .said
                .iter()
                .filter(|said| matches!(said, Said::Words(_)));
            span.content.extend(words.copied().map(Content::Said));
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
        let is_named = |call: &Call| {
            call.id.is_some() && delegations.iter().any(|named| named.call == call.id)
        };
        let may_be_it = |call: &Call| {
            call.tool
                .is_some_and(|tool| DELEGATING_TOOLS.contains(&tool.as_str()))
                && call.start <= start
                && (call.end == 0 || start <= call.end.saturating_add(2 * SECOND))
        };
        let named = calls
            .clone()
            .rfind(|(_, call)| is_named(call) && call.start <= start.saturating_add(SECOND));
        let mut possible = calls.filter(|(_, call)| may_be_it(call));
        let only = possible.next().filter(|_| possible.next().is_none());
        let call = self.id(host, Part::Call, named.or(only)?.0);
        self.spans
            .iter()
            .any(|span| span.id == call)
            .then_some(call)
    }

    /// Drafts the requests that only this guest has.
    fn side_requests(&mut self, id: TurnId, agent: SpanId) {
        let journal = self.journal;
        let (turn, source) = (&journal[id], journal.thread_of(id).source);
        // Not every log has the attempts that failed, and nothing tells which are the same.
        let host = turn.host.map(|host| &journal[host]);
        let lacks_failures =
            host.is_some_and(|host| host.requests().all(|request| request.failure.is_none()));
        for (index, exchange) in turn.exchanges.iter().enumerate() {
            let request = &exchange.request;
            if journal.better_record(id, exchange).is_some() {
                // The program's own spans show as copies themselves.
                if source != Source::Spans {
                    self.leave_out(IN_TELEMETRY, request.tokens);
                }
            } else if !request.tokens.is_zero() || request.failure.is_some() && lacks_failures {
                let span = self.request(id, index, agent);
                self.spans.push(span);
            }
        }
    }

    fn request(&mut self, id: TurnId, index: usize, agent: SpanId) -> Draft {
        let journal = self.journal;
        let exchange = &journal[id].exchanges[index];
        let request = &exchange.request;
        let name: Cow<'_, str> = match (request.purpose, request.model) {
            (Purpose::Compaction, _) => COMPACTION_NAME.into(),
            (_, Some(model)) => format!("chat {model}").into(),
            (_, None) => "chat".into(),
        };
        let mut span = self.span(id, self.id(id, Part::Request, index), agent, name);
        span.start = request.start.max(journal[id].start);
        let may_grow = index + 1 == journal[id].exchanges.len() && !journal[id].is_over();
        if !request.is_open || !may_grow {
            span.end = exchange.end.max(span.start);
        }
        span.text(OPERATION, "chat");
        let provider = request.provider.map(|provider| provider.as_str());
        if let Some(provider) = provider.or(journal.thread_of(id).program.provider()) {
            span.text("gen_ai.provider.name", provider);
        }
        span.name("gen_ai.request.model", request.model);
        span.name("gen_ai.response.service_tier", request.tier);
        if let Some(response) = &request.id {
            span.text("gen_ai.response.id", response.to_string());
        }
        match request.finish {
            Finish::Length => span.text("gen_ai.response.finish_reasons", "length"),
            _ if exchange.has_calls => span.text("gen_ai.response.finish_reasons", "tool_calls"),
            _ => {}
        }
        add_usage(&mut span, request.tokens);
        if let Some(cost) = request.cost.filter(|cost| *cost > 0.0) {
            span.attributes
                .push(("gen_ai.usage.cost", Datum::Dollars(cost)));
        }
        if request.purpose == Purpose::Compaction {
            span.flag(COMPACTION);
        }
        add_failure(&mut span, request.failure);
        span.content
            .extend(exchange.said.iter().copied().map(Content::Said));
        self.lacks_usage |= request.finish == Finish::Partial && !may_grow;
        self.count_copies(id, exchange);
        span
    }

    fn count_copies(&mut self, owner: TurnId, exchange: &Exchange) {
        let journal = self.journal;
        self.leave_out(RESTATED, exchange.stated.minus(exchange.request.tokens));
        for ((turn, _), copy) in journal.records_of(exchange.request.key) {
            if turn != owner {
                let is_fork = journal.thread_of(turn).header.role == Role::Main;
                self.leave_out(if is_fork { FORKED } else { HANDED_DOWN }, copy.stated);
            }
        }
    }

    fn leave_out(&mut self, reason: &'static str, tokens: Tokens) {
        if !tokens.is_zero() {
            let sum = self.copies.entry(reason).or_default();
            *sum = sum.plus(tokens);
        }
    }

    /// The calls of a set that the model itself made and saw, if content is wanted.
    fn visible(&self, turn: &'j Turn, set: &[usize]) -> impl Iterator<Item = &'j Call> {
        let set = if self.keeps_content { set } else { &[] };
        set.iter()
            .map(|index| &turn.calls[*index].1)
            .filter(|call| !call.is_nested)
    }

    fn tool_calls(&self, turn: &'j Turn, set: &[usize]) -> impl Iterator<Item = Content> {
        self.visible(turn, set).filter_map(|call| {
            Some(Content::ToolCall {
                id: call.id.clone(),
                tool: call.tool?,
                arguments: call.arguments,
            })
        })
    }

    fn tool_responses(&self, turn: &'j Turn, set: &[usize]) -> impl Iterator<Item = Content> {
        self.visible(turn, set).filter_map(|call| {
            Some(Content::ToolResponse {
                id: call.id.clone(),
                result: self.result_of(call)?,
            })
        })
    }

    fn result_of(&self, call: &Call) -> Option<Excerpt> {
        call.result
            .or_else(|| self.lent_results.get(call.id.as_deref()?).copied())
    }

    /// Drafts a set of calls, none of which starts before `earliest`. Returns a time after all have started.
    fn calls(&mut self, id: TurnId, agent: SpanId, set: &[usize], earliest: Nanos) -> Nanos {
        let calls = &self.journal[id].calls;
        let script = set.iter().find(|index| {
            let (_, call) = &calls[**index];
            !call.is_nested
                && call
                    .tool
                    .is_some_and(|tool| matches!(tool.as_str(), "exec" | "wait"))
        });
        let script_start = script.map_or(0, |index| calls[*index].1.start);
        let script = script.map(|index| self.id(id, Part::Call, *index));
        let mut after = earliest;
        for &index in set {
            let (_, call) = &calls[index];
            let tool = call.tool.map_or("", |tool| tool.as_str());
            let (parent, parent_start) = match script {
                Some(script) if call.is_nested => (script, script_start),
                _ => (agent, 0),
            };
            let mut span = self.span(
                id,
                self.id(id, Part::Call, index),
                parent,
                format!("execute_tool {tool}"),
            );
            span.start = call.start.max(earliest).max(parent_start);
            span.end = not_before(call.end, span.start);
            after = after.max(span.start.saturating_add(1));
            span.text(OPERATION, "execute_tool");
            span.text("gen_ai.tool.name", tool);
            if let Some(id) = &call.id {
                span.text("gen_ai.tool.call.id", id.to_string());
            }
            add_failure(&mut span, call.failure);
            span.arguments_digest = call.arguments_digest;
            span.content.extend(call.arguments.map(Content::Arguments));
            span.content
                .extend(self.result_of(call).map(Content::Result));
            self.spans.push(span);
        }
        after
    }

    /// A compaction shows as its request, if that is logged. If not, it was billed all the same.
    fn compactions(&mut self, turns: &[TurnId], agents: &HashMap<TurnId, SpanId>) {
        let journal = self.journal;
        let requests = turns.iter().flat_map(|turn| journal[*turn].requests());
        let mut logged = requests
            .filter(|request| request.purpose == Purpose::Compaction)
            .count();
        for &turn in turns.iter().filter(|turn| !journal.is_inline(**turn)) {
            for (index, &(key, time)) in journal[turn].compactions.iter().enumerate() {
                if journal.owner_of(key).is_some_and(|owner| owner != turn) {
                    continue;
                }
                if logged > 0 {
                    logged -= 1;
                    continue;
                }
                let mut span = self.span(
                    turn,
                    self.id(turn, Part::Compaction, index),
                    agents[&turn],
                    COMPACTION_NAME,
                );
                span.start = time.max(journal[turn].start);
                span.end = span.start;
                span.flag(COMPACTION);
                self.spans.push(span);
                self.lacks_usage = true;
            }
        }
    }

    fn notes(&mut self, agent: SpanId) {
        let time = self.journal[self.root].last_step;
        let note = |drafter: &Self, name: &'static str, key: &'static str| {
            let mut span = drafter.span(
                drafter.root,
                drafter.id(drafter.root, Part::Note(name), 0),
                agent,
                name,
            );
            span.start = time;
            span.end = time;
            span.flag(key);
            span
        };
        for (reason, tokens) in std::mem::take(&mut self.copies) {
            let mut span = note(self, reason, "tracetail.copy");
            add_usage(&mut span, tokens);
            self.spans.push(span);
        }
        let surplus = self.journal.unlogged_after(self.root);
        if surplus.is_some() || self.lacks_usage {
            let mut span = note(self, "unlogged requests", "tracetail.unlogged");
            if let Some([input, output]) = surplus {
                span.count("tracetail.unlogged.input_tokens", input);
                span.count("tracetail.unlogged.output_tokens", output);
            }
            self.spans.push(span);
        }
    }
}

/// An end that is not before the start, or still none.
fn not_before(end: Nanos, start: Nanos) -> Nanos {
    if end == 0 { 0 } else { end.max(start) }
}

fn add_usage(span: &mut Draft, tokens: Tokens) {
    if tokens.is_zero() {
        return;
    }
    span.count("gen_ai.usage.input_tokens", tokens.input);
    span.count("gen_ai.usage.output_tokens", tokens.output);
    for (key, count) in [
        ("gen_ai.usage.cache_read.input_tokens", tokens.cache_read),
        (
            "gen_ai.usage.cache_creation.input_tokens",
            tokens.cache_write,
        ),
        (
            "gen_ai.usage.cache_creation.ephemeral_1h_input_tokens",
            tokens.cache_write_1h,
        ),
        ("gen_ai.usage.reasoning.output_tokens", tokens.reasoning),
    ] {
        if count > 0 {
            span.count(key, count);
        }
    }
}

fn add_failure(span: &mut Draft, failure: Option<Failure>) {
    span.has_failed = failure.is_some();
    match failure {
        Some(Failure::Exit(code)) => {
            span.text("error.type", format!("exit {code}"));
            if let Ok(code) = u32::try_from(code) {
                span.count("process.exit.code", code);
            }
        }
        Some(Failure::Error(kind, message)) => {
            span.name("error.type", Some(kind));
            span.content.extend(message.map(Content::ErrorMessage));
        }
        None => {}
    }
}
