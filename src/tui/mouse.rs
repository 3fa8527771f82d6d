//! What the mouse does.

use crossterm::event::{MouseButton, MouseEvent, MouseEventKind};
use ratatui::layout::{Position, Rect};

use super::App;
use super::arrangement::Pane;
use super::panes::{costs, findings, frame, inspector, main};
use super::views::Body;

const WHEEL_ROWS: isize = 3;

impl App {
    pub(super) fn point(&mut self, mouse: MouseEvent) {
        let position = Position::new(mouse.column, mouse.row);
        let Some(pane) = self.layout.pane_at(position) else {
            return;
        };
        let is_short_list = matches!(pane, Pane::Problems | Pane::Findings);
        let wheel = if is_short_list { 1 } else { WHEEL_ROWS };
        match mouse.kind {
            MouseEventKind::ScrollDown => self.move_in(pane, wheel),
            MouseEventKind::ScrollUp => self.move_in(pane, -wheel),
            MouseEventKind::Down(MouseButton::Left) => self.click(pane, position),
            _ => {}
        }
    }

    fn click(&mut self, pane: Pane, position: Position) {
        let line = line_at(self.layout.text(pane), position);
        match pane {
            Pane::Conversations => {
                let window = &self.listing.window;
                if let Some(line) = line.filter(|line| *line < window.rows.len()) {
                    self.move_in(pane, line as isize - window.cursor_line as isize);
                }
            }
            Pane::Problems => {
                let cursor = self.problems.cursor();
                let has_cursor = self.arrangement.focus == pane;
                let above = frame::rows_above(has_cursor.then_some(cursor), self.layout.text(pane));
                if let Some(line) = line {
                    self.move_in(pane, (above + line) as isize - cursor as isize);
                }
            }
            Pane::Findings => {
                self.rule = line.and_then(|line| findings::rule_at(self, line));
                self.move_in(pane, 0);
            }
            Pane::Inspector => {
                if let Some(tab) = inspector::tabs(self).at(position) {
                    self.arrangement.tab = tab;
                }
            }
            Pane::Main => self.click_in_main(position),
        }
        if pane != Pane::Main {
            self.arrangement.focus = pane;
        }
    }

    /// A click on the row that has the cursor opens it.
    fn click_in_main(&mut self, position: Position) {
        let body = self.body();
        self.arrangement.focus = Pane::Main;
        if let Some(view) = main::tabs(self).at(position) {
            self.arrangement.view = view;
            return;
        }
        if matches!(body, Body::Costs) {
            return self.click_in_costs(position);
        }
        let Some(line) = line_at(self.layout.step_rows(), position) else {
            return;
        };
        let Some(tree) = &mut self.tree else { return };
        let clicked = match body {
            Body::Tree => tree.window.rows.get(line).copied(),
            Body::Transcript => self.reader.lines().nth(line).map(|(_, row)| row),
            _ => None,
        };
        match clicked {
            Some(row) if row == tree.cursor => self.open(),
            Some(row) => {
                tree.cursor = row;
                tree.window.cursor_line = line;
                if matches!(body, Body::Transcript) {
                    self.reader.keep_still(tree);
                }
                self.hold();
            }
            None => {}
        }
    }

    fn click_in_costs(&mut self, position: Position) {
        if let Some(key) = costs::tabs(self).at(position) {
            self.costs.key = key;
        } else if let Some(line) = line_at(costs::Areas::of(self).rows, position) {
            match line as isize - self.costs.window.cursor_line as isize {
                0 => self.open(),
                rows => self.costs.move_by(rows),
            }
        }
    }
}

fn line_at(area: Rect, position: Position) -> Option<usize> {
    area.contains(position)
        .then(|| usize::from(position.y - area.y))
}
