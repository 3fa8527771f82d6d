//! The conversations that are listed: all of them by recency, or what a search or an order has made of them.

use std::sync::Arc;
use std::time::{Duration, Instant};

use crossbeam_channel::Sender;
use foldhash::HashMap;
use rayon::prelude::*;

use super::task::{Progress, Task, Ticket};
use crate::answer::{Filter, Order, Unread};
use crate::base::{SECOND, digest, now};
use crate::conversation::{Conversation, ConversationKey};
use crate::engine::Snapshot;

/// Conversations are searched in rounds of at most this many, the newest first.
const ROUND: usize = 256;
const SHOW_EVERY: Duration = Duration::from_millis(50);

/// Whether each conversation matched, as it then was.
type Verdicts = HashMap<ConversationKey, (Arc<Conversation>, bool)>;

#[derive(Default)]
pub struct Found {
    pub conversations: Arc<[Arc<Conversation>]>,
    positions: HashMap<ConversationKey, usize>,
    /// Records that could not be searched.
    pub unread: u64,
    verdicts: Arc<Verdicts>,
}

pub struct Listing {
    pub query: String,
    pub filter: Arc<Filter>,
    pub order: Order,
    pub task: Task<Found>,
}

impl Listing {
    pub fn new(wake: Sender<()>) -> Self {
        Self {
            query: String::new(),
            filter: Arc::default(),
            order: Order::Time,
            task: Task::new(wake),
        }
    }

    /// A query that does not parse changes nothing.
    pub fn set_query(&mut self, query: &str) -> Result<(), String> {
        (self.filter, self.query) = (Arc::new(Filter::parse(query)?), query.trim().into());
        Ok(())
    }

    pub fn subject(&self) -> u64 {
        digest((&self.query, self.order))
    }

    pub fn refresh(&mut self, snapshot: &Arc<Snapshot>, version: u64) {
        if self.filter.is_empty() && self.order == Order::Time {
            return self.task.cancel();
        }
        let (subject, order) = (self.subject(), self.order);
        let known = self
            .task
            .answer()
            .filter(|_| self.task.is_about(subject) && !self.filter.ages())
            .map(|found| (found.verdicts.clone(), found.unread));
        let version = digest((version, self.filter.ages().then(|| now() / (5 * SECOND))));
        self.task.ask(Ticket { subject, version }, || {
            let (snapshot, filter) = (snapshot.clone(), self.filter.clone());
            move |progress: &Progress<'_, Found>| search(&snapshot, &filter, order, known, progress)
        });
    }

    /// `None` if all are listed, by recency.
    pub fn found(&self) -> Option<&Found> {
        self.task.latest()
    }

    pub fn all<'l>(
        &'l self,
        snapshot: &'l Snapshot,
    ) -> Box<dyn DoubleEndedIterator<Item = &'l Arc<Conversation>> + 'l> {
        match self.found() {
            Some(found) => Box::new(
                found
                    .conversations
                    .iter()
                    .filter_map(|listed| snapshot.get(listed.key)),
            ),
            None => Box::new(snapshot.newest_first()),
        }
    }

    /// Those after one in the list, or with `backwards` before it, nearest first.
    pub fn beyond<'l>(
        &'l self,
        snapshot: &'l Snapshot,
        from: &Arc<Conversation>,
        backwards: bool,
    ) -> Box<dyn Iterator<Item = &'l Arc<Conversation>> + 'l> {
        let Some(found) = self.found() else {
            return snapshot.beyond(from, backwards);
        };
        let (list, current) = (&found.conversations, |listed: &Arc<Conversation>| {
            snapshot.get(listed.key)
        });
        match (found.positions.get(&from.key), backwards) {
            (Some(at), true) => Box::new(list[..*at].iter().rev().filter_map(current)),
            (None, true) => Box::new(std::iter::empty()),
            (at, false) => Box::new(list[at.map_or(0, |at| at + 1)..].iter().filter_map(current)),
        }
    }
}

/// Only the conversations that have changed since they were `known` are searched again.
fn search(
    snapshot: &Snapshot,
    filter: &Filter,
    order: Order,
    known: Option<(Arc<Verdicts>, u64)>,
    progress: &Progress<'_, Found>,
) -> Found {
    let is_first = known.is_none() && !filter.ages();
    let (known, unread) = known
        .map(|(verdicts, unread)| (verdicts, Unread::new(unread)))
        .unwrap_or_default();
    let verdict = |conversation: &Arc<Conversation>| {
        let before = known
            .get(&conversation.key)
            .filter(|(then, _)| Arc::ptr_eq(then, conversation))
            .map(|(_, matched)| *matched);
        (
            conversation.clone(),
            before.unwrap_or_else(|| {
                !progress.is_cancelled() && filter.matches(conversation, &snapshot.store, &unread)
            }),
        )
    };
    let list = |verdicts: &[(Arc<Conversation>, bool)]| {
        let mut conversations: Vec<_> = verdicts
            .iter()
            .filter(|(_, matched)| *matched)
            .map(|(conversation, _)| conversation.clone())
            .collect();
        order.sort(&mut conversations);
        Found {
            positions: conversations
                .iter()
                .map(|conversation| conversation.key)
                .zip(0..)
                .collect(),
            conversations: conversations.into(),
            ..Found::default()
        }
    };
    let (mut rest, mut verdicts, mut shown) = (
        snapshot.newest_first().peekable(),
        Vec::new(),
        None::<Instant>,
    );
    while rest.peek().is_some() && !progress.is_cancelled() {
        let round: Vec<_> = rest
            .by_ref()
            .take(verdicts.len().clamp(16, ROUND))
            .collect();
        verdicts.par_extend(round.into_par_iter().map(verdict));
        let is_due = shown.map_or_else(
            || verdicts.iter().any(|(_, matched)| *matched),
            |shown| shown.elapsed() > SHOW_EVERY,
        );
        if is_first && is_due && !filter.is_empty() {
            progress.show(list(&verdicts));
            shown = Some(Instant::now());
        }
    }
    let found = list(&verdicts);
    let verdicts = Arc::new(
        verdicts
            .into_iter()
            .map(|verdict| (verdict.0.key, verdict))
            .collect(),
    );
    Found {
        unread: unread.into_inner(),
        verdicts,
        ..found
    }
}
