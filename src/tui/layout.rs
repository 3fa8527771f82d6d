//! Where each pane goes on a screen of any size.

use ratatui::layout::Constraint::{Fill, Length, Percentage};
use ratatui::layout::{self, Margin, Position, Rect};
use strum::{EnumCount, VariantArray};

use super::App;
use super::arrangement::Pane;
use super::panes::findings;
use super::tree::Medium;
use super::views::{Body, View};

/// On a smaller screen, only the pane with the focus is drawn.
const SMALLEST: (u16, u16) = (60, 12);
/// On a narrower screen, the lists at the side give way once the keys are in the main pane.
const ROOM_FOR_SIDE: u16 = 120;
/// From this width, the status takes one line.
const ROOM_FOR_STATUS: u16 = 150;
/// From this width, the inspector stands beside the turns.
const ROOM_FOR_INSPECTOR: u16 = 200;
/// From this height, the findings are listed one by one without being asked.
const ROOM_FOR_RULES: u16 = 48;
/// With fewer cells than this, a log has only what was asked and what came of it.
const ROOM_FOR_FULL_LOG: u16 = 60;
/// The timeline's legend and scale take so many lines.
const TIMELINE_HEAD: u16 = 2;
const BORDERS: u16 = 2;
const PADDED: Margin = Margin::new(2, 1);

#[derive(Default)]
pub struct ScreenLayout {
    pub whole: Rect,
    pub status: Rect,
    pub footer: Rect,
    /// The findings pane has a row for each rule, and not only a count for each group.
    pub lists_rules: bool,
    /// Empty for those that are hidden.
    panes: [Rect; Pane::COUNT],
    is_timeline: bool,
}

impl ScreenLayout {
    pub fn of(app: &App, whole: Rect) -> Self {
        let arrangement = &app.arrangement;
        let is_small = whole.width < SMALLEST.0 || whole.height < SMALLEST.1;
        let has_short_status = whole.width >= ROOM_FOR_STATUS || whole.height < SMALLEST.1;
        let status_lines = if has_short_status { 1 } else { 2 };
        let [status, body, footer] =
            layout::Layout::vertical([Length(status_lines), Fill(1), Length(1)]).areas(whole);
        let mut layout = Self {
            whole,
            status,
            footer,
            lists_rules: arrangement.focus == Pane::Findings || whole.height >= ROOM_FOR_RULES,
            is_timeline: arrangement.view == View::TIMELINE,
            ..Self::default()
        };
        if app.data.snapshot.newest_first().next().is_none() {
            layout.set(Pane::Main, body);
        } else if arrangement.is_zoomed || is_small {
            layout.set(arrangement.focus, body);
        } else {
            let is_at_side = !matches!(arrangement.focus, Pane::Main | Pane::Inspector);
            let side_width = if is_at_side || whole.width >= ROOM_FOR_SIDE {
                (whole.width * 3 / 10 + 2)
                    .clamp(38, 56)
                    .min(whole.width / 2)
            } else {
                0
            };
            let [side, rest] =
                layout::Layout::horizontal([Length(side_width), Fill(1)]).areas(body);
            layout.divide_side(app, side);
            layout.divide_main(app, rest);
        }
        layout
    }

    fn divide_side(&mut self, app: &App, side: Rect) {
        let findings = findings::rows(app, self.lists_rules).len();
        let findings = (findings as u16 + BORDERS).min(side.height / 2 + 1);
        let rest = side.height.saturating_sub(findings);
        let problems = (app.problems.rows_needed() as u16 + BORDERS).min(rest * 2 / 5 + 1);
        let [conversations, problems, findings] =
            layout::Layout::vertical([Fill(1), Length(problems), Length(findings)]).areas(side);
        self.set(Pane::Conversations, conversations);
        self.set(Pane::Problems, problems);
        self.set(Pane::Findings, findings);
    }

    fn divide_main(&mut self, app: &App, area: Rect) {
        let [main, inspector] = if !matches!(app.body(), Body::Tree) {
            [area, Rect::default()]
        } else if self.whole.width >= ROOM_FOR_INSPECTOR && !self.is_timeline {
            layout::Layout::horizontal([Fill(1), Percentage(40)]).areas(area)
        } else {
            let has_focus = app.arrangement.focus == Pane::Inspector;
            let share = if has_focus { 65 } else { 38 };
            layout::Layout::vertical([Fill(1), Percentage(share)]).areas(area)
        };
        self.set(Pane::Main, main);
        self.set(Pane::Inspector, inspector);
    }

    fn set(&mut self, pane: Pane, area: Rect) {
        self.panes[pane as usize] = area;
    }

    pub fn pane(&self, pane: Pane) -> Rect {
        self.panes[pane as usize]
    }

    /// Inside the border and a cell of padding.
    pub fn text(&self, pane: Pane) -> Rect {
        self.pane(pane).inner(PADDED)
    }

    /// The part of the main pane that has the rows of the tree.
    pub fn step_rows(&self) -> Rect {
        let head = if self.is_timeline { TIMELINE_HEAD } else { 0 };
        layout::Layout::vertical([Length(head), Fill(1)]).split(self.text(Pane::Main))[1]
    }

    /// What the rows of a view are made for, in the room that it has.
    pub fn medium(&self, view: View) -> Medium {
        let main = self.text(Pane::Main);
        match view.medium() {
            Medium::Log if !main.is_empty() && main.width < ROOM_FOR_FULL_LOG => Medium::NarrowLog,
            medium => medium,
        }
    }

    pub fn pane_at(&self, position: Position) -> Option<Pane> {
        let mut panes = Pane::VARIANTS.iter().copied();
        panes.find(|pane| self.pane(*pane).contains(position))
    }
}
