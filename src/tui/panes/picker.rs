//! The list from which a value is chosen.

use ratatui::buffer::Buffer;
use ratatui::layout::Constraint::Length;
use ratatui::layout::Margin;
use ratatui::widgets::{Clear, Widget};

use super::frame::{border, cursor, put};
use crate::tui::App;
use crate::tui::keys::Receiver;
use crate::view::style::{faint, plain, strong};

pub fn draw(app: &App, buffer: &mut Buffer) {
    let Some(picker) = &app.picker else { return };
    let area = app.layout.whole.centered(Length(72), Length(picker.values.len().min(14) as u16 + 3));
    let title = match picker.receiver {
        Receiver::Pager => "Open in the pager",
        Receiver::Editor => "Open in the editor",
        Receiver::Clipboard => "Copy",
    };
    Clear.render(area, buffer);
    border(buffer, area, true, vec![strong(title)]);
    let text = area.inner(Margin::new(2, 1));
    let skipped = (picker.choice + 1).saturating_sub(text.height.into());
    for (line, at) in text.rows().zip(skipped..=picker.values.len()).filter(|(line, _)| !line.is_empty()) {
        let preview = |value: &serde_json::Value| {
            value.as_str().map_or_else(|| value.to_string(), |text| crate::base::text::clip(text, 72))
        };
        let spans = match at.checked_sub(1).map(|at| &picker.values[at]) {
            Some((key, value)) => vec![plain(key), faint(format!("  {}", preview(value)))],
            None => vec![plain("all of the inspector's page")],
        };
        put(buffer, line, spans, Vec::new());
        if at == picker.choice {
            cursor(buffer, line, true);
        }
    }
}
