//! What was said and done in a turn, without the history that each request repeats.
//!
//! A transcript is made of *blocks*. Those of one step come from its own record and its neighbours'
//! alone, so a screen reads only the steps that it shows, and a command a few at a time.

mod closing;
mod data;
mod opening;
mod request;
mod subject;

use serde_json::Value as Json;

pub use data::{Run, StepAnswer, StepKind, StepTokens, TurnHead};
pub use opening::{opening_blocks, question};
pub use subject::{Passage, Subject};

use super::content::{Content, Message};
use super::steps::{self, Step};
use crate::conversation::Turn;
use crate::dialect::Kind;
use crate::ingest::journal;
use crate::ingest::source::{Gone, Store};
use crate::trace::{Analysis, NodeRef};

#[derive(Clone, Debug)]
pub enum Said {
    Message(Message),
    /// A step with nothing to read: a sub-agent, a set, a call with several attempts, a request with
    /// no content.
    Heading,
    /// A tool's attempt, or a retrieval.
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

impl Block {
    /// Also true if it may have had some, and its record is gone.
    pub fn has_content(&self) -> bool {
        match &self.said {
            Said::Message(_) | Said::Gone => true,
            Said::Run {
                arguments, result, ..
            } => !arguments.is_null() || !result.is_null(),
            Said::Heading | Said::Error(_) => false,
        }
    }
}

/// The blocks of one of a turn's [`steps::of`], and the last words of the agents that end with it.
pub fn blocks_at(turn: &Turn, steps: &[Step], at: usize, store: &Store) -> Vec<Block> {
    let (analysis, step) = (turn.analysis(), steps[at]);
    let said =
        said_in(step, analysis.node(step.node), store).unwrap_or_else(|Gone| vec![Said::Gone]);
    let mut blocks: Vec<_> = said.into_iter().map(|said| Block { step, said }).collect();
    blocks.extend(closing::after(&analysis, turn.index, steps, at, store));
    blocks
}

fn said_in(step: Step, node: NodeRef<'_>, store: &Store) -> Result<Vec<Said>, Gone> {
    if matches!(
        step.role,
        steps::StepRole::Set { .. } | steps::StepRole::Call
    ) {
        return Ok(vec![Said::Heading]);
    }
    if node.kind == Kind::Inference {
        return request::said_in(node, store);
    }
    if node.call.is_none() && node.kind != Kind::Auxiliary {
        return Ok(vec![Said::Heading]);
    }
    let Content {
        arguments,
        result,
        error,
        ..
    } = Content::of_call(node, store)?;
    Ok(vec![Said::Run {
        arguments,
        result,
        error,
    }])
}

pub fn last_request(analysis: &Analysis, turn: u32) -> Option<NodeRef<'_>> {
    let requests = analysis.members(turn).filter(is_inference);
    requests.max_by_key(|node| node.end)
}

/// A request of the talk itself, which a compaction is not.
fn is_inference(node: &NodeRef<'_>) -> bool {
    node.is_request && node.kind == Kind::Inference && !is_compaction(*node)
}

fn is_compaction(node: NodeRef<'_>) -> bool {
    node.class.name.as_str() == journal::COMPACTION_NAME
}

/// The last words of the turn's own agent.
pub fn answer(turn: &Turn, store: &Store) -> Result<Option<String>, Gone> {
    let analysis = turn.analysis();
    let head = analysis.node(analysis.turns[turn.index as usize].head);
    for node in last_request(&analysis, turn.index)
        .into_iter()
        .chain([head])
    {
        let words = Content::recent(node, store)?
            .output
            .last()
            .map(Message::text);
        if words.as_ref().is_some_and(|words| !words.is_empty()) {
            return Ok(words);
        }
    }
    Ok(None)
}

/// The step that the turn's own words stand under.
fn top_step(analysis: &Analysis, turn: u32) -> Step {
    Step {
        role: steps::StepRole::Span,
        node: analysis.turns[turn as usize].head,
        depth: 0,
        rails: 0,
        in_set: None,
    }
}
