//! Drawing: one file for each pane. Nothing here changes the explorer's state.

mod bars;
pub mod conversations;
pub mod costs;
pub mod findings;
pub mod footer;
pub mod frame;
pub mod inspector;
pub mod main;
mod picker;
mod problems;
mod status;
mod step_text;
mod steps;
mod timeline;

use ratatui::Frame;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Color;
use strum::VariantArray;

use super::App;
use super::arrangement::Pane;
use crate::answer::Filter;
use crate::base::text::{is_control, width};
use crate::render::text::style::{HIGHLIGHT, Looks, ascii};

impl App {
    /// To be called after [`App::prepare`].
    pub fn draw(&self, frame: &mut Frame<'_>) {
        let buffer = frame.buffer_mut();
        // The terminal has been resized since, and the event that says so brings the next frame.
        if buffer.area != self.layout.whole {
            return;
        }
        status::draw(self, buffer);
        for &pane in Pane::VARIANTS {
            let text = self.layout.text(pane);
            if text.is_empty() {
                continue;
            }
            match pane {
                Pane::Conversations => conversations::draw(self, buffer),
                Pane::Main => main::draw(self, buffer),
                Pane::Inspector => inspector::draw(self, buffer),
                Pane::Problems => problems::draw(self, buffer),
                Pane::Findings => findings::draw(self, buffer),
            }
            highlight(buffer, text, &self.listing.filter);
        }
        picker::draw(self, buffer);
        let text_cursor = footer::draw(self, buffer);
        adapt(buffer, self.looks);
        if let Some(position) = text_cursor {
            frame.set_cursor_position(position);
        }
    }

    /// Whether the keys act in a pane.
    fn has_keys(&self, pane: Pane) -> bool {
        self.arrangement.focus == pane && self.dialog.picker.is_none()
    }
}

/// Marks the search's words wherever they are on the screen.
fn highlight(buffer: &mut Buffer, area: Rect, search: &Filter) {
    if search.is_empty() {
        return;
    }
    for y in area.top()..area.bottom() {
        let mut text = String::new();
        let mut column_of_byte = Vec::new();
        let mut x = area.left();
        while x < area.right() {
            let symbol = buffer[(x, y)].symbol();
            text.push_str(symbol);
            column_of_byte.resize(text.len(), x);
            x += width(symbol).max(1) as u16;
        }
        for byte in search.highlights(&text).flatten() {
            buffer[(column_of_byte[byte], y)].set_style(HIGHLIGHT);
        }
    }
}

/// The last word on what reaches the terminal.
pub fn adapt(buffer: &mut Buffer, looks: Looks) {
    for cell in &mut buffer.content {
        if looks.no_colour {
            cell.set_fg(Color::Reset);
        }
        let sign = cell.symbol().chars().next().unwrap_or(' ');
        if cell.symbol().chars().any(is_control) {
            cell.set_char('?');
        } else if looks.ascii && ascii(sign) != sign {
            cell.set_char(ascii(sign));
        }
    }
}
