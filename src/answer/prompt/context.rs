//! What fills a turn's prompts, request by request.
//!
//! Only a prompt's total is counted by the provider. What each request adds to the one before is
//! shared out among its new messages by their size, so the parts are estimates that add up.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;

use super::{Request, Thread};
use crate::answer::content::{Content, Message, Part, Role};
use crate::conversation::Turn;
use crate::dialect::messages::{BYTES_PER_TOKEN, size_of_json};
use crate::ingest::source::Store;
use crate::trace::NodeId;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Source {
    System,
    Tools,
    History,
    /// Of the tool with this name.
    Results(String),
    /// Tokens for which no content was captured.
    Unknown,
}

#[derive(Clone, Debug)]
pub struct Filling {
    pub node: NodeId,
    pub tokens: u64,
    pub parts: Vec<(Source, u64)>,
}

type Sizes = BTreeMap<Source, u64>;

/// One for each request that reports its input.
pub fn context(turn: &Arc<Turn>, store: &Store) -> Vec<Filling> {
    let analysis = turn.analysis();
    let mut tool_names = HashMap::default();
    for call in analysis.calls(turn.index) {
        if let Some(id) = analysis.call_id(call) {
            tool_names.insert(id.to_owned(), call.tool.to_string());
        }
    }
    let mut threads: HashMap<Thread, (Request, Sizes)> = HashMap::default();
    let mut fillings = Vec::new();
    for request in Request::all_of(turn) {
        let (site, tokens) = (
            analysis.site(request.place.node),
            u64::from(request.usage.input),
        );
        if tokens == 0 {
            continue;
        }
        let before = threads.remove(&request.thread);
        let parts = match before.filter(|(before, _)| before.usage.input <= request.usage.input) {
            Some((before, mut parts)) => {
                let content = Content::recent(site, store).unwrap_or_default();
                let growth = tokens - u64::from(before.usage.input);
                let answer = growth.min(before.usage.output.into());
                *parts.entry(Source::History).or_default() += answer;
                note_tool_names(&content.input, &mut tool_names);
                share(
                    growth - answer,
                    sizes(content.new_input(), &tool_names),
                    &mut parts,
                );
                parts
            }
            None => {
                let content = Content::of(site, store).unwrap_or_default();
                note_tool_names(&content.input, &mut tool_names);
                whole_prompt(tokens, &content, &tool_names)
            }
        };
        let listed = parts.iter().filter(|(_, tokens)| **tokens > 0);
        fillings.push(Filling {
            node: site.id,
            tokens,
            parts: listed
                .map(|(source, tokens)| (source.clone(), *tokens))
                .collect(),
        });
        threads.insert(request.thread, (request, parts));
    }
    fillings
}

fn whole_prompt(tokens: u64, content: &Content, tool_names: &HashMap<String, String>) -> Sizes {
    let mut bytes = sizes(&content.input, tool_names);
    if !content.definitions.is_null() {
        bytes.insert(Source::Tools, size_of_json(&content.definitions) as u64);
    }
    // Far more tokens than text means that most of the prompt was not captured.
    let captured: u64 = bytes.values().sum();
    if captured < tokens {
        bytes.insert(Source::Unknown, tokens * BYTES_PER_TOKEN as u64 - captured);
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
                    Source::Results(tool_names.get(id).map_or("a tool", String::as_str).into())
                }
                _ if message.role == Role::System => Source::System,
                _ => Source::History,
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
        let own = (tokens * size).checked_div(bytes_left).unwrap_or(0);
        *parts.entry(source).or_default() += own;
        tokens -= own;
        bytes_left -= size;
    }
    *parts.entry(Source::Unknown).or_default() += tokens;
}
