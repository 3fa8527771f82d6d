//! What the keys do.

use std::time::Duration;

use crossterm::event::{Event, KeyEvent, KeyEventKind, KeyModifiers};

use super::app::{App, Tracking};
use super::arrangement::{Pane, Tab};
use super::jobs::TerminalRequest;
use super::keys::{self, Action};
use super::prompt::Purpose;
use super::scroll::{TO_END, TO_START};
use super::tree::Tree;
use super::views::{Body, View};
use crate::answer::flags::Direction;
use crate::answer::{Order, by_rule};

/// A key waits so long for the job of the key before, since it may be meant for what that opens.
const JOB_WAIT: Duration = Duration::from_millis(10);

impl App {
    pub fn handle(&mut self, event: &Event) {
        self.finish_job(JOB_WAIT);
        match event {
            Event::Key(key) if key.kind != KeyEventKind::Release => self.press(*key),
            Event::Mouse(mouse) if !self.dialog.is_open() => self.point(*mouse),
            _ => {}
        }
    }

    fn press(&mut self, key: KeyEvent) {
        self.dialog.message = None;
        match keys::action(key) {
            Some(action @ (Action::Quit | Action::Suspend | Action::Redraw))
                if key.modifiers == KeyModifiers::CONTROL =>
            {
                self.act(action)
            }
            _ if self.dialog.prompt.is_some() => self.type_in(key),
            Some(action) if self.dialog.picker.is_some() => {
                if let Some((destination, value)) = self.dialog.pick(action) {
                    self.hand_over(destination, value);
                }
            }
            Some(action) => self.act(action),
            None => {}
        }
    }

    fn act(&mut self, action: Action) {
        let focus = self.arrangement.focus;
        match action {
            Action::Quit => self.jobs.request(TerminalRequest::Quit),
            Action::Suspend => self.jobs.request(TerminalRequest::Suspend),
            Action::Redraw => self.jobs.request(TerminalRequest::Redraw),
            Action::Move(rows) => self.move_in(focus, rows),
            Action::Scroll(pages) => {
                let height = self.layout.text(focus).height as isize;
                self.move_in(focus, pages * (height - 1).max(1));
            }
            Action::Left if self.is_in_costs() => self.costs.next_key(-1),
            Action::Right if self.is_in_costs() => self.costs.next_key(1),
            Action::Left => self.left(),
            Action::Right => self.right(),
            Action::Open => self.open(),
            Action::Back => self.back(),
            Action::NextPane(step) => {
                self.arrangement.next_pane(step);
                self.move_in(Pane::Findings, 0);
            }
            Action::NextCall(direction) => self.in_steps(|tree| tree.move_to_call(direction)),
            Action::NextTurn(step) => self
                .in_steps(|tree| tree.go_to_entry(tree.cursor.entry.saturating_add_signed(step))),
            Action::NextConversation(step) => self.move_in(Pane::Conversations, step),
            Action::GoToTurn => self.dialog.ask(Purpose::Turn, ""),
            Action::NextFlag(direction) => self.seek_flag(direction),
            Action::NextSet(direction) => self.seek_set(direction),
            Action::NextHit(direction) => self.seek_again(direction),
            Action::Problems => self.show_problems(),
            Action::LatestFailure => self.seek_latest_failure(),
            Action::FirstFailure => self.seek_first_failure(),
            Action::Search => self.ask_to_search(),
            Action::GroupBy => self.dialog.ask(Purpose::GroupBy, ""),
            Action::Sort if self.is_in_costs() => self.costs.next_order(),
            Action::Sort => {
                self.listing.order = self.listing.order.next();
                self.tracking = Tracking::First;
            }
            Action::Follow => self.toggle_following(),
            Action::Show(view) => self.arrangement.show(view),
            Action::Inspect(tab) => {
                self.hold();
                self.arrangement.inspect(tab);
            }
            Action::Plumbing => {
                if let Some(tree) = &mut self.tree {
                    tree.toggle_raw();
                }
            }
            Action::FoldAll => match (self.body(), &mut self.tree) {
                (Body::Transcript, _) => self.reader.toggle_all_folds(),
                (_, Some(tree)) => tree.toggle_all_folds(),
                (_, None) => {}
            },
            Action::ZoomPane => self.arrangement.is_zoomed = !self.arrangement.is_zoomed,
            Action::ZoomTime(by) => self.arrangement.magnify(by),
            Action::Mark => self.toggle_mark(),
            Action::Hand(destination) => self.offer(destination),
            Action::Save(extent) => self.ask_to_save(extent),
        }
    }

    /// From now on, new data does not move the cursor.
    pub(super) fn hold(&mut self) {
        self.tracking = Tracking::Held;
    }

    /// Moves the tree's cursor, and gives the keys to the main pane.
    pub(super) fn in_steps(&mut self, movement: impl FnOnce(&mut Tree)) {
        self.hold();
        self.arrangement.focus = Pane::Main;
        if let Some(tree) = &mut self.tree {
            movement(tree);
        }
    }

    fn toggle_following(&mut self) {
        if self.tracking == Tracking::Newest {
            self.hold();
        } else {
            self.tracking = Tracking::Newest;
            self.listing.order = Order::Time;
        }
    }

    fn toggle_mark(&mut self) {
        self.hold();
        let selected = self.selected().map(|conversation| conversation.key);
        if self.listing.marked == selected {
            self.listing.marked = None;
        } else {
            self.listing.marked = selected;
            self.dialog
                .say("Marked. Select another conversation and press d.");
        }
    }

    pub(super) fn move_in(&mut self, pane: Pane, rows: isize) {
        match pane {
            Pane::Conversations => self.move_in_list(rows),
            Pane::Problems => self.problems.move_by(rows),
            Pane::Findings => self.move_in_findings(rows),
            Pane::Main => self.move_in_main(rows),
            Pane::Inspector => {
                self.hold();
                self.inspector_page.scroll(rows);
            }
        }
    }

    fn move_in_list(&mut self, rows: isize) {
        self.hold();
        let Some(selected) = self.selected() else {
            return self.main_page.scroll(rows);
        };
        let listed = self.listing.listed(&self.data);
        let next = match rows {
            TO_START => listed.all().next(),
            TO_END => listed.all().next_back(),
            _ => {
                let passed = listed.beyond(&selected, Direction::of(rows));
                passed.take(rows.unsigned_abs()).last()
            }
        };
        if let Some(next) = next {
            self.listing.window.move_cursor(rows);
            self.select(next.clone());
        }
    }

    fn move_in_findings(&mut self, rows: isize) {
        let Some(scope) = self.scope() else { return };
        let rules: Vec<_> = by_rule(&scope.snapshot.tally)
            .map(|(rule, ..)| rule)
            .collect();
        let at = rules.iter().position(|rule| Some(*rule) == self.rule);
        let next = at.map_or(0, |at| at.saturating_add_signed(rows));
        self.rule = rules.get(next).or(rules.last()).copied();
    }

    fn move_in_main(&mut self, rows: isize) {
        if self.arrangement.view != View::HELP {
            self.hold();
        }
        self.seeker.start_over();
        match (self.body(), &mut self.tree) {
            (Body::Tree, Some(tree)) => tree.move_by(rows),
            (Body::Transcript, Some(tree)) => self.reader.scroll(tree, rows),
            (Body::Costs, _) => self.costs.move_by(rows),
            _ => self.main_page.scroll(rows),
        }
    }

    fn is_in_costs(&self) -> bool {
        self.arrangement.focus == Pane::Main && matches!(self.body(), Body::Costs)
    }

    /// The tree, if the keys are in it.
    fn focused_tree(&mut self) -> Option<&mut Tree> {
        if self.arrangement.focus != Pane::Main || !matches!(self.body(), Body::Tree) {
            return None;
        }
        self.hold();
        self.tree.as_mut()
    }

    fn left(&mut self) {
        if self.arrangement.focus == Pane::Inspector {
            return self.arrangement.next_tab(-1);
        }
        match self.focused_tree() {
            Some(tree) if tree.is_unfolded() == Some(true) => tree.toggle_fold(),
            Some(tree) if tree.cursor.row > 0 => tree.go_to_parent(),
            _ => self.arrangement.focus = Pane::Conversations,
        }
    }

    fn right(&mut self) {
        match self.arrangement.focus {
            Pane::Inspector => self.arrangement.next_tab(1),
            Pane::Main => match self.focused_tree() {
                Some(tree) if tree.is_unfolded() == Some(false) => tree.toggle_fold(),
                Some(tree) => tree.move_by(1),
                None => {}
            },
            _ => self.open(),
        }
    }

    pub(super) fn open(&mut self) {
        match self.arrangement.focus {
            Pane::Conversations => self.arrangement.focus = Pane::Main,
            Pane::Findings => {
                if let Some(rule) = self.rule {
                    self.seek_rule(rule);
                }
            }
            Pane::Problems => self.seek_problem(),
            Pane::Main => self.open_in_main(),
            Pane::Inspector => self.act(Action::ZoomPane),
        }
    }

    fn open_in_main(&mut self) {
        self.hold();
        match (self.body(), &mut self.tree) {
            (Body::Tree, Some(tree)) if tree.is_unfolded().is_some() => tree.toggle_fold(),
            (Body::Tree, _) => self.arrangement.focus = Pane::Inspector,
            (Body::Transcript, Some(tree)) => self.reader.toggle_fold(tree),
            (Body::Costs, _) => self.open_group(),
            _ => self.act(Action::Scroll(1)),
        }
    }

    /// Narrows the list to the conversations of the selected group.
    fn open_group(&mut self) {
        let Some((name, conversations)) = self.costs.selected_conversations() else {
            return;
        };
        self.listing.choose(name, conversations);
        self.tracking = Tracking::First;
        self.arrangement.view = View::TURNS;
        self.arrangement.focus = Pane::Conversations;
        self.arrangement.is_zoomed = false;
    }

    /// Gives the keys to the problems pane; if it has them, goes to the next problem.
    fn show_problems(&mut self) {
        if self.arrangement.focus == Pane::Problems {
            self.problems.select_next();
        }
        self.arrangement.focus = Pane::Problems;
        self.arrangement.is_zoomed = false;
    }

    /// Undoes one thing at a time.
    fn back(&mut self) {
        if self.arrangement.back() {
            return;
        }
        if !self.listing.widen() {
            self.arrangement.focus = Pane::Conversations;
            self.arrangement.tab = Tab::Summary;
        }
    }
}
