//! What keys and the mouse do.

use std::time::Duration;

use crossterm::event::{Event, KeyEventKind, MouseButton, MouseEvent, MouseEventKind};

use super::app::{App, Pane, Request, Tab};
use super::keys::{self, Action};
use super::panes::Target;
use super::prompt::Purpose;
use super::tree::Tree;
use super::views::{CHAPTER, View};
use crate::render::text::summary::by_rule;

const WHEEL: isize = 3;
const MAGNIFICATION_LIMIT: u32 = 20;

impl App {
    pub fn handle(&mut self, event: &Event) {
        // The next key may be meant for what the last one opens.
        self.finish_chore(Duration::from_millis(10));
        match event {
            Event::Key(key) if key.kind != KeyEventKind::Release => {
                self.message = None;
                let is_control = key.modifiers == crossterm::event::KeyModifiers::CONTROL;
                match keys::action(*key) {
                    Some(action @ (Action::Quit | Action::Suspend | Action::Redraw))
                        if is_control =>
                    {
                        self.act(action)
                    }
                    _ if self.prompt.is_some() => self.type_in(event, key.code),
                    Some(action) if self.picker.is_some() => self.pick(action),
                    Some(action) => self.act(action),
                    None => {}
                }
            }
            Event::Mouse(mouse) if self.prompt.is_none() && self.picker.is_none() => {
                self.point(*mouse)
            }
            _ => {}
        }
    }

    fn act(&mut self, action: Action) {
        match action {
            Action::Quit => self.requests.push(Request::Quit),
            Action::Suspend => self.requests.push(Request::Suspend),
            Action::Redraw => self.requests.push(Request::Redraw),
            Action::Move(rows) => self.move_in(self.focus, rows),
            Action::Scroll(pages) => self.move_in(
                self.focus,
                pages * self.layout.text(self.focus).height.saturating_sub(1).max(1) as isize,
            ),
            Action::Left => self.sideways(false),
            Action::Right => self.sideways(true),
            Action::Open => self.open(),
            Action::Back => self.back(),
            Action::NextPane(step) => self.next_pane(step),
            Action::NextTurn(step) => self.go_to_entry(
                self.tree
                    .as_ref()
                    .map_or(0, |tree| tree.cursor.entry)
                    .saturating_add_signed(step),
            ),
            Action::NextConversation(step) => self.move_in(Pane::Conversations, step),
            Action::GoToTurn => self.ask(Purpose::Turn, ""),
            Action::NextFlag(backwards) => self.seek_flag(backwards),
            Action::NextSet(backwards) => self.seek_set(backwards),
            Action::NextHit(backwards) => self.seek_again(backwards),
            Action::LatestFailure => self.seek_failure(),
            Action::Search => self.ask_to_search(),
            Action::Sort => {
                (self.listing.order, self.selects_first, self.is_following) =
                    (self.listing.order.next(), true, false)
            }
            Action::Follow => {
                (self.is_following, self.selects_first) = (!self.is_following, false);
                self.listing.order = if self.is_following {
                    Default::default()
                } else {
                    self.listing.order
                };
            }
            Action::Show(view) => self.show(view),
            Action::Inspect(tab) => {
                self.hold();
                self.show_tree();
                (self.tab, self.focus, self.is_zoomed) =
                    (tab, Pane::Inspector, tab == Tab::Messages);
            }
            Action::Plumbing => self.tree.iter_mut().for_each(Tree::toggle_raw),
            Action::FoldAll => self.tree.iter_mut().for_each(Tree::fold_all),
            Action::ZoomPane => self.is_zoomed ^= true,
            Action::ZoomTime(closer) => {
                self.magnification = self
                    .magnification
                    .saturating_add_signed(if closer { 1 } else { -1 })
                    .min(MAGNIFICATION_LIMIT);
                (self.view, self.focus) = (View::TIMELINE, Pane::Main);
            }
            Action::FindingKey => {
                self.marked = self
                    .tree
                    .as_ref()
                    .map(|tree| tree.conversation.key)
                    .filter(|key| self.marked != Some(*key));
                self.message = self
                    .marked
                    .map(|key| format!("Marked {key}. Select another and press d."));
                self.hold();
            }
            Action::Hand(receiver) => self.offer(receiver),
            Action::Save(is_whole) => self.ask_to_save(is_whole),
        }
    }

    /// From now on, new data does not move the cursor.
    pub(super) fn hold(&mut self) {
        (self.is_following, self.selects_first) = (false, false);
    }

    pub(super) fn show_tree(&mut self) {
        if !self.view.is_tree() {
            self.view = View::TURNS;
        }
    }

    fn show(&mut self, view: View) {
        self.view = if self.view == view && view.toggles {
            View::TURNS
        } else {
            view
        };
        (self.is_zoomed, self.focus) = (self.is_zoomed && self.focus == Pane::Main, Pane::Main);
        self.document.top = None;
    }

    pub(super) fn go_to_entry(&mut self, entry: usize) {
        self.hold();
        self.tree
            .iter_mut()
            .for_each(|tree| tree.go_to_entry(entry));
        (self.focus, self.document.top) = (Pane::Main, None);
    }

    pub(super) fn move_in(&mut self, pane: Pane, rows: isize) {
        match pane {
            Pane::Conversations => {
                self.hold();
                let Some(tree) = &self.tree else { return };
                let next = match rows {
                    isize::MAX => self.listing.all(&self.snapshot).next_back(),
                    _ if rows == -isize::MAX => self.listing.all(&self.snapshot).next(),
                    _ => self
                        .listing
                        .beyond(&self.snapshot, &tree.conversation, rows < 0)
                        .take(rows.unsigned_abs())
                        .last(),
                };
                if let Some(next) = next.cloned() {
                    self.list_line = self.list_line.saturating_add_signed(rows);
                    self.select(next);
                }
            }
            Pane::Findings => {
                let rules: Vec<_> = by_rule(&self.snapshot.tally)
                    .map(|(rule, ..)| rule)
                    .collect();
                let at = rules
                    .iter()
                    .position(|rule| Some(*rule) == self.rule)
                    .map_or(0, |at| at.saturating_add_signed(rows));
                self.rule = rules.get(at).or(rules.last()).copied();
            }
            Pane::Main if self.shows_tree() => {
                self.hold();
                self.seeker.start_over();
                self.tree.iter_mut().for_each(|tree| tree.move_by(rows));
            }
            Pane::Main if self.view == View::TRANSCRIPT && !self.explains_rule() => {
                self.read_on(rows)
            }
            Pane::Main => {
                self.is_following &= self.view == View::HELP;
                self.document.top =
                    Some(self.document.top.unwrap_or(0).saturating_add_signed(rows));
            }
            Pane::Inspector => {
                self.hold();
                self.inspector.top =
                    Some(self.inspector.top.unwrap_or(0).saturating_add_signed(rows));
            }
        }
    }

    /// Scrolls the transcript, into the next chapter at either end, and keeps the turn being read selected.
    fn read_on(&mut self, rows: isize) {
        self.hold();
        let (Some(tree), Some(page), Some(top)) = (
            &mut self.tree,
            self.document.task.answer(),
            self.document.top,
        ) else {
            return;
        };
        let first = tree.cursor.entry / CHAPTER * CHAPTER;
        let bottom = page
            .lines
            .len()
            .saturating_sub(self.layout.text(Pane::Main).height.into());
        let elsewhere = match rows {
            isize::MAX => Some(usize::MAX).filter(|_| first + CHAPTER < tree.timeline.len()),
            _ if rows == -isize::MAX => Some(0),
            1.. => {
                Some(first + CHAPTER).filter(|next| top >= bottom && *next < tree.timeline.len())
            }
            _ => first.checked_sub(1).filter(|_| top == 0),
        };
        if let Some(entry) = elsewhere {
            return self.go_to_entry(entry);
        }
        let top = *self
            .document
            .top
            .insert(top.saturating_add_signed(rows).min(bottom.max(top)));
        let reading = page
            .anchors
            .iter()
            .rfind(|(line, _)| *line <= top)
            .map(|(_, key)| *key);
        let entry = tree.timeline[first..]
            .iter()
            .take(CHAPTER)
            .position(|entry| entry.turn.as_ref().map(|turn| turn.key()) == reading);
        entry
            .into_iter()
            .for_each(|entry| tree.go_to_entry(first + entry));
    }

    fn sideways(&mut self, is_right: bool) {
        match (self.focus, is_right) {
            (Pane::Inspector, _) => {
                self.tab = Tab::ALL[(self.tab as usize
                    + if is_right { 1 } else { Tab::ALL.len() - 1 })
                    % Tab::ALL.len()]
                .0
            }
            (Pane::Conversations | Pane::Findings, true) => self.open(),
            (Pane::Main, _) if self.shows_tree() => {
                self.hold();
                let Some(tree) = &mut self.tree else { return };
                match (tree.fold(Some(is_right)), is_right, tree.cursor.row) {
                    (true, ..) => {}
                    (_, true, _) => tree.move_by(1),
                    (_, false, 0) => self.focus = Pane::Conversations,
                    _ => tree.go_to_parent(),
                }
            }
            (_, false) => self.focus = Pane::Conversations,
            (Pane::Main, true) => {}
        }
    }

    fn open(&mut self) {
        match self.focus {
            Pane::Conversations => self.focus = Pane::Main,
            Pane::Findings => self.rule.into_iter().for_each(|rule| self.seek_rule(rule)),
            Pane::Main if self.shows_tree() => {
                self.hold();
                if self.tree.as_mut().is_some_and(|tree| !tree.fold(None)) {
                    self.focus = Pane::Inspector;
                }
            }
            Pane::Main => self.move_in(Pane::Main, self.layout.text(Pane::Main).height as isize),
            Pane::Inspector => self.is_zoomed ^= true,
        }
    }

    /// Undoes one thing at a time.
    fn back(&mut self) {
        if self.focus == Pane::Inspector {
            (self.focus, self.tab, self.is_zoomed) = (Pane::Main, Tab::Summary, false);
        } else if self.is_zoomed {
            self.is_zoomed = false;
        } else if self.view != View::TURNS {
            self.view = View::TURNS;
        } else if !self.listing.query.is_empty() {
            self.selects_first = false;
            self.listing.set_query("").ok();
        } else {
            self.focus = Pane::Conversations;
        }
    }

    fn next_pane(&mut self, step: isize) {
        let has_inspector = self.view.is_tree();
        let mut panes = vec![
            Pane::Conversations,
            Pane::Main,
            Pane::Inspector,
            Pane::Findings,
        ];
        panes.retain(|pane| *pane != Pane::Inspector || has_inspector);
        let at = panes
            .iter()
            .position(|pane| *pane == self.focus)
            .unwrap_or(0);
        self.focus = panes[(at + panes.len()).saturating_add_signed(step) % panes.len()];
        self.move_in(Pane::Findings, 0);
    }

    fn point(&mut self, mouse: MouseEvent) {
        let Some((pane, target)) = self.layout.at((mouse.column, mouse.row).into()) else {
            return;
        };
        match mouse.kind {
            MouseEventKind::ScrollDown => {
                self.move_in(pane, if pane == Pane::Findings { 1 } else { WHEEL })
            }
            MouseEventKind::ScrollUp => {
                self.move_in(pane, if pane == Pane::Findings { -1 } else { -WHEEL })
            }
            MouseEventKind::Down(MouseButton::Left) => {
                self.focus = pane;
                let Some(target) = target else { return };
                match target {
                    Target::Row(0) if pane == Pane::Main => self.open(),
                    Target::Row(distance) => self.move_in(pane, distance),
                    Target::Rule(rule) => self.rule = Some(rule),
                    Target::View(view) => self.view = view,
                    Target::Tab(tab) => self.tab = tab,
                }
            }
            _ => {}
        }
    }
}
