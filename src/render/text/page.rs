//! Lines of a given width. All text enters through here, and is made safe on its way in.

use ratatui::text::{Line, Span};

use super::style::{HEADING, faint, plain, styled};
use crate::base::text::{clip, safe_block, safe_line, width};
use crate::base::units::bytes;
use crate::conversation::TurnKey;

pub type Spans = Vec<Span<'static>>;

/// Prose is not set wider than this, whatever the room.
const MEASURE: usize = 100;
/// Margins give way before the text gets narrower than this.
const NARROWEST: usize = 16;

#[derive(Clone, Debug, Default)]
pub struct Page {
    pub lines: Vec<Line<'static>>,
    pub width: usize,
    /// The line at which each turn begins.
    pub anchors: Vec<(usize, TurnKey)>,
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
                styled(part, super::style::ACCENT)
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
        let (mut text, mut styles) = (String::new(), Vec::new());
        for span in spans {
            text.push_str(&safe_block(&span.content));
            styles.push((text.len(), span.style));
        }
        let options =
            textwrap::Options::new(self.room().saturating_sub(lead.width()).max(NARROWEST / 2))
                .word_splitter(textwrap::WordSplitter::NoHyphenation);
        let (mut position, mut lead) = (0, lead);
        for piece in textwrap::wrap(&text, options) {
            position += text[position..].find(&*piece).unwrap_or(0);
            let (end, space) = (position + piece.len(), plain(" ".repeat(lead.width())));
            let mut line = vec![std::mem::replace(&mut lead, space)];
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
        const GUTTER: usize = 2;
        let head = headings
            .iter()
            .map(|heading| faint(heading.trim_start_matches('>')))
            .collect();
        let has_head = headings
            .iter()
            .any(|heading| !heading.trim_start_matches('>').is_empty());
        let rows: Vec<Spans> = has_head.then_some(head).into_iter().chain(rows).collect();
        let widest = |column| {
            rows.iter()
                .filter_map(|row: &Spans| row.get(column))
                .map(|cell: &Span<'_>| width(&safe_line(&cell.content)))
                .max()
        };
        let mut widths: Vec<_> = (0..headings.len())
            .map(|column| widest(column).unwrap_or(0))
            .collect();
        while let excess @ 1.. = (widths.iter().map(|width| width + GUTTER).sum::<usize>())
            .saturating_sub(self.room().saturating_add(GUTTER))
        {
            let mut texts = widths
                .iter_mut()
                .zip(headings)
                .filter(|(width, heading)| !heading.starts_with('>') && **width > NARROWEST);
            match texts.by_ref().map(|(width, _)| width).max() {
                Some(width) => *width = width.saturating_sub(excess).max(NARROWEST),
                None => drop(widths.pop()),
            }
        }
        for row in rows {
            let last = row
                .iter()
                .take(widths.len())
                .rposition(|cell| !cell.content.is_empty())
                .unwrap_or(0);
            let cells = row
                .into_iter()
                .zip(widths.iter().zip(headings))
                .take(last + 1)
                .enumerate()
                .map(|(at, (cell, (cells, heading)))| {
                    let text = clip(&cell.content, *cells);
                    let (gutter, padding) = (
                        " ".repeat(if at == 0 { 0 } else { GUTTER }),
                        " ".repeat(cells.saturating_sub(width(&text))),
                    );
                    match heading.starts_with('>') {
                        true => styled(gutter + &padding + &text, cell.style),
                        false => styled(
                            gutter + &text + if at == last { "" } else { &padding },
                            cell.style,
                        ),
                    }
                });
            self.line(cells.collect::<Spans>());
        }
    }

    pub fn to_text(&self) -> String {
        self.lines
            .iter()
            .map(|line| line.to_string().trim_end().to_owned() + "\n")
            .collect()
    }
}
