//! The conversations that are listed: all of them by recency, or what a search or an order has made of them.

use std::sync::Arc;
use std::time::{Duration, Instant};

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use super::app::Data;
use super::scroll::Window;
use super::task::{Progress, Task, Ticket, Waker};
use crate::answer::flags::Direction;
use crate::answer::thresholds::Thresholds;
use crate::answer::{Filter, Order, UnreadCount};
use crate::base::{Nanos, SECOND, digest, now};
use crate::conversation::{Conversation, ConversationKey};
use crate::engine::Snapshot;

/// Conversations are searched in rounds that grow to this size, the newest first.
const FIRST_ROUND: usize = 16;
const LARGEST_ROUND: usize = 256;
const SHOW_EVERY: Duration = Duration::from_millis(50);
/// How often a query such as `since:10m` is run again.
const AGEING: Nanos = 5 * SECOND;

/// Whether a conversation matched, as it then was.
struct Checked {
    conversation: Arc<Conversation>,
    matches: bool,
}

#[derive(Default)]
pub struct SearchResult {
    pub conversations: Vec<Arc<Conversation>>,
    /// Records that could not be searched.
    pub unread: u64,
    /// The query, which now knows the problems that it asks for.
    pub filter: Arc<Filter>,
    /// The input with only these conversations; absent until the search has ended.
    part: Option<Arc<Snapshot>>,
    /// Differs for each part.
    version: u64,
    positions: HashMap<ConversationKey, usize>,
    checked: HashMap<ConversationKey, Checked>,
}

/// The conversations of one row of the cost view.
struct Chosen {
    name: String,
    conversations: HashSet<ConversationKey>,
}

pub struct Listing {
    pub query: String,
    pub filter: Arc<Filter>,
    chosen: Option<Arc<Chosen>>,
    pub order: Order,
    /// For comparison with the selected one.
    pub marked: Option<ConversationKey>,
    pub window: Window<Arc<Conversation>>,
    task: Task<Arc<SearchResult>>,
}

impl Listing {
    pub fn new(waker: &Waker) -> Self {
        Self {
            query: String::new(),
            filter: Arc::default(),
            chosen: None,
            order: Order::Time,
            marked: None,
            window: Window::default(),
            task: Task::new(waker),
        }
    }

    /// A query that does not parse changes nothing.
    pub fn set_query(&mut self, query: &str) -> Result<(), String> {
        self.filter = Arc::new(Filter::parse(query)?);
        self.query = query.trim().into();
        Ok(())
    }

    pub fn choose(&mut self, name: String, conversations: &[ConversationKey]) {
        let name = match &self.chosen {
            Some(earlier) => format!("{}, {name}", earlier.name),
            None => name,
        };
        let conversations = conversations.iter().copied().collect();
        self.chosen = Some(Arc::new(Chosen {
            name,
            conversations,
        }));
    }

    pub fn is_narrowed(&self) -> bool {
        !self.filter.is_empty() || self.chosen.is_some()
    }

    /// What narrows the list, in words.
    pub fn narrowing(&self) -> String {
        match &self.chosen {
            Some(chosen) if self.query.is_empty() => chosen.name.clone(),
            Some(chosen) => format!("{} /{}", chosen.name, self.query),
            None => format!("/{}", self.query),
        }
    }

    /// Undoes one narrowing. Returns whether there was any.
    pub fn widen(&mut self) -> bool {
        let was_narrowed = self.is_narrowed();
        if self.chosen.take().is_none() {
            self.query.clear();
            self.filter = Arc::default();
        }
        was_narrowed
    }

    /// Differs for each choice of conversations.
    pub fn subject(&self) -> u64 {
        digest((&self.query, self.chosen.as_ref().map(|chosen| &chosen.name)))
    }

    pub fn refresh(&mut self, data: &Data) {
        if !self.is_narrowed() && self.order == Order::Time {
            return self.task.cancel();
        }
        self.task.poll();
        let subject = digest((self.subject(), self.order));
        let moment = if self.filter.ages() {
            now() / AGEING
        } else {
            0
        };
        let version = digest((subject, data.version, moment));
        let is_repeat = self.task.is_about(subject);
        let search = SearchJob {
            snapshot: data.snapshot.clone(),
            filter: self.filter.clone(),
            chosen: self.chosen.clone(),
            order: self.order,
            thresholds: data.thresholds,
            version,
            earlier: is_repeat.then(|| self.task.answer().cloned()).flatten(),
        };
        self.task.ask(Ticket { subject, version }, |progress| {
            Arc::new(search.run(progress))
        });
    }

    pub fn is_searching(&self) -> bool {
        self.task.is_busy()
    }

    /// Whether the present query has found something, or is known to find nothing.
    pub fn has_answer(&self) -> bool {
        let answer = self.task.answer();
        answer.is_some_and(|found| !found.conversations.is_empty() || !self.is_searching())
    }

    /// Whether the search has left no conversation.
    pub fn is_empty(&self) -> bool {
        self.found()
            .is_some_and(|found| found.conversations.is_empty())
    }

    /// `None` if all are listed, by recency.
    pub fn found(&self) -> Option<&SearchResult> {
        self.task.latest().map(Arc::as_ref)
    }

    pub fn listed(&self, data: &Data) -> Listed {
        Listed {
            snapshot: data.snapshot.clone(),
            found: self.task.latest().cloned(),
        }
    }

    /// The part of the input that totals and views are about. `None` while a new search is under way.
    pub fn scope(&self, data: &Data) -> Option<Data> {
        if !self.is_narrowed() {
            return Some(data.clone());
        }
        let found = self.task.answer()?;
        Some(Data {
            snapshot: found.part.clone()?,
            version: found.version,
            ..data.clone()
        })
    }

    /// As [`Listing::scope`], but while a search is under way it is the last that is known.
    pub fn latest_part(&self, data: &Data) -> Arc<Snapshot> {
        let part = self.found().and_then(|found| found.part.clone());
        part.unwrap_or_else(|| data.snapshot.clone())
    }

    pub fn lay_out(&mut self, data: &Data, selected: Option<&Arc<Conversation>>, height: usize) {
        let Some(selected) = selected else {
            self.window = Window::default();
            return;
        };
        let listed = self.listed(data);
        self.window = Window::around(
            selected.clone(),
            self.window.cursor_line,
            listed.beyond(selected, Direction::Backward).cloned(),
            listed.beyond(selected, Direction::Forward).cloned(),
            height,
            true,
        );
    }
}

/// The list at one moment, with each conversation in its newest state.
pub struct Listed {
    snapshot: Arc<Snapshot>,
    found: Option<Arc<SearchResult>>,
}

impl Listed {
    pub fn all(&self) -> Box<dyn DoubleEndedIterator<Item = &Arc<Conversation>> + '_> {
        match &self.found {
            Some(found) => Box::new(self.renewed(&found.conversations)),
            None => Box::new(self.snapshot.newest_first()),
        }
    }

    /// Those after one in the list, or before it, nearest first.
    pub fn beyond(
        &self,
        from: &Arc<Conversation>,
        direction: Direction,
    ) -> Box<dyn Iterator<Item = &Arc<Conversation>> + '_> {
        let Some(found) = &self.found else {
            return self.snapshot.beyond(from, direction == Direction::Backward);
        };
        let list = &found.conversations;
        match (found.positions.get(&from.key), direction) {
            (Some(&at), Direction::Backward) => Box::new(self.renewed(&list[..at]).rev()),
            (Some(&at), Direction::Forward) => Box::new(self.renewed(&list[at + 1..])),
            (None, Direction::Backward) => Box::new(std::iter::empty()),
            (None, Direction::Forward) => Box::new(self.renewed(list)),
        }
    }

    /// Those beyond one, and then round from the other end.
    pub fn round_from(
        &self,
        from: &Arc<Conversation>,
        direction: Direction,
    ) -> impl Iterator<Item = &Arc<Conversation>> {
        let key = from.key;
        let before = direction.order(self.all());
        self.beyond(from, direction)
            .chain(before.take_while(move |other| other.key != key))
    }

    fn renewed<'l>(
        &'l self,
        conversations: &'l [Arc<Conversation>],
    ) -> impl DoubleEndedIterator<Item = &'l Arc<Conversation>> {
        conversations
            .iter()
            .filter_map(|found| self.snapshot.get(found.key))
    }
}

struct SearchJob {
    snapshot: Arc<Snapshot>,
    filter: Arc<Filter>,
    chosen: Option<Arc<Chosen>>,
    order: Order,
    thresholds: Thresholds,
    version: u64,
    /// What the same search found in an earlier snapshot. Only conversations that have changed are searched again.
    earlier: Option<Arc<SearchResult>>,
}

impl SearchJob {
    fn run(mut self, progress: &Progress<'_, Arc<SearchResult>>) -> SearchResult {
        let filter = Filter::clone(&self.filter).with_thresholds(self.thresholds);
        self.filter = Arc::new(filter.prepared(&self.snapshot));
        let unread = UnreadCount::new(self.reusable().map_or(0, |earlier| earlier.unread));
        let shows_progress = self.earlier.is_none() && !self.filter.is_empty();
        let mut rest = self.snapshot.newest_first().peekable();
        let mut checked = Vec::new();
        let mut shown_at: Option<Instant> = None;
        while rest.peek().is_some() && !progress.is_cancelled() {
            let size = checked.len().clamp(FIRST_ROUND, LARGEST_ROUND);
            let round: Vec<_> = rest.by_ref().take(size).collect();
            checked.par_extend(round.into_par_iter().map(|conversation| Checked {
                conversation: conversation.clone(),
                matches: !progress.is_cancelled() && self.matches(conversation, &unread),
            }));
            let is_due = || match shown_at {
                Some(shown_at) => shown_at.elapsed() > SHOW_EVERY,
                None => checked.iter().any(|one| one.matches),
            };
            if shows_progress && is_due() {
                progress.show(Arc::new(self.list(&checked)));
                shown_at = Some(Instant::now());
            }
        }
        let mut found = self.list(&checked);
        if (!self.filter.is_empty() || self.chosen.is_some()) && !progress.is_cancelled() {
            let part = self.snapshot.with_only(found.conversations.iter().cloned());
            found.part = Some(Arc::new(part));
        }
        found.version = self.version;
        found.unread = unread.into_inner();
        for one in checked {
            found.checked.insert(one.conversation.key, one);
        }
        found
    }

    fn reusable(&self) -> Option<&SearchResult> {
        // What counts as a problem depends on the other conversations too.
        if self.filter.ages() || self.filter.needs_problems() {
            return None;
        }
        self.earlier.as_deref()
    }

    fn matches(&self, conversation: &Arc<Conversation>, unread: &UnreadCount) -> bool {
        if self
            .chosen
            .as_ref()
            .is_some_and(|chosen| !chosen.conversations.contains(&conversation.key))
        {
            return false;
        }
        if let Some(earlier) = self.reusable()
            && let Some(one) = earlier.checked.get(&conversation.key)
            && Arc::ptr_eq(&one.conversation, conversation)
        {
            return one.matches;
        }
        self.filter
            .matches(conversation, &self.snapshot.store, unread)
    }

    fn list(&self, checked: &[Checked]) -> SearchResult {
        let mut conversations: Vec<_> = checked
            .iter()
            .filter(|one| one.matches)
            .map(|one| one.conversation.clone())
            .collect();
        self.order.sort(&mut conversations);
        let keys = conversations.iter().map(|conversation| conversation.key);
        SearchResult {
            positions: keys.zip(0..).collect(),
            conversations,
            filter: self.filter.clone(),
            ..SearchResult::default()
        }
    }
}
