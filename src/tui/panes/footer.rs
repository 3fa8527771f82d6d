//! The bottom line: a prompt, a message, or the keys that matter here.

use ratatui::buffer::Buffer;
use ratatui::layout::{Margin, Position, Rect};

use super::frame::{self, put};
use crate::base::text::{clip, prefix, width};
use crate::render::text::Spans;
use crate::render::text::style::{ACCENT, BAD, FAINT, WARNING, faint, plain, styled};
use crate::tui::App;
use crate::tui::arrangement::Pane;
use crate::tui::prompt::Prompt;
use crate::tui::views::View;

const GAP: &str = "  ";

fn hints(app: &App) -> &'static [&'static str] {
    match app.arrangement.focus {
        _ if app.dialog.picker.is_some() => &["j/k choose", "⏎ open", "Esc cancel"],
        _ if app.tree.is_none() => app.shown_view().hints,
        Pane::Conversations => &[
            "⏎ open",
            "t read",
            "! problems",
            "e failure",
            "/ search",
            "5 cost",
            "c sort",
            "f follow",
            "x mark",
            "Tab pane",
        ],
        Pane::Problems => &["j/k move", "⏎ go to an example", "Esc back"],
        Pane::Findings => &["j/k move", "⏎ go to the next one", "Esc back"],
        Pane::Inspector => &[
            "j/k scroll",
            "h/l tab",
            "o pager",
            "y copy",
            "z zoom",
            "Esc back",
        ],
        Pane::Main => app.shown_view().hints,
    }
}

/// As many of the hints as fit.
pub fn hint_spans(hints: &[&str], mut room: usize) -> Spans {
    let mut spans = Spans::new();
    for hint in hints {
        let (Some(left), Some((keys, meaning))) = (
            room.checked_sub(width(hint) + GAP.len()),
            hint.split_once(' '),
        ) else {
            break;
        };
        room = left;
        spans.extend([
            styled(keys, ACCENT),
            faint(format!(" {meaning}")),
            plain(GAP),
        ]);
    }
    spans.pop();
    spans
}

/// Returns where the text cursor goes.
pub fn draw(app: &App, buffer: &mut Buffer) -> Option<Position> {
    let area = app.layout.footer.inner(Margin::new(1, 0));
    if area.is_empty() {
        return None;
    }
    if let Some(prompt) = &app.dialog.prompt {
        return Some(draw_prompt(prompt, buffer, area));
    }
    let always = if app.program.is_some() && app.arrangement.view != View::OUTPUT {
        hint_spans(&["0 output", "? help", "q quit"], usize::MAX)
    } else {
        hint_spans(&["? help", "q quit"], usize::MAX)
    };
    if let Some(message) = &app.dialog.message {
        put(buffer, area, vec![plain(message)], Vec::new());
    } else if app.jobs.is_busy() {
        put(buffer, area, vec![faint("Working…")], always);
    } else if let Some(trouble) = app.trouble() {
        put(
            buffer,
            area,
            vec![styled(format!("✗ {trouble}"), BAD)],
            Vec::new(),
        );
    } else {
        let room = usize::from(area.width).saturating_sub(frame::width(&always));
        put(buffer, area, hint_spans(hints(app), room), always);
    }
    None
}

fn draw_prompt(prompt: &Prompt, buffer: &mut Buffer, area: Rect) -> Position {
    let label = prompt.label();
    let room = usize::from(area.width).saturating_sub(label.len() + 1);
    let value = prompt.input.value();
    let scrolled = prompt.input.visual_scroll(room);
    let shown = &value[prefix(value, scrolled).len()..];
    let (note, style) = match &prompt.objection {
        Some(objection) => (objection.as_str(), WARNING),
        None => (prompt.hint(), FAINT),
    };
    let note = clip(note, room.saturating_sub(width(shown) + GAP.len()));
    put(
        buffer,
        area,
        vec![styled(label, ACCENT), plain(shown)],
        vec![styled(note, style)],
    );
    let column = label.len()
        + prompt
            .input
            .visual_cursor()
            .saturating_sub(scrolled)
            .min(room);
    Position::new((area.x + column as u16).min(area.right() - 1), area.y)
}
