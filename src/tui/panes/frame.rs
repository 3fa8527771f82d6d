//! What all panes have in common: the border with its title and tabs, and rows with a cursor.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::{Color, Modifier};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, BorderType, Widget};

use super::Target;
use crate::base::text::clip;
use crate::render::text::Spans;
use crate::render::text::style::{ACCENT, FAINT, HEADING, plain, styled};
use crate::tui::app::{App, Pane};

/// Spans on one safe line of at most `cells`.
pub fn fitted(spans: impl IntoIterator<Item = Span<'static>>, cells: usize) -> Spans {
    let mut room = cells;
    let fit = |span: Span<'static>| {
        let span = styled(clip(&span.content, room), span.style);
        room = room.saturating_sub(span.width());
        span
    };
    spans.into_iter().map(fit).collect()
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
    let taken = right.width() as u16;
    let left = Line::from(fitted(
        left,
        area.width
            .saturating_sub(taken + u16::from(taken > 0))
            .into(),
    ));
    buffer.set_line(area.x, area.y, &left, area.width);
    buffer.set_line(area.right() - taken.min(area.width), area.y, &right, taken);
}

pub fn border(buffer: &mut Buffer, area: Rect, has_focus: bool, title: Spans) {
    Block::bordered()
        .border_type(BorderType::Rounded)
        .border_style(if has_focus { ACCENT } else { FAINT })
        .render(area, buffer);
    if !title.is_empty() {
        let title = [
            vec![plain(" ")],
            fitted(title, area.width.saturating_sub(4).into()),
            vec![plain(" ")],
        ]
        .concat();
        label(
            buffer,
            Rect {
                x: area.x + 1,
                width: area.width.saturating_sub(2),
                ..area
            },
            title,
        );
    }
}

/// Text on a border, which must not take the border's style.
pub fn label(buffer: &mut Buffer, area: Rect, spans: Spans) {
    buffer.set_style(
        Rect {
            width: area.width.min(width(&spans) as u16),
            height: area.height.min(1),
            ..area
        },
        ratatui::style::Style::reset(),
    );
    put(buffer, area, spans, Vec::new());
}

/// Names along the first line of `area`, each with whether it is the current one.
pub fn tabs(
    app: &mut App,
    buffer: &mut Buffer,
    area: Rect,
    tabs: impl Iterator<Item = (String, bool, Target)>,
) {
    let mut rest = Rect { height: 1, ..area };
    for (name, is_current, target) in tabs {
        let cells = rest.width.min(name.len() as u16 + 1);
        let own = Rect {
            width: cells,
            ..rest
        };
        label(
            buffer,
            own,
            vec![
                plain(" "),
                styled(
                    name.trim_end(),
                    if is_current {
                        HEADING.add_modifier(Modifier::UNDERLINED)
                    } else {
                        FAINT
                    },
                ),
                plain(" "),
            ],
        );
        app.layout.targets.push((own, target));
        (rest.x, rest.width) = (rest.x + cells, rest.width - cells);
    }
    label(buffer, rest, vec![plain(" ")]);
}

/// A bar where the keys act, and a pointer where they do not.
pub fn cursor(buffer: &mut Buffer, row: Rect, has_focus: bool) {
    buffer[(row.x - 1, row.y)].set_char('›').set_style(HEADING);
    for x in (row.left() - 1..=row.right()).filter(|_| has_focus) {
        let cell = &mut buffer[(x, row.y)];
        (cell.fg, cell.modifier) = (
            Color::Reset,
            (cell.modifier - Modifier::DIM) | Modifier::REVERSED,
        );
    }
}

/// The rows to show around the cursor's, which stays on its `line` unless there is room to spare.
pub fn window<T>(
    line: &mut usize,
    height: usize,
    before: impl Iterator<Item = T>,
    own: T,
    after: impl Iterator<Item = T>,
    fills: bool,
) -> Vec<T> {
    let room = height.saturating_sub(1);
    let after: Vec<_> = after.take(room).collect();
    let mut rows: Vec<_> = before
        .take(
            (*line)
                .max(if fills { room - after.len() } else { 0 })
                .min(room),
        )
        .collect();
    rows.reverse();
    *line = rows.len();
    rows.push(own);
    rows.extend(after.into_iter().take(room - *line));
    rows
}

/// Makes a row clickable, and draws the cursor if it is on it.
pub fn row(app: &mut App, buffer: &mut Buffer, pane: Pane, area: Rect, distance: isize) {
    app.layout.targets.push((area, Target::Row(distance)));
    if distance == 0 {
        cursor(buffer, area, app.focus == pane && app.picker.is_none());
    }
}
