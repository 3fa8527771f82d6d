//! The explorer's state, and how it takes in a new snapshot.

use std::sync::Arc;
use std::time::{Duration, Instant};

use crossbeam_channel::Receiver;
use foldhash::HashMap;

use super::Source;
use super::chores::Done;
use super::handover::Picker;
use super::listing::Listing;
use super::pages::Reading;
use super::panes::Layout;
use super::prompt::Prompt;
use super::seek::Seeker;
use super::task::Task;
use super::tree::Tree;
use super::views::View;
use crate::conversation::{Conversation, ConversationKey, Prices, TurnKey};
use crate::engine::Snapshot;
use crate::render::text::style::Looks;
use crate::rules::RuleId;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Pane {
    Conversations,
    Main,
    Inspector,
    Findings,
}

/// What the inspector shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Tab {
    Summary,
    Messages,
    Attributes,
    Raw,
}

impl Tab {
    pub const ALL: [(Self, &str); 4] = [
        (Self::Summary, "Summary"),
        (Self::Messages, "Messages"),
        (Self::Attributes, "Attributes"),
        (Self::Raw, "Raw"),
    ];
}

/// What only the terminal's owner can do.
#[derive(Debug, PartialEq, Eq)]
pub enum Request {
    Quit,
    /// With the rest of the pipeline, as the key would outside raw mode.
    Suspend,
    /// This process alone.
    Stop,
    Redraw,
    Page(String),
    Edit(String),
    Copy(String),
}

/// Each with the size that its trace had when it was looked for.
pub type Questions = HashMap<TurnKey, (usize, Option<String>)>;

pub struct App {
    pub(super) source: Source,
    pub(super) looks: Looks,
    pub(super) prices: Prices,
    pub(super) snapshot: Arc<Snapshot>,
    /// Counts the snapshots.
    pub(super) version: u64,
    pub(super) is_following: bool,
    pub(super) focus: Pane,
    pub(super) view: View,
    pub(super) tab: Tab,
    pub(super) is_zoomed: bool,
    /// The timeline is magnified by two to this power.
    pub(super) magnification: u32,
    pub(super) listing: Listing,
    /// How far down its pane the selected conversation is.
    pub(super) list_line: usize,
    /// The top of the list is selected, until the user moves.
    pub(super) selects_first: bool,
    /// Absent while no conversation is listed.
    pub(super) tree: Option<Tree>,
    pub(super) rule: Option<RuleId>,
    pub(super) marked: Option<ConversationKey>,
    pub(super) seeker: Seeker,
    pub(super) document: Reading,
    pub(super) inspector: Reading,
    /// The user's question for each turn on the screen.
    pub(super) questions: Task<Arc<Questions>>,
    pub(super) chore: Task<Done>,
    /// Counts the chores.
    pub(super) chores: u64,
    /// For the terminal's owner to take.
    pub requests: Vec<Request>,
    pub(super) prompt: Option<Prompt>,
    pub(super) picker: Option<Picker>,
    /// Shown until the next key.
    pub(super) message: Option<String>,
    pub(super) layout: Layout,
    /// Has a message when background work has a result.
    pub wake: Receiver<()>,
}

impl App {
    pub fn new(source: Source, looks: Looks, prices: Prices, query: &str) -> Self {
        let (waker, wake) = crossbeam_channel::bounded(1);
        let mut listing = Listing::new(waker.clone());
        let message = listing.set_query(query).err();
        Self {
            source,
            looks,
            prices,
            snapshot: Arc::default(),
            version: 0,
            is_following: true,
            focus: Pane::Conversations,
            view: View::TURNS,
            tab: Tab::Summary,
            is_zoomed: false,
            magnification: 0,
            listing,
            list_line: 0,
            selects_first: false,
            tree: None,
            rule: None,
            marked: None,
            seeker: Seeker::default(),
            document: Reading::new(waker.clone()),
            inspector: Reading::new(waker.clone()),
            questions: Task::new(waker.clone()),
            chore: Task::new(waker),
            chores: 0,
            requests: Vec::new(),
            prompt: None,
            picker: None,
            message,
            layout: Layout::default(),
            wake,
        }
    }

    pub fn set_snapshot(&mut self, snapshot: Arc<Snapshot>) {
        (self.snapshot, self.version) = (snapshot, self.version + 1);
        let Some(tree) = &mut self.tree else { return };
        let (key, selection) = (tree.conversation.key, tree.selection());
        let own = self.snapshot.get(key).cloned();
        own.clone()
            .filter(|own| !Arc::ptr_eq(own, &tree.conversation))
            .into_iter()
            .for_each(|own| tree.update(own));
        let is_kept = own.is_some()
            && tree.selection().map(|now| now.trace) == selection.map(|before| before.trace);
        let moved = selection
            .filter(|_| !is_kept)
            .and_then(|selection| self.snapshot.get(self.snapshot.moved_to(selection.trace)?));
        match (moved, selection) {
            (Some(home), Some(selection)) => {
                tree.update(home.clone());
                tree.cursor = tree.find(selection).unwrap_or(tree.cursor);
            }
            _ if own.is_none() => self.tree = None,
            _ => {}
        }
    }

    pub(super) fn select(&mut self, conversation: Arc<Conversation>) -> &mut Tree {
        if self
            .tree
            .as_ref()
            .is_none_or(|tree| tree.conversation.key != conversation.key)
        {
            self.tree = Some(Tree::new(conversation.clone(), self.tree.as_ref()));
        }
        self.tree
            .get_or_insert_with(|| Tree::new(conversation, None))
    }

    pub(super) fn selected(&self) -> Option<Arc<Conversation>> {
        self.tree.as_ref().map(|tree| tree.conversation.clone())
    }

    pub(super) fn shows_tree(&self) -> bool {
        self.view.is_tree() && !self.explains_rule()
    }

    pub(super) fn explains_rule(&self) -> bool {
        self.focus == Pane::Findings && self.rule.is_some()
    }

    /// Brings the selection up to date, and asks for what a screen of this size needs.
    pub fn prepare(&mut self, area: ratatui::layout::Rect) {
        self.finish_chore(Duration::ZERO);
        self.layout = Layout::of(self, area);
        self.listing.task.poll();
        self.listing.refresh(&self.snapshot, self.version);
        if self.is_following || self.selects_first || self.tree.is_none() {
            let (first, height) = (
                self.listing.all(&self.snapshot).next().cloned(),
                self.layout.tree_height(self.view),
            );
            match (first, self.is_following) {
                (Some(first), true) => self.select(first).go_to_newest(height),
                (Some(first), false) => _ = self.select(first),
                (None, _) => self.tree = None,
            }
            self.list_line = 0;
        }
        self.finish_search();
        self.selects_first &= self.prompt.is_some() || self.listing.task.is_busy();
        self.ask_for_pages();
    }

    fn is_busy(&self) -> bool {
        self.listing.task.is_busy()
            || self.document.task.is_busy()
            || self.inspector.task.is_busy()
            || self.questions.is_busy()
            || self.chore.is_busy()
    }

    /// As [`App::prepare`], and waits so long for the answers. Most take less than a frame, and then nothing flickers.
    pub fn settle(&mut self, area: ratatui::layout::Rect, patience: Duration) {
        let deadline = Instant::now() + patience;
        self.prepare(area);
        while self.is_busy() && self.wake.recv_deadline(deadline).is_ok() {
            self.prepare(area);
        }
    }
}
