//! The user's words that began a turn.

use super::{Block, Said, closing, is_inference, top_step};
use crate::answer::content::{Content, Message, Part, Role};
use crate::answer::steps;
use crate::conversation::Turn;
use crate::dialect::Kind;
use crate::ingest::source::Store;
use crate::trace::Analysis;

/// From the turn's first request or, if that has none, from the spans at its top.
pub(super) fn opening(analysis: &Analysis, turn: u32, store: &Store) -> Vec<Message> {
    const TRIES: usize = 6;
    let members = analysis.members(turn);
    let first_request = members
        .clone()
        .filter(is_inference)
        .min_by_key(|node| node.start);
    let tops = members.filter(|node| {
        node.call.is_none() && node.nearest_work.is_none() && node.kind != Kind::Missing
    });
    for node in first_request.into_iter().chain(tops.take(TRIES)) {
        let content = Content::recent(node, store).unwrap_or_default();
        let words: Vec<_> = content
            .new_input()
            .iter()
            .filter_map(words_of_user)
            .collect();
        if !words.is_empty() {
            return words;
        }
    }
    Vec::new()
}

/// Without the results that some frameworks send in the same message.
fn words_of_user(message: &Message) -> Option<Message> {
    if message.role != Role::User || message.text().is_empty() {
        return None;
    }
    let mut words = message.clone();
    words
        .parts
        .retain(|part| !matches!(part, Part::Result { .. }));
    Some(words)
}

pub fn question(turn: &Turn, store: &Store) -> Option<String> {
    opening(&turn.analysis(), turn.index, store)
        .last()
        .map(Message::text)
}

/// The blocks before a turn's first step. A question that got no answer comes again in the next
/// turn, so the `previous` one is asked too.
pub fn opening_blocks(turn: &Turn, previous: Option<&Turn>, store: &Store) -> Vec<Block> {
    let analysis = turn.analysis();
    let mut words = opening(&analysis, turn.index, store);
    if let Some(previous) = previous
        && let [before_last @ .., _] = &words[..]
        && !before_last.is_empty()
    {
        let earlier = opening(&previous.analysis(), previous.index, store);
        let repeated = before_last
            .iter()
            .take_while(|message| earlier.contains(message))
            .count();
        words.drain(..repeated);
    }
    let step = top_step(&analysis, turn.index);
    let mut blocks: Vec<_> = words
        .into_iter()
        .map(|words| Block {
            step,
            said: Said::Message(words),
        })
        .collect();
    let has_work = analysis
        .members(turn.index)
        .any(|node| node.is_request || node.call.is_some());
    if !has_work && steps::of(&analysis, turn.index).is_empty() {
        blocks.extend(closing::of_agent(&analysis, step, store));
    }
    blocks
}
