//! Markdown, as models write it.

use pulldown_cmark::{Alignment, Event, Options, Parser, Tag, TagEnd};
use ratatui::style::{Modifier, Style};

use super::style::{ACCENT, FAINT, PLAIN, faint, plain, styled};
use super::{Page, Spans};
use crate::base::text::clip;

/// Lists and quotes are not indented further than this.
const DEEPEST: usize = 8;

#[derive(Default)]
struct MarkdownPainter {
    styles: Vec<Style>,
    /// The next number of each open list.
    lists: Vec<Option<u64>>,
    quotes: usize,
    bullet: Option<String>,
    spans: Spans,
    links: Vec<String>,
    alignments: Vec<Alignment>,
    rows: Vec<Spans>,
    is_gap_due: bool,
}

impl Page {
    pub fn markdown(&mut self, text: &str, style: Style) {
        self.limited(text, |page, text| {
            let mut writer = MarkdownPainter {
                styles: vec![style],
                ..MarkdownPainter::default()
            };
            let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH;
            for event in Parser::new_ext(text, options) {
                writer.take(event, page);
            }
            writer.flush(page);
        });
    }
}

impl MarkdownPainter {
    fn style(&self) -> Style {
        self.styles.last().copied().unwrap_or(PLAIN)
    }

    fn take(&mut self, event: Event<'_>, page: &mut Page) {
        match event {
            Event::Start(tag) => self.start(tag, page),
            Event::End(tag) => self.end(tag, page),
            Event::Code(text) => self.spans.push(styled(text, self.style().patch(ACCENT))),
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => {
                self.spans.push(styled(text, self.style()))
            }
            // In a chat, a line break is meant.
            Event::SoftBreak | Event::HardBreak => self.spans.push(plain("\n")),
            Event::Rule => page.line([faint("───")]),
            _ => {}
        }
    }

    fn start(&mut self, tag: Tag<'_>, page: &mut Page) {
        let with = |modifier| self.style().add_modifier(modifier);
        self.styles.push(match tag {
            Tag::Emphasis => with(Modifier::ITALIC),
            Tag::Strong | Tag::Heading { .. } => with(Modifier::BOLD),
            Tag::Strikethrough => with(Modifier::CROSSED_OUT),
            Tag::Link { .. } => with(Modifier::UNDERLINED),
            Tag::CodeBlock(_) => self.style().patch(ACCENT),
            _ => self.style(),
        });
        if matches!(
            tag,
            Tag::List(_) | Tag::CodeBlock(_) | Tag::BlockQuote(_) | Tag::Paragraph | Tag::Table(_)
        ) {
            self.flush(page);
        }
        match tag {
            Tag::List(first) => self.lists.push(first),
            Tag::Item => {
                self.bullet = Some("• ".into());
                if let Some(Some(number)) = self.lists.last_mut() {
                    self.bullet = Some(format!("{number}. "));
                    *number += 1;
                }
            }
            Tag::BlockQuote(_) => self.quotes += 1,
            Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => {
                self.links.push(dest_url.into_string())
            }
            Tag::Table(alignments) => self.alignments = alignments,
            Tag::TableHead | Tag::TableRow => self.rows.push(Vec::new()),
            _ => {}
        }
    }

    fn end(&mut self, tag: TagEnd, page: &mut Page) {
        self.styles.pop();
        match tag {
            TagEnd::Emphasis
            | TagEnd::Strong
            | TagEnd::Strikethrough
            | TagEnd::TableHead
            | TagEnd::TableRow => return,
            TagEnd::Link | TagEnd::Image => return self.end_link(),
            TagEnd::TableCell => return self.end_cell(),
            TagEnd::Table => self.write_table(page),
            _ => self.flush(page),
        }
        match tag {
            TagEnd::List(_) => drop(self.lists.pop()),
            TagEnd::BlockQuote(_) => self.quotes -= 1,
            _ => {}
        }
        self.is_gap_due = self.lists.is_empty();
    }

    /// Its target follows its text, unless they are the same.
    fn end_link(&mut self) {
        if let Some(target) = self.links.pop()
            && self.spans.last().is_none_or(|last| last.content != target)
        {
            self.spans.push(faint(format!(" ({})", clip(&target, 200))));
        }
    }

    fn end_cell(&mut self) {
        let text: String = self.spans.drain(..).map(|span| span.content).collect();
        if let Some(row) = self.rows.last_mut() {
            row.push(plain(text));
        }
    }

    fn write_table(&mut self, page: &mut Page) {
        let mut rows = std::mem::take(&mut self.rows).into_iter();
        let head = rows.next().unwrap_or_default();
        if std::mem::take(&mut self.is_gap_due) {
            page.gap();
        }
        let widest = |at: usize| {
            rows.as_slice()
                .iter()
                .chain([&head])
                .filter_map(|row| row.get(at))
                .map(|cell| cell.width() + 2)
                .max()
                .unwrap_or(0)
        };
        // A table that does not fit would lose words, so each row becomes a paragraph.
        if (0..head.len()).map(widest).sum::<usize>() > page.room() {
            // Each row repeats the headings, so long ones would multiply the text.
            let head: Vec<_> = head.iter().map(|name| clip(&name.content, 60)).collect();
            for row in rows {
                page.hanging(
                    faint("• "),
                    head.iter()
                        .zip(row)
                        .flat_map(|(name, cell)| [faint(format!("{name}: ")), cell, plain("  ")]),
                );
            }
            return;
        }
        let mark = |(cell, alignment): (_, &Alignment)| match alignment {
            Alignment::Right => format!(">{cell}"),
            _ => format!("{cell}"),
        };
        let headings: Vec<_> = head.iter().zip(&self.alignments).map(mark).collect();
        page.table(
            &headings.iter().map(String::as_str).collect::<Vec<_>>(),
            rows,
        );
    }

    fn flush(&mut self, page: &mut Page) {
        let Some(last) = self.spans.last_mut() else {
            return;
        };
        *last = styled(last.content.trim_end_matches('\n'), last.style);
        if std::mem::take(&mut self.is_gap_due) {
            page.gap();
        }
        let indent = "  ".repeat(
            self.lists
                .len()
                .min(DEEPEST)
                .saturating_sub(usize::from(self.bullet.is_some())),
        );
        let lead = styled(indent + &self.bullet.take().unwrap_or_default(), FAINT);
        page.indented([faint("▏ ".repeat(self.quotes.min(DEEPEST)))], |page| {
            page.hanging(lead, self.spans.drain(..))
        });
    }
}
