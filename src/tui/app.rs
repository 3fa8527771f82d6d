//! The explorer's state, how it takes in a new snapshot, and what it works out before a frame.

use std::sync::Arc;
use std::time::{Duration, Instant};

use crossbeam_channel::Receiver;
use ratatui::layout::Rect;

use super::arrangement::{Arrangement, Pane};
use super::captions::Captions;
use super::costs::Costs;
use super::history::History;
use super::jobs::{Done, Jobs, TerminalRequest};
use super::layout::ScreenLayout;
use super::listing::Listing;
use super::panes::{self, conversations::age_of};
use super::problems::ProblemList;
use super::prompt::Dialog;
use super::reader::TranscriptView;
use super::scroll::ScrolledPage;
use super::seek::Seeker;
use super::task::Waker;
use super::tree::Tree;
use super::views::Body;
use super::{InputSource, WatchedProgram};
use crate::answer::thresholds::Thresholds;
use crate::base::digest;
use crate::base::units::bytes;
use crate::conversation::{Conversation, Prices};
use crate::engine::{Phase, Snapshot};
use crate::render::text::style::Looks;
use crate::rules::RuleId;

/// The input, or a part of it, as background work is given it.
#[derive(Clone)]
pub struct Data {
    pub snapshot: Arc<Snapshot>,
    /// Differs for each snapshot.
    pub version: u64,
    pub prices: Prices,
    pub thresholds: Thresholds,
}

/// What moves the cursor, besides the user.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tracking {
    /// It goes to each new span.
    Newest,
    /// It goes to the top of the list, until a search or a sort has settled.
    First,
    Held,
}

pub struct App {
    pub(super) source: InputSource,
    pub(super) program: Option<Arc<dyn WatchedProgram>>,
    pub(super) looks: Looks,
    pub(super) data: Data,
    pub(super) arrangement: Arrangement,
    pub(super) layout: ScreenLayout,
    pub(super) tracking: Tracking,
    pub(super) listing: Listing,
    /// Absent while no conversation is listed.
    pub(super) tree: Option<Tree>,
    pub(super) captions: Captions,
    pub(super) reader: TranscriptView,
    pub(super) problems: ProblemList,
    pub(super) costs: Costs,
    /// The cursor of the findings pane.
    pub(super) rule: Option<RuleId>,
    pub(super) main_page: ScrolledPage,
    pub(super) inspector_page: ScrolledPage,
    pub(super) seeker: Seeker,
    pub(super) dialog: Dialog,
    pub(super) jobs: Jobs,
    /// Has a message when background work has a result.
    pub(super) wake: Receiver<()>,
}

impl App {
    pub fn new(source: InputSource, looks: Looks, prices: Prices, query: &str) -> Self {
        let (waker, wake) = Waker::new();
        let mut listing = Listing::new(&waker);
        let dialog = Dialog {
            message: listing.set_query(query).err(),
            ..Dialog::default()
        };
        Self {
            source,
            program: None,
            looks,
            data: Data {
                snapshot: Arc::default(),
                version: 0,
                prices,
                thresholds: Thresholds::default(),
            },
            arrangement: Arrangement::default(),
            layout: ScreenLayout::default(),
            tracking: Tracking::Newest,
            listing,
            tree: None,
            captions: Captions::new(&waker),
            reader: TranscriptView::new(&waker),
            problems: ProblemList::new(&waker),
            costs: Costs::new(&waker),
            rule: None,
            main_page: ScrolledPage::new(&waker),
            inspector_page: ScrolledPage::new(&waker),
            seeker: Seeker::default(),
            dialog,
            jobs: Jobs::new(&waker),
            wake,
        }
    }

    pub fn set_program(&mut self, program: Arc<dyn WatchedProgram>) {
        self.program = Some(program);
    }

    pub fn set_thresholds(&mut self, thresholds: Thresholds) {
        self.data.thresholds = thresholds;
    }

    pub fn set_history(&mut self, history: History) {
        self.dialog.history = history;
    }

    /// The cursor stays on its span, even if that span's turn has moved to another conversation.
    pub fn set_snapshot(&mut self, snapshot: Arc<Snapshot>) {
        self.data.snapshot = snapshot.clone();
        self.data.version += 1;
        let Some(tree) = &mut self.tree else { return };
        let selection = tree.selection();
        let same = snapshot.get(tree.conversation.key);
        if let Some(same) = same {
            if !Arc::ptr_eq(same, &tree.conversation) {
                tree.update(same.clone());
            }
            if tree.selection().map(|now| now.trace) == selection.map(|before| before.trace) {
                return;
            }
        }
        if let Some(selection) = selection
            && let Some(key) = snapshot.moved_to(selection.trace)
            && let Some(home) = snapshot.get(key)
        {
            tree.update(home.clone());
            tree.cursor = tree.find(selection).unwrap_or(tree.cursor);
        } else if same.is_none() {
            self.tree = None;
        }
    }

    pub(super) fn select(&mut self, conversation: Arc<Conversation>) -> &mut Tree {
        let tree = match self.tree.take() {
            Some(tree) if tree.conversation.key == conversation.key => tree,
            other => {
                let options = other.map(|other| other.options).unwrap_or_default();
                Tree::new(conversation, options)
            }
        };
        self.tree.insert(tree)
    }

    pub(super) fn selected(&self) -> Option<Arc<Conversation>> {
        self.tree.as_ref().map(|tree| tree.conversation.clone())
    }

    /// The part of the input that the search leaves. `None` while that is being worked out.
    pub(super) fn scope(&self) -> Option<Data> {
        self.listing.scope(&self.data)
    }

    /// Brings the selection up to date, and asks for what a screen of this size needs.
    pub fn prepare(&mut self, area: Rect) {
        self.finish_job(Duration::ZERO);
        self.listing.refresh(&self.data);
        self.problems.refresh(&self.listing, &self.data);
        self.track();
        self.finish_search();
        self.layout = ScreenLayout::of(self, area);
        self.lay_out_rows();
        self.ask_for_captions();
        self.prepare_costs();

        let main = self.layout.text(Pane::Main);
        self.main_page.prepare(self.main_draft(), main, None);
        self.inspector_page.prepare(
            self.inspector_draft(),
            self.layout.text(Pane::Inspector),
            Some(&self.listing.filter),
        );
    }

    /// Selects the first conversation, unless the user has chosen one.
    fn track(&mut self) {
        if self.tracking == Tracking::Held && self.tree.is_some() {
            return;
        }
        match self.listing.listed(&self.data).all().next() {
            Some(first) => _ = self.select(first.clone()),
            None => self.tree = None,
        }
        self.listing.window.cursor_line = 0;
        let has_settled = self.dialog.prompt.is_none() && !self.listing.is_searching();
        if self.tracking == Tracking::First && has_settled {
            self.tracking = Tracking::Held;
        }
    }

    fn lay_out_rows(&mut self) {
        let list_height = self.layout.text(Pane::Conversations).height;
        if list_height > 0 {
            let selected = self.tree.as_ref().map(|tree| &tree.conversation);
            self.listing
                .lay_out(&self.data, selected, list_height.into());
        }
        let is_reading = matches!(self.body(), Body::Transcript);
        let is_following = self.tracking == Tracking::Newest;
        if !is_reading {
            self.reader.close();
        }
        let medium = self.layout.medium(self.shown_view());
        let Some(tree) = &mut self.tree else { return };
        tree.set_medium(medium);
        if is_reading {
            if is_following {
                self.reader.go_to_end(tree);
            }
            let area = self.layout.text(Pane::Main);
            self.reader.prepare(tree, &self.data, &self.listing, area);
            return;
        }
        let height = self.layout.step_rows().height.into();
        if is_following {
            tree.go_to_newest(height);
        }
        if height > 0 {
            tree.lay_out(height, is_following);
        }
    }

    fn ask_for_captions(&mut self) {
        let store = &self.data.snapshot.store;
        let selected = self.selected();
        let listed = selected.iter().chain(&self.listing.window.rows);
        self.captions.ask_for_conversations(listed, store);
        let shows_tree = matches!(self.body(), Body::Tree);
        self.captions
            .ask_for_rows(self.tree.as_ref().filter(|_| shows_tree), store);
    }

    fn prepare_costs(&mut self) {
        let (Body::Costs, Some(scope)) = (self.body(), self.scope()) else {
            return self.costs.close();
        };
        self.costs.prepare(scope, self.listing.subject());
        let height = panes::costs::Areas::of(self).rows.height;
        self.costs.lay_out(height.into());
    }

    /// Waits so long for the job in hand, and acts on it if it is done.
    pub(super) fn finish_job(&mut self, timeout: Duration) {
        match self.jobs.finish(&self.wake, timeout) {
            Some(Done::Said(message)) => self.dialog.say(message),
            Some(Done::Offered(picker)) => self.dialog.picker = Some(picker),
            Some(Done::Sought(arrival)) => self.arrive(arrival),
            Some(Done::Handed(request)) => {
                // A terminal does not answer whether it has taken the text.
                if let TerminalRequest::Copy(text) = &request {
                    self.dialog.say(format!(
                        "Asked the terminal to copy {}. If nothing pastes, O opens it in your editor.",
                        bytes(text.len() as u64)
                    ));
                }
                self.jobs.request(request);
            }
            None => {}
        }
    }

    /// For the terminal's owner to serve.
    pub fn take_requests(&mut self) -> Vec<TerminalRequest> {
        self.jobs.take_requests()
    }

    /// `None` while the program runs, or if there is none.
    pub(super) fn exit_status(&self) -> Option<i32> {
        self.program.as_ref()?.exit_status()
    }

    /// Changes with what is on the screen and sends no message: ages, the program's state and the source's trouble.
    pub(super) fn outside_state(&self) -> u64 {
        let listed = self.listing.window.rows.iter();
        let ages: Vec<_> = listed.map(|one| age_of(one.end())).collect();
        let written = self.program.as_ref().map(|program| program.written());
        digest((
            ages,
            age_of(self.data.snapshot.latest),
            written,
            self.exit_status(),
            self.trouble(),
        ))
    }

    pub(super) fn trouble(&self) -> Option<String> {
        let snapshot = &self.data.snapshot;
        if let Phase::OutOfMemory(limit) = snapshot.phase {
            return Some(format!(
                "Reading stopped at {} of memory. Raise --max-memory, or use --since.",
                bytes(limit)
            ));
        }
        let of_source = self.source.trouble.as_ref().and_then(|trouble| trouble());
        of_source.or_else(|| snapshot.input.errors.first().cloned())
    }

    fn is_busy(&self) -> bool {
        self.listing.is_searching()
            || self.captions.is_busy()
            || self.reader.is_busy()
            || self.costs.is_busy()
            || self.main_page.is_busy()
            || self.inspector_page.is_busy()
            || self.jobs.is_busy()
    }

    /// As [`App::prepare`], and waits so long for the quick answers. Most take less than a frame, and then nothing flickers.
    pub(super) fn settle(&mut self, area: Rect, timeout: Duration) {
        self.prepare_while(area, timeout, Self::is_busy);
    }

    /// As [`App::prepare`], and waits so long for all answers, the problems among them.
    pub fn complete(&mut self, area: Rect, timeout: Duration) {
        self.prepare_while(area, timeout, |app| {
            app.is_busy() || app.problems.is_busy() || app.costs.is_finding_keys()
        });
    }

    fn prepare_while(&mut self, area: Rect, timeout: Duration, is_busy: fn(&Self) -> bool) {
        let deadline = Instant::now() + timeout;
        self.prepare(area);
        while is_busy(self) && self.wake.recv_deadline(deadline).is_ok() {
            self.prepare(area);
        }
    }
}
