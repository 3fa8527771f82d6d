//! Where each pane goes on a screen of any size, and what is under the mouse.

use ratatui::layout::Constraint::{Fill, Length, Percentage};
use ratatui::layout::{self, Margin, Position, Rect};

use crate::rules::RuleId;
use crate::tui::app::{App, Pane, Tab};
use crate::tui::views::View;

/// What a click selects.
#[derive(Clone, Copy)]
pub enum Target {
    /// So far from the cursor.
    Row(isize),
    Rule(RuleId),
    View(View),
    Tab(Tab),
}

#[derive(Default)]
pub struct Layout {
    pub whole: Rect,
    pub status: Rect,
    pub footer: Rect,
    /// By [`Pane`]; empty for those that are hidden.
    panes: [Rect; 4],
    /// Of the latest frame.
    pub targets: Vec<(Rect, Target)>,
}

impl Layout {
    /// The timeline's legend and scale take so many lines.
    pub const TIMELINE_HEAD: u16 = 2;

    pub fn of(app: &mut App, whole: Rect) -> Self {
        let status_lines = if whole.width < 150 && whole.height >= 12 {
            2
        } else {
            1
        };
        let [status, body, footer] =
            layout::Layout::vertical([Length(status_lines), Fill(1), Length(1)]).areas(whole);
        let mut panes = [Rect::default(); 4];
        let is_empty = app.snapshot.newest_first().next().is_none();
        if app.is_zoomed || is_empty || whole.width < 60 || whole.height < 12 {
            panes[if is_empty { Pane::Main } else { app.focus } as usize] = body;
        } else {
            let needs_room = app.view.is_wide && whole.width < 120;
            let has_side = !needs_room || matches!(app.focus, Pane::Conversations | Pane::Findings);
            let [side, rest] = layout::Layout::horizontal([
                Length(if has_side {
                    (whole.width / 4).clamp(27, 44)
                } else {
                    0
                }),
                Fill(1),
            ])
            .areas(body);
            let findings = (super::findings::height(app) + 2).min(side.height / 2 + 1);
            let [conversations, findings] =
                layout::Layout::vertical([Fill(1), Length(findings)]).areas(side);
            let [main, inspector] = match app.shows_tree() && app.tree.is_some() {
                false => [rest, Rect::default()],
                true if whole.width >= 180 && app.view == View::TURNS => {
                    layout::Layout::horizontal([Fill(1), Percentage(42)]).areas(rest)
                }
                true => layout::Layout::vertical([
                    Fill(1),
                    Percentage(if app.focus == Pane::Inspector { 65 } else { 38 }),
                ])
                .areas(rest),
            };
            panes = [conversations, main, inspector, findings];
        }
        Self {
            whole,
            status,
            footer,
            panes,
            targets: std::mem::take(&mut app.layout.targets),
        }
    }

    pub fn pane(&self, pane: Pane) -> Rect {
        self.panes[pane as usize]
    }

    /// Inside the border and a cell of padding.
    pub fn text(&self, pane: Pane) -> Rect {
        self.pane(pane).inner(Margin::new(2, 1))
    }

    pub fn tree_height(&self, view: View) -> usize {
        self.text(Pane::Main)
            .height
            .saturating_sub(if view == View::TIMELINE {
                Self::TIMELINE_HEAD
            } else {
                0
            })
            .into()
    }

    pub fn at(&self, position: Position) -> Option<(Pane, Option<Target>)> {
        let pane = [
            Pane::Conversations,
            Pane::Main,
            Pane::Inspector,
            Pane::Findings,
        ]
        .into_iter()
        .find(|pane| self.pane(*pane).contains(position))?;
        Some((
            pane,
            self.targets
                .iter()
                .find(|(area, _)| area.contains(position))
                .map(|(_, target)| *target),
        ))
    }
}
