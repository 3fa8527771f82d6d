//! The list from which a value is chosen.

use ratatui::buffer::Buffer;
use ratatui::layout::Constraint::Length;
use ratatui::layout::Margin;
use ratatui::widgets::{Clear, Widget};

use super::frame::{border, cursor, put};
use crate::render::text::style::{faint, plain, strong};
use crate::tui::App;
use crate::tui::keys::Receiver;

pub fn draw(app: &App, buffer: &mut Buffer) {
    let Some(picker) = &app.picker else { return };
    let area = app
        .layout
        .whole
        .centered(Length(72), Length(picker.choices.len().min(14) as u16 + 3));
    let title = match picker.receiver {
        Receiver::Pager => "Open in the pager",
        Receiver::Editor => "Open in the editor",
        Receiver::Clipboard => "Copy",
    };
    Clear.render(area, buffer);
    border(buffer, area, true, vec![strong(title)]);
    let text = area.inner(Margin::new(2, 1));
    let skipped = (picker.chosen + 1).saturating_sub(text.height.into());
    for (line, at) in text
        .rows()
        .zip(skipped..=picker.choices.len())
        .filter(|(line, _)| !line.is_empty())
    {
        let spans = match at.checked_sub(1).map(|at| &picker.choices[at]) {
            Some(choice) => vec![plain(&choice.name), faint(format!("  {}", choice.preview))],
            None => vec![plain("all of the inspector's page")],
        };
        put(buffer, line, spans, Vec::new());
        if at == picker.chosen {
            cursor(buffer, line, true);
        }
    }
}
