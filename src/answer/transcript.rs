//! What was said and done in a turn, without the history that each request repeats.

use serde_json::Value as Json;

use super::content::{Content, Message, Part, Role};
use super::steps::{self, Step};
use crate::conversation::Turn;
use crate::dialect::Kind;
use crate::ingest::source::{Gone, Store};
use crate::trace::{Analysis, NodeId, NodeRef};

#[derive(Clone, Debug)]
pub enum Said {
    Message(Message),
    /// A step with nothing to read: a sub-agent, a set, a call with several attempts, a request with no content.
    Heading,
    Run {
        arguments: Json,
        result: Json,
        error: Option<String>,
    },
    Error(String),
    /// The span's record cannot be read back.
    Gone,
}

#[derive(Clone, Debug)]
pub struct Block {
    pub step: Step,
    pub said: Said,
}

#[derive(Clone, Debug, Default)]
pub struct Transcript {
    pub blocks: Vec<Block>,
    /// Also set if it may have had some, and its records are gone.
    pub has_content: bool,
}

fn from_user(messages: &[Message]) -> impl DoubleEndedIterator<Item = &Message> {
    messages.iter().filter(|message| message.role == Role::User)
}

/// The user's words that began a turn.
fn opening(turn: &Turn, store: &Store) -> Vec<Message> {
    const TRIES: usize = 6;
    let analysis = turn.analysis();
    let members = analysis.members(turn.index);
    let first_request = members
        .clone()
        .filter(|site| site.is_request && site.kind == Kind::Inference)
        .min_by_key(|site| site.start);
    let others = members
        .filter(|site| site.call.is_none() && site.host.is_none() && site.kind != Kind::Missing)
        .take(TRIES);
    let asked = first_request
        .into_iter()
        .chain(others)
        .filter_map(|site| Content::of(site, store).ok());
    let asked = asked.map(|content| {
        from_user(content.new_input())
            .filter(|message| !message.text().is_empty())
            .cloned()
            .collect::<Vec<_>>()
    });
    asked
        .into_iter()
        .find(|messages| !messages.is_empty())
        .unwrap_or_default()
}

pub fn question(turn: &Turn, store: &Store) -> Option<String> {
    opening(turn, store).last().map(Message::text)
}

pub fn last_request(analysis: &Analysis, turn: u32) -> Option<NodeRef<'_>> {
    analysis
        .members(turn)
        .filter(|site| site.is_request && site.kind == Kind::Inference)
        .max_by_key(|site| site.end)
}

/// The last words of the turn's own agent.
pub fn answer(turn: &Turn, store: &Store) -> Result<Option<String>, Gone> {
    let analysis = turn.analysis();
    let last = last_request(&analysis, turn.index)
        .unwrap_or(analysis.site(analysis.turns[turn.index as usize].head));
    Ok(Content::of(last, store)?
        .output
        .last()
        .map(Message::text)
        .filter(|text| !text.is_empty()))
}

impl Transcript {
    /// A question that got no answer comes again in the next turn's history, so the `previous` turn is asked too.
    pub fn of(turn: &Turn, previous: Option<&Turn>, store: &Store) -> Self {
        let analysis = turn.analysis();
        let top = Step {
            role: steps::Role::Span,
            node: analysis.turns[turn.index as usize].head,
            depth: 0,
            rails: 0,
            in_set: None,
        };
        let mut writer = Writer {
            analysis: &analysis,
            store,
            blocks: Vec::new(),
            last_answer: None,
            heard: opening(turn, store),
            results: Vec::new(),
            has_content: false,
        };
        let earlier = previous
            .filter(|_| writer.heard.len() > 1)
            .map(|previous| opening(previous, store))
            .unwrap_or_default();
        let repeated = writer
            .heard
            .iter()
            .take(writer.heard.len().saturating_sub(1))
            .take_while(|message| earlier.contains(message))
            .count();
        writer
            .heard
            .clone()
            .into_iter()
            .skip(repeated)
            .for_each(|message| writer.say(top, message));
        // The agents that have begun: each with its step and the number of blocks before it.
        let mut open = Vec::from_iter(
            matches!(analysis.site(top.node).kind, Kind::Agent | Kind::Workflow)
                .then_some((top, writer.blocks.len())),
        );
        let is_top_open = !open.is_empty();
        for step in steps::of(&analysis, turn.index) {
            while open.len() > usize::from(is_top_open)
                && let Some((agent, from)) = open.pop_if(|(agent, _)| agent.depth > step.depth)
            {
                writer.close_agent(agent, from);
            }
            writer.add(step);
            if analysis.site(step.node).kind == Kind::Agent {
                open.push((
                    Step {
                        depth: step.depth + 1,
                        ..step
                    },
                    writer.blocks.len(),
                ));
            }
        }
        open.into_iter()
            .rev()
            .for_each(|(agent, from)| writer.close_agent(agent, from));
        writer.finish()
    }
}

struct Writer<'a> {
    analysis: &'a Analysis,
    store: &'a Store,
    blocks: Vec<Block>,
    /// Which block has the latest words of an assistant.
    last_answer: Option<usize>,
    /// The user messages shown so far.
    heard: Vec<Message>,
    /// Results by call id, as later requests were given them.
    results: Vec<(String, Json)>,
    has_content: bool,
}

impl Writer<'_> {
    fn say(&mut self, step: Step, message: Message) {
        self.has_content = true;
        self.last_answer = (message.role == Role::Assistant)
            .then_some(self.blocks.len())
            .or(self.last_answer);
        self.blocks.push(Block {
            step,
            said: Said::Message(message),
        });
    }

    fn add(&mut self, step: Step) {
        let site = self.analysis.site(step.node);
        let is_heading = matches!(step.role, steps::Role::Set { .. } | steps::Role::Call)
            || !(site.call.is_some() || site.kind == Kind::Inference);
        let said = match (!is_heading).then(|| Content::of(site, self.store)) {
            None => Said::Heading,
            Some(Err(_)) => {
                self.has_content = true;
                Said::Gone
            }
            Some(Ok(content)) if site.call.is_some() => {
                self.has_content |= !content.is_empty();
                Said::Run {
                    arguments: content.arguments,
                    result: content.result,
                    error: content.error,
                }
            }
            Some(Ok(content)) => return self.add_request(step, site, content),
        };
        self.blocks.push(Block { step, said });
    }

    fn add_request(&mut self, step: Step, site: NodeRef<'_>, content: Content) {
        for message in content.new_input() {
            for part in &message.parts {
                if let Part::Result { id, value } = part {
                    self.results.push((id.clone(), value.clone()));
                }
            }
            if message.role == Role::User
                && !self
                    .heard
                    .iter()
                    .rev()
                    .take(64)
                    .any(|heard| heard.text() == message.text())
            {
                self.heard.push(message.clone());
                self.say(step, message.clone());
            }
        }
        if content.output.is_empty() {
            self.blocks.push(Block {
                step,
                said: Said::Heading,
            });
        }
        content
            .output
            .into_iter()
            .for_each(|message| self.say(step, message));
        self.blocks.extend(
            content
                .error
                .filter(|_| site.is_failure())
                .map(|error| Block {
                    step,
                    said: Said::Error(error),
                }),
        );
    }

    /// An agent's own record of its answer is needed only where no request of it has one.
    fn close_agent(&mut self, step: Step, from: usize) {
        let site = self.analysis.site(step.node);
        let has_answer = self.last_answer.is_some_and(|at| at >= from);
        let Some(Ok(mut content)) =
            (!has_answer || site.is_failure()).then(|| Content::of(site, self.store))
        else {
            return;
        };
        content
            .output
            .pop()
            .filter(|_| !has_answer)
            .into_iter()
            .for_each(|answer| self.say(step, answer));
        self.blocks.extend(
            content
                .error
                .filter(|_| site.is_failure())
                .map(|error| Block {
                    step,
                    said: Said::Error(error),
                }),
        );
    }

    /// Gives each attempt the arguments and result that only messages have, and takes its call out of them.
    fn finish(mut self) -> Transcript {
        let mut asked: Vec<(NodeId, Option<NodeId>, &mut Part)> = Vec::new();
        let mut taken: foldhash::HashMap<u32, (String, Json)> = foldhash::HashMap::default();
        let mut results: foldhash::HashMap<_, _> = self.results.into_iter().rev().collect();
        for Block { step, said } in &mut self.blocks {
            let site = self.analysis.site(step.node);
            match (said, site.tool_call().zip(site.call)) {
                (Said::Message(message), _) if message.role == Role::Assistant => {
                    asked.retain(|(request, agent, _)| *request == site.id || *agent != site.agent);
                    asked.extend(
                        message
                            .parts
                            .iter_mut()
                            .filter(|part| matches!(part, Part::Call { .. }))
                            .map(|part| (site.id, site.agent, part)),
                    );
                }
                (
                    Said::Run {
                        arguments, result, ..
                    },
                    Some((call, index)),
                ) => {
                    let own_id = self.analysis.call_id(call);
                    let rank = |part: &Part| match part {
                        Part::Call { id, .. } if Some(id.as_str()) == own_id => Some(0),
                        Part::Call {
                            name,
                            arguments: given,
                            ..
                        } if name == call.tool.as_str() => Some(1 + u8::from(given != arguments)),
                        _ => None,
                    };
                    let best = asked
                        .iter()
                        .enumerate()
                        .filter_map(|(at, (.., part))| Some((rank(part)?, at)))
                        .min();
                    if let Some((_, at)) = best.filter(|_| call.node == site.id)
                        && let Part::Call { id, arguments, .. } =
                            std::mem::replace(asked.remove(at).2, Part::Data(Json::Null))
                    {
                        taken.insert(index, (id, arguments));
                    }
                    let Some((id, given)) = taken.get(&index) else {
                        continue;
                    };
                    if !arguments.is_object() && !given.is_null() {
                        *arguments = given.clone();
                    }
                    if result.is_null() && self.analysis.last_attempt(call).node == site.id {
                        *result = results.remove(id).unwrap_or_default();
                    }
                }
                _ => {}
            }
        }
        for block in &mut self.blocks {
            if let Said::Message(message) = &mut block.said {
                message.parts.retain(|part| *part != Part::Data(Json::Null));
                if message.parts.is_empty() {
                    block.said = Said::Heading;
                }
            }
        }
        Transcript {
            blocks: self.blocks,
            has_content: self.has_content,
        }
    }
}
