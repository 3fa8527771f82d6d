//! The bottom line: a prompt, a message, or the keys that matter here.

use ratatui::buffer::Buffer;
use ratatui::layout::{Margin, Position};

use super::frame::put;
use crate::base::text::{clip, prefix, width};
use crate::render::text::style::{ACCENT, BAD, FAINT, WARNING, faint, plain, styled};
use crate::tui::app::{App, Pane};

fn hints(app: &App) -> &'static str {
    match app.focus {
        _ if app.picker.is_some() => "j/k choose,⏎ open,Esc cancel",
        _ if app.tree.is_none() => "7 input,Esc clear",
        Pane::Conversations => {
            "j/k move,⏎ open,t read,/ search,] flag,e failure,c sort,f follow,x mark,Tab pane"
        }
        Pane::Findings => "j/k move,⏎ go to the next one,Tab pane",
        Pane::Inspector => "j/k scroll,h/l tab,o pager,y copy,z zoom,Esc back",
        Pane::Main => app.view.hints,
    }
}

/// Returns where the text cursor goes.
pub fn draw(app: &App, buffer: &mut Buffer) -> Option<Position> {
    let area = Some(app.layout.footer.inner(Margin::new(1, 0))).filter(|area| !area.is_empty())?;
    if let Some(prompt) = &app.prompt {
        let (label, hint) = prompt.labels();
        let room = usize::from(area.width).saturating_sub(label.len() + 1);
        let (value, skipped) = (prompt.input.value(), prompt.input.visual_scroll(room));
        let shown = &value[prefix(value, skipped).len()..];
        let hint = styled(
            clip(&hint, room.saturating_sub(width(shown) + 2)),
            if prompt.objection.is_some() {
                WARNING
            } else {
                FAINT
            },
        );
        put(
            buffer,
            area,
            vec![styled(label, ACCENT), plain(shown)],
            vec![hint],
        );
        let x = area.x
            + (label.len() + prompt.input.visual_cursor().saturating_sub(skipped))
                .min(room + label.len()) as u16;
        return Some(Position::new(x.min(area.right() - 1), area.y));
    }
    let hint = |hint: &'static str| {
        hint.split_once(' ')
            .into_iter()
            .flat_map(|(keys, meaning)| [styled(keys, ACCENT), faint(format!(" {meaning}  "))])
    };
    let mut always: Vec<_> = hint("? help").chain(hint("q quit")).collect();
    always
        .last_mut()
        .into_iter()
        .for_each(|last| *last = faint(last.content.trim_end()));
    let mut room = usize::from(area.width).saturating_sub(super::frame::width(&always));
    let fitting = hints(app).split(',').take_while(|hint| {
        room.checked_sub(width(hint) + 2)
            .inspect(|left| room = *left)
            .is_some()
    });
    match (&app.message, app.outside_state().1) {
        (Some(message), _) => put(buffer, area, vec![plain(message)], Vec::new()),
        _ if app.chore.is_busy() => put(buffer, area, vec![faint("Working…")], always),
        (None, Some(trouble)) => put(
            buffer,
            area,
            vec![styled(format!("✗ {trouble}"), BAD)],
            Vec::new(),
        ),
        (None, None) => {
            put(buffer, area, fitting.flat_map(hint).collect(), Vec::new());
            put(buffer, area, Vec::new(), always);
        }
    }
    None
}
