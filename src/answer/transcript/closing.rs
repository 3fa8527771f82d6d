//! The last words of what holds other steps: an agent's own record of its answer or its error, where no
//! step inside it has one, and the answer of a model span that stands for a whole loop.

use serde_json::Value as Json;

use super::request::is_whole_loop;
use super::{Block, Said, is_inference, top_step};
use crate::answer::content::{Content, Message, Part};
use crate::answer::steps::Step;
use crate::dialect::Kind;
use crate::ingest::source::Store;
use crate::trace::{Analysis, NodeRef};

/// An agent's answer is within so many nodes of its end.
const REACH: usize = 256;
const LAST_FRAMES: usize = 8;

/// Of the agents whose last step is the one `at`, the innermost first.
pub(super) fn after(
    analysis: &Analysis,
    turn: u32,
    steps: &[Step],
    at: usize,
    store: &Store,
) -> Vec<Block> {
    let next_depth = steps.get(at + 1).map_or(0, |next| next.depth);
    let mut blocks = Vec::new();
    // The depth of the outermost step that has been closed so far.
    let mut closed = None;
    for step in steps[..=at].iter().rev() {
        if step.depth < next_depth || closed == Some(next_depth) {
            break;
        }
        if closed.is_none_or(|closed| step.depth < closed) {
            closed = Some(step.depth);
            if analysis.node(step.node).kind == Kind::Agent {
                blocks.extend(of_agent(
                    analysis,
                    Step {
                        depth: step.depth + 1,
                        ..*step
                    },
                    store,
                ));
            }
        }
    }
    blocks.extend(of_loops(analysis, steps, at, store));
    // A wrapper repeats the answer of what it wraps.
    blocks.dedup_by(|next, kept| matches!((&next.said, &kept.said), (Said::Message(a), Said::Message(b)) if a == b));
    if at + 1 == steps.len() {
        let top = top_step(analysis, turn);
        let has_answer = blocks
            .iter()
            .any(|block| matches!(block.said, Said::Message(_)));
        if !has_answer && steps.iter().all(|step| step.node != top.node) {
            blocks.extend(of_agent(analysis, top, store));
        }
    }
    blocks
}

/// The answers of the model spans that stand for a whole loop, whose last step is the one `at`.
fn of_loops(analysis: &Analysis, steps: &[Step], at: usize, store: &Store) -> Vec<Block> {
    let ends_here = |above: &NodeRef<'_>| {
        let inside = analysis.nodes.subtree(above.id);
        steps
            .get(at + 1)
            .is_none_or(|next| !inside.contains(&next.node))
    };
    let ancestors =
        std::iter::successors(analysis.node(steps[at].node).above(), |node| node.above());
    let mut blocks = Vec::new();
    for node in ancestors
        .take_while(ends_here)
        .filter(|node| node.kind == Kind::Inference)
    {
        let content = Content::recent(node, store).unwrap_or_default();
        let own = || steps[..at].iter().rfind(|step| step.node == node.id);
        if let Some(&step) = is_whole_loop(node, &content).then(own).flatten() {
            blocks.extend(content.output.into_iter().map(|answer| Block {
                step,
                said: Said::Message(answer),
            }));
        }
    }
    blocks
}

pub(super) fn of_agent(analysis: &Analysis, step: Step, store: &Store) -> Vec<Block> {
    let agent = analysis.node(step.node);
    if !matches!(agent.kind, Kind::Agent | Kind::Workflow) {
        return Vec::new();
    }
    let read = |node| Content::recent(node, store).unwrap_or_default();
    let inside = analysis.nodes.subtree(agent.id).rev().take(REACH);
    let mut work = inside.map(|id| analysis.node(id));
    let last = work.find(|node| {
        is_inference(node) || node.call.is_some() && node.nearest_agent == Some(agent.id)
    });
    let mut content = read(agent);
    let own_answer = content.output.pop().filter(|own| match last {
        // An agent inside it had the last word, and has said it.
        Some(last) if last.nearest_agent.is_some_and(|inner| inner > agent.id) => false,
        Some(last) if last.call.is_none() => says_more(own, &read(last).output),
        // A tool may have had the last word too.
        Some(_) => !own.text().is_empty(),
        None => true,
    });
    // A record with no words was cut short, and a step of the framework may have them whole.
    let in_a_step = || {
        let inside = analysis
            .nodes
            .subtree(agent.id)
            .rev()
            .take(REACH)
            .map(|id| analysis.node(id));
        let frames = inside.filter(|node| matches!(node.kind, Kind::Structure | Kind::Undeclared));
        let mut outputs = frames
            .take(LAST_FRAMES)
            .filter_map(|node| read(node).output.pop());
        outputs.find(|output| !output.text().is_empty())
    };
    let is_cut_short = |own: &Message| matches!(own.parts[..], [Part::Data(Json::String(_))]);
    let own_answer = match own_answer {
        Some(own) if is_cut_short(&own) => in_a_step().or(Some(own)),
        other => other,
    };
    let mut said = Vec::from_iter(own_answer.map(Said::Message));
    if agent.is_failure() {
        said.extend(content.error.map(Said::Error));
    }
    said.into_iter().map(|said| Block { step, said }).collect()
}

/// Some instrumentations record only the last piece of a streamed response.
fn says_more(own: &Message, response: &[Message]) -> bool {
    let Some(piece) = response.last().map(Message::text) else {
        return true;
    };
    let whole = own.text();
    !piece.is_empty() && whole.trim().len() > piece.trim().len() && whole.ends_with(&piece)
}
