//! Lines of a given width. All text enters through here, and is made safe on its way in.

use ratatui::text::{Line, Span};

use super::style::{ACCENT, HEADING, faint, plain, styled};
use crate::base::text::{clip, safe_block, safe_line, width};
use crate::base::units::{bytes, plural};

pub type Spans = Vec<Span<'static>>;

/// Prose is not set wider than this, whatever the room.
const MEASURE: usize = 100;
/// Margins give way before the text gets narrower than this.
const NARROWEST: usize = 16;
/// Between the columns of a table.
const GUTTER: &str = "  ";

#[derive(Clone, Debug, Default)]
pub struct Page {
    pub lines: Vec<Line<'static>>,
    pub width: usize,
    /// If set, a value of more lines is folded to about so many.
    pub folded_lines: Option<usize>,
    /// A longer value is cut, with a word on how to see the rest.
    pub value_limit: Option<usize>,
    /// Before each line.
    margin: Spans,
}

impl Page {
    pub fn new(width: usize) -> Self {
        Self {
            width,
            ..Self::default()
        }
    }

    /// The cells that the margin leaves.
    pub fn room(&self) -> usize {
        self.width
            .saturating_sub(self.margin.iter().map(Span::width).sum())
            .max(NARROWEST)
    }

    pub fn indented(
        &mut self,
        margin: impl IntoIterator<Item = Span<'static>>,
        write: impl FnOnce(&mut Self),
    ) {
        let before = self.margin.len();
        self.margin.extend(margin);
        write(self);
        self.margin.truncate(before);
    }

    pub fn inset(&mut self, write: impl FnOnce(&mut Self)) {
        self.indented([plain("  ")], write);
    }

    /// With `lead` before the first line that is written, and as much space before the others.
    pub fn led(&mut self, lead: Span<'static>, write: impl FnOnce(&mut Self)) {
        let first_line = self.lines.len();
        let place_in_margin = self.margin.len();
        self.indented([plain(" ".repeat(lead.width()))], write);
        if let Some(line) = self.lines.get_mut(first_line) {
            line.spans[place_in_margin] = lead;
        }
    }

    /// Folds what is written, if the page folds. `weight` times the usual number of lines stay.
    pub fn folded(&mut self, weight: usize, write: impl FnOnce(&mut Self)) {
        let first_line = self.lines.len();
        write(self);
        let Some(kept) = self.folded_lines.map(|lines| lines * weight) else {
            return;
        };
        // The note takes a line too, so a fold must hide more than one.
        if let hidden @ 2.. = (self.lines.len() - first_line).saturating_sub(kept) {
            self.lines.truncate(first_line + kept);
            self.line([faint(format!("▸ {}", plural(hidden, "more line")))]);
        }
    }

    /// One line, however long.
    pub fn line(&mut self, spans: impl IntoIterator<Item = Span<'static>>) {
        let safe = spans
            .into_iter()
            .filter(|span| !span.content.is_empty())
            .map(|span| styled(safe_line(&span.content), span.style));
        self.lines
            .push(self.margin.iter().cloned().chain(safe).collect());
    }

    /// An empty line, unless there is one already or the page is empty.
    pub fn gap(&mut self) {
        if self.lines.last().is_some_and(|last| {
            last.spans
                .iter()
                .any(|span| !span.content.trim_matches([' ', '│']).is_empty())
        }) {
            self.line([]);
        }
    }

    pub fn heading(&mut self, text: &str) {
        self.gap();
        self.line([styled(text, HEADING)]);
    }

    /// Our own sentences, in which `code` stands out.
    pub fn prose(&mut self, lead: Span<'static>, text: &str) {
        let spans = text.split('`').enumerate().map(|(at, part)| {
            if at % 2 == 1 {
                styled(part, ACCENT)
            } else {
                plain(part)
            }
        });
        let wide = self.width;
        self.width = wide.min(MEASURE);
        self.hanging(lead, spans);
        self.width = wide;
    }

    pub fn paragraph(&mut self, text: &str) {
        self.prose(plain(""), text);
    }

    pub fn wrapped(&mut self, spans: impl IntoIterator<Item = Span<'static>>) {
        self.hanging(plain(""), spans);
    }

    /// Wrapped, with `lead` before the first line and as much space before the others.
    pub fn hanging(&mut self, lead: Span<'static>, spans: impl IntoIterator<Item = Span<'static>>) {
        let mut text = String::new();
        // Each span's style, with where it ends in the text.
        let mut styles = Vec::new();
        for span in spans {
            text.push_str(&safe_block(&span.content));
            styles.push((text.len(), span.style));
        }
        let options =
            textwrap::Options::new(self.room().saturating_sub(lead.width()).max(NARROWEST / 2))
                .word_splitter(textwrap::WordSplitter::NoHyphenation);
        let space = plain(" ".repeat(lead.width()));
        let mut lead = Some(lead);
        let mut position = 0;
        for piece in textwrap::wrap(&text, options) {
            position += text[position..].find(&*piece).unwrap_or(0);
            let end = position + piece.len();
            let mut line = vec![lead.take().unwrap_or_else(|| space.clone())];
            while position < end {
                let (until, style) =
                    styles[styles.partition_point(|(until, _)| *until <= position)];
                line.push(styled(&text[position..until.min(end)], style));
                position = until.min(end);
            }
            self.line(line);
        }
    }

    /// Writes as much of a value as the limit allows.
    pub fn limited(&mut self, text: &str, write: impl FnOnce(&mut Self, &str)) {
        let shown = &text[..text.floor_char_boundary(self.value_limit.unwrap_or(usize::MAX))];
        write(self, shown);
        if shown.len() < text.len() {
            self.wrapped([faint(format!(
                "… {} more: o opens all of it",
                bytes((text.len() - shown.len()) as u64)
            ))]);
        }
    }

    /// A heading that starts with `>` is of a column of numbers. Where room is short, the widest column of text
    /// gives way, and then the last columns go.
    pub fn table(&mut self, headings: &[&str], rows: impl IntoIterator<Item = Spans>) {
        let names: Spans = headings
            .iter()
            .map(|heading| faint(heading.trim_start_matches('>')))
            .collect();
        let has_names = names.iter().any(|name| !name.content.is_empty());
        let rows: Vec<Spans> = has_names.then_some(names).into_iter().chain(rows).collect();
        let mut columns: Vec<_> = headings
            .iter()
            .map(|heading| TableColumn {
                cells: 0,
                is_numeric: heading.starts_with('>'),
            })
            .collect();
        for row in &rows {
            for (column, cell) in columns.iter_mut().zip(row) {
                column.cells = column.cells.max(width(&safe_line(&cell.content)));
            }
        }
        narrow(&mut columns, self.room());
        for mut row in rows {
            row.truncate(columns.len());
            while row.pop_if(|cell| cell.content.is_empty()).is_some() {}
            self.line(table_row(&row, &columns));
        }
    }

    pub fn to_text(&self) -> String {
        self.lines
            .iter()
            .map(|line| line.to_string().trim_end().to_owned() + "\n")
            .collect()
    }
}

struct TableColumn {
    cells: usize,
    is_numeric: bool,
}

fn narrow(columns: &mut Vec<TableColumn>, room: usize) {
    loop {
        let needed: usize = columns
            .iter()
            .map(|column| column.cells + GUTTER.len())
            .sum();
        let excess = needed.saturating_sub(room.saturating_add(GUTTER.len()));
        if excess == 0 {
            return;
        }
        let texts = columns
            .iter_mut()
            .filter(|column| !column.is_numeric && column.cells > NARROWEST);
        match texts.max_by_key(|column| column.cells) {
            Some(widest) => widest.cells = widest.cells.saturating_sub(excess).max(NARROWEST),
            None => _ = columns.pop(),
        }
    }
}

fn table_row(row: &[Span<'_>], columns: &[TableColumn]) -> Spans {
    let mut line = Spans::new();
    for (at, (cell, column)) in row.iter().zip(columns).enumerate() {
        let gutter = if at == 0 { "" } else { GUTTER };
        let text = clip(&cell.content, column.cells);
        let padding = " ".repeat(column.cells.saturating_sub(width(&text)));
        let text = if column.is_numeric {
            format!("{gutter}{padding}{text}")
        } else if at + 1 == row.len() {
            format!("{gutter}{text}")
        } else {
            format!("{gutter}{text}{padding}")
        };
        line.push(styled(text, cell.style));
    }
    line
}
