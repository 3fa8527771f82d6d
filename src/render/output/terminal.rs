//! A page as text, with the styles that the terminal allows.

use std::io::{self, Write};

use crossterm::style::ContentStyle;
use ratatui::backend::IntoCrossterm;
use ratatui::style::Style;

use crate::render::text::Page;
use crate::render::text::style::{Looks, PLAIN, ascii};

/// No line ends in blanks.
pub fn write_page(out: &mut impl Write, page: &Page, looks: Looks) -> io::Result<()> {
    for line in &page.lines {
        let spans = &line.spans;
        if let Some(last) = spans
            .iter()
            .rposition(|span| !span.content.trim().is_empty())
        {
            for span in &spans[..last] {
                write_styled(out, &span.content, span.style, looks)?;
            }
            write_styled(
                out,
                spans[last].content.trim_end(),
                spans[last].style,
                looks,
            )?;
        }
        out.write_all(b"\n")?;
    }
    Ok(())
}

fn write_styled(out: &mut impl Write, text: &str, style: Style, looks: Looks) -> io::Result<()> {
    let text = if looks.ascii {
        &text.chars().map(ascii).collect::<String>()
    } else {
        text
    };
    if looks.no_colour || style == PLAIN {
        return out.write_all(text.as_bytes());
    }
    let style: ContentStyle = style.into_crossterm();
    write!(out, "{}", style.apply(text))
}
