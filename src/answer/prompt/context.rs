//! What fills a conversation's prompts, request by request.
//!
//! Only a prompt's total is counted by the provider. What each request adds to the one before is
//! shared out among its new messages by their size, so the parts are estimates that add up.
//!
//! A coding agent's log has each message once, and neither the tools nor, as a rule, the system prompt. There a
//! prompt is all that was logged since the last compaction, and the rest is what was not logged.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;

use super::Thread;
use crate::answer::content::{Content, Message, Part, Role};
use crate::answer::steps::{is_compaction, is_rewound};
use crate::conversation::{Entry, Turn};
use crate::dialect::messages::{BYTES_PER_TOKEN, size_of_json};
use crate::dialect::{Kind, Usage};
use crate::ingest::journal;
use crate::ingest::source::Store;
use crate::trace::{NodeId, NodeRef};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum ContextPart {
    System,
    Tools,
    History,
    /// Of the tool with this name.
    Results(String),
    /// Tokens for which no content was captured.
    Unknown,
    /// The system prompt and the tools of a coding agent.
    Unlogged,
}

#[derive(Clone, Debug)]
pub struct ContextFilling {
    pub node: NodeId,
    pub tokens: u64,
    pub parts: Vec<(ContextPart, u64)>,
}

type Sizes = BTreeMap<ContextPart, u64>;

/// Is given the turns of a conversation in their order.
#[derive(Default)]
pub struct Context {
    /// By the id of the call.
    tool_names: HashMap<String, String>,
    /// In bytes: what each thread of a coding agent has logged since its last compaction.
    logged: HashMap<Thread, Sizes>,
}

impl Context {
    /// As it is after these entries, of which it reads only those that later prompts still hold.
    pub fn after(entries: &[Entry], store: &Store) -> Self {
        let mut held = Vec::new();
        for turn in entries.iter().rev().filter_map(|entry| entry.turn.as_ref()) {
            let analysis = turn.analysis();
            let mut spans = analysis.members(turn.index);
            if !spans.any(|span| span.class.emitter.origin.scope_name == journal::SCOPE) {
                break;
            }
            held.push(turn);
            if analysis.members(turn.index).any(is_compaction) {
                break;
            }
        }
        let mut context = Self::default();
        for turn in held.into_iter().rev() {
            context.add(turn, store);
        }
        context
    }

    /// Returns a filling for each request that reports its input.
    pub fn add(&mut self, turn: &Arc<Turn>, store: &Store) -> Vec<ContextFilling> {
        let analysis = turn.analysis();
        for call in analysis.calls(turn.index) {
            if let Some(id) = analysis.call_id(call) {
                self.tool_names.insert(id.to_owned(), call.tool.to_string());
            }
        }
        let before_rewind = is_rewound(turn).then(|| self.logged.clone());
        let is_inference = |span: NodeRef<'_>| span.is_request && span.kind == Kind::Inference;
        let members = analysis.members(turn.index);
        let mut spans: Vec<_> = members
            .filter(|span| is_inference(*span) || is_compaction(*span))
            .collect();
        spans.sort_by_key(|span| span.start);

        let mut latest = HashMap::default();
        let mut fillings = Vec::new();
        for span in spans {
            let thread = Thread::of(span);
            let tokens = u64::from(span.usage.input);
            let content = Content::recent(span, store).unwrap_or_default();
            note_tool_names(&content.input, &mut self.tool_names);
            let parts = if content.is_only_new || is_compaction(span) {
                self.add_to_log(span, &content)
            } else if tokens > 0 {
                let parts = self.grow(latest.remove(&thread), span, &content, store);
                latest.insert(thread, (span.usage, parts.clone()));
                parts
            } else {
                continue;
            };
            if tokens > 0 {
                fillings.push(ContextFilling {
                    node: span.id,
                    tokens,
                    parts: parts
                        .into_iter()
                        .filter(|(_, tokens)| *tokens > 0)
                        .collect(),
                });
            }
        }
        if let Some(logged) = before_rewind {
            self.logged = logged;
        }
        fillings
    }

    /// The parts of a prompt that repeats its history, from those of the request before it.
    fn grow(
        &mut self,
        before: Option<(Usage, Sizes)>,
        request: NodeRef<'_>,
        recent: &Content,
        store: &Store,
    ) -> Sizes {
        let tokens = request.usage.input;
        let Some((usage, mut parts)) = before.filter(|(usage, _)| usage.input <= tokens) else {
            let content = Content::of(request, store).unwrap_or_default();
            note_tool_names(&content.input, &mut self.tool_names);
            return whole_prompt(tokens.into(), &content, &self.tool_names);
        };
        let growth = u64::from(tokens - usage.input);
        let answer = growth.min(usage.output.into());
        *parts.entry(ContextPart::History).or_default() += answer;
        share(
            growth - answer,
            sizes(recent.new_input(), &self.tool_names),
            &mut parts,
        );
        parts
    }

    /// The parts of a prompt of which only the new messages were logged.
    fn add_to_log(&mut self, span: NodeRef<'_>, content: &Content) -> Sizes {
        let logged = self.logged.entry(Thread::of(span)).or_default();
        for (source, size) in sizes(&content.input, &self.tool_names) {
            let is_restated = source == ContextPart::System;
            let total = logged.entry(source).or_default();
            *total = if is_restated {
                size.max(*total)
            } else {
                *total + size
            };
        }
        let tokens = u64::from(span.usage.input);
        let mut bytes = logged.clone();
        let unlogged = (tokens * BYTES_PER_TOKEN as u64).saturating_sub(bytes.values().sum());
        bytes.insert(ContextPart::Unlogged, unlogged);
        let mut parts = Sizes::new();
        share(tokens, bytes, &mut parts);

        if is_compaction(span) {
            logged.retain(|source, _| *source == ContextPart::System);
        }
        let answer = u64::from(span.usage.output) * BYTES_PER_TOKEN as u64;
        *logged.entry(ContextPart::History).or_default() += answer;
        parts
    }
}

fn whole_prompt(tokens: u64, content: &Content, tool_names: &HashMap<String, String>) -> Sizes {
    let mut bytes = sizes(&content.input, tool_names);
    if !content.definitions.is_null() {
        bytes.insert(
            ContextPart::Tools,
            size_of_json(&content.definitions) as u64,
        );
    }
    // Far more tokens than text means that most of the prompt was not captured.
    let captured: u64 = bytes.values().sum();
    if captured < tokens {
        bytes.insert(
            ContextPart::Unknown,
            tokens * BYTES_PER_TOKEN as u64 - captured,
        );
    }
    let mut parts = Sizes::new();
    share(tokens, bytes, &mut parts);
    parts
}

fn note_tool_names(messages: &[Message], tool_names: &mut HashMap<String, String>) {
    for part in messages.iter().flat_map(|message| &message.parts) {
        if let Part::Call { id, name, .. } = part {
            tool_names.insert(id.clone(), name.clone());
        }
    }
}

/// In bytes.
fn sizes(messages: &[Message], tool_names: &HashMap<String, String>) -> Sizes {
    let mut bytes = Sizes::new();
    for message in messages {
        for part in &message.parts {
            let source = match part {
                Part::Result { id, .. } => {
                    ContextPart::Results(tool_names.get(id).map_or("a tool", String::as_str).into())
                }
                _ if message.role == Role::System => ContextPart::System,
                _ => ContextPart::History,
            };
            *bytes.entry(source).or_default() += part.size() as u64;
        }
    }
    bytes
}

/// Adds exactly `tokens` to `parts`, in proportion to `bytes`.
fn share(mut tokens: u64, bytes: Sizes, parts: &mut Sizes) {
    let mut bytes_left: u64 = bytes.values().sum();
    for (source, size) in bytes {
        let own = (u128::from(tokens) * u128::from(size)).checked_div(bytes_left.into());
        let own = own.unwrap_or(0) as u64;
        *parts.entry(source).or_default() += own;
        tokens -= own;
        bytes_left -= size;
    }
    *parts.entry(ContextPart::Unknown).or_default() += tokens;
}
