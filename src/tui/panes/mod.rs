//! Drawing: one file for each pane.

mod bars;
mod conversations;
mod findings;
mod footer;
mod frame;
mod layout;
mod page;
mod picker;
mod status;
mod tree;

pub use layout::{Layout, Target};
use ratatui::Frame;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Color;

use super::app::{App, Pane};
use crate::base::text::{is_control, width};
use crate::render::text::style::{HIGHLIGHT, ascii};

type Draw = fn(&mut App, &mut Buffer);

const PANES: &[(Pane, Draw)] = &[
    (Pane::Conversations, conversations::draw),
    (Pane::Findings, findings::draw),
    (Pane::Main, page::draw_main),
    (Pane::Inspector, page::draw_inspector),
];

impl App {
    /// To be called after [`App::prepare`].
    pub fn draw(&mut self, frame: &mut Frame<'_>) {
        let buffer = frame.buffer_mut();
        if buffer.area != self.layout.whole {
            self.prepare(buffer.area);
        }
        self.layout.targets.clear();
        status::draw(self, buffer);
        for &(pane, draw) in PANES {
            if !self.layout.text(pane).is_empty() {
                draw(self, buffer);
                self.highlight(buffer, self.layout.text(pane));
            }
        }
        picker::draw(self, buffer);
        let cursor = footer::draw(self, buffer);
        self.adapt(buffer);
        cursor
            .into_iter()
            .for_each(|cursor| frame.set_cursor_position(cursor));
    }

    /// Marks the search's words wherever they are on the screen.
    fn highlight(&self, buffer: &mut Buffer, area: Rect) {
        for y in (area.top()..area.bottom()).filter(|_| !self.listing.filter.is_empty()) {
            let (mut text, mut columns, mut x) = (String::new(), Vec::new(), area.left());
            while x < area.right() {
                let symbol = buffer[(x, y)].symbol();
                text.push_str(symbol);
                columns.resize(text.len(), x);
                x += width(symbol).max(1) as u16;
            }
            self.listing
                .filter
                .highlights(&text)
                .flatten()
                .for_each(|at| _ = buffer[(columns[at], y)].set_style(HIGHLIGHT));
        }
    }

    /// The last word on what reaches the terminal.
    fn adapt(&self, buffer: &mut Buffer) {
        for cell in &mut buffer.content {
            if self.looks.no_colour {
                cell.set_fg(Color::Reset);
            }
            if cell.symbol().chars().any(is_control) {
                cell.set_char('?');
            } else if let Some(plain) = cell
                .symbol()
                .chars()
                .next()
                .filter(|sign| self.looks.ascii && !sign.is_ascii())
                .map(ascii)
                .filter(char::is_ascii)
            {
                cell.set_char(plain);
            }
        }
    }
}
