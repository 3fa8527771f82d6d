//! What all panes have in common: the border with its title and tabs, rows with a cursor, and pages.

use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use ratatui::style::{Color, Modifier, Style};
use ratatui::text::{Line, Span};
use ratatui::widgets::{
    Block, BorderType, Clear, Scrollbar, ScrollbarOrientation, ScrollbarState, StatefulWidget,
    Tabs, Widget,
};

use crate::base::text::{self, clip};
use crate::render::text::Spans;
use crate::render::text::style::{ACCENT, FAINT, HEADING, faint, plain, styled};
use crate::tui::scroll::ScrolledPage;

/// Takes away the style of a border, for text that stands on it.
const UNBORDERED: Style = Style::new().fg(Color::Reset).remove_modifier(Modifier::DIM);

/// Spans on one safe line of at most `cells`.
pub fn fitted(spans: impl IntoIterator<Item = Span<'static>>, cells: usize) -> Spans {
    let mut room = cells;
    let mut line = Spans::new();
    for span in spans {
        let span = styled(clip(&span.content, room), span.style);
        room = room.saturating_sub(span.width());
        line.push(span);
    }
    line
}

/// Exactly `cells` wide.
pub fn padded(spans: impl IntoIterator<Item = Span<'static>>, cells: usize) -> Spans {
    let mut line = fitted(spans, cells);
    line.push(plain(" ".repeat(cells.saturating_sub(width(&line)))));
    line
}

pub fn width(spans: &[Span<'_>]) -> usize {
    spans.iter().map(Span::width).sum()
}

/// Draws on the first line of `area`. What is on the right has the first claim to room.
pub fn put(buffer: &mut Buffer, area: Rect, left: Spans, right: Spans) {
    if area.is_empty() {
        return;
    }
    let right = Line::from(fitted(right, area.width.into()));
    let taken = (right.width() as u16).min(area.width);
    let gap = u16::from(taken > 0);
    let left = Line::from(fitted(left, area.width.saturating_sub(taken + gap).into()));
    buffer.set_line(area.x, area.y, &left, area.width);
    buffer.set_line(area.right() - taken, area.y, &right, taken);
}

pub fn border(buffer: &mut Buffer, area: Rect, has_focus: bool, title: Spans) {
    let mut block = Block::bordered()
        .border_type(BorderType::Rounded)
        .border_style(if has_focus { ACCENT } else { FAINT });
    if width(&title) > 0 {
        let mut line = fitted(title, area.width.saturating_sub(4).into());
        line.insert(0, plain(" "));
        line.push(plain(" "));
        block = block.title(Line::from(line).style(UNBORDERED));
    }
    block.render(area, buffer);
}

/// Names along a line, of which one is current. Those that do not fit are left out.
pub struct TabStrip<T> {
    tabs: Vec<(Rect, String, T)>,
    current: T,
    /// After each name, if there is room.
    gap: &'static str,
}

impl<T: Clone + PartialEq> TabStrip<T> {
    pub fn new(line: Rect, names: impl IntoIterator<Item = (String, T)>, current: T) -> Self {
        let names: Vec<_> = names.into_iter().collect();
        let airy: usize = names.iter().map(|(name, _)| text::width(name) + 2).sum();
        let gap = if airy < line.width.into() { " " } else { "" };
        let mut tabs = Vec::new();
        let mut x = line.x;
        for (name, choice) in names {
            let cells = (text::width(&name) + 1 + gap.len()) as u16;
            if x + cells >= line.right() {
                break;
            }
            tabs.push((Rect::new(x, line.y, cells, 1), name, choice));
            x += cells;
        }
        Self { tabs, current, gap }
    }

    pub fn at(&self, position: Position) -> Option<T> {
        let (.., choice) = self
            .tabs
            .iter()
            .find(|(area, ..)| area.contains(position))?;
        Some(choice.clone())
    }

    pub fn draw(&self, buffer: &mut Buffer) {
        let areas = self.tabs.iter().map(|(area, ..)| *area);
        let Some(mut area) = areas.reduce(Rect::union) else {
            return;
        };
        if self.gap.is_empty() {
            area.width += 1;
        }
        let selected = self
            .tabs
            .iter()
            .position(|(.., choice)| *choice == self.current);
        Clear.render(area, buffer);
        Tabs::new(self.tabs.iter().map(|(_, name, _)| faint(name)))
            .select(selected)
            .highlight_style(UNBORDERED.patch(HEADING).add_modifier(Modifier::UNDERLINED))
            .padding(" ", self.gap)
            .divider("")
            .render(area, buffer);
    }
}

/// A bar where the keys act, and a pointer where they do not. It reaches into the padding on both sides of `row`.
pub fn cursor(buffer: &mut Buffer, row: Rect, has_keys: bool) {
    buffer[(row.x - 1, row.y)].set_char('›').set_style(HEADING);
    if has_keys {
        let bar = Rect::new(row.x - 1, row.y, row.width + 2, 1);
        buffer.set_style(bar, UNBORDERED.add_modifier(Modifier::REVERSED));
    }
}

/// How many rows of a short list are above its pane, for the selected one to be in sight.
pub fn rows_above(selected: Option<usize>, area: Rect) -> usize {
    selected.map_or(0, |at| (at + 1).saturating_sub(area.height.into()))
}

/// A short list, each row with its left and its right side.
pub fn list(
    buffer: &mut Buffer,
    area: Rect,
    rows: impl Iterator<Item = (Spans, Spans)>,
    selected: Option<usize>,
) {
    if area.is_empty() {
        return;
    }
    let visible = rows.enumerate().skip(rows_above(selected, area));
    for (line, (at, (left, right))) in area.rows().zip(visible) {
        put(buffer, line, left, right);
        if selected == Some(at) {
            cursor(buffer, line, true);
        }
    }
}

/// For the title of a short list, if some of its rows are below the pane.
pub fn more_below(rows: usize, selected: Option<usize>, area: Rect) -> Span<'static> {
    match rows.saturating_sub(rows_above(selected, area) + usize::from(area.height)) {
        0 => plain(""),
        below => faint(format!(" ↓ {below} more")),
    }
}

/// The scroll bar stands on the border, two cells right of `area`.
pub fn page(buffer: &mut Buffer, area: Rect, page: &ScrolledPage) {
    let Some(lines) = page.lines() else {
        return put(buffer, area, vec![faint("…")], Vec::new());
    };
    for (row, line) in area.rows().zip(lines) {
        buffer.set_line(row.x, row.y, line, row.width);
    }
    let (top, last_top) = page.position();
    if last_top > 0 {
        Scrollbar::new(ScrollbarOrientation::VerticalRight)
            .begin_symbol(None)
            .end_symbol(None)
            .track_symbol(None)
            .thumb_symbol("┃")
            .thumb_style(UNBORDERED.patch(ACCENT))
            .render(
                Rect {
                    width: area.width + 2,
                    ..area
                },
                buffer,
                &mut ScrollbarState::new(last_top + 1).position(top),
            );
    }
}
