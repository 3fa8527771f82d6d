//! The list from which a value is chosen.

use ratatui::buffer::Buffer;
use ratatui::layout::Constraint::Length;
use ratatui::layout::Margin;
use ratatui::widgets::{Clear, Widget};

use super::frame::{border, list};
use crate::render::text::style::{faint, plain, strong};
use crate::tui::App;
use crate::tui::open_external::Destination;

const WIDTH: u16 = 72;
const MOST_ROWS: usize = 15;

pub fn draw(app: &App, buffer: &mut Buffer) {
    let Some(picker) = &app.dialog.picker else {
        return;
    };
    let height = picker.choices.len().min(MOST_ROWS) as u16 + 2;
    let area = app.layout.whole.centered(Length(WIDTH), Length(height));
    let title = match picker.destination {
        Destination::Pager => "Open in the pager",
        Destination::Editor => "Open in the editor",
        Destination::Clipboard => "Copy",
    };
    Clear.render(area, buffer);
    border(buffer, area, true, vec![strong(title)]);
    let rows = picker.choices.iter().map(|choice| {
        let left = vec![plain(&choice.name), faint(format!("  {}", choice.preview))];
        (left, Vec::new())
    });
    list(
        buffer,
        area.inner(Margin::new(2, 1)),
        rows,
        Some(picker.chosen),
    );
}
