//! What part of something long is on the screen: of a page, or of rows around a cursor.

use std::hash::Hash;

use ratatui::layout::Rect;
use ratatui::text::Line;

use super::task::{Task, Ticket, Waker};
use crate::answer::Filter;
use crate::base::digest;
use crate::render::text::Page;

/// A move by so many rows goes to the start, or to the end, however far that is.
pub const TO_START: isize = -isize::MAX;
pub const TO_END: isize = isize::MAX;

/// A longer value is cut on the screen.
const VALUE_LIMIT: usize = 40_000;

pub fn screen_page(width: u16) -> Page {
    let mut page = Page::new(width.into());
    page.value_limit = Some(VALUE_LIMIT);
    page
}

/// A page that is yet to be written. Making one of these costs next to nothing.
pub struct LazyPage {
    ticket: Ticket,
    /// It opens at its end, and stays there as it grows.
    is_log: bool,
    pub write: Box<dyn FnOnce(&mut Page) + Send>,
}

impl LazyPage {
    /// The reader's place is kept for as long as the subject is the same.
    pub fn new(
        subject: impl Hash,
        version: impl Hash,
        write: impl FnOnce(&mut Page) + Send + 'static,
    ) -> Self {
        Self {
            ticket: Ticket {
                subject: digest(subject),
                version: digest(version),
            },
            is_log: false,
            write: Box::new(write),
        }
    }

    pub fn like_a_log(self) -> Self {
        Self {
            is_log: true,
            ..self
        }
    }
}

/// A page, and how far down it the reader is.
pub struct ScrolledPage {
    task: Task<Page>,
    /// Unset until a new page has come and been put in its place.
    top: Option<usize>,
    /// The greatest `top` that fills the pane.
    last_top: usize,
}

impl ScrolledPage {
    pub fn new(waker: &Waker) -> Self {
        Self {
            task: Task::new(waker),
            top: None,
            last_top: 0,
        }
    }

    /// A new page is shown from its start, or from the first match of a search if that would be out of sight.
    pub fn prepare(&mut self, draft: Option<LazyPage>, area: Rect, search: Option<&Filter>) {
        let (Some(draft), false) = (draft, area.is_empty()) else {
            return self.task.cancel();
        };
        if !self.task.is_about(draft.ticket.subject) {
            self.top = None;
        }
        let ticket = Ticket {
            version: digest((draft.ticket.version, area.width)),
            ..draft.ticket
        };
        self.task.ask(ticket, move |_| {
            let mut page = screen_page(area.width);
            (draft.write)(&mut page);
            page
        });
        self.task.poll();
        let Some(page) = self.task.answer() else {
            return;
        };
        let height = usize::from(area.height);
        let was_at_end = self.top.is_none_or(|top| top >= self.last_top);
        self.last_top = page.lines.len().saturating_sub(height);
        let top = match (self.top, search) {
            _ if draft.is_log && was_at_end => self.last_top,
            (Some(top), _) => top,
            (None, Some(search)) => top_for_match(&page.lines, search, height),
            (None, None) => 0,
        };
        self.top = Some(top.min(self.last_top));
    }

    pub fn scroll(&mut self, rows: isize) {
        self.top = Some(self.top.unwrap_or(0).saturating_add_signed(rows));
    }

    /// From the top of the pane on. `None` while the page is being written.
    pub fn lines(&self) -> Option<&[Line<'static>]> {
        self.task.answer()?.lines.get(self.top?..)
    }

    /// The line at the top of the pane, and the greatest that it can be.
    pub fn position(&self) -> (usize, usize) {
        (self.top.unwrap_or(0), self.last_top)
    }

    pub fn is_busy(&self) -> bool {
        self.task.is_busy()
    }
}

pub fn first_match(lines: &[Line<'_>], search: &Filter) -> Option<usize> {
    if search.is_empty() {
        return None;
    }
    lines
        .iter()
        .position(|line| search.highlights(&line.to_string()).next().is_some())
}

/// How many lines to skip so that a pane shows the first match.
pub fn top_for_match(lines: &[Line<'_>], search: &Filter, height: usize) -> usize {
    match first_match(lines, search) {
        Some(at) if at >= height => at - height / 3,
        _ => 0,
    }
}

/// The visible rows of a list. They are laid out from the cursor, so that new rows never move it.
pub struct Window<T> {
    pub rows: Vec<T>,
    /// How far down the pane the cursor is.
    pub cursor_line: usize,
    pub height: usize,
}

impl<T> Default for Window<T> {
    fn default() -> Self {
        Self {
            rows: Vec::new(),
            cursor_line: 0,
            height: 0,
        }
    }
}

impl<T> Window<T> {
    /// `before` and `after` start at the cursor's neighbours. With `fills`, the cursor moves down to use spare room.
    pub fn around(
        cursor: T,
        cursor_line: usize,
        before: impl Iterator<Item = T>,
        after: impl Iterator<Item = T>,
        height: usize,
        fills: bool,
    ) -> Self {
        let room = height.saturating_sub(1);
        let after: Vec<_> = after.take(room).collect();
        let spare = if fills { room - after.len() } else { 0 };
        let mut rows: Vec<_> = before.take(cursor_line.clamp(spare, room)).collect();
        rows.reverse();
        let cursor_line = rows.len();
        rows.push(cursor);
        rows.extend(after.into_iter().take(room - cursor_line));
        Self {
            rows,
            cursor_line,
            height,
        }
    }

    pub fn move_cursor(&mut self, rows: isize) {
        self.cursor_line = self.cursor_line.saturating_add_signed(rows);
    }
}
